"""Text cells, and the trick that makes parsing quick: exports repeat few distinct values."""

from collections.abc import Callable

import polars as pl

from meterlens.tables.vocabulary import WORDS

_PADDING = " \t\r\n\0\u00a0\u3000\u200b\ufeff"
_EXACT_DIGITS = 1e15  # a float holds no more than 15 digits for certain


def each_distinct(cells: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return `parse(cells)`, working on each distinct value once."""
    distinct = cells.unique(maintain_order=True)
    parsed = parse(distinct)
    if parsed.dtype == cells.dtype and parsed.equals(distinct):
        return cells
    if distinct.len() == 1:
        return parsed.new_from_index(0, cells.len())
    return cells.replace_strict(distinct, parsed, return_dtype=parsed.dtype)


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
    # Most columns are plain codes that need no cleaning, and one pass shows it.
    if cells.str.contains(r"^[0-9A-Z][0-9A-Z]*[0-9]$").all():
        return cells
    return each_distinct(cells, _clean)


def _clean(cells: pl.Series) -> pl.Series:
    text = (
        cells.str.strip_chars(_PADDING)
        .str.replace(r"""^(?:="(.*)"|'(\d.*|[=+@-].*))$""", "$1$2")
        .str.strip_chars(_PADDING)
        .str.replace_all("\u00a0", " ", literal=True)
        .str.normalize("NFC")
    )
    return text.set(text.str.to_lowercase().is_in(WORDS["empty"]).fill_null(False), None)
