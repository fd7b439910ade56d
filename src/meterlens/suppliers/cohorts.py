"""Like with like: the meters of one accuracy class, as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.metrology.load_points import parse_load_point
from meterlens.metrology.regulation import SINGLE_ELEMENTS
from meterlens.metrology.verdicts import FAIL
from meterlens.stats.robust import Array
from meterlens.suppliers.deliveries import Deliveries, totals

FEWEST_METERS = 50  # nobody is rated on fewer, as in the paper

# Typical sizes of the other currents in Ib, only to put load points in order and name them.
CURRENTS = {"Imax": 12, "Ib": 1, "In": 1, "Itr": 0.1, "Imin": 0.05, "Ist": 0.004}


@dataclass(frozen=True)
class Cohort:
    accuracy_class: str | None
    lots: pl.DataFrame
    makers: pl.DataFrame
    """The counts of each manufacturer in this class."""
    maker_of_lot: Array
    points: pl.DataFrame
    """`name`, `current` (in Ib, roughly), `power_factor`, `limit` and `step`."""
    rows: Array
    """The rows of `Deliveries.meters` that did not fail and have a reading to rate."""
    lot: Array
    """Each of those meters' row of `lots`."""
    errors: Array
    """Points × those meters, NaN where there is no reading."""


def cohorts(deliveries: Deliveries) -> Iterator[Cohort]:
    """Yield the classes, largest first."""
    points = _rated_points(deliveries)
    matrix = deliveries.errors.matrix(points["point"].to_list(), np.float32)
    lot = deliveries.meters["lot"].to_numpy().astype(np.intp)
    usable = deliveries.legal.codes != FAIL
    classes = deliveries.lots.drop_nulls("manufacturer").partition_by("accuracy_class")
    for lots in sorted(classes, key=lambda lots: -lots["meters"].sum()):
        first = lots["lot"][0]
        members = (lot >= first) & (lot < first + lots.height)
        rows = np.flatnonzero(members & usable)
        errors = np.ascontiguousarray(matrix.take(rows, axis=0).T)
        missing = np.isnan(errors)
        tested, read = ~missing.all(axis=1), ~missing.all(axis=0)
        if not (tested.all() and read.all()):
            rows, errors = rows[read], errors[tested].compress(read, axis=1)
        regime = np.bincount(deliveries.limits.regime[members]).argmax()
        rules = {
            "limit": deliveries.limits.limit()[regime, points["point"].to_numpy()],
            "step": deliveries.limits.step()[regime, points["point"].to_numpy()],
        }
        yield Cohort(
            accuracy_class=lots["accuracy_class"][0],
            lots=lots,
            makers=totals(lots, "manufacturer", "accuracy_class"),
            maker_of_lot=lots["manufacturer"].rle_id().to_numpy().astype(np.intp),
            points=points.with_columns(**rules).filter(np.asarray(tested)),
            rows=rows,
            lot=lot[rows] - first,
            errors=errors,
        )


def _rated_points(deliveries: Deliveries) -> pl.DataFrame:
    """Choose forward active energy on balanced load, which every kind of meter is tested at."""
    points = deliveries.errors.points.with_row_index("point")
    usual = points.filter(
        pl.col("quantity") == "forward_active", ~pl.col("element").is_in(SINGLE_ELEMENTS)
    )
    points = points if usual.is_empty() else usual
    loads = [parse_load_point(text) for text in points["load_point"]]
    currents = [float(load.multiple) * CURRENTS[load.base] if load else 1.0 for load in loads]
    points = points.with_columns(
        current=pl.Series(currents, dtype=pl.Float64),
        power_factor=pl.Series([load.power_factor if load else "1.0" for load in loads]),
    )
    order = [pl.col("power_factor") != "1.0", "power_factor", "current", "name"]
    return points.sort(order).select("point", "name", "current", "power_factor")
