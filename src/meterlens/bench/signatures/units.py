"""Whether each unit's reference standard drifts or jumps, and how far it sits from the others.

A run's level is its batch's, plus the hall's at that time, plus the unit's. What is left of a
unit's runs is fitted with every ramp and step. Sound units wander too, so it is the size of the
change that decides, against the wandering that the line shows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.bench.signatures.gaussians import log_sum
from meterlens.bench.signatures.grids import FROM_START
from meterlens.bench.signatures.part import FEWEST_UNITS, Part
from meterlens.bench.signatures.priors import probability
from meterlens.bench.signatures.residuals import cells
from meterlens.bench.signatures.sizes import Z
from meterlens.stats.robust import group_sums, median_polish, robust_sd

MOVING_SHARE = 0.05
LEAST_WANDER = 0.005  # % over the period
RUN_NOISE = 0.003  # %, the least that is believed
FEWEST_RUNS = 4
MANY_UNITS = 8  # from which the line shows how much sound units wander
PERIOD = 6 * 3600  # seconds over which the hall's temperature is taken as steady
CHANGES = np.outer([-1, 1], 1.7 * 1.3 ** np.arange(32)).ravel()  # times the smallest fault
ONSETS = np.linspace(0, 0.92, 24)
# Ramps from each onset, then steps at each but the first.
IS_JUMP = np.arange(2 * len(ONSETS) - 1) >= len(ONSETS)
STARTS = np.append(ONSETS, ONSETS[1:])
COURSE_PRIOR = np.where(IS_JUMP, 0.3, 0.7 * (1 - FROM_START)) / (len(ONSETS) - 1)
COURSE_PRIOR[0] = 0.7 * FROM_START

SCHEMA = {
    "score": pl.Float64,
    "kind": pl.String,
    "change": pl.Float64,
    "margin": pl.Float64,
    "since": pl.Float64,
    "earliest": pl.Float64,
    "before": pl.Float64,
}


@dataclass(frozen=True)
class Units:
    units: pl.DataFrame
    """`unit_no`, `runs`, `offset`, `noise`, `alone`, `timed` and `SCHEMA`; times in seconds."""
    levels: pl.DataFrame
    """`unit_no`, `seconds`, `level` and `fitted`, for each run."""


@dataclass(frozen=True)
class _Fits:
    """One unit's runs against every course."""

    seconds: Array
    weights: Array
    courses: Array
    sizes: Array
    variances: Array


def judge_units(part: Part, run: Array, weights: Array, spreads: Array, noise: Array) -> Units:
    """`spreads` are the deviations of each batch's meters, and `noise` is that of each unit."""
    levels, offsets = _levels(part, run, weights)
    levels = _by_run(levels, spreads)
    by_unit = levels.partition_by("unit", as_dict=True)
    fits = {unit: _fit(rows) for (unit,), rows in by_unit.items() if part.timed}
    fitted = {unit: fit for unit, fit in fits.items() if fit}
    wander = _wander(list(fitted.values()))
    numbers = part.spells["unit_no"].unique().sort()
    verdicts: list[dict[str, Any]] = [{}] * len(numbers)
    curves = []
    for (unit,), rows in by_unit.items():
        curve = np.zeros(rows.height)
        if unit in fitted:
            verdicts[unit], curve = _weigh(fitted[unit], wander, part.smallest)
        curves.append(rows.select("unit", "seconds", "level", fitted=curve))
    counts = {unit: rows["run"].n_unique() for (unit,), rows in by_unit.items()}
    units = (
        pl.DataFrame(verdicts, SCHEMA)
        if any(verdicts)
        else pl.DataFrame(schema=SCHEMA).clear(len(numbers))
    )
    units = units.with_columns(
        numbers,
        runs=pl.Series([counts.get(unit, 0) for unit in range(len(numbers))]),
        offset=pl.Series(offsets, nan_to_null=True),
        noise=pl.Series(noise, nan_to_null=True),
        alone=len(numbers) < FEWEST_UNITS,
        timed=part.timed,
    )
    shown = (
        pl.concat(curves) if curves else levels.select("unit", "seconds", "level", fitted="level")
    )
    return Units(units, shown.select(pl.exclude("unit"), numbers.gather(shown["unit"])))


def _levels(part: Part, run: Array, weights: Array) -> tuple[pl.DataFrame, Array]:
    """Return the level of each batch in each run, net of batch and hall, and each unit's offset."""
    cell, batch, run_of = cells(part.batch, run)
    known = ~np.isnan(part.errors)
    sums = group_sums(
        np.nan_to_num(part.errors) if not known.all() else part.errors, cell, len(batch), weights
    )
    counts = group_sums(known.astype(np.float32), cell, len(batch), weights)
    # Load points differ in their means, so a missing reading would otherwise move the level.
    batches = batch.max() + 1
    usual = group_sums(sums, batch, batches) / (group_sums(counts, batch, batches) + 1e-9)
    tests = counts.max(axis=1).astype(np.float64)
    level = (sums - counts * usual[batch]).sum(axis=1) / (counts.sum(axis=1) + 1e-9)
    last = np.empty(len(batch), np.intp)
    last[cell] = np.arange(len(cell))
    unit, units = part.unit[last], part.unit.max() + 1
    table = pl.DataFrame(
        {"unit": unit, "batch": batch, "run": run_of, "tests": tests, "level": level.astype(float)}
    ).with_columns(seconds=pl.Series(part.seconds[last], nan_to_null=True))
    table = table.filter(pl.col("tests") >= 0.5, pl.col("seconds").is_not_null() | (not part.timed))
    offsets = np.full(units, np.nan)
    if table.is_empty():
        return table.with_columns(private=False), offsets

    def shared(name: str, fewest: int) -> pl.Expr:
        return pl.col("unit").n_unique().over(name) >= fewest

    table = table.with_columns(period=pl.col("seconds").fill_null(0) // PERIOD).with_columns(
        period=pl.when(shared("period", MANY_UNITS)).then("period").otherwise(0).rank("dense") - 1,
        private=~shared("batch", FEWEST_UNITS),
        linked=shared("batch", 2),
    )
    level, batch, period, unit = (
        table[name].to_numpy() for name in ("level", "batch", "period", "unit")
    )
    by_batch, _, by_period = median_polish(level, batch, unit, period)
    table = table.with_columns(level=level - by_batch[batch] - by_period[period])
    steady = table.filter("linked").group_by("unit").agg(pl.col("level").median())
    middle = steady["level"].median() or 0.0
    offsets[steady["unit"]] = steady["level"] - middle
    return table.with_columns(pl.col("level") - middle), offsets


def _by_run(levels: pl.DataFrame, spreads: Array) -> pl.DataFrame:
    """Merge each run's batches. A batch that hardly any other unit tested has an unknown mean: it
    stays a `group` apart, and shows only the change within it."""
    weight = pl.col("weight")
    return (
        levels.with_columns(
            weight=pl.col("tests") / (spreads[levels["batch"].to_numpy()] + 1e-4) ** 2,
            group=pl.when("private").then("batch").otherwise(-1),
        )
        .group_by("unit", "run", "group")
        .agg(
            pl.col("seconds").min(),
            level=(weight * pl.col("level")).sum() / weight.sum(),
            scale=(1 + 1 / (weight.sum() * (2 * RUN_NOISE) ** 2)).sqrt(),
        )
        .with_columns(pl.col("level", "scale").round(9))
        .sort("unit", "seconds", "run", "group")
    )


def _fit(rows: pl.DataFrame) -> _Fits | None:
    seconds, level, scale = (rows[name].to_numpy() for name in ("seconds", "level", "scale"))
    group = np.unique(rows["group"], return_inverse=True)[1]
    if rows["run"].n_unique() - group.max() < FEWEST_RUNS or np.ptp(seconds) == 0:
        return None
    order = np.argsort(group, kind="stable")
    steps = (np.diff(level[order]) / np.hypot(scale[order][1:], scale[order][:-1]))[
        np.diff(group[order]) == 0
    ]
    # Runs of one day share its weather, so their mean is less sure than their steps suggest.
    noise = max(1.15 * robust_sd(steps) * (1 + 2 / len(steps)), RUN_NOISE) * scale
    progress = (seconds - seconds.min()) / np.ptp(seconds)
    since = progress[:, None] - STARTS
    courses = np.where(IS_JUMP, since > 0, np.maximum(since, 0) / (1 - STARTS))
    # One wild run is a disturbance, not a trend.
    neighbours = np.lib.stride_tricks.sliding_window_view(np.pad(level[order], 2, "reflect"), 5)
    wild = np.abs(level[order] - np.median(neighbours, axis=1))[np.argsort(order)] > 4 * noise
    weights = np.where(wild & (np.bincount(group)[group] >= 5), 0.01, 1) / noise**2
    both = np.c_[level, courses]
    means = group_sums(both, group, group.max() + 1, weights) / np.bincount(group, weights)[:, None]
    both -= means[group]
    precision = weights @ both[:, 1:] ** 2 + 1e-6
    sizes = (weights * both[:, 0]) @ both[:, 1:] / precision
    return _Fits(seconds, weights, courses, sizes, 1 / precision)


def _wander(fits: list[_Fits]) -> float:
    """Return how far a sound unit's level moves over the period, as a standard deviation."""
    if len(fits) < MANY_UNITS:
        return 1.6 * LEAST_WANDER
    seen = robust_sd(np.array([fit.sizes[0] for fit in fits])) ** 2
    return float(
        np.sqrt(max(seen - np.median([fit.variances[0] for fit in fits]), LEAST_WANDER**2))
    )


def _factors(fit: _Fits, centres: Array, deviations: Array, shares: Array) -> Array:
    """Return each course's log Bayes factor and prior, if its size is drawn from this mixture."""
    total = fit.variances + deviations[:, None] ** 2
    logs = np.log(fit.variances / total) - (fit.sizes - centres[:, None]) ** 2 / total
    gains = 0.5 * fit.sizes**2 / fit.variances + np.log(COURSE_PRIOR)
    return log_sum(logs / 2, shares / shares.sum()) + gains


def _weigh(fit: _Fits, wander: float, smallest: float) -> tuple[dict[str, Any], Array]:
    sizes = np.abs(CHANGES)
    moving = _factors(fit, smallest * CHANGES, 0.15 * smallest * sizes, np.minimum(1, 10 / sizes))
    sound = _factors(fit, np.zeros(1), np.array([wander]), np.ones(1))
    score = probability(log_sum(moving) - log_sum(sound), MOVING_SHARE)

    shares = np.exp(moving - moving.max())
    jump = bool(shares[IS_JUMP].sum() > shares[~IS_JUMP].sum())
    shares = np.cumsum(shares * (jump == IS_JUMP))
    earliest, best = np.searchsorted(shares, shares[-1] * np.array([0.025, 0.5]))
    course = fit.courses[:, best]
    first = fit.seconds[course > 0].min()
    verdict = {
        "score": float(score),
        "kind": "jump" if jump else "drift",
        "change": fit.sizes[best],
        "margin": Z * np.sqrt(fit.variances[best]),
        "since": first if best else None,
        "earliest": fit.seconds.min() + np.ptp(fit.seconds) * max(STARTS[earliest] - ONSETS[1], 0),
        "before": fit.sizes[best] * np.median(course),
    }
    return verdict, fit.sizes[best] * (course - np.median(course))
