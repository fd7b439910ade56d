"""From the sources that a user names to the sheets in them that hold the table asked for."""

from collections.abc import Sequence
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
    parts = [
        Part(sheet, find_layout(sheet, kind, reading.columns), reading, log) for sheet in sheets
    ]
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
    return fitting
