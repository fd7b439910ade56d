"""Meters' attributes as numbers that a model can index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

EMPTY = -1


@dataclass(frozen=True)
class Attributes:
    rows: int
    levels: Mapping[str, Sequence[str]]
    """The values of each category. The other attributes are numbers."""
    values: Mapping[str, np.ndarray]
    """A category's place in its levels, `EMPTY` if it has none; or a number, NaN if empty."""

    def take(self, rows: np.ndarray) -> "Attributes":
        return Attributes(len(rows), self.levels, {k: v[rows] for k, v in self.values.items()})

    def only(self, names: Sequence[str]) -> "Attributes":
        levels = {name: self.levels[name] for name in names if name in self.levels}
        return Attributes(self.rows, levels, {name: self.values[name] for name in names})

    def with_number(self, name: str, values: np.ndarray) -> "Attributes":
        return Attributes(self.rows, self.levels, {**self.values, name: values})

    def filled(self, name: str) -> np.ndarray:
        values = self.values[name]
        return values != EMPTY if name in self.levels else ~np.isnan(values)


def encode(frame: pl.DataFrame, levels: Mapping[str, Sequence[str]] | None = None) -> Attributes:
    """Encode text columns as categories, by their own sorted values unless `levels` are given."""
    found: dict[str, Sequence[str]] = {}
    values: dict[str, np.ndarray] = {}
    for column in frame:
        name = column.name
        if column.dtype == pl.String:
            found[name] = levels[name] if levels else column.unique().drop_nulls().sort().to_list()
            codes = column.cast(pl.Enum(found[name]), strict=False).to_physical()
            values[name] = codes.cast(pl.Int64).fill_null(EMPTY).to_numpy()
        else:
            numbers = column.cast(pl.Float64).to_numpy()
            values[name] = np.where(np.isfinite(numbers), numbers, np.nan)
    return Attributes(frame.height, found, values)
