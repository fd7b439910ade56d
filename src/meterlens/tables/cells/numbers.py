"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable

import polars as pl

from meterlens.tables.vocabulary import WORDS

_UNITS = "|".join(map(re.escape, sorted(WORDS["units"], key=len, reverse=True)))
# "1,234" and "1.234" are a thousand or about one, as the decimal mark has it.
_EITHER = r"^\s*[+-]?[1-9]\d{0,2}MARK\d{3}\s*$"
_DECIMAL = r"\dMARK(\d{1,2}|\d{4,})(\D*$|\|)|^\D*0MARK\d|\d{4}MARK\d|OTHER\d{3}MARK\d"


def _pattern(template: str, mark: str) -> str:
    other = "," if mark == "." else "."
    return template.replace("MARK", f"[{mark}]").replace("OTHER", f"[{other}]")


def decimal_mark(columns: Iterable[pl.Series]) -> str | None:
    """Return the mark that the cells prove to be the decimal one, if any does."""
    text = [cells for cells in columns if cells.dtype == pl.String]
    votes = {
        mark: sum(cells.str.contains(_pattern(_DECIMAL, mark)).sum() for cells in text)
        for mark in ".,"
    }
    return max(votes, key=lambda mark: votes[mark]) if any(votes.values()) else None


def is_ambiguous(cells: pl.Series) -> pl.Series:
    """Mark the cells that cannot be read without knowing the decimal mark."""
    return cells.cast(pl.String).str.contains(_pattern(_EITHER, ",")).fill_null(False)


def as_numbers(cells: pl.Series, mark: str | None = ".") -> pl.Series:
    """Return finite numbers, and null for all else."""
    if cells.dtype == pl.Float32:
        cells = cells.cast(pl.String)  # 1.05 must stay 1.05, or a tie is rounded the wrong way
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String, strict=False)
        if mark == ",":
            cells = cells.str.replace(r"^(\s*[+-]?[1-9]\d{0,2})\.(\d{3}\s*)$", "$1$2")
            cells = cells.str.replace(r"^([+-]?\d+),(\d+)$", "$1.$2")
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        odd = (numbers.is_null() & cells.is_not_null()).arg_true()
        numbers = numbers.scatter(odd, _respelled(cells.gather(odd), mark or "."))
    finite = numbers.is_finite()
    return numbers if finite.all() else numbers.set(~finite.fill_null(True), None)


def _respelled(cells: pl.Series, mark: str) -> pl.Series:
    text = (
        cells.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(r"\s(\d{3})\b", "$1")
        .str.replace_all(r"(\d)\s+(\d)", "$1_$2")  # two numbers are not one
        .str.replace_all(r"""[\s\x00"'=]|[*＊]$""", "")
        .str.replace_all(r"[−–—]", "-")
    )
    scale = text.str.extract(f"({_UNITS})$").replace_strict(
        list(WORDS["units"]), [float(size) for size in WORDS["units"].values()], default=1.0
    )
    text = text.str.replace(f"({_UNITS})$", "").str.replace(r"^(?:\((.+)\)|(.+)-)$", "-$1$2")
    grouped = text.str.contains(_pattern(r"^[+-]?[1-9]\d{0,2}(OTHER\d{3})+(MARK\d*)?$", mark))
    ungrouped = text.str.replace_all(_pattern("OTHER", mark), "")
    text = ungrouped.zip_with(grouped, text).str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False) * scale
