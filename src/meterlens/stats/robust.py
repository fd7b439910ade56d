"""Centres and spreads that a few wild values do not move, for whole arrays and by group."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

MAD_TO_SD = 1.4826  # for a normal distribution

Array = NDArray[Any]


def robust_sd(values: Array) -> float:
    """Return the standard deviation that the median absolute deviation implies; 0 if empty."""
    known = values[np.isfinite(values)]
    if not known.size:
        return 0.0
    return float(MAD_TO_SD * np.median(np.abs(known - np.median(known))))


def group_medians(values: Array, groups: Array, count: int) -> Array:
    """Return the medians of each of `count` groups of rows. NaN is skipped, and marks no data."""
    columns = values if values.ndim == 2 else values[:, None]
    frame = pl.from_numpy(columns, orient="row").fill_nan(None).with_columns(group=groups)
    found = frame.group_by("group").median()
    medians = np.full((count, columns.shape[1]), np.nan, columns.dtype)
    medians[found["group"].to_numpy()] = found.drop("group").to_numpy()
    return medians if values.ndim == 2 else medians[:, 0]


def group_sums(values: Array, groups: Array, count: int, weights: Array | None = None) -> Array:
    """Return the weighted sums of each of `count` groups of rows."""
    from scipy.sparse import csc_array

    rows = len(groups)
    entries = np.ones(rows, values.dtype) if weights is None else weights.astype(values.dtype)
    # Several times as fast as `bincount` on each column, or `add.reduceat`.
    return csc_array((entries, groups, np.arange(rows + 1)), shape=(count, rows)) @ values


def median_polish(values: Array, *factors: Array, rounds: int = 4) -> list[Array]:
    """Return the additive effects of each factor's levels, by Tukey's median polish.

    Factors are integer codes from 0. The first one takes the overall level.
    """
    effects = [np.zeros(int(factor.max()) + 1) for factor in factors]
    left = values.astype(np.float64)
    for _ in range(rounds):
        for factor, effect in zip(factors, effects, strict=True):
            step = np.nan_to_num(group_medians(left, factor, len(effect)))
            effect += step
            left = left - step[factor]
    return effects
