"""A line as its trusted positions describe it: the yardstick for all of them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.bench.signatures.cohorts import SAMPLE, Cohort, form_cohorts
from meterlens.bench.signatures.covariance import distances, far_out, ordinary_covariance, squares
from meterlens.bench.signatures.meters import Meters, explain
from meterlens.bench.signatures.part import Part
from meterlens.bench.signatures.residuals import RUN_TESTS, centre, compare_repeats
from meterlens.bench.signatures.sound import FEWEST_PEERS
from meterlens.stats.robust import group_medians, group_sums

DISTRUSTED_WEIGHT = 0.02
NOISY_UNIT = 1.2  # times the line's noise, from which a unit needs a covariance of its own
# The likelihoods allow for levels of sound positions up to this share of the meters' variance.
SLIGHT_LEVEL = 0.06
MANY_SPELLS = MANY_RUNS = 20
CHANCE = 1.3  # times the sampling variance, by which runs may differ without cause
# A half, and a little more for the 0.1 that keeps the logarithm of a spread finite.
TO_DEVIATION = 0.55


@dataclass(frozen=True)
class Fit:
    residuals: Array
    explained: list[Meters]
    used: Array
    """Which tests are in a cohort."""
    ordinary: Array
    """For each test, the probability that it is an ordinary meter on a sound position."""
    noise: Array
    """Each unit's noise over the line's; NaN where it cannot be told."""


def fit_line(part: Part, run: Array, plain: Array, trusted: Array) -> Fit:
    counted = trusted[part.spell]
    residuals = centre(part, run, plain * np.where(counted, 1, DISTRUSTED_WEIGHT))
    compared = compare_repeats(part, residuals)
    settled = _settle_levels(part, residuals, plain)
    cohorts = form_cohorts(part, settled, compared, counted, np.zeros(len(run), bool))
    noise = left = _unit_noise(part, cohorts)
    if (noise > NOISY_UNIT).any():
        cohorts = form_cohorts(part, settled, compared, counted, (noise > NOISY_UNIT)[part.unit])
        left = _unit_noise(part, cohorts)
    # A unit's source is no fault of its positions.
    scale = np.nan_to_num(1 / left, nan=1).astype(np.float32)
    for cohort in cohorts:
        cohort.scores[:, cohort.smooth :] *= scale[part.unit[cohort.rows], None]
    _even_runs(cohorts, run, plain & counted)

    explained = explain(cohorts, counted) if cohorts else []
    used, ordinary = np.zeros(len(run), bool), np.zeros(len(run), np.float32)
    for meters in explained:
        used[meters.cohort.rows], ordinary[meters.cohort.rows] = True, 1 - meters.odd
    return Fit(residuals, explained, used, ordinary, noise)


def trust(part: Part, doubt: Array, bound: float) -> Array:
    """Leave out the known faults, and the spells over a bound: at most two in five of a unit."""
    worst = pl.col("doubt").rank("ordinal", descending=True) <= 0.4 * pl.len()
    out = worst.over("unit_no") & (pl.col("doubt") > bound) | pl.col("known").eq_missing("faulty")
    return part.spells.with_columns(doubt=doubt).select(~out).to_series().to_numpy()


def crude_doubt(part: Part, run: Array, plain: Array) -> Array:
    """Return how plainly each spell is off, in its mean or its strays; over 1 is very plainly."""
    counts, strays = part.counts, np.bincount(part.spell[~plain], minlength=part.spells.height)
    usual = counts * np.median((strays + 0.1) / counts)
    sums = group_sums(_zeroed(centre(part, run, plain)), part.spell, len(counts), plain)
    means = sums / np.sqrt(counts)[:, None]
    distance = distances(means, _covariance(part, means)) / far_out(means.shape[1])
    return np.maximum(distance, strays / (usual + 4 * np.sqrt(usual) + 1))


def _settle_levels(part: Part, residuals: Array, plain: Array) -> Array:
    """Where sound positions differ by more than slightly, shrink those differences to slight."""
    count, points = part.spells.height, residuals.shape[1]
    tests = np.bincount(part.spell[plain], minlength=count)
    full = tests >= max(np.median(tests) / 2, 2)
    if full.sum() < MANY_SPELLS:
        return residuals
    values = _zeroed(residuals)
    means = group_sums(values, part.spell, count, plain) / np.maximum(tests, 1)[:, None]
    root = np.linalg.cholesky(_covariance(part, values[:: len(values) // SAMPLE + 1]))
    whiten, sampling = np.linalg.inv(root).T, 1 / np.maximum(tests, 1)[:, None]
    between = ordinary_covariance(means[full], part.shapes, np.eye(points) * 1e-12)
    variances, turn = np.linalg.eigh(whiten.T @ between @ whiten)
    # Chance alone spreads the eigenvalues of a covariance this far.
    chance = (1 + np.sqrt(points / full.sum())) ** 2
    usual = sampling[full].mean()
    if variances.max() <= (usual + SLIGHT_LEVEL) * chance:
        return residuals
    totals = sampling + np.maximum(variances - usual, SLIGHT_LEVEL)
    levels = means @ whiten @ turn
    # No more is excused than a sound position could have.
    excused = np.maximum(squares(levels / np.sqrt(totals)) / far_out(points), 1) ** -0.5
    excess = levels * excused[:, None] * (1 - np.sqrt((sampling + SLIGHT_LEVEL) / totals))
    return residuals - (excess @ turn.T @ root.T).astype(np.float32)[part.spell]


def _even_runs(cohorts: list[Cohort], run: Array, counted: Array) -> None:
    """Where runs differ in spread, as when batches are not named, even them out in place."""
    for cohort in cohorts:
        own, weights = run[cohort.rows], counted[cohort.rows]
        tests = np.bincount(own, weights)
        if np.sum(full := tests >= RUN_TESTS / 2) < MANY_RUNS:
            continue
        for scores in np.split(cohort.scores, [cohort.smooth], axis=1):
            logs = _log_spread(scores)
            means = np.bincount(own, weights * (logs - logs[weights].mean())) / np.maximum(tests, 1)
            sampling = logs[weights].var() / np.maximum(tests, 1)
            between = means[full].var() - CHANCE * sampling[full].mean()
            if between > 0:
                scale = np.exp(-TO_DEVIATION * means * between / (between + sampling))
                scores *= scale.astype(np.float32)[own, None]


def _log_spread(scores: Array) -> Array:
    return np.log(squares(scores) / max(scores.shape[1], 1) + 0.1)


def _unit_noise(part: Part, cohorts: list[Cohort]) -> Array:
    count = part.spells.height
    sums, tests = np.zeros((2, count))
    for cohort in cohorts:
        rough, spell = cohort.scores[:, cohort.smooth :], part.spell[cohort.rows]
        if rough.size:
            sums += np.bincount(spell, _log_spread(rough), count)
            tests += np.bincount(spell, minlength=count)
    unit_of, units = part.unit[part.starts], part.unit.max() + 1
    levels = group_medians(np.where(tests > 0, sums / np.maximum(tests, 1), np.nan), unit_of, units)
    levels[np.bincount(unit_of) < FEWEST_PEERS] = np.nan
    if np.isnan(levels).all():
        return levels
    return np.exp(TO_DEVIATION * (levels - np.nanmedian(levels)))


def _covariance(part: Part, values: Array) -> Array:
    return ordinary_covariance(values, part.shapes, np.eye(values.shape[1]) * part.least_noise**2)


def _zeroed(values: Array) -> Array:
    gaps = np.isnan(values)
    return np.where(gaps, np.float32(0), values) if gaps.any() else values
