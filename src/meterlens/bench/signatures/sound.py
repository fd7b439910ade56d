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
USUAL_LEVEL = 0.24
USUAL_NOISE = 0.15
POSITIONS = 12  # what those guesses are worth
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
        along, ordinary = cohort.scores @ shapes.T.astype(np.float32), 1 - meters.odd
        counted = trusted[cohort.rows].astype(np.float32)
        # The curvature of the log-likelihood, averaged over the trusted tests and ten ideal ones.
        doubt = (counted * ordinary * meters.odd) @ np.square(along)
        each = ((counted @ ordinary + 10) * squares(shapes) - doubt) / (counted.sum() + 10)
        each = np.maximum(each, squares(shapes) / 2)
        scores += group_sums(along, spell, count, ordinary)
        information += np.bincount(spell, minlength=count)[:, None] * each
        spreads.append(np.median(squares(shapes)) ** -0.5)
    # The closest meters tell the most, so the grids must be fine enough for them.
    sizes = [len(meters.odd) for meters in explained]
    spread = np.quantile(spreads, 0.15, weights=sizes, method="inverted_cdf")
    usual = (USUAL_LEVEL * spread) ** 2
    levels = [_variance(*pair, usual) for pair in zip(scores.T, information.T, strict=True)]
    noise = _variance(*_roughness(part, explained), USUAL_NOISE**2)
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


def _variance(scores: Array, information: Array, usual: float) -> float:
    """Return the variance between positions that makes their estimates look standard normal."""
    known = information > 1e-9
    if known.sum() < FEWEST_PEERS:
        return usual
    estimates, sampling = scores[known] / information[known], 1 / information[known]
    variances = usual / 5 * 1.08 ** np.arange(110)
    squared = (estimates**2 / (sampling + variances[:-1, None])).astype(np.float32)
    # The median finds the sound positions; their mean is the more precise.
    first = min(np.sum(np.mean(squared > MEDIAN_SQUARE, axis=1) > 0.5), len(squared) - 1)
    fitted = variances[np.sum(squared[:, squared[first] < 9].mean(axis=1) > TRIMMED_SQUARE)]
    # Few positions, or few meters on each, say little of it.
    worth = np.sum((usual / (usual + sampling)) ** 2)
    return float(fitted + max(usual - fitted, fitted / 2) * POSITIONS / (POSITIONS + worth))
