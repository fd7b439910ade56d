"""What came of each test: its errors, whether it failed, and whether something went amiss."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.core.data import Errors
from meterlens.metrology.verdicts import Limits

SLICE = 1 << 17


@dataclass(frozen=True)
class Outcomes:
    errors: Array
    """Tests × points: the deciding reading, or else one that a retest elsewhere superseded."""
    failed: Array
    blank: Array
    """Whether a reading had no result."""
    mishap: Array
    """No result, or a failure that another attempt overturned, and not the meter's habit."""
    meter: Array
    """A number for each meter that was tested more than once at a stage, otherwise -1."""
    last: Array
    """Whether this is the test whose verdict stands."""


def outcomes_of(errors: Errors, limits: Limits, position_of: Array) -> Outcomes:
    values = errors.matrix(dtype=np.float32)
    readings = errors.readings
    odd = readings.filter(pl.col("superseded") | pl.col("error").is_null())
    test, point, error = (odd[name].to_numpy() for name in ("test", "point", "error"))
    thresholds = limits.threshold()
    blank, redone = np.zeros((2, len(values)), bool)
    blank[test[np.isnan(error)]] = True
    redone[test[np.abs(error) > thresholds[limits.regime[test], point]]] = True
    free = np.isnan(values[test, point]) & ~np.isnan(error)
    values[test[free], point[free]] = error[free]

    failed = _failed(values, thresholds, limits.regime)
    meter, last = _repeats(errors.tests)
    mishap = blank | (redone & ~failed)
    again = np.flatnonzero(meter >= 0)
    visits = pl.DataFrame(
        {
            "meter": meter[again],
            "at": position_of[again],
            "blank": blank[again],
            "bad": failed[again],
        }
    )
    passes = (~pl.col("bad") & ~pl.col("blank")).any().over("meter")
    dead = pl.col("at").filter("blank").n_unique().over("meter") > 1
    amiss = pl.col("amiss") | (pl.col("bad") & passes)
    first = pl.struct("meter", "at", amiss).is_first_distinct()
    counts = visits.with_columns(amiss=mishap[again]).select(amiss & first & (passes | ~dead))
    mishap[again] = counts.to_series().to_numpy()
    return Outcomes(values, failed, blank, mishap, meter, last)


def _failed(values: Array, thresholds: Array, regime: Array) -> Array:
    failed = np.zeros(len(values), bool)
    lowest = np.nan_to_num(
        thresholds[np.bincount(regime, minlength=len(thresholds)) > 0], nan=np.inf
    )
    for start in range(0, len(values), SLICE):
        large = np.flatnonzero(np.abs(values[start : start + SLICE]) > lowest.min())
        test, point = np.divmod(large + start * values.shape[1], values.shape[1])
        # Through six decimals, which undoes the single precision.
        size = np.abs(values[test, point]).astype(np.float64).round(6)
        failed[test[size > thresholds[regime[test], point]]] = True
    return failed


def _repeats(tests: pl.DataFrame) -> tuple[Array, Array]:
    """Use the order of the tests, by meter and time."""
    meter, stage = pl.col("meter_id"), pl.col("stage").to_physical()
    same = (meter == meter.shift(-1)).fill_null(False) & stage.eq_missing(stage.shift(-1))
    goes_on = tests.select(same).to_series().to_numpy()
    follows = np.roll(goes_on, 1)
    number = np.cumsum(goes_on & ~follows, dtype=np.int32) - 1
    return np.where(goes_on | follows, number, -1), ~goes_on
