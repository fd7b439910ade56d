"""Fit supply = Σ c·use by stochastic gradient descent, in sliding windows of days.

A member's c is a little over 1 and a stranger's is 0. Six days cannot fix a hundred unknowns, so
descent starts from the ledger's c = 1 and moves only as far as the days require.
"""

from dataclasses import dataclass

import numpy as np

from meterlens.topology.arrays import Floats, Ints

WINDOW_DAYS = 6
STEPS = 3000
RESTART_EVERY = 100
# Shares of the step that would fit one day exactly. Beyond 2, descent diverges.
LOWEST_RATE, HIGHEST_RATE, PLAIN_RATE = 0.02, 1.9, 0.5
LARGEST_COEFFICIENT = 1.02  # a member's use and its share of line loss


@dataclass(frozen=True)
class Descent:
    use: Floats
    """Customers × days, sorted by area."""
    area: Ints
    """Numbered from 0, with none empty."""
    supply: Floats
    windows: int
    restarts: bool
    seed: int


def learning_rates(restarts: bool) -> Floats:
    """Cosine annealing with warm restarts (Loshchilov and Hutter), or one rate throughout."""
    if not restarts:
        return np.full(STEPS, PLAIN_RATE)
    progress = np.arange(STEPS) % RESTART_EVERY / RESTART_EVERY
    return LOWEST_RATE + (HIGHEST_RATE - LOWEST_RATE) * (1 + np.cos(np.pi * progress)) / 2


def fit_coefficients(descent: Descent) -> Floats:
    """Return customers × windows. Windows start on consecutive days, as far as the days go."""
    days = descent.use.shape[1]
    length = min(WINDOW_DAYS, days)
    count = min(descent.windows, days - length + 1)
    first, sizes = np.unique(descent.area, return_index=True, return_counts=True)[1:]
    use, supply = np.ascontiguousarray(descent.use.T), descent.supply.T
    reach = np.add.reduceat(use**2, first, axis=1)
    reach = np.array([reach[start : start + length].max(0) for start in range(count)]) + 1e-9
    drawn = np.random.default_rng(descent.seed).integers(length, size=STEPS)
    coefficients = np.ones((count, len(descent.area)))
    for day, rate in zip(drawn, learning_rates(descent.restarts), strict=True):
        today = use[day : day + count]
        error = supply[day : day + count] - np.add.reduceat(coefficients * today, first, axis=1)
        coefficients += np.repeat(rate * error / reach, sizes, axis=1) * today
        np.clip(coefficients, 0, LARGEST_COEFFICIENT, out=coefficients)
    return coefficients.T
