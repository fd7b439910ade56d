"""How much sound positions differ from each other, in level and in noise, learnt from the line."""

from dataclasses import dataclass

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures.covariance import squares
from meterlens.bench.signatures.meters import Meters
from meterlens.bench.signatures.part import Part
from meterlens.stats.robust import group_sums

# What is assumed until the line shows more: a level that varies by this share of the spread
# between meters, and a log variance of noise that varies by this much.
LEAST_LEVEL = 0.17
LEAST_NOISE = 0.08
FEWEST_PEERS = 4
# Of a standard normal: the median square, and the mean square within three deviations.
MEDIAN_SQUARE, TRIMMED_SQUARE = 0.455, 0.973


@dataclass(frozen=True)
class Sound:
    spread: float
    """The standard deviation (%) of one meter along a typical fault shape."""
    information: Array
    """Spells × shapes: the precision with which the tests give a steady level."""
    level_variance: Array
    """For each shape."""
    noise_variance: float


def sound_positions(part: Part, explained: list[Meters], faults: Array, trusted: Array) -> Sound:
    """Measure the differences along each of the fault shapes."""
    count = part.spells.height
    scores, information = np.zeros((2, count, len(faults)))
    spreads = []
    for meters in explained:
        cohort, spell = meters.cohort, part.spell[meters.cohort.rows]
        shapes = faults[:, cohort.columns] @ cohort.whiten
        pulls = cohort.scores @ shapes.T.astype(np.float32) * (1 - meters.odd)[:, None]
        counted = trusted[cohort.rows].astype(np.float32)
        each = (counted @ np.square(pulls) + 10 * squares(shapes)) / (counted.sum() + 10)
        scores += group_sums(pulls, spell, count)
        information += np.bincount(spell, minlength=count)[:, None] * each
        spreads.append(np.median(squares(shapes)) ** -0.5)
    # The closest meters tell the most, so the grids must be fine enough for them.
    sizes = [len(meters.odd) for meters in explained]
    spread = np.quantile(spreads, 0.15, weights=sizes, method="inverted_cdf")
    least = (LEAST_LEVEL * spread) ** 2
    levels = [_variance(*pair, least) for pair in zip(scores.T, information.T, strict=True)]
    noise = _variance(*_roughness(part, explained), LEAST_NOISE**2)
    return Sound(float(spread), information, np.array(levels), noise)


def _roughness(part: Part, explained: list[Meters]) -> tuple[Array, Array]:
    """Return each spell's score and information for the log of its noise variance."""
    count = part.spells.height
    scores, information = np.zeros((2, count))
    for meters in explained:
        cohort, spell = meters.cohort, part.spell[meters.cohort.rows]
        rough, ordinary = squares(cohort.scores[:, cohort.smooth :]), 1 - meters.odd
        pulls = ordinary * (rough - ordinary @ rough / (ordinary.sum() + 1e-6)) / 2
        scores += np.bincount(spell, pulls, count)
        information += np.bincount(spell, minlength=count) * np.mean(pulls**2)
    return scores, information


def _variance(scores: Array, information: Array, least: float) -> float:
    """Return the variance between positions that makes their estimates look standard normal."""
    known = information > 1e-9
    if known.sum() < FEWEST_PEERS:
        return 4 * least
    estimates, sampling = scores[known] / information[known], 1 / information[known]
    variances = least * 1.08 ** np.arange(100)
    squared = np.float32(estimates**2) / np.float32(sampling + variances[:-1, None])
    # The median finds the sound positions; their mean is the more precise.
    first = min(np.sum(np.mean(squared > MEDIAN_SQUARE, axis=1) > 0.5), len(squared) - 1)
    fitted = variances[np.sum(squared[:, squared[first] < 9].mean(axis=1) > TRIMMED_SQUARE)]
    # A variance from few positions may well be too low.
    return float(fitted * (1 + 6 / known.sum()))
