"""What an uploaded file is taken for."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store import uploads
from meterlens.store.schema import Record
from meterlens.tables.cells.text import as_text
from meterlens.tables.containers.opening import open_sheets
from meterlens.tables.headers import find_layout
from meterlens.tables.inspection import Inspection, inspect_each_kind
from meterlens.tables.reading import Reading
from meterlens.workbench.wording import for_browser, in_both
from meterlens.workbench.workspace import Workspace

# The workbench asks what these words mean, in place of the note's advice on mapping files.
UNKNOWN_WORDS = "tables.note.unknown_words"
ROWS_SEARCHED, LONGEST_EXAMPLE = 50, 60
_DATE = re.compile(r"20\d\d\D?\d{1,2}\D?\d{1,2}")


def examine(workspace: Workspace, upload: Record) -> None:
    """Read a file, with the correction that its layout has, and keep what it was taken for."""
    path = workspace.upload_path(upload)
    layout, correction = upload.layout, upload.correction
    tables = _inspect(path, correction)
    if upload.revision == 0 and (layout := _layout(tables)):
        correction = uploads.remembered(workspace.store, layout)
        tables = _inspect(path, correction) if correction else tables
    examples = _examples(path, tables[0].kind, reading_of(correction))
    uploads.describe(
        workspace.store,
        upload,
        kinds=" ".join(table.kind for table in tables if table.kind),
        layout=layout,
        correction=correction,
        inspection=workspace.without_folders(_document(tables, examples)),
    )


def give_up(workspace: Workspace, upload: Record, problem: Message) -> None:
    """Mark a file that broke its reader, which would otherwise be tried for ever."""
    uploads.describe(workspace.store, upload, inspection={"problems": [in_both(problem)]})


def reading_of(correction: Mapping[str, Any] | None) -> Reading:
    return Reading(**{name: value for name, value in (correction or {}).items() if name != "kind"})


def _inspect(path: Path, correction: Mapping[str, Any] | None) -> list[Inspection]:
    """Return the file's main table, then any usable ones of other kinds on its other sheets."""
    main, *others = inspect_each_kind(path, reading_of(correction), (correction or {}).get("kind"))
    return [main, *(table for table in others if not table.problems)]


def _columns(tables: Sequence[Inspection]) -> dict[str, str | None]:
    columns: dict[str, str | None] = {}
    for source in (source for table in tables for source in table.sources):
        columns |= {header: columns.get(header) or name for header, name in source.columns.items()}
    return columns


def _layout(tables: Sequence[Inspection]) -> str | None:
    # Next month's export has the same layout, though its headers may be other dates.
    headers = sorted({_DATE.sub("date", header) for header in _columns(tables)})
    return hashlib.sha256("\n".join(headers).encode()).hexdigest() if headers else None


def _examples(path: Path, kind: str | None, reading: Reading) -> dict[str, str]:
    """Return a value from under each header: it says more of a column than its name does."""
    examples: dict[str, str] = {}
    with suppress(InputError):  # the inspection has named the problem
        for sheet in open_sheets(path, path.name, reading.encoding):
            layout = find_layout(sheet, kind or "meters", reading.columns)
            if examples.keys() >= set(filter(None, layout.headers)):
                continue
            for header, cells in zip(layout.headers, next(sheet.chunks(), ()), strict=False):
                for text in as_text(cells.slice(layout.first_row, ROWS_SEARCHED)).drop_nulls()[:1]:
                    examples.setdefault(header, text[:LONGEST_EXAMPLE])
    return examples


def _document(tables: Sequence[Inspection], examples: Mapping[str, str]) -> dict[str, Any]:
    main = tables[0]
    notes = [note for table in tables for note in table.notes]
    days = [day for table in tables for day in (table.first, table.last) if day]
    return {
        "rows": sum(table.rows for table in tables),
        "meters": max(table.meters for table in tables),
        "first": f"{min(days):%Y-%m-%d}" if days else None,
        "last": f"{max(days):%Y-%m-%d}" if days else None,
        "encoding": next((source.encoding for source in main.sources), None),
        "columns": [
            {"header": header, "name": name, "example": examples.get(header, "")}
            for header, name in _columns(tables).items()
        ],
        "left_out": [
            {"reason": in_both(out.reason), "rows": out.count}
            for table in tables
            for out in table.left_out
        ],
        "unknown_words": [
            {"column": note.values["name"], "word": word}
            for note in notes
            if note.key == UNKNOWN_WORDS
            for word in note.values["words"]
        ],
        "notes": [in_both(note) for note in notes if note.key != UNKNOWN_WORDS],
        "problems": [in_both(for_browser(problem)) for problem in main.problems],
    }
