"""Findings laid out for a crew: by place, and as a workbook to fill in."""

from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook

from meterlens.core.language import label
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
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet(label("workbench", "worklist.sheet", lang, ""))
        # As text, so that Excel leaves barcodes and leading zeros alone.
        plain = book.add_format({"num_format": "@", "valign": "top"})
        to_fill = book.add_format({"num_format": "@", "bg_color": "#FFF8E1", "border": 4})
        title = book.add_format({"bold": True, "bg_color": "#E3EBF2"})
        for index, (name, header) in enumerate((given | blank).items()):
            width = WIDTHS.get(name, USUAL_WIDTH)
            sheet.set_column(index, index, width, plain)
            sheet.write_string(0, index, header, title)
            for row, finding in enumerate(ordered, 1):
                if name in blank:
                    sheet.write_blank(row, index, None, to_fill)
                else:
                    text = str(finding["id"]) if name == "number" else _text(finding, name)
                    sheet.write_string(row, index, text, plain)
        words = [verdict_word(queue, verdict, lang) for verdict in VERDICTS]
        last = max(len(ordered), 1)
        sheet.data_validation(
            1, len(given), last, len(given), {"validate": "list", "source": words}
        )
        sheet.autofilter(0, 0, last, len(given | blank) - 1)
        sheet.freeze_panes(1, 1 + len(queue.keys))
    return content.getvalue()


def _text(finding: dict[str, Any], name: str) -> str:
    return finding["fields"].get(name, {}).get("text", "")
