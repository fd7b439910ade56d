"""Tables whose columns have names and types: Parquet files, and polars and pandas frames."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables import limits
from meterlens.tables.containers.sheet import Sheet, chunk_rows


def open_parquet(path: Path) -> Sheet:
    return open_frame(pl.scan_parquet(path, glob=False), path.name)


def open_frame(frame: Any, name: str) -> Sheet:
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        frame = _from_pandas(frame)
    lazy = frame.lazy()
    try:
        flat = {
            column: pl.lit(None, pl.String)
            if dtype.is_nested() or dtype == pl.Object
            else pl.nth(i)
            for i, (column, dtype) in enumerate(lazy.collect_schema().items())
        }
        limits.check("columns", len(flat), name)
        limits.check("rows", lazy.select(pl.len()).collect().item(), name)
    except pl.exceptions.PolarsError as error:
        raise _unreadable(name, error) from None
    lazy = lazy.select(cells.alias(str(index)) for index, cells in enumerate(flat.values()))
    return Sheet(name, [list(flat)], partial(_chunks, lazy, len(flat), name), has_names=True)


def from_cells(columns: Sequence[Sequence[Any]]) -> pl.DataFrame:
    """Return columns of Python values; one of mixed or inexact types becomes text."""
    return pl.DataFrame(_column(str(index), cells) for index, cells in enumerate(columns))


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types in ({str}, {float}):
        return pl.Series(name, cells)
    return pl.Series(name, [_as_text(cell) for cell in cells], pl.String)


def _as_text(cell: Any) -> str | None:
    if cell is None:
        return None
    return format(cell, "f") if isinstance(cell, Decimal) else str(cell)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert column by column, because polars' own conversion needs pyarrow."""
    if any(frame.index.names):
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))
    columns = []
    for header, cells in frame.items():
        if type(cells.dtype).__module__.startswith("numpy") and cells.dtype.kind in "iufM":
            values = cells.to_numpy()
            values = values.astype("datetime64[us]") if cells.dtype.kind == "M" else values
            columns.append(pl.Series(str(header), values, nan_to_null=True))
        else:
            values = cells.astype(object).where(cells.notna(), None).tolist()
            columns.append(_column(str(header), values))
    return pl.DataFrame(columns)


def _chunks(lazy: pl.LazyFrame, width: int, name: str) -> Iterator[pl.DataFrame]:
    try:
        yield from lazy.collect_batches(chunk_size=chunk_rows(width))
    except pl.exceptions.PolarsError as error:
        raise _unreadable(name, error) from None


def _unreadable(name: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(Message("tables.problem.unreadable", file=name, cause=cause))
