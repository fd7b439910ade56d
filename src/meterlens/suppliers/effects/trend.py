"""Batches that depart from their manufacturer's earlier ones."""

import numpy as np
import polars as pl
from scipy.special import stdtrit

from meterlens.stats.robust import Array
from meterlens.suppliers.cohorts import Cohort
from meterlens.suppliers.effects.intervals import TINY, solve_falling
from meterlens.suppliers.effects.measures import Measures

FALSE_ALARM = 0.02  # the nominal chance that a class with no departure gets any flag
WILD_STEP = 3.5  # standard deviations; larger steps are no part of the ordinary variation
MEDIAN_SQUARE = 0.4549  # of a standard normal
SUCCESSIVE_EFFICIENCY = 2 / 3  # of a variance from successive differences
MOST_DEGREES = 12  # manufacturers are not equally steady, so a pooled variance never fits exactly

# Batches differ at least this much, in each measure's scale: as a share of the meters' spread,
# in the logarithm of a variance, and in the arcsine of a rate's root.
LEAST_BIAS_SD, LEAST_SPREAD_SD, LEAST_FAILURE_SD = 0.1, 0.05, 0.005

CODES = ("bias_up", "bias_down", "spread_up", "failures_up")


def departures(cohort: Cohort, lots: Measures, rated: Array) -> pl.DataFrame:
    """Return each lot's `trend`, its `departure` codes and its earlier lots' measures."""
    order = np.flatnonzero(rated & cohort.lots["batch"].is_not_null().to_numpy())
    maker = cohort.maker_of_lot[order]
    meters, failed = cohort.lots["meters", "failed"].to_numpy()[order].T
    squares = np.maximum(lots.squares.value[order], TINY)
    least_bias = LEAST_BIAS_SD * np.sqrt(np.median(squares)) if len(order) else 0
    measures = [
        (lots.bias.value[order], lots.bias.variance[order], least_bias),
        (np.log(squares), lots.squares.variance[order] / squares**2, LEAST_SPREAD_SD),
        # Anscombe's transform gives every rate the same variance.
        (np.arcsin(np.sqrt((failed + 3 / 8) / (meters + 3 / 4))), 0.25 / meters, LEAST_FAILURE_SD),
    ]
    has_earlier = np.diff(maker, prepend=-1) == 0
    bias, spread, failures = (_sides(*measure, maker) for measure in measures)
    flags = np.array([bias > 0, bias < 0, spread > 0, failures > 0]).T

    trend: list[str | None] = [None] * len(rated)
    codes: list[str | None] = [None] * len(rated)
    for lot, found in zip(order[has_earlier], flags[has_earlier], strict=True):
        trend[lot] = "departs" if found.any() else "steady"
        codes[lot] = "+".join(np.compress(found, CODES)) or None
    frame = pl.DataFrame(
        {"trend": trend, "departure": codes}, dict.fromkeys(("trend", "departure"), pl.String)
    )
    return frame.hstack(_earlier(cohort, lots))


def _sides(values: Array, variances: Array, least_sd: float, maker: Array) -> Array:
    """Return +1 for a lot that departs upward, −1 for downward, and otherwise 0."""
    compared = int((maker[1:] == maker[:-1]).sum())
    if not compared:
        return np.zeros(len(values))
    between = max(_ordinary_variance(values, variances, maker), least_sd**2, TINY)
    # Only the variance between batches is uncertain; the meters' own is well known.
    degrees = min(SUCCESSIVE_EFFICIENCY * compared + 2, MOST_DEGREES)
    degrees *= 1 + np.median(variances) / between
    limit = stdtrit(degrees, 1 - FALSE_ALARM / (len(CODES) * compared))
    scores = _scores(values, variances + between, maker, limit)
    return np.sign(scores) * (np.abs(scores) > limit)


def _scores(values: Array, variances: Array, maker: Array, limit: float) -> Array:
    """Return each lot's distance from its manufacturer's earlier lots, in standard deviations.

    A lot that departs joins the baseline only when the next one stays with it: then the change is
    flagged once, and the lots since are the new baseline.
    """
    scores = np.zeros(len(values))
    weight = total = 0.0
    departed = False
    for lot, (value, variance) in enumerate(zip(values, variances, strict=True)):
        if lot == 0 or maker[lot] != maker[lot - 1]:
            weight, total, departed = 0, 0, False
        else:
            scores[lot] = (value - total / weight) / np.sqrt(variance + 1 / weight)
        if departed and abs(scores[lot]) > limit:
            step = (value - values[lot - 1]) / np.sqrt(variance + variances[lot - 1])
            if abs(step) <= limit:
                weight, total = 1 / variances[lot - 1], values[lot - 1] / variances[lot - 1]
                scores[lot] = step
        departed = abs(scores[lot]) > limit
        if not departed:
            weight, total = weight + 1 / variance, total + value / variance
    return scores


def _ordinary_variance(values: Array, variances: Array, maker: Array) -> float:
    """Estimate the variance between batches from the steps between successive ones."""
    follows = maker[1:] == maker[:-1]
    steps = np.diff(values)[follows] ** 2
    noise = (variances[1:] + variances[:-1])[follows]
    rough = solve_falling(lambda between: np.median(steps / (2 * between + noise)), MEDIAN_SQUARE)
    usual = steps <= WILD_STEP**2 * (2 * rough + noise)
    return solve_falling(lambda between: np.mean(steps[usual] / (2 * between + noise[usual])), 1)


def _earlier(cohort: Cohort, lots: Measures) -> pl.DataFrame:
    def before(name: str) -> pl.Expr:
        weighted, weights = pl.col(name).fill_null(0) * pl.col("meters"), pl.col("meters")
        mean = weighted.cum_sum() / weights.cum_sum()
        return mean.shift().over("manufacturer").alias(f"_earlier_{name}")

    frame = cohort.lots.hstack(lots.frame)
    return frame.select(before(name) for name in ("bias", "spread", "failure_rate"))
