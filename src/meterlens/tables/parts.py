"""From the sources that a user names to the sheets in them that hold the table asked for."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables.containers.opening import expand, is_path, open_sheets
from meterlens.tables.containers.sheet import Sheet
from meterlens.tables.headers import find_layout
from meterlens.tables.log import Log
from meterlens.tables.reading import Reading
from meterlens.tables.rows import Part
from meterlens.tables.titles import with_constants, with_title


def open_parts(
    source: Any, kind: str, needs: Sequence[str], reading: Reading, log: Log
) -> list[Part]:
    reading = reading.files.get(Path(source), reading) if is_path(source) else reading
    sheets = []
    for file in expand(source):
        with log.collecting():
            sheets += open_sheets(file, kind, reading.encoding)
    if not sheets and not log.problems:
        raise InputError(Message("tables.problem.empty_file", file=source))
    return parts_of(sheets, kind, needs, reading, log)


def parts_of(
    sheets: Sequence[Sheet], kind: str, needs: Sequence[str], reading: Reading, log: Log
) -> list[Part]:
    """Keep the sheets of this kind. Workbooks and folders often hold others beside them."""
    layouts = [
        with_title(find_layout(sheet, kind, reading.columns), sheet, reading.columns)
        for sheet in sheets
    ]
    parts = [Part(*pair, reading, log) for pair in zip(sheets, layouts, strict=True)]
    _name_areas_after_sheets(parts)
    for before, part in pairwise(parts):
        if _continues(before, part):
            part.layout = replace(before.layout, first_row=0)
            log.note("continued", file=part.sheet.name, before=before.sheet.name)
    fitting = [part for part in parts if not part.layout.missing(needs)]
    closest = sorted(parts, key=lambda part: -part.layout.recognised)[:1]
    if problems := [
        problem
        for part in fitting or closest
        for problem in part.layout.problems(part.sheet.name, needs)
    ]:
        raise InputError(*problems)
    for part in parts:
        if missing := part.layout.missing(needs):
            count = sum(map(len, part.chunks()))
            log.leave_out(part.sheet.name, "other_sheet", count, missing=missing)
        for name, value in part.layout.constants.items() if not missing else ():
            log.note("from_title", file=part.sheet.name, name=name, value=value)
    return fitting


def _name_areas_after_sheets(parts: Sequence[Part]) -> None:
    """A ledger may have a sheet for each area, and say nowhere else which it is."""
    # An unknown column may be the area's, and then the names are not.
    ledgers = [part for part in parts if part.layout.kind == "ledger" and not part.layout.further]
    lacking = [part for part in ledgers if part.layout.missing() == ["area_id"]]
    if len({part.sheet.title for part in lacking}) == len(lacking) > 1:
        for part in lacking:
            part.layout = with_constants(part.layout, {"area_id": part.sheet.title})


def _continues(before: Part, part: Part) -> bool:
    """A table too long for one sheet runs on in the next, under no header."""
    layout, head = before.layout, part.sheet.head
    if part.layout.identifiers or layout.missing() or part.sheet.sha256 != before.sheet.sha256:
        return False
    above, key = before.sheet.head[-1], next(iter(layout.identifiers), 0)
    return bool(head) and len(head[0]) == len(above) and len(head[0][key]) == len(above[key]) > 0
