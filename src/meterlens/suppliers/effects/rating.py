"""The rating of one accuracy class."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.stats.robust import Array
from meterlens.suppliers.cohorts import FEWEST_METERS, Cohort
from meterlens.suppliers.deliveries import Deliveries
from meterlens.suppliers.effects.bench_offsets import islands
from meterlens.suppliers.effects.measures import NUMBERS, Subjects, Sums
from meterlens.suppliers.effects.net_errors import NetErrors, net_of_bench
from meterlens.suppliers.effects.patterns import PATTERNS, Patterns, find_patterns
from meterlens.suppliers.effects.tiers import league
from meterlens.suppliers.effects.trend import departures

FEWEST_MEASURED = 10  # of a subject's meters, once those that failed are set aside


@dataclass(frozen=True)
class Rating:
    accuracy_class: str | None
    points: pl.DataFrame
    makers: pl.DataFrame
    """Counts, measures, `standing`, tiers and ranks, in the cohort's order."""
    lots: pl.DataFrame
    """Counts, measures and trends."""
    units: pl.DataFrame
    mean: Array
    sd: Array
    """Points × manufacturers."""
    patterns: Patterns
    rows: Array
    """The rows of the meters that `patterns` labels."""
    gross: Array
    islands: int
    """How many sets of rated manufacturers share no unit with each other."""


def rate(cohort: Cohort, deliveries: Deliveries, seed: int) -> Rating:
    net = net_of_bench(cohort, deliveries)
    sums = Sums(cohort, net)
    makers, lots = Subjects(sums, by_maker=True).measure(), Subjects(sums, by_maker=False).measure()
    patterns = find_patterns(net, cohort.points, cohort.lots.height, seed)

    maker_frame = cohort.makers.hstack(makers.frame)
    enough = _enough(maker_frame)
    island = islands(cohort.maker_of_lot[net.lot], net.unit, len(enough))
    alone = (np.bincount(island)[island] == 1) & (enough.sum() > 1)
    rated = enough & ~alone
    standing = np.select([rated, enough], ["rated", "entangled"], "too_few")
    maker_frame = maker_frame.with_columns(
        *league(makers, net.bench.covariance, rated),
        standing=standing,
        raw_mae=_raw_mae(cohort, net),
    )

    lot_frame = cohort.lots.hstack(lots.frame)
    lot_frame = lot_frame.with_columns(
        *departures(cohort, lots, _enough(lot_frame)),
        pattern=pl.Series(PATTERNS).gather(patterns.counts.argmax(axis=1)),
        pattern_share=patterns.counts.max(axis=1) / np.maximum(patterns.counts.sum(axis=1), 1),
    )
    return Rating(
        cohort.accuracy_class,
        cohort.points,
        _withheld(maker_frame, "raw_mae"),
        _withheld(lot_frame, "pattern", "pattern_share"),
        _units(net),
        makers.mean,
        makers.sd,
        patterns,
        net.rows[: len(patterns.labels)],
        net.gross,
        len(set(island[rated])),
    )


def _enough(subjects: pl.DataFrame) -> Array:
    enough = (subjects["meters"] >= FEWEST_METERS) & (subjects["rated_meters"] >= FEWEST_MEASURED)
    return enough.to_numpy()


def _withheld(subjects: pl.DataFrame, *more: str) -> pl.DataFrame:
    """Blank the measures of subjects with too few meters."""
    of_errors = [name for name in (*NUMBERS, *more) if not name.startswith("failure_rate")]
    return subjects.with_columns(
        pl.when(pl.Series(_enough(subjects))).then(pl.col(of_errors)),
        pl.when(pl.col("meters") >= FEWEST_METERS).then(pl.col("^failure_rate.*$")),
    ).with_columns(pl.col("mae_low").clip(0))


def _raw_mae(cohort: Cohort, net: NetErrors) -> Array:
    """Return each manufacturer's mean absolute error as the bench read it."""
    raw = net.curves + net.bench.offsets.astype(np.float32).take(net.unit, axis=1)
    maker, makers = cohort.maker_of_lot[net.lot], cohort.makers.height
    meters = np.maximum(np.bincount(maker, minlength=makers), 1)
    return np.bincount(maker, net.per_meter(np.abs(raw)), makers) / meters


def _units(net: NetErrors) -> pl.DataFrame:
    units = net.units.height
    offsets = net.bench.offsets.sum(axis=0) / max(len(net.bench.offsets), 1)
    return net.units.cast(pl.String).with_columns(
        meters=np.bincount(net.unit, minlength=units),
        offset=offsets[:units],
        offset_sd=np.sqrt(np.maximum(net.bench.covariance.diagonal(), 0))[:units],
    )
