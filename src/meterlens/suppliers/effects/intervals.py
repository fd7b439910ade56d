"""Means with intervals that respect batches.

Meters of one batch are alike, so a manufacturer is known only as well as its batches agree. A few
batches say little about that, so each manufacturer borrows from how the others' batches vary
(moderated variances, after Smyth 2004).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, stdtrit

from meterlens.stats.robust import Array

CONFIDENCE = 0.95
PRIOR_DEGREES = np.array([2, 4, 8, 16, 32, 128])
MOST_DEGREES = 1e6
TINY = 1e-18


@dataclass(frozen=True)
class Estimate:
    value: Array
    variance: Array
    degrees: Array

    def plus(self, variance: Array) -> "Estimate":
        """Add a variance that is well known; the degrees of freedom follow Satterthwaite."""
        total = self.variance + variance
        degrees = self.degrees * np.square(total / np.maximum(self.variance, TINY))
        return Estimate(self.value, total, np.clip(degrees, 1, MOST_DEGREES))

    def critical(self) -> Array:
        return stdtrit(self.degrees, (1 + CONFIDENCE) / 2)

    def margin(self) -> Array:
        return self.critical() * np.sqrt(self.variance)


@dataclass(frozen=True)
class Lots:
    """A quantity's count, mean and variance among the meters of each lot."""

    count: Array
    mean: Array
    variance: Array

    @classmethod
    def of(cls, values: Array, lot: Array, lots: int) -> "Lots":
        count = np.bincount(lot, minlength=lots)
        values = values.astype(np.float64)
        mean = np.bincount(lot, values, lots) / np.maximum(count, 1)
        squares = np.bincount(lot, values * values, lots) - count * mean**2
        return cls(count, mean, np.maximum(squares, 0) / np.maximum(count - 1, 1))

    def each(self) -> Estimate:
        variance = self.variance / np.maximum(self.count, 1)
        return Estimate(self.mean, variance, np.maximum(self.count - 1, 1))

    def by_maker(self, maker: Array, scale: Array | None = None) -> Estimate:
        """Estimate each manufacturer's mean over all the batches that it could deliver.

        Batches vary in proportion to the manufacturer's `scale`, if one is given.
        """
        count, present = np.maximum(self.count, 1), self.count > 0
        meters = np.maximum(np.bincount(maker, self.count), 1)
        value = np.bincount(maker, self.count * self.mean) / meters
        within_degrees = np.maximum(np.bincount(maker, count - 1), 1)
        within = np.bincount(maker, (count - 1) * self.variance) / within_degrees
        sampling = np.maximum(within[maker] / count, TINY)
        size = np.ones(len(maker)) if scale is None else np.maximum(scale[maker] ** 2, TINY)
        degrees = np.maximum(np.bincount(maker, present) - 1, 0)

        def scatter(between: float) -> Array:
            weights = present / (between * size + sampling)
            centre = np.bincount(maker, weights * self.mean) / (np.bincount(maker, weights) + TINY)
            return np.bincount(maker, weights * (self.mean - centre[maker]) ** 2)

        # Paule and Mandel: the variance between batches makes their scatter what it should be.
        between = solve_falling(lambda between: scatter(between).sum(), degrees.sum())
        shares = self.count / meters[maker]
        variance = np.bincount(maker, shares**2 * (between * size + sampling))
        if not degrees.any():
            return Estimate(value, variance, within_degrees)
        factor, degrees = _moderated(scatter(between), degrees)
        # However well a few batches agree, the meters' own scatter remains.
        floor = np.bincount(maker, shares**2 * sampling)
        return Estimate(value, np.maximum(variance * factor, floor), degrees)


def solve_falling(function: Callable[[float], float], target: float) -> float:
    """Return the variance at which a falling function comes down to the target."""
    low, high = np.log(TINY), np.log(1e4)
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if function(np.exp(middle)) > target else (low, middle)
    return float(np.exp(low))


def rate_interval(rate: Estimate, meters: Array) -> tuple[Array, Array]:
    """Return Wilson's interval for as many independent meters as would give this variance."""
    p, z = rate.value, rate.critical()
    binomial = p * (1 - p) / meters
    n = meters * np.where(binomial > 0, binomial / np.maximum(rate.variance, binomial + TINY), 1)
    centre = (p + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return np.where(p > 0, centre - half, 0), np.minimum(centre + half, 1)


def _moderated(scatter: Array, degrees: Array) -> tuple[Array, Array]:
    """Blend each manufacturer's own scatter with the common one, as far as they look alike."""
    known = degrees > 0
    own, ratio = degrees[known], np.maximum(scatter[known], 1e-6) / degrees[known]
    prior = PRIOR_DEGREES[:, None]
    log_f = (
        own / 2 * np.log(own / prior)
        - (own + prior) / 2 * np.log1p(own * ratio / prior)
        - betaln(own / 2, prior / 2)
    ).sum(axis=1)
    belief = np.exp(log_f - log_f.max())
    borrowed = 1 / np.average(1 / PRIOR_DEGREES, weights=belief)
    factor = (borrowed + scatter) / (borrowed + degrees)
    return factor, np.minimum(borrowed + degrees, degrees.sum())
