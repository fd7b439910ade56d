"""Findings laid out for a crew: by place, and as a workbook to fill in."""

from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import polars as pl

from meterlens.core.language import label
from meterlens.report.xlsx import Sheet, write_xlsx
from meterlens.workbench.queues import Queue

VERDICTS = ("confirmed", "rejected", "repaired")
WIDTHS = {"number": 8, "meter_id": 25, "address": 36, "reason": 70, "note": 30}
USUAL_WIDTH = 14


def columns(queue: Queue, findings: Sequence[dict[str, Any]]) -> dict[str, str]:
    """Return the labels of those of the queue's columns that any of the findings fills."""
    return {
        name: finding["fields"][name]["label"]
        for name in (*queue.whereabouts, *queue.columns)
        for finding in findings
        if _text(finding, name)
    }


def by_place(queue: Queue, findings: Sequence[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """Group findings by what a crew visits as one, the place of the most urgent first."""
    places = defaultdict(list)
    for finding in findings:
        places[" / ".join(filter(None, (_text(finding, name) for name in queue.place)))].append(
            finding
        )
    return dict(places)


def answer_columns(queue: Queue) -> list[str]:
    return ["verdict", *(["found"] if queue.found_by_verdict else []), "name", "checked_on", "note"]


def heading(name: str, lang: str) -> str:
    return label("workbench", f"field.{name}", lang, label("core", f"column.{name}", lang, name))


def verdict_word(queue: Queue, verdict: str, lang: str) -> str:
    return label("workbench", f"queue.{queue.name}.{verdict}", lang, verdict)


def workbook(queue: Queue, findings: Sequence[dict[str, Any]], lang: str) -> bytes:
    given = {name: heading(name, lang) for name in ("number", *queue.keys)}
    given |= columns(queue, findings) | {"reason": heading("reason", lang)}
    blank = {name: heading(name, lang) for name in answer_columns(queue)}
    ordered = [finding for place in by_place(queue, findings).values() for finding in place]
    names = [*given, *blank]
    cells = [
        [str(finding["id"]) if name == "number" else _text(finding, name) for finding in ordered]
        for name in given
    ] + [[None] * len(ordered)] * len(blank)
    to_fill: dict[int, Sequence[str]] = dict.fromkeys(range(len(given), len(names)), ())
    to_fill[len(given)] = [verdict_word(queue, verdict, lang) for verdict in VERDICTS]
    sheet = Sheet(
        label("workbench", "worklist.sheet", lang, ""),
        [*given.values(), *blank.values()],
        [pl.Series(column, dtype=pl.String) for column in cells],
        [WIDTHS.get(name, USUAL_WIDTH) for name in names],
        to_fill=to_fill,
    )
    content = BytesIO()
    write_xlsx([sheet], content)
    return content.getvalue()


def _text(finding: dict[str, Any], name: str) -> str:
    return finding["fields"].get(name, {}).get("text", "")
