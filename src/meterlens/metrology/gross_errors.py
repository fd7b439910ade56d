"""Gross errors: readings to leave out of means and spreads, never out of the count of failures."""

import numpy as np
from numpy.typing import NDArray

MOST_ROUNDS = 20  # the test repeats until nothing more leaves, which takes a handful of rounds


def three_sigma(values: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Flag values over three standard deviations from their column's mean. NaN is ignored.

    The rule cannot fire on ten values or fewer.
    """
    distances, _ = _studentised(values)
    return distances > 3


def grubbs(values: NDArray[np.floating], significance: float = 0.05) -> NDArray[np.bool_]:
    """Flag values by Grubbs' test on each column, repeated on what is left. NaN is ignored."""
    gross = np.zeros(values.shape, bool)
    for _ in range(MOST_ROUNDS):
        distances, counts = _studentised(np.where(gross, np.nan, values))
        found = distances > grubbs_critical(counts, significance)
        if not found.any():
            break
        gross |= found
    return gross


def grubbs_critical(counts: NDArray[np.integer], significance: float) -> NDArray[np.float64]:
    """Return the one-sided critical value for each sample size; infinite under three."""
    from scipy.special import stdtrit

    n = np.maximum(counts, 3)
    t = stdtrit(n - 2, significance / n)
    return np.where(counts < 3, np.inf, (n - 1) / np.sqrt(n) * np.sqrt(t**2 / (n - 2 + t**2)))


def _studentised(values: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.intp]]:
    known = ~np.isnan(values)
    counts = known.sum(axis=0)
    means = values.sum(axis=0, where=known, dtype=np.float64) / np.maximum(counts, 1)
    distances = np.where(known, np.abs(values - means), 0)
    spreads = np.sqrt((distances**2).sum(axis=0) / np.maximum(counts - 1, 1))
    return distances / np.where(spreads > 0, spreads, np.inf), counts
