"""One line: its runs, the meters in them, and what the bench adds to their errors."""

from datetime import datetime

import numpy as np
import polars as pl
from numpy.random import Generator

from meterlens.simulate.bench.faults import Array, log_uniform, plant
from meterlens.simulate.bench.plan import METER_SHAPES, POINTS, Plan
from meterlens.simulate.scenario import Scenario

START = np.datetime64(datetime(2025, 3, 3), "s")
DAY, SHIFT_START, SHIFT = 86_400, 8 * 3600, 12 * 3600
MEAN_ERROR = 0.075
# Standard deviations (%) along the four meter shapes.
METER_SD = np.array([0.027, 0.018, 0.017, 0.018])
BATCH_SD = np.array([0.015, 0.008, 0.012, 0.012])
UNIT_SD = np.array([0.025, 0.01, 0.005, 0.005])
RUN_SD = np.array([0.006, 0.003, 0.002, 0.001])
POSITION_SD = np.array([0.004, 0.003, 0.003, 0.0])
REPEATABILITY = 0.0085 + 0.0075 * METER_SHAPES[3] + 0.0015 * METER_SHAPES[1]
# Class, its spread beside class 1, its limit and its rounding step.
CLASSES = (("1", 1.0, 1.0, 0.1), ("2", 2.0, 2.0, 0.2), ("0.5S", 0.5, 0.5, 0.05))


def simulate_line(rng: Generator, plan: Plan, line: int) -> Scenario:
    tests = _schedule(rng, plan)
    name = pl.lit(f"L{line + 1}").alias("line")
    own = _meter_errors(rng, plan, tests)
    level, moved = _unit_levels(rng, plan, tests)
    faults, truth, flaky = _position_faults(rng, plan, tests)
    bench = level + faults
    errors = own[tests["meter"].to_numpy()] + bench + _noise(rng, plan, tests)
    if plan.retests:
        tests = _retest(plan, tests, errors, own)
    blank = rng.random(errors.shape) < plan.no_results + bool(plan.no_results) * 0.1 * flaky
    errors[blank] = np.nan
    units = pl.DataFrame({"unit": np.arange(plan.units), "faulty": moved.astype(np.int8)})
    return Scenario(
        {"errors": _export(rng, plan, line, tests.with_columns(name), errors)},
        {
            "truth": truth.select(name, pl.all()).with_columns(_UNIT, _POSITION),
            "truth_units": units.select(name, _UNIT, "faulty"),
        },
    )


def _label(prefix: str, column: str, digits: int, first: int = 1) -> pl.Expr:
    return (prefix + (pl.col(column) + first).cast(pl.String).str.zfill(digits)).alias(column)


_UNIT, _POSITION = _label("U", "unit", 2), _label("", "position", 2)


def _schedule(rng: Generator, plan: Plan) -> pl.DataFrame:
    """Return the tests in order of unit, run and position."""
    runs = (plan.units, plan.runs)
    progress = (np.arange(plan.runs) + rng.uniform(0.15, 0.85, runs)) / plan.runs
    day, part = np.divmod(progress * plan.days, 1)
    seconds = (day * DAY + SHIFT_START + part * SHIFT).astype(np.int64)
    loaded = np.where(rng.random(runs) < 0.1, rng.uniform(0.15, 1, runs), 1) * 0.95
    slots = np.arange(plan.positions)
    checked = (slots - np.arange(plan.runs)[:, None]) % plan.positions
    unit, run, position = np.nonzero(
        (rng.random((*runs, plan.positions)) < loaded[..., None]) | (checked < plan.check_meters)
    )
    # Three batches are in the hall at a time, and some runs finish one and start another.
    oldest = (progress * max(plan.batches - 2, 1)).astype(int)
    first, second = np.minimum(oldest + rng.integers(0, 3, (2, *runs)), plan.batches - 1)
    split = np.where(rng.random(runs) < 0.24, rng.integers(0, plan.positions, runs), plan.positions)
    batch = np.where(position < split[unit, run], first[unit, run], second[unit, run])
    check = checked[run, position]
    key = np.where(
        check < plan.check_meters, -1 - unit * plan.positions - check, np.arange(len(run))
    )
    _, firsts, meter = np.unique(key, return_index=True, return_inverse=True)
    return pl.DataFrame(
        {
            "unit": unit,
            "run": run,
            "position": position,
            "progress": progress[unit, run],
            "tested_at": (START + seconds[unit, run]).astype("datetime64[ms]"),
            "meter": firsts[meter],
            "batch": batch[firsts[meter]],
        }
    )


def _along_shapes(rng: Generator, sd: Array, count: int, rough: float = 0.0) -> Array:
    smooth = rng.standard_t(8, (count, len(sd))) * 0.87 * sd @ METER_SHAPES
    return smooth + rough * rng.standard_normal(smooth.shape)


def _classes(plan: Plan, tests: pl.DataFrame, field: int) -> Array:
    number = tests["batch"].to_numpy() % len(CLASSES) * plan.mixed_classes
    return np.array([row[field] for row in CLASSES])[number]


def _meter_errors(rng: Generator, plan: Plan, tests: pl.DataFrame) -> Array:
    count, batch = tests.height, tests["batch"].to_numpy()
    spread = METER_SD * rng.lognormal(0, [0.2, 0.15, 0.1, 0.1], (plan.batches, len(METER_SD)))
    factors = rng.standard_t(8, (count, len(METER_SD))) * spread[batch]
    share = plan.bad_meters * rng.uniform(0.5, 1.5, plan.batches)
    bad = np.flatnonzero(rng.random(count) < share[batch])
    defects = log_uniform(rng, 0.15, 3, len(bad)) * rng.choice([-1, 1], len(bad))
    errors = factors @ METER_SHAPES + _along_shapes(rng, BATCH_SD, plan.batches, 0.004)[batch]
    shapes = METER_SHAPES[rng.integers(0, len(METER_SD), len(bad))]
    errors[bad] += defects[:, None] * rng.normal(shapes, 0.03)
    return MEAN_ERROR + errors * _classes(plan, tests, 1)[:, None]


def _noise(rng: Generator, plan: Plan, tests: pl.DataFrame) -> Array:
    unit, position, batch = (tests[name].to_numpy() for name in ("unit", "position", "batch"))
    scale = rng.lognormal(0, 0.13, plan.batches)[batch] * _classes(plan, tests, 1)
    scale *= rng.lognormal(0, 0.045, plan.units)[unit]
    scale *= rng.lognormal(0, 0.035, (plan.units, plan.positions))[unit, position]
    noise = rng.standard_t(12, (tests.height, len(POINTS))) * 0.9 * REPEATABILITY * scale[:, None]
    slips = np.flatnonzero(rng.random(tests.height) < plan.bad_meters / 12)
    sizes = log_uniform(rng, 0.2, 15, len(slips)) * rng.choice([-1, 1], len(slips))
    noise[slips, rng.integers(0, len(POINTS), len(slips))] += sizes
    return noise


def _unit_levels(rng: Generator, plan: Plan, tests: pl.DataFrame) -> tuple[Array, Array]:
    """Return what sound positions add to each reading, and which units' standards moved."""
    unit, run, position = (tests[name].to_numpy() for name in ("unit", "run", "position"))
    progress = tests["progress"].to_numpy()
    day, part = np.divmod(progress * plan.days, 1)
    hall = rng.normal(0, 0.0045, plan.days)[day.astype(int)] + 0.005 * np.sin(np.pi * part)
    steps = rng.normal(0, 0.0008 * np.sqrt(plan.days / plan.runs), (plan.units, plan.runs))
    flat = hall + steps.cumsum(axis=1)[unit, run]
    moved = rng.permutation(plan.units)[: plan.drifting + plan.jumping]
    for number, which in enumerate(moved):
        jumps = number >= plan.drifting
        start = rng.uniform(0.2, 0.7) if jumps or rng.random() < 0.5 else 0.0
        course = progress > start if jumps else np.maximum(progress - start, 0) / (1 - start)
        flat += (unit == which) * course * rng.choice([-1, 1]) * rng.uniform(0.02, 0.09)
    level = flat[:, None] + _along_shapes(rng, UNIT_SD, plan.units, 0.003)[unit]
    level += _along_shapes(rng, RUN_SD, plan.units * plan.runs, 0.002)[unit * plan.runs + run]
    slots = _along_shapes(rng, POSITION_SD, plan.units * plan.positions, 0.001)
    return level + slots[unit * plan.positions + position], np.isin(np.arange(plan.units), moved)


def _position_faults(
    rng: Generator, plan: Plan, tests: pl.DataFrame
) -> tuple[Array, pl.DataFrame, Array]:
    """Return what faults add to each reading, their truth, and the tests of a flaky contact."""
    slot = (tests["unit"] * plan.positions + tests["position"]).to_numpy()
    used = np.unique(slot)
    # Wear is uneven: some units have more faults than others.
    wear = rng.gamma(4, 1, plan.units)[used // plan.positions]
    chosen = rng.choice(used, round(plan.faulty * len(used)), replace=False, p=wear / wear.sum())
    effects, flaky = np.zeros((len(slot), len(POINTS))), np.zeros((len(slot), 1), bool)
    planted = []
    for where in chosen:
        rows = np.flatnonzero(slot == where)
        fault = plant(rng, plan, len(rows))
        effects[rows] = fault.effect
        flaky[rows] = fault.effect.any(axis=1, keepdims=True) & (fault.kind == "intermittent")
        since = tests["tested_at"][int(rows[fault.first])] if fault.first else None
        planted.append((where, fault.kind, since, round(fault.size, 4)))
    schema = {
        "slot": pl.Int64(),
        "kind": pl.String(),
        "since": pl.Datetime("ms"),
        "size": pl.Float64(),
    }
    truth = pl.DataFrame({"slot": used}).join(
        pl.DataFrame(planted, schema, orient="row"), "slot", "left", maintain_order="left"
    )
    return (
        effects,
        truth.select(
            unit=pl.col("slot") // plan.positions,
            position=pl.col("slot") % plan.positions,
            faulty=pl.col("kind").is_not_null().cast(pl.Int8),
            kind="kind",
            since="since",
            size=pl.col("size").fill_null(0),
        ),
        flaky,
    )


def _retest(plan: Plan, tests: pl.DataFrame, errors: Array, own: Array) -> pl.DataFrame:
    """Put each failed meter in the place of another in its unit's next run; update `errors`."""
    unit, meter, batch = (tests[name].to_numpy().copy() for name in ("unit", "meter", "batch"))
    failed = np.flatnonzero(np.abs(errors).max(axis=1) > _classes(plan, tests, 2))
    again = np.minimum(failed + plan.positions * 3 // 2, len(unit) - 1)
    free = (unit[again] == unit[failed]) & ~np.isin(again, failed) & (again < len(unit) - 1)
    failed, again = failed[free], again[free]
    errors[again] += own[meter[failed]] - own[meter[again]]
    meter[again], batch[again] = meter[failed], batch[failed]
    return tests.with_columns(meter=meter, batch=batch)


def _export(
    rng: Generator, plan: Plan, line: int, tests: pl.DataFrame, errors: Array
) -> pl.DataFrame:
    step = _classes(plan, tests, 3)[:, None] if plan.rounded else 1e-4
    values = (np.rint(errors / step) * step).round(4).ravel()
    serial = pl.Series(rng.permutation(tests.height)).gather(tests["meter"]).alias("meter_id")
    described = tests.with_columns(serial, manufacturer=pl.col("batch") % 5).select(
        _label(f"313000100125{line:02}", "meter_id", 8, 0),
        _label("M", "manufacturer", 1),
        _label(f"B{line + 1:02}", "batch", 2, 0),
        pl.Series("accuracy_class", _classes(plan, tests, 0)),
        pl.lit("first").alias("stage"),
        "tested_at",
        "line",
        _UNIT,
        _POSITION,
    )
    test, point = np.divmod(np.flatnonzero(rng.random(len(values)) >= plan.missing), len(POINTS))
    rows = described.drop(plan.without)[test]
    rows.insert_column(1, pl.Series("load_point", POINTS).gather(point))
    error = pl.Series("error", values[test * len(POINTS) + point], nan_to_null=True)
    return rows.insert_column(2, error)
