"""Grades by K-means on a feature's [first, return] pair, and whether they are real."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from meterlens.grade.measure import STAGES
from meterlens.grade.spec import FEATURES, MOST_GRADES
from meterlens.stats.kmeans import kmeans, nearest, settle, silhouette

GROSS = 10  # times the 90th percentile; one dead meter would otherwise take a grade to itself
FEW_FAILURES = 0.1  # up to this share, meters outside the limit do not set the grades either
SILHOUETTE_ROWS = 5_000
RESAMPLES, RESAMPLE_ROWS = 12, 20_000
FEWEST_TO_JUDGE = 100
WINDOWS = 4  # between the two grades' medians, in which meters are counted to find a gap
CLEAR_GAP = 3.5  # standard errors


@dataclass(frozen=True)
class Grading:
    feature: str
    points: np.ndarray
    """Returned meters × [first, return]."""
    centres: np.ndarray
    grades: np.ndarray
    """From 1, the best."""
    setting: np.ndarray
    """The meters from which the centres were found."""
    drift: np.ndarray

    @property
    def worse(self) -> np.ndarray:
        return self.grades == max(len(self.centres), 2)


@dataclass(frozen=True)
class Stability:
    shape: Literal["separate", "one_crowd", "cannot_tell"]
    low: float
    high: float
    """The least and greatest share called worse, over resamples of the meters."""
    borderline: np.ndarray
    """The meters whose grade changed in some resample."""


def grade(returned: pl.DataFrame, fair: np.ndarray, feature: str, k: int, seed: int) -> Grading:
    points, setting = _points(returned, feature), _setting(returned, fair)
    centres = kmeans(points[setting], k, seed).centres
    grades = nearest(points, centres) + 1
    return Grading(feature, points, centres, grades, setting, returned["drift"].to_numpy())


def silhouettes(returned: pl.DataFrame, fair: np.ndarray, seed: int) -> dict[str, dict[int, float]]:
    """Return the silhouette of each feature and each number of grades; 0 where it has none."""
    rows = np.flatnonzero(_setting(returned, fair))
    rows = np.random.default_rng(seed).permutation(rows)[:SILHOUETTE_ROWS]
    widths: dict[str, dict[int, float]] = {feature: {} for feature in FEATURES}
    for feature in FEATURES:
        x = _points(returned, feature)[rows]
        for k in range(2, MOST_GRADES + 1):
            widths[feature][k] = float(
                np.nan_to_num(silhouette(x, kmeans(x, k, seed).labels, seed))
            )
    return widths


def stability(grading: Grading, seed: int) -> Stability:
    """Resample the meters, and look for a gap below the worse grade, in error or in drift.

    K-means cuts a single crowd just as firmly as two, so resampling alone would not show it.
    """
    rng, worse, rows = np.random.default_rng(seed), grading.worse, np.flatnonzero(grading.setting)
    shares, borderline = [], np.zeros(len(worse), bool)
    for _ in range(RESAMPLES):
        drawn = grading.points[rng.choice(rows, min(len(rows), RESAMPLE_ROWS))]
        centres = settle(drawn, grading.centres).centres
        called = nearest(grading.points, centres) == max(len(centres) - 1, 1)
        shares.append(float(called[rows].mean()))
        borderline |= called != worse
    if len(rows) < FEWEST_TO_JUDGE:
        return Stability("cannot_tell", min(shares), max(shares), borderline)
    across = grading.centres[-1] - grading.centres[max(len(grading.centres) - 2, 0)]
    along = grading.points[:, int(np.abs(across).argmax())]
    gaps = [_gap(values[rows], worse[rows], rng) for values in (along, np.abs(grading.drift))]
    shape: Literal["separate", "one_crowd"] = "separate" if max(gaps) > CLEAR_GAP else "one_crowd"
    return Stability(shape, min(shares), max(shares), borderline)


def _gap(values: np.ndarray, worse: np.ndarray, rng: np.random.Generator) -> float:
    """Return by how many standard errors the meters thin out between the grades' medians."""
    values, worse = values[~np.isnan(values)], worse[~np.isnan(values)]
    distinct = np.unique(values.round(9))
    if worse.all() or not worse.any() or len(distinct) < 2:
        return 0.0
    low, high = sorted(float(np.median(values[side])) for side in (~worse, worse))
    width = (high - low) / WINDOWS
    if len(distinct) > 2:
        # Rounded errors leave gaps of their own.
        values = values + (rng.random(len(values)) - 0.5) * np.median(np.diff(distinct))
    middles = np.linspace(low, high, 4 * WINDOWS + 1)
    starts, ends = np.searchsorted(np.sort(values), [middles - width / 2, middles + width / 2])
    counts = ends - starts
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return float(((peaks - counts) / np.sqrt(np.maximum(peaks + counts, 1))).max())


def _points(returned: pl.DataFrame, feature: str) -> np.ndarray:
    """A meter with no first test is taken to have begun like the middle one."""
    first, last = (pl.col(f"{feature}_{stage}") for stage in STAGES)
    return returned.select(first.fill_null(first.median()).fill_null(0), last).to_numpy(order="c")


def _setting(returned: pl.DataFrame, fair: np.ndarray) -> np.ndarray:
    rows = fair if fair.sum() > 1 else np.ones_like(fair)
    sizes = _points(returned, "mean_abs")
    ordinary = GROSS * np.quantile(sizes[rows].max(1), 0.9, method="lower")
    rows = rows & (sizes.max(1) <= (ordinary or np.inf))
    failed = (returned["verdict"] == "fail").to_numpy()
    return rows & ~failed if failed[rows].mean() <= FEW_FAILURES else rows
