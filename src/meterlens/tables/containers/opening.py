"""Which container a source is, by its content: extensions often lie."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.core.written import written_before
from meterlens.tables import limits
from meterlens.tables.containers.frames import open_frame, open_parquet
from meterlens.tables.containers.sheet import Sheet

SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet"}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\s]*<[!?a-zA-Z]")


def is_database(source: Any) -> bool:
    return isinstance(source, str) and re.match(r"[\w+]{2,}://", source) is not None


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and not is_database(source)


def expand(source: Any) -> list[Any]:
    """Return the tables in a folder, the matches of a pattern, or else the source itself."""
    if not is_path(source):
        return [source]
    path = Path(source)
    if path.is_dir():
        files = [
            file
            for file in path.rglob("*")
            if file.suffix.lower() in SUFFIXES
            and not file.name.startswith(("~$", "."))
            and not _is_a_result(file)
        ]
    elif path.exists():
        return [path]
    else:  # Windows' shells leave patterns to the program
        files = list(path.parent.glob(path.name)) if re.search(r"[*?]", path.name) else []
    if not (files := sorted(filter(Path.is_file, files))):
        problem = "empty_folder" if path.is_dir() else "no_file"
        raise InputError(Message(f"tables.problem.{problem}", file=path))
    return files


def _is_a_result(file: Path) -> bool:
    return any(file.name in names for names in written_before(file.parent).values())


def open_sheets(source: Any, frame_name: str, encoding: str | None) -> list[Sheet]:
    if is_database(source):
        from meterlens.tables.containers.database import open_database

        return [open_database(source)]
    if is_path(source):
        try:
            return _open_file(Path(source), encoding)
        except OSError as error:
            cause = error.strerror
            raise InputError(
                Message("tables.problem.unreadable", file=source, cause=cause)
            ) from None
    if type(source).__name__ not in ("DataFrame", "LazyFrame"):
        raise TypeError(f"{frame_name}: expected a path, a URL or a frame, not {type(source)}")
    return [open_frame(source, frame_name)]


def _open_file(path: Path, encoding: str | None) -> list[Sheet]:
    limits.check("file_bytes", path.stat().st_size, path.name)
    with path.open("rb") as file:
        start = file.read(256)
        if not start:
            raise InputError(Message("tables.problem.empty_file", file=path))
        sheets = list(_sheets(path, start, encoding))
        file.seek(0)
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return [
        replace(sheet, sha256=sha256, title=sheet.title or path.stem, folder=path.parent.name)
        for sheet in sheets
    ]


def _sheets(path: Path, start: bytes, encoding: str | None) -> Iterable[Sheet]:
    """Import each container's library only when a file needs it."""
    if start.startswith(b"SQLite format"):
        raise InputError(Message("tables.problem.sqlite", file=path))
    if start.startswith(b"PAR1"):
        return [open_parquet(path)]
    if start.startswith(_WORKBOOK_STARTS):
        from meterlens.tables.containers.workbook import open_workbook

        return open_workbook(path)
    from meterlens.tables.containers.text import encoding_of, open_text

    if _MARKUP_START.match(start.replace(b"\0", b"")):
        from meterlens.tables.containers.markup import open_markup

        return open_markup(path, encoding or encoding_of(path))
    return [open_text(path, encoding or encoding_of(path))]
