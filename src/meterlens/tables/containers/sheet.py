"""A grid of cells from any container."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import polars as pl

HEAD_ROWS = 40  # the header is looked for in these
CHUNK_CELLS = 4_000_000

# First row, first column, last row, last column, counted from 0.
Merge = tuple[int, int, int, int]


@dataclass(frozen=True)
class Sheet:
    name: str
    head: Sequence[Sequence[str]]
    """The first rows, as text."""
    chunks: Callable[[], Iterator[pl.DataFrame]]
    """All the rows, from the start at each call, in columns named `0`, `1` and so on."""
    has_names: bool = False
    """Whether the columns have names, which are then the one row of `head` and not in `chunks`."""
    sha256: str | None = None
    encoding: str | None = None
    separator: str | None = None
    merges: Callable[[], Sequence[Merge]] | None = None
    has_percent_format: bool = False
    title: str = ""
    """The name that someone gave the sheet, or else the file."""
    folder: str = ""


def numbered(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(cells.alias(str(index)) for index, cells in enumerate(frame))


def grid(rows: Iterable[Sequence[str | None]], width: int) -> pl.DataFrame:
    """Return rows of any length as `width` columns of text."""
    columns = list(zip_longest(*rows, [None] * width))[:width]
    return pl.DataFrame(
        pl.Series(str(index), cells[:-1], pl.String) for index, cells in enumerate(columns)
    )


def head_of(frame: pl.DataFrame) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in frame.head(HEAD_ROWS).rows()]


def chunk_rows(width: int) -> int:
    return CHUNK_CELLS // max(width, 8)
