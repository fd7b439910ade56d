"""CSV and other separated text, streamed block by block."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables import limits, vocabulary
from meterlens.tables.containers.sheet import HEAD_ROWS, Sheet, grid

ENCODINGS = ["utf_8", "gb18030", "big5", "cp1252", "utf_16", "utf_16_le", "utf_16_be"]
CLOSE_CALL = 0.25  # on charset-normalizer's scale of mess
SEPARATORS = ",;\t| "
SAMPLE_BYTES = 1 << 16
BLOCK_CHARACTERS = 1 << 24
LONGEST_LINE = 1 << 20
MOST_LINES_IN_A_CELL = 200


def encoding_of(path: Path) -> str:
    sample = _telling_bytes(path)
    possible = [name for name in ENCODINGS if name.startswith("utf_16") == (b"\0" in sample)]
    matches = from_bytes(sample, cp_isolation=possible, threshold=10)
    if not matches:
        raise InputError(Message("tables.problem.not_text", file=path))
    # Names and codes are no prose to tell a language by, so the usual encoding wins a close call.
    return min(
        (max(match.chaos, CLOSE_CALL) * (name != "utf_8"), ENCODINGS.index(name), name)
        for match in matches
        for name in match.could_be_from_charset
    )[2]


def _telling_bytes(path: Path) -> bytes:
    """Return a sample of the cells beyond ASCII: among digits, a few Chinese words go unseen."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(SAMPLE_BYTES) + file.readline(LONGEST_LINE), b"")
        block = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in block[:2]:
        return block[:SAMPLE_BYTES]
    cells = dict.fromkeys(
        cell for cell in re.split(rb'[\0,;\t\r\n"<>]', block) if not cell.isascii()
    )
    return b" ".join(list(cells)[:100] * 8)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a small file's text."""
    try:
        limits.check("unpacked_bytes", path.stat().st_size, str(path))
        return path.read_text(encoding or encoding_of(path)).removeprefix("\ufeff")
    except (OSError, UnicodeError) as error:
        raise InputError(Message("tables.problem.unreadable", file=path, cause=error)) from None


def open_text(path: Path, encoding: str) -> Sheet:
    start = next(_blocks(path, encoding, SAMPLE_BYTES * 2), "")
    heads = {
        separator: list(islice(_split(start, separator), HEAD_ROWS)) for separator in SEPARATORS
    }
    separator = max(heads, key=lambda separator: _fit(heads[separator], separator))
    head = heads[separator]
    width = max(map(len, head), default=0)
    limits.check("columns", width, path.name)
    # One column more than any header shows a row that has too many cells.
    chunks = partial(_chunks, path, encoding, separator, width + 1)
    return Sheet(path.name, head, chunks, encoding=encoding, separator=separator)


def _fit(head: list[list[str]], separator: str) -> tuple[bool, int, int]:
    """Rank a separator by the known headers that it lays bare, then by the cells it makes."""
    known = max((sum(map(vocabulary.is_header, row[:50])) for row in head if row[1:]), default=0)
    widths = sorted(map(len, head)) or [0]
    width = widths[len(widths) // 2]
    return separator != " " and width > 1, known, width


def _split(text: str, separator: str) -> Iterator[list[str]]:
    """Split rows. A quote that is never closed is taken for a slip, and swallows no later row."""
    lines, done = io.StringIO(text).readlines(), 0
    while done < len(lines):
        start = done
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                done = start + reader.line_num
                yield cells
        except csv.Error:
            yield [cell.strip('" \n') for cell in lines[done].split(separator)]
            done += 1


def _blocks(path: Path, encoding: str, size: int) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            while block := file.read(size) + file.readline(LONGEST_LINE):
                quotes, lines = block.count('"'), [block.removeprefix("\ufeff")]
                while quotes % 2 and len(lines) < MOST_LINES_IN_A_CELL:
                    lines.append(file.readline(LONGEST_LINE))
                    quotes += lines[-1].count('"')
                yield "".join(lines)
    except UnicodeError:
        problem = Message("tables.problem.wrong_encoding", file=path, encoding=encoding)
        raise InputError(problem) from None


def _chunks(path: Path, encoding: str, separator: str, width: int) -> Iterator[pl.DataFrame]:
    return (_parse(block, separator, width) for block in _blocks(path, encoding, BLOCK_CHARACTERS))


def _parse(block: str, separator: str, width: int) -> pl.DataFrame:
    # polars is far faster, but takes no padding before a quote and no bare quote in a cell.
    if separator != " " and f'{separator} "' not in block:
        try:
            return pl.read_csv(
                # polars takes the width from the first line.
                (separator * (width - 1) + "\n" + block).encode(),
                has_header=False,
                separator=separator,
                schema={str(index): pl.String for index in range(width)},
                truncate_ragged_lines=True,
            ).slice(1)
        except pl.exceptions.ComputeError:
            pass
    return grid(([cell or None for cell in cells] for cells in _split(block, separator)), width)
