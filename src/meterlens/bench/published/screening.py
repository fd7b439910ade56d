"""Steps 1 and 2: six statistics of each load point, then outliers within each unit."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import LocalOutlierFactor

from meterlens.bench.layout import Array
from meterlens.stats.robust import group_sums

STATISTICS = ("maximum", "minimum", "mean", "variance", "skewness", "kurtosis")
VARIANCE_KEPT = 0.999
NEIGHBOURS = 20
FEWEST_POSITIONS = 5  # for quartiles
FEWEST_METERS = 2  # for a variance


@dataclass(frozen=True)
class Unit:
    errors: Array
    """Tests × points, in order of position."""
    position: Array
    """For each test, counted from 0 within the unit."""
    positions: int
    method: str
    seed: int


@dataclass(frozen=True)
class Screened:
    statistics: Array
    """Positions × points × `STATISTICS`."""
    features: Array
    """Positions × features, standardised."""
    reduced: Array
    kept: Array
    """The share of the variance in the first so many components."""
    scores: Array
    """NaN where a position cannot be scored."""


def screen(unit: Unit) -> Screened:
    statistics = _statistics(unit)
    read = ~np.isnan(unit.errors).all(axis=1)
    usable = np.bincount(unit.position, read, unit.positions) >= FEWEST_METERS
    features = np.zeros((unit.positions, statistics[0].size))
    features[usable] = standardise(statistics[usable].reshape(-1, statistics[0].size))
    reduced, kept = principal_components(features)
    scores = np.full(unit.positions, np.nan)
    if usable.sum() >= FEWEST_POSITIONS and len(kept):
        scores[usable] = _outlier_scores(reduced[usable], unit.method, unit.seed)
    return Screened(statistics, features, reduced, kept, scores)


def standardise(features: Array) -> Array:
    """Give each column mean 0 and variance 1. Gaps and constant columns become 0."""
    known = ~np.isnan(features)
    count = np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, features - np.nansum(features, axis=0) / count, 0)
    spread = np.sqrt((centred**2).sum(axis=0) / count)
    return centred / np.where(spread > 1e-12, spread, np.inf)


def principal_components(features: Array) -> tuple[Array, Array]:
    """Return the components that keep `VARIANCE_KEPT`, and the cumulative shares of all."""
    left, strengths, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    if not strengths.any():
        return features[:, :0], strengths[:0]
    kept = np.cumsum(strengths**2) / np.sum(strengths**2)
    return (left * strengths)[:, : np.searchsorted(kept, VARIANCE_KEPT) + 1], kept


def quartiles(scores: Array) -> Array:
    known = scores[~np.isnan(scores)]
    return np.percentile(known, [25, 50, 75]) if len(known) else np.full(3, np.nan)


def fences(scores: list[Array], whisker: float, faulty_share: float | None) -> Array:
    """Return each unit's upper fence; with a share, the one whisker that flags so many in all."""
    low, _, high = np.array([quartiles(unit) for unit in scores]).T
    spread = np.maximum(high - low, 1e-9)
    if faulty_share is not None and not np.isnan(high).all():
        heights = [(unit - top) / box for unit, top, box in zip(scores, high, spread, strict=True)]
        whisker = float(np.nanquantile(np.concatenate(heights), 1 - faulty_share))
    return high + whisker * spread


def _statistics(unit: Unit) -> Array:
    values = unit.errors.astype(np.float64)
    known = ~np.isnan(values)

    def means(terms: Array) -> Array:
        return group_sums(np.where(known, terms, 0), unit.position, unit.positions) / counts

    counts = group_sums(known.astype(np.float64), unit.position, unit.positions)
    counts[counts == 0] = np.nan
    mean = means(values)
    centred = values - mean[unit.position]
    squared = centred * centred
    variance = means(squared)
    spread = np.where(variance > 1e-14, variance, np.nan)
    extremes = np.full((2, *mean.shape), np.nan)
    present, starts = np.unique(unit.position, return_index=True)
    if len(starts):
        extremes[:, present] = np.fmax.reduceat(values, starts), np.fmin.reduceat(values, starts)
    shape = means(squared * centred) / spread**1.5, means(squared * squared) / spread**2
    return np.stack([*extremes, mean, variance, *shape], axis=-1)


def _outlier_scores(reduced: Array, method: str, seed: int) -> Array:
    if method == "iforest":
        from sklearn.ensemble import IsolationForest

        return -IsolationForest(random_state=seed).fit(reduced).score_samples(reduced)
    if method == "ocsvm":
        from sklearn.svm import OneClassSVM

        return -OneClassSVM(nu=0.5).fit(reduced).decision_function(reduced)
    distinct, copies = np.unique(reduced.round(9), axis=0, return_inverse=True)
    detector = LocalOutlierFactor(max(min(NEIGHBOURS, len(reduced) // 2, len(distinct) - 1), 1))
    return -detector.fit(distinct).negative_outlier_factor_[copies]
