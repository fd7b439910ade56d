"""All that every analysis knows of a meter, batch, area or position."""

import json
from typing import Any

from meterlens.store import facts, findings
from meterlens.store.database import Store
from meterlens.workbench import views
from meterlens.workbench.queues import QUEUES
from meterlens.workbench.terms import SUBJECTS, term

MOST_ROWS = 50
MOST_SUGGESTIONS = 60


def look_up(store: Store, text: str, lang: str, limit: int = MOST_ROWS) -> dict[str, Any]:
    wanted = term(text)
    known = facts.about(store, wanted, limit) if wanted else []
    flagged = findings.about(store, wanted, limit) if wanted else []
    return {
        "query": text,
        "findings": [views.finding(row, lang) for row in flagged if row.list != "unlisted"],
        "tables": _merged([_table(item, lang) for item in known]),
        "suggestions": _suggestions(store, wanted) if wanted and not known else [],
    }


def _table(known: facts.Known, lang: str) -> dict[str, Any]:
    sheet = known.sheet
    queue = QUEUES.get(sheet.analysis)
    return {
        "analysis": sheet.analysis,
        "analysis_title": views.title(sheet.analysis, lang),
        "name": sheet.name,
        "title": sheet.description["title"][lang],
        "run_id": sheet.run_id,
        "finished_at": sheet.finished_at,
        "demo": sheet.demo,
        "direct": known.direct,
        "takes_verdicts": known.direct and queue is not None and queue.statuses == sheet.name,
        "total": known.total,
        "rows": [views.fields(sheet.description, row.cells, lang) for row in known.rows],
    }


def _merged(tables: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Make one of a run's single rows on the subject: a work list repeats much of its table."""
    merged: list[dict[str, Any]] = []
    first_of_run: dict[int, dict[str, Any]] = {}
    for table in tables:
        is_single = table["direct"] and table["total"] == 1
        first = first_of_run.setdefault(table["run_id"], table) if is_single else table
        if first is table:
            merged.append(table)
            continue
        own, other = first["rows"][0], table["rows"][0]
        own |= {name: field for name, field in other.items() if not own.get(name, {}).get("text")}
        first["takes_verdicts"] |= table["takes_verdicts"]
        first["title"] = None
    return merged


def _suggestions(store: Store, part: str) -> list[str]:
    names = []
    for row in facts.ending_in(store, part, MOST_SUGGESTIONS):
        keys = map(json.loads(row.cells).get, SUBJECTS[row.subject_kind])
        names.append(" / ".join(str(key) for key in keys if key is not None))
    return list(dict.fromkeys(names))
