"""Deliveries from several manufacturers, each tested mostly on its own few bench units."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl
from numpy.random import Generator

from meterlens.simulate.fleet import bar_codes, draw, numbered
from meterlens.simulate.scenario import Scenario
from meterlens.stats.robust import Array

POINTS = (
    *("Imax 1.0", "0.5Imax 1.0", "Ib 1.0", "0.1Ib 1.0", "0.05Ib 1.0"),
    *("Imax 0.5L", "0.5Imax 0.5L", "Ib 0.5L", "0.2Ib 0.5L", "0.1Ib 0.5L"),
)
LIGHT = np.array([0, 0, 0, 0.8, 1, 0, 0, 0, 0.6, 0.8])
LIMITS = np.array([1.5 if point == "0.05Ib 1.0" else 1.0 for point in POINTS])  # class 1
START = np.datetime64(datetime(2026, 9, 1, 8), "us")
POSITIONS, OWN_UNITS, DAYS_BETWEEN_BATCHES = 60, 3, 14

# In %. Levels, spreads and units follow published figures for real class 1 meters.
MEAN_LEVEL, MAKER_SD, BATCH_SD, UNIT_SD = 0.06, 0.018, 0.007, 0.035
MAKER_SHAPE_SD, UNIT_SHAPE_SD, REPEATABILITY = 0.01, 0.006, 0.012
# One meter in ten is twice as wide of the mark; batches are tighter or looser by turns.
METER_WIDTHS, METER_WIDTH_SHARES = np.array([1.0, 2.0]), np.array([0.9, 0.1])
BATCH_WIDTHS = np.array([0.95, 1.0, 1.05])
FAILURE_SHAPE = 6  # of the gamma distribution of a manufacturer's batches' failure rates
BAD_BATCH_SHIFT, BAD_BATCH_FAILURES, LIGHT_LOAD_RISE = 0.09, 0.06, 0.07
SMALL_DELIVERY = 30


@dataclass(frozen=True)
class Makers:
    """Each manufacturer's process, which its batches and meters are drawn from."""

    curve: Array
    scale: Array
    batch_sd: Array
    failure_rate: Array


def simulate(
    seed: int = 0,
    meters: int = 12_000,
    manufacturers: int = 8,
    batches: int = 5,
    units: int = 12,
    loyalty: float = 0.9,
    kinds: int | None = None,
    planted: bool = True,
) -> Scenario:
    """Simulate `batches` batches from each manufacturer.

    `loyalty` is the share of a manufacturer's meters that go to its own units. With `kinds`, there
    are only so many processes, and manufacturers that share one are truly alike. With `planted`,
    the second manufacturer's last batch is bad, the third reads high at light load, and the last
    delivers too few meters to rate.
    """
    rng = np.random.default_rng(seed)
    kind = np.arange(manufacturers) % (kinds or manufacturers)
    makers = _makers(rng, kind)
    sizes = rng.uniform(0.5, 1.5, manufacturers)
    lot_maker = np.repeat(np.arange(manufacturers), batches)
    shift = rng.normal(0, makers.batch_sd[lot_maker])
    width = rng.choice(BATCH_WIDTHS, len(lot_maker))
    failure_rate = rng.gamma(FAILURE_SHAPE, makers.failure_rate[lot_maker] / FAILURE_SHAPE)
    departs = np.zeros(len(lot_maker), bool)
    if planted and manufacturers > 3:
        departs[2 * batches - 1] = True
        shift[departs] += BAD_BATCH_SHIFT
        failure_rate[departs] = BAD_BATCH_FAILURES
        makers.curve[2] += LIGHT_LOAD_RISE * LIGHT
        sizes[-1] = sizes[:-1].sum() * min(SMALL_DELIVERY / meters, 0.1)

    lot = draw(sizes[lot_maker] * rng.uniform(0.7, 1.3, len(lot_maker)), meters, rng)
    maker = lot_maker[lot]
    wide = METER_WIDTHS[draw(METER_WIDTH_SHARES, meters, rng)]
    level = shift[lot] + rng.normal(0, makers.scale[maker] * width[lot] * wide)
    failed = rng.random(meters) < failure_rate[lot]
    level[failed] = rng.choice([-1, 1], failed.sum()) * rng.uniform(2, 6, failed.sum())
    own = makers.curve[maker] + level[:, None] + rng.normal(0, REPEATABILITY, (meters, len(POINTS)))

    favourites = rng.integers(units, size=(manufacturers, OWN_UNITS))
    unit = favourites[maker, rng.integers(OWN_UNITS, size=meters)]
    unit = np.where(rng.random(meters) < loyalty, unit, rng.integers(units, size=meters))
    offsets = rng.normal(0, UNIT_SD, (units, 1)) + rng.normal(
        0, UNIT_SHAPE_SD, (units, len(POINTS))
    )
    # No data can show what all units share, so the average unit is true.
    offsets -= offsets[np.unique(unit)].mean(axis=0)

    hours = (lot % batches) * DAYS_BETWEEN_BATCHES * 24 + rng.integers(48, size=meters)
    tests = pl.DataFrame(
        {
            "meter_id": bar_codes(meters, rng),
            "manufacturer": numbered("厂家", maker),
            "batch": numbered("P", lot, 3),
            "accuracy_class": "1",
            "stage": "first",
            "tested_at": START + hours * np.timedelta64(1, "h"),
            "line": "L1",
            "unit": numbered("", unit),
            "position": numbered("", rng.integers(POSITIONS, size=meters)),
        }
    )
    known = tests.with_columns(maker=maker, lot=lot, failed=failed, mae=np.abs(own).mean(axis=1))
    processes = _processes(makers.curve, makers.scale, makers.batch_sd, BATCH_WIDTHS[None, :])
    processes = processes.with_columns(failure_rate=makers.failure_rate, kind=kind)
    curves = makers.curve[lot_maker] + shift[:, None]
    lots = _processes(curves, makers.scale[lot_maker], np.zeros(len(shift)), width[:, None])
    lots = lots.with_columns(failure_rate=failure_rate, departs=departs)
    truth = {
        "truth": _counted(known, "maker", processes),
        "truth_batches": _counted(known, "lot", lots),
    }
    return Scenario({"errors": _export(tests, own + offsets[unit])}, truth)


def _makers(rng: Generator, kind: Array) -> Makers:
    count = kind.max() + 1
    curve = rng.normal(MEAN_LEVEL, MAKER_SD, (count, 1))
    curve = curve + rng.normal(0, MAKER_SHAPE_SD, (count, len(POINTS)))
    return Makers(
        curve=curve[kind],
        scale=rng.uniform(0.025, 0.044, count)[kind],
        batch_sd=(BATCH_SD * rng.lognormal(0, 0.3, count))[kind],
        failure_rate=rng.uniform(0.002, 0.012, count)[kind],
    )


def _processes(curve: Array, scale: Array, batch_sd: Array, widths: Array) -> pl.DataFrame:
    """Return the exact measures of processes, each a mixture of normal distributions."""
    sds = scale[:, None, None] * widths[:, :, None] * METER_WIDTHS
    sds = np.sqrt(sds**2 + batch_sd[:, None, None] ** 2 + REPEATABILITY**2)
    shares = METER_WIDTH_SHARES / widths.shape[1]
    spread = np.sqrt((shares * sds**2).sum(axis=(1, 2)))
    z = curve[:, :, None, None] / sds[:, None]
    folded = np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) + z * np.vectorize(math.erf)(z / np.sqrt(2))
    return pl.DataFrame(
        {
            "mae": (shares * sds[:, None] * folded).sum(axis=(2, 3)).mean(axis=1),
            "bias": curve.mean(axis=1),
            "spread": spread,
            "capability": (LIMITS - np.abs(curve)).min(axis=1) / (3 * spread),
        }
    )


def _counted(meters: pl.DataFrame, key: str, processes: pl.DataFrame) -> pl.DataFrame:
    names = ["manufacturer", "batch"] if key == "lot" else ["manufacturer"]
    counts = meters.group_by(key, *names).agg(
        meters=pl.len(),
        failed=pl.col("failed").sum(),
        mean_offset=pl.col("mae").filter(~pl.col("failed")).mean(),
    )
    counts = counts.sort(key)
    return counts.drop(key).hstack(processes[counts[key]])


def _export(tests: pl.DataFrame, errors: Array) -> pl.DataFrame:
    rows = np.repeat(np.arange(tests.height, dtype=np.uint32), len(POINTS))
    points = pl.Series(POINTS).gather(np.tile(np.arange(len(POINTS)), tests.height))
    return tests[rows].with_columns(load_point=points, error=errors.round(4).ravel())
