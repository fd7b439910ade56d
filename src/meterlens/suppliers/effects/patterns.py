"""Patterns of error curves, each with a name that says what is special about it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.stats.kmeans import kmeans, nearest
from meterlens.stats.robust import Array
from meterlens.suppliers.cohorts import FEWEST_METERS
from meterlens.suppliers.effects.bench_offsets import SMALLEST_SD
from meterlens.suppliers.effects.net_errors import NetErrors, lot_sums

TRAITS = ("light", "heavy", "inductive", "capacitive")
PATTERNS = (
    "usual",
    "high",
    "low",
    *(f"{side}_{trait}" for trait in TRAITS for side in ("high", "low")),
    "uneven",
)
CLUSTERS = 10  # more than there are patterns, as a rule; clusters with one name are then merged
FITTED_METERS = 8_000
LIGHT_UP_TO, HEAVY_FROM = 0.2, 2  # in Ib
# In standard deviations of one batch's meters. Shapes of pure noise stay under the first.
PLAIN_SHAPE = 2.2
PLAIN_LEVEL = 1.6


@dataclass(frozen=True)
class Patterns:
    labels: Array
    """Each meter's index in `PATTERNS`; empty when there are too few to have patterns."""
    curves: Array
    """Points × patterns: their mean errors."""
    counts: Array
    """Lots × patterns."""


def find_patterns(net: NetErrors, points: pl.DataFrame, lots: int, seed: int) -> Patterns:
    if len(net.lot) < FEWEST_METERS:
        nothing = np.zeros((lots, len(PATTERNS)), np.intp)
        return Patterns(np.zeros(0, np.intp), np.zeros((points.height, len(PATTERNS))), nothing)
    labels = _labels(net, points, lots, seed)
    counts = np.bincount(net.lot * len(PATTERNS) + labels, minlength=lots * len(PATTERNS))
    counts = counts.reshape(lots, len(PATTERNS))
    curves = lot_sums(net.curves, labels, len(PATTERNS)) / np.maximum(counts.sum(axis=0), 1)
    return Patterns(labels, curves, counts)


def _labels(net: NetErrors, points: pl.DataFrame, lots: int, seed: int) -> Array:
    """Cluster level and shape, each in units of how it varies within a batch.

    Meters differ mostly in level, so K-means on the raw curves would only slice the levels.
    """
    level = net.curves.mean(axis=0)
    features = np.vstack([level - np.median(level), net.curves - level])
    some = np.random.default_rng(seed).choice(len(level), min(len(level), FITTED_METERS), False)
    sample, lot = features[:, some], net.lot[some]
    means = lot_sums(sample, lot, lots) / np.maximum(np.bincount(lot, minlength=lots), 1)
    variances = np.square(sample - means[:, lot]).sum(axis=1) / max(len(lot) - len(set(lot)), 1)
    scales = np.sqrt(np.r_[variances[0], np.full(points.height, variances[1:].mean())])
    features /= np.maximum(scales, SMALLEST_SD).astype(np.float32)[:, None]

    centres = kmeans(features[:, some].T.astype(np.float64), CLUSTERS, seed, starts=2).centres
    names = np.array([PATTERNS.index(_name(centre, points)) for centre in centres])
    return names[nearest(features.T, centres.astype(np.float32))]


def _name(centre: Array, points: pl.DataFrame) -> str:
    """Name a cluster after the contrast between load points that explains most of its shape."""
    level, shape = centre[0], centre[1:]
    current, factor = points["current"].to_numpy(), points["power_factor"]
    light, heavy = current <= LIGHT_UP_TO, current >= HEAVY_FROM
    contrasts = [
        ("light", light),
        ("light", light & (current == current.min())),
        ("heavy", heavy),
        ("heavy", heavy & (current == current.max())),
        ("inductive", factor.str.ends_with("L").to_numpy()),
        ("capacitive", factor.str.ends_with("C").to_numpy()),
    ]
    name, strongest = "", PLAIN_SHAPE
    for trait, marked in contrasts:
        if marked.any() and not marked.all():
            difference = shape[marked].mean() - shape[~marked].mean()
            strength = abs(difference) * np.sqrt(len(shape) * marked.var())
            if strength > strongest:
                name, strongest = f"{'high' if difference > 0 else 'low'}_{trait}", strength
    if name or np.abs(shape).max() > PLAIN_SHAPE:
        return name or "uneven"
    if abs(level) > PLAIN_LEVEL:
        return "high" if level > 0 else "low"
    return "usual"
