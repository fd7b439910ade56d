"""A class's errors as the average bench unit would have read them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.metrology.verdicts import CANNOT_TELL
from meterlens.stats.robust import Array, robust_sd
from meterlens.suppliers.cohorts import Cohort
from meterlens.suppliers.deliveries import Deliveries
from meterlens.suppliers.effects.bench_offsets import BenchOffsets, fit_offsets

# Where no limit can fail a wild meter, it is a gross error this many standard deviations out.
GROSS_SDS = 10
USUAL_SD = 0.055  # %: of real errors; stands in when most readings are rounded to one value


@dataclass(frozen=True)
class NetErrors:
    rows: Array
    lot: Array
    unit: Array
    curves: Array
    """Points × meters, with gaps filled from the meter's level and its lot's shape."""
    known: Array | None
    """Where `curves` was measured; None if everywhere."""
    units: pl.DataFrame
    """`line` and `unit`."""
    bench: BenchOffsets
    gross: Array
    """The rows of meters left out as gross errors."""

    def per_meter(self, values: Array) -> Array:
        """Average points × meters over the points that each meter was measured at."""
        if self.known is None:
            return values.sum(axis=0) / max(len(values), 1)
        return (values * self.known).sum(axis=0) / self.known.sum(axis=0, dtype=np.float32)

    def per_point(self, values: Array, lots: int) -> Array:
        """Sum points × meters over each lot's measured values."""
        return lot_sums(values if self.known is None else values * self.known, self.lot, lots)


def net_of_bench(cohort: Cohort, deliveries: Deliveries) -> NetErrors:
    gross = _gross(cohort.errors, deliveries.legal.codes[cohort.rows] == CANNOT_TELL)
    keep = ~gross & ~deliveries.meters["on_suspect"].to_numpy()[cohort.rows]
    rows, lot, errors = cohort.rows[keep], cohort.lot[keep], cohort.errors.compress(keep, axis=1)
    known = ~np.isnan(errors) if np.isnan(errors).any() else None
    curves = errors if known is None else _filled(errors, known, lot, cohort.lots.height)

    places = deliveries.meters.select("line", "unit")[rows]
    units = places.unique().sort(pl.all().cast(pl.String))
    numbered = units.with_row_index("number")
    joined = places.join(numbered, on=["line", "unit"], nulls_equal=True, maintain_order="left")
    unit = joined["number"].to_numpy().astype(np.intp)
    bench = fit_offsets(curves, lot, cohort.maker_of_lot, unit)
    for curve, offsets in zip(curves, bench.offsets, strict=True):
        curve -= offsets.astype(np.float32)[unit]
    return NetErrors(rows, lot, unit, curves, known, units, bench, cohort.rows[gross])


def lot_sums(values: Array, lot: Array, lots: int) -> Array:
    return np.array([np.bincount(lot, row, lots) for row in values]).reshape(len(values), lots)


def _gross(errors: Array, unjudged: Array) -> Array:
    gross = np.zeros(len(unjudged), bool)
    if unjudged.any():
        for values in errors:
            spread = max(robust_sd(values), USUAL_SD)
            gross |= np.abs(values - np.nanmedian(values)) > GROSS_SDS * spread
    return gross & unjudged


def _filled(errors: Array, known: Array, lot: Array, lots: int) -> Array:
    counts = lot_sums(known, lot, lots)
    sums = lot_sums(np.where(known, errors, 0), lot, lots)
    level = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    shape = np.where(counts > 0, sums / np.maximum(counts, 1), level).astype(np.float32)
    expected = shape.take(lot, axis=1)
    expected += np.where(known, errors - expected, 0).sum(axis=0) / known.sum(axis=0)
    return np.where(known, errors, expected)
