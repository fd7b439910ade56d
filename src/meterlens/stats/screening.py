"""Which of the user's columns a model may learn from."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.stats.attributes import Attributes, encode
from meterlens.stats.effects import MOST_BINS, bin_edges

# The share of the uncertainty that a column alone removes, on rows it has not seen: about all the
# classes, and about any one. Nothing known before a visit or a test should come near either.
TELLS_ALL, TELLS_ONE = 0.65, 0.85
FEWEST_TO_TELL = 30  # rows of a class
RARELY_FILLED = 0.2  # of the training rows' rate
DATE = r"^\d{4}\s*[-/.年]\s*\d{1,2}\s*[-/.月]\s*\d{1,2}|^\d{1,2}[-/.]\d{1,2}[-/.]\d{4}"


@dataclass(frozen=True)
class Screened:
    used: list[str]
    unused: dict[str, str]
    """Each column left out, and a code for why."""


def screen(
    frame: pl.DataFrame,
    labels: np.ndarray,
    trusted: Collection[str],
    options: Mapping[str, Any],
    later: pl.DataFrame | None = None,
) -> Screened:
    """Judge each column of the training rows. `later` holds the rows to predict, if known.

    A `trusted` column is fixed before the outcome, so it cannot give the answer away. The options
    `use` and `ignore` name columns on which the user overrules the judgement.
    """
    use, ignore = (_named(options.get(option), frame) for option in ("use", "ignore"))
    unused = {}
    for column in frame:
        name = column.name
        why = "ignored" if name in ignore else _useless(column)
        if not why and name not in use:
            why = _unknown_later(column, later)
            why = why or (None if name in trusted else _suspect(column, labels))
        if why:
            unused[name] = why
    return Screened([name for name in frame.columns if name not in unused], unused)


def cramers_v(x: Attributes, name: str, labels: np.ndarray) -> float:
    """Return Cramér's V of an attribute and the labels, less its bias (Bergsma's correction)."""
    counts = crossed(x, name, labels, bins=10)[1:]
    counts = counts[counts.any(1)][:, counts.any(0)]
    n, sizes = counts.sum(), np.array(counts.shape) - 1
    if sizes.min() < 1 or n <= sizes.min() + 1:
        return 0.0
    phi = (counts**2 / np.outer(counts.sum(1), counts.sum(0))).sum() - 1 - sizes.prod() / (n - 1)
    return float(np.sqrt(max(phi, 0) / max((sizes - sizes**2 / (n - 1)).min(), 1e-9)))


def crossed(x: Attributes, name: str, labels: np.ndarray, bins: int) -> np.ndarray:
    """Count rows as values (or bins) × labels. The first row is of the empty cells."""
    return _counts(_codes(x, name, bins), labels, int(labels.max()) + 1)


def pattern_of(words: Collection[str]) -> str:
    """Match any of the words: Latin ones at a word's start, Chinese ones anywhere."""
    return "|".join((r"(?:^|[^a-z])" if word.isascii() else "") + word for word in words)


def _named(text: str | None, frame: pl.DataFrame) -> list[str]:
    names = [name.strip() for name in re.split("[,，、]", text or "") if name.strip()]
    if absent := [name for name in names if name not in frame]:
        raise InputError(Message("stats.problem.no_column", names=absent, columns=frame.columns))
    return names


def _useless(column: pl.Series) -> str | None:
    filled = column.drop_nulls()
    distinct = filled.n_unique()
    if distinct < 2:
        return "constant" if distinct else "empty"
    if column.dtype == pl.String and distinct > max(0.8 * len(filled), 10):
        return "identifier"
    if column.dtype.is_numeric() and distinct > 10 and _is_row_number(filled):
        return "identifier"
    return None


def _is_row_number(numbers: pl.Series) -> bool:
    """A count of the export's rows, such as 序号, is whole, all different and densely packed."""
    values = numbers.to_numpy()
    is_dense = np.ptp(values) < 20 * len(values)
    return bool(is_dense and numbers.is_unique().all() and (values % 1 == 0).all())


def _unknown_later(column: pl.Series, later: pl.DataFrame | None) -> str | None:
    if later is None or later.is_empty():
        return None
    rate = later[column.name].count() / later.height
    return "unknown_later" if rate < RARELY_FILLED * column.count() / len(column) else None


def _suspect(column: pl.Series, labels: np.ndarray) -> str | None:
    if _gives_away(_codes(encode(column.to_frame()), column.name, MOST_BINS), labels):
        return "gives_away"
    header = re.sub("(?<=[a-z])(?=[A-Z])", " ", column.name).lower()
    if re.search(_afterwards(), header):
        return "afterwards"
    if column.dtype == pl.String and column.drop_nulls().head(200).str.contains(DATE).all():
        return "date"
    return None


@cache
def _afterwards() -> str:
    text = files("meterlens.stats").joinpath("afterwards.toml").read_text(encoding="utf-8")
    return pattern_of(tomllib.loads(text)["words"])


def _gives_away(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Predict each row from the other rows with its value, and see how little doubt is left."""
    counts = _counts(codes, labels, int(labels.max()) + 1)
    totals, sizes = counts.sum(0), counts.sum(1, keepdims=True)
    if len(labels) < FEWEST_TO_TELL or np.count_nonzero(totals) < 2:
        return False
    shares = np.clip(totals / len(labels), 1e-9, 1 - 1e-9)
    yes = -(counts * np.log((np.maximum(counts - 1, 0) + shares) / np.maximum(sizes, 1))).sum(0)
    rest = sizes - counts
    no = -(rest * np.log((np.maximum(rest - 1, 0) + 1 - shares) / np.maximum(sizes, 1))).sum(0)
    doubt_yes, doubt_no = -totals * np.log(shares), -(len(labels) - totals) * np.log(1 - shares)
    one = (yes + no < (1 - TELLS_ONE) * (doubt_yes + doubt_no)) & (totals >= FEWEST_TO_TELL)
    return bool(one.any() or yes.sum() < (1 - TELLS_ALL) * doubt_yes.sum())


def _codes(x: Attributes, name: str, bins: int) -> np.ndarray:
    values = x.values[name]
    if name not in x.levels:
        values = np.searchsorted(bin_edges(values, bins), values, "right")
    return (values + 1) * x.filled(name)


def _counts(codes: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    cells = (int(codes.max()) + 1) * classes
    return np.bincount(codes * classes + labels, minlength=cells).reshape(-1, classes)
