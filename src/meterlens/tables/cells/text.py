"""Text cells, and the trick that makes parsing quick: exports repeat few distinct values."""

from collections.abc import Callable
from functools import reduce
from operator import or_

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterlens.tables.vocabulary import WORDS

_PADDING = " \t\r\n\0\u00a0\u3000\u200b\ufeff"
# A code that ends in a digit, a word too long to mean "none", or Chinese.
_CLEAN = r"^(?:[0-9A-Za-z一-龥]*[0-9一-龥]|[a-z]{5,})$"
_EXACT_DIGITS = 1e15  # a float holds no more than 15 digits for certain


def _changes(*columns: pl.Series) -> pl.Series:
    return reduce(or_, (cells[1:].ne_missing(cells[:-1]) for cells in columns))


def _runs(changes: pl.Series, rows: int) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    starts = np.append(0, changes.arg_true().to_numpy().astype(np.intp) + 1)[:rows]
    return starts, np.diff(starts, append=rows).astype(np.int32)


def runs_of(*columns: pl.Series) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """Return where each run of rows that agree in all these columns starts, and its length."""
    return _runs(_changes(*columns), columns[0].len())


def distinct(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the distinct cells, with a null last, and each cell's place among them."""
    changes = _changes(cells)
    if changes.sum() < cells.len() // 4:
        starts, lengths = _runs(changes, cells.len())
        values, places = distinct(cells.gather(starts))
        return values, pl.Series(np.repeat(places.to_numpy(), lengths))
    values = cells.unique(maintain_order=True).drop_nulls()
    if values.is_empty():
        places = pl.zeros(cells.len(), pl.UInt32, eager=True)
    elif cells.dtype == pl.String:
        places = cells.cast(pl.Enum(values)).to_physical().cast(pl.UInt32).fill_null(values.len())
    else:
        places = cells.replace_strict(
            values, range(values.len()), default=values.len(), return_dtype=pl.UInt32
        )
    return values.extend_constant(None, 1), places


def distinct_rows(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """Return the distinct rows, and each row's place among them."""
    if frame.width == 1:
        values, places = distinct(frame.to_series())
        used = values.len() - 1 + frame.to_series().has_nulls()
        return values.head(used).to_frame(), places
    key = pl.zeros(frame.height, pl.UInt64, eager=True)
    for values, places in map(distinct, frame):
        key = key * values.len() + places
    first = key.arg_unique()
    return frame[first], key.replace_strict(
        key.gather(first), range(first.len()), return_dtype=pl.UInt32
    )


def each_distinct(cells: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return `parse(cells)`, working on each distinct value once."""
    values, places = distinct(cells)
    parsed = parse(values)
    return cells if parsed.dtype == cells.dtype and parsed.equals(values) else parsed.gather(places)


def as_text(cells: pl.Series) -> pl.Series:
    """Return the cells as text without padding or Excel's guards; null where there is none."""
    if cells.dtype.is_float():
        value = pl.first().fill_nan(None)
        whole = (value == value.round()) & (value.abs() < _EXACT_DIGITS)
        digits = value.cast(pl.Int64, strict=False).cast(pl.String)
        other = value.cast(pl.String).str.replace(r"e\+?(\d)", "E+$1")
        other = (
            pl.when(value.abs() < _EXACT_DIGITS)
            .then(other)
            .otherwise(other.str.replace(r"^(\d)(\d{15})\.0$", "$1.${2}E+15"))
        )
        return cells.to_frame().select(pl.when(whole).then(digits).otherwise(other)).to_series()
    cells = cells.cast(pl.String, strict=False)
    # Most columns need no cleaning, and one pass shows it.
    if not cells.count() or cells.str.contains(_CLEAN).all():
        return cells
    return each_distinct(cells, _clean)


def _clean(cells: pl.Series) -> pl.Series:
    text = (
        cells.str.strip_chars(_PADDING)
        .str.replace(r"""^(?:="(.*)"|['`](\d.*|[=+@-].*))$""", "$1$2")
        .str.strip_chars(_PADDING)
        .str.replace_all("\u00a0", " ", literal=True)
        .str.normalize("NFC")
    )
    return text.set(text.str.to_lowercase().is_in(WORDS["empty"]).fill_null(False), None)
