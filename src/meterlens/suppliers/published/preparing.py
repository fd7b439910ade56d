"""The paper's first step: gross errors, empty values and sampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from meterlens.metrology.gross_errors import grubbs, three_sigma
from meterlens.stats.robust import Array

FILLS: dict[str, Any] = {
    "min": np.nanmin,
    "median": np.nanmedian,
    "mean": np.nanmean,
    "max": np.nanmax,
}
COMMON = 0.5  # a load point that fewer meters have would empty the table, or be mostly invented


@dataclass(frozen=True)
class Cleaned:
    errors: Array
    """The meters kept × the points kept, with no gaps."""
    points: Array
    kept: Array
    gross: Array
    empty: Array
    """Masks of the points and meters that were given."""


def clean(errors: Array, options: Mapping[str, Any]) -> Cleaned:
    """Clean points × meters."""
    points = (~np.isnan(errors)).sum(axis=1) >= COMMON * errors.shape[1]
    if not points.any():
        points[:] = True
    errors = errors[points]
    gross = np.zeros(errors.shape[1], bool)
    if rule := {"3sigma": three_sigma, "grubbs": grubbs}.get(options["gross_errors"]):
        for values in errors:
            gross |= rule(values)
    empty = np.isnan(errors).any(axis=0) & ~gross & (options["fill"] == "drop")
    kept = ~gross & ~empty
    errors = errors.compress(kept, axis=1)
    for values in errors:
        gaps = np.isnan(values)
        if gaps.any():
            fill = None if gaps.all() else FILLS.get(options["fill"])
            values[gaps] = fill(values) if fill else options["fill_value"]
    return Cleaned(np.ascontiguousarray(errors.T), points, kept, gross, empty)


def sample(how: str, size: int, lot: Array, maker: Array, rng: np.random.Generator) -> Array:
    """Choose about `size` meters. Clusters are batches, and strata are manufacturers."""
    count = len(lot)
    if how == "none" or count <= size:
        return np.arange(count)
    if how == "random":
        return np.sort(rng.choice(count, size, replace=False))
    if how == "systematic":
        return ((np.arange(size) + rng.random()) * count / size).astype(np.intp)
    if how == "cluster":
        order = rng.permutation(lot.max() + 1)
        enough = np.searchsorted(np.cumsum(np.bincount(lot)[order]), size) + 1
        return np.flatnonzero(np.isin(lot, order[:enough]))
    place = pl.int_range(pl.len()).shuffle(int(rng.integers(2**31))).over("maker")
    quota = (pl.len().over("maker") * (size / count)).ceil()
    return np.flatnonzero(pl.DataFrame({"maker": maker}).select(place < quota).to_series())
