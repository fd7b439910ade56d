"""The meters whose pass or fail could change once a bench fault is allowed for."""

import numpy as np
import polars as pl

from meterlens.bench.layout import KEY, Array, Layout
from meterlens.bench.signatures.describe import Effects
from meterlens.bench.signatures.outcomes import Outcomes
from meterlens.bench.signatures.solve import Solved
from meterlens.core.data import Errors
from meterlens.metrology.verdicts import Limits

DIRECTIONS = ("wrongly_passed", "wrongly_rejected", "no_result")


def unit_effects(solved: Solved, unit: dict[str, float], layout: Layout, errors: Errors) -> Effects:
    """Return what a moving standard added to the readings since it may have begun to move."""
    on_unit = (layout.positions["unit_no"] == unit["unit_no"]).to_numpy()
    rows = solved.rows[on_unit[layout.position_of[solved.rows]]]
    seconds = errors.tests["tested_at"].gather(rows).dt.epoch("s").cast(pl.Float64).to_numpy()
    later = seconds >= unit["earliest"]
    curve = solved.units.levels.filter(unit_no=unit["unit_no"])
    moved = np.interp(seconds[later], curve["seconds"], curve["fitted"] + unit["before"])
    if str(unit["kind"]) == "jump":
        moved = np.full(len(moved), unit["change"])
    ends = np.stack([np.zeros(len(moved)), moved + np.copysign(unit["margin"], unit["change"])])
    return Effects(rows[later], ends.min(axis=0)[:, None], ends.max(axis=0)[:, None])


def to_retest(
    errors: Errors,
    limits: Limits,
    outcomes: Outcomes,
    positions: list[Effects],
    units: list[Effects],
) -> pl.DataFrame:
    """List the meters, those that may have been wrongly passed first."""
    effects = [*positions, *units]
    rows = np.unique(np.concatenate([np.empty(0, np.intp), *(each.rows for each in effects)]))
    low, high = np.zeros((2, len(rows), errors.points.height), np.float32)
    on_position, flaky = np.zeros((2, len(rows)), bool)
    for number, each in enumerate(effects):
        at = np.searchsorted(rows, each.rows)
        low[at] += each.low
        high[at] += each.high
        on_position[at] |= number < len(positions)
        flaky[at] |= each.flaky

    values, regime = outcomes.errors[rows], limits.regime[rows]
    thresholds = limits.threshold().astype(np.float32)[regime]
    least, most = values - high, values - low
    beyond = np.nan_to_num(np.maximum(most, -least) - thresholds, nan=-np.inf)
    surely_fails = ((least > thresholds) | (most < -thresholds)).any(axis=1)
    failed, blank = outcomes.failed[rows], outcomes.blank[rows] & np.isnan(values).any(axis=1)
    direction = np.select(
        [
            ~failed & ~blank & (beyond > 0).any(axis=1),
            failed & ~surely_fails,
            ~failed & blank & flaky,
        ],
        [0, 1, 2],
        -1,
    )
    chosen = np.flatnonzero((direction >= 0) & outcomes.last[rows])
    excess = np.nan_to_num(np.abs(values[chosen]) - thresholds[chosen], nan=-np.inf)
    point = np.where(failed[chosen], excess.argmax(axis=1), beyond[chosen].argmax(axis=1))
    point = np.where(direction[chosen] == 2, np.isnan(values[chosen]).argmax(axis=1), point)

    def reading(table: Array) -> pl.Series:
        return pl.Series(table[chosen, point].astype(np.float64).round(4), nan_to_null=True)

    return (
        errors.tests[rows[chosen]]
        .select(
            "meter_id",
            pl.Series("direction", DIRECTIONS).gather(direction[chosen]),
            pl.col(*KEY, "batch").cast(pl.String),
            "tested_at",
            load_point=errors.points["name"].gather(point),
            error=reading(values),
            corrected_low=reading(least),
            corrected_high=reading(most),
            limit=reading(limits.limit()[regime]),
            _row=rows[chosen],
            _order=direction[chosen],
            _on=pl.Series(np.where(on_position[chosen], "on_position", "on_unit"), dtype=pl.String),
        )
        .with_columns(reason=pl.col("_on") + "+" + pl.col("direction"))
        .sort("_order", "_row")
        .unique("meter_id", keep="first", maintain_order=True)
    )
