"""The store's rows in one language, as the API returns them and the pages show them."""

import json
from collections.abc import Mapping
from datetime import datetime
from math import sqrt
from typing import Any

from meterlens.catalog import ANALYSES
from meterlens.core.language import label
from meterlens.report.wording import formatted
from meterlens.store import findings
from meterlens.store.database import Store
from meterlens.store.schema import Record
from meterlens.workbench.queues import JOINT
from meterlens.workbench.wording import in_language

Z_95 = 1.96


def title(analysis: str, lang: str) -> str:
    package = ANALYSES[analysis].package if analysis in ANALYSES else "core"
    return label(package, f"command.{analysis}.title", lang, analysis)


def upload(row: Record, lang: str) -> dict[str, Any]:
    inspection = in_language(row.inspection, lang)
    unusable = inspection is not None and (inspection["problems"] or not row.kinds)
    return {
        **_taken(row, "id name size demo correction uploaded_by uploaded_at"),
        "kinds": row.kinds.split(),
        "state": "reading" if inspection is None else "unusable" if unusable else "ready",
        "inspection": inspection,
    }


def run(row: Record, lang: str) -> dict[str, Any]:
    return {
        **_taken(row, "id analysis method state origin demo trial request"),
        **_taken(row, "requested_by requested_at finished_at"),
        "title": title(row.analysis, lang),
        "progress": in_language(row.progress, lang),
        "outcome": in_language(row.outcome, lang),
    }


def finding(row: Record, lang: str) -> dict[str, Any]:
    return {
        **_taken(row, "id queue state list change demo episode raised_in run_id checked_at"),
        "subject": " / ".join(filter(None, row.subject.split(JOINT))),
        "report": _report(row, lang),
        "fields": fields(row.description, row.cells, lang),
    }


def fields(description: Mapping[str, Any], cells: str, lang: str) -> dict[str, dict[str, Any]]:
    """Return each column of a kept row with its `label`, its `value` and its `text` for people."""
    values = json.loads(cells)
    described = {}
    for column in description["columns"]:
        value = in_language(values.get(column["name"]), lang)
        described[column["name"]] = {
            "label": column["label"][lang],
            "value": value,
            "text": _text(value, column, lang),
            "shown": column["shown"],
        }
    return described


def queue(store: Store, name: str, lang: str) -> dict[str, Any]:
    outcomes = findings.outcomes(store, name)
    real = [row for row in outcomes if not row.demo] or outcomes
    return {
        "name": name,
        "title": label("workbench", f"queue.{name}.title", lang, name),
        "counts": findings.count(store, findings.Selection(queue=name)),
        "precision": {
            **_precision(sum(row.confirmed for row in real), sum(row.visited for row in real)),
            "demo": any(row.demo for row in real),
            "by_method": {row.method: _precision(row.confirmed, row.visited) for row in real},
        },
    }


def _report(finding: Record, lang: str) -> str:
    detail = json.loads(finding.cells).get("_detail")
    anchor = "" if detail is None else f"#detail-{detail}"
    return f"/api/runs/{finding.run_id}/files/report.html?lang={lang}{anchor}"


def _precision(confirmed: int, visited: int) -> dict[str, Any]:
    """Return the share confirmed on site, with Wilson's 95% interval."""
    if not visited:
        return {"confirmed": 0, "visited": 0, "share": None, "low": None, "high": None}
    centre = confirmed + Z_95**2 / 2
    reach = Z_95 * sqrt(confirmed * (visited - confirmed) / visited + Z_95**2 / 4)
    low, high = ((centre + sign * reach) / (visited + Z_95**2) for sign in (-1, 1))
    counts = {"confirmed": confirmed, "visited": visited}
    return {**counts, "share": confirmed / visited, "low": max(low, 0), "high": min(high, 1)}


def _text(value: Any, column: Mapping[str, Any], lang: str) -> str:
    if value is None:
        return ""
    if column["codes"]:
        code = json.dumps(value) if isinstance(value, bool) else str(value)
        return column["codes"].get(code, {}).get(lang, code)
    if column["is_time"]:
        return f"{datetime.fromisoformat(value):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    return formatted(value, column["format"]) if column["format"] else str(value)


def _taken(row: Record, names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names.split()}
