"""The ratings as tables: with every number for files, and compact for the page."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from meterlens.core.findings import Table
from meterlens.suppliers import acceptance
from meterlens.suppliers.cohorts import FEWEST_METERS
from meterlens.suppliers.deliveries import Deliveries
from meterlens.suppliers.effects.measures import ENDS, MEASURES, NUMBERS
from meterlens.suppliers.effects.patterns import PATTERNS
from meterlens.suppliers.effects.rating import Rating
from meterlens.suppliers.words import MOST_NAMED, text

DIGITS = {"mae": ".3f", "bias": "+.3f", "spread": ".3f", "capability": ".1f", "failure_rate": ".2%"}
LEAST_SHARE = 0.01  # of a pattern, for a manufacturer or batch to be named with it
FORMATS = {name + end: spec for name, spec in DIGITS.items() for end in ENDS} | {
    "raw_mae": ".3f",
    "pass_rate": ".2%",
    "pattern_share": ".0%",
    "meters": ",d",
}


def by_class(ratings: Sequence[Rating]) -> pl.DataFrame:
    leagues = [rating.makers.sort("rank", "manufacturer", nulls_last=True) for rating in ratings]
    return pl.concat(leagues)


def makers_table(name: str, makers: pl.DataFrame, deliveries: Deliveries) -> Table:
    frame = makers.select(
        *("manufacturer", "accuracy_class", "tier", "rank", "rank_best", "rank_worst", "standing"),
        *acceptance.count_columns(deliveries),
        *NUMBERS,
        "raw_mae",
        _detail="manufacturer",
    )
    return Table(name, text(f"table.{name}"), frame, coded=["standing"], formats=FORMATS)


def league_views(makers: Table) -> list[Table]:
    """Return the league, and the other measures, as the page shows them."""
    frame = with_ranges(makers.frame)
    frame = frame.with_columns(rank_range=pl.format("{}–{}", "rank_best", "rank_worst"))
    league = ["rank", "tier", "manufacturer", "mae_range", "rank_range", "meters", "failed"]
    league += ["failed_on_suspect", "failure_rate_range"]
    league += ["standing"] * frame["rank"].has_nulls()
    others = ["manufacturer", "bias_range", "spread_range", "capability_range", "batches"]
    filled = acceptance.filled(frame)
    return [
        replace(
            makers,
            title=text(f"table.{name}"),
            frame=frame,
            shown=[column for column in shown if column in filled],
            note=text(f"note.{name}"),
        )
        for name, shown in (("league", league), ("measures", others))
    ]


def batches_table(lots: pl.DataFrame, deliveries: Deliveries) -> Table:
    reason = pl.concat_str("_doubt", "departure", separator="+", ignore_nulls=True)
    frame = lots.select(
        *acceptance.batch_columns(deliveries),
        "trend",
        reason.alias("reason"),
        *("pattern", "pattern_share", *NUMBERS, "^_earlier_.*$"),
        _detail="manufacturer",
    )
    frame = frame.sort("acceptance", pl.col("trend").ne_missing("departs"), maintain_order=True)
    coded = ["acceptance", "trend", "pattern"]
    return Table("batches", text("table.batches"), frame, coded, ["reason"], formats=FORMATS)


def batch_view(batches: Table, *hidden: str) -> Table:
    shown = ["batch", "manufacturer", "accuracy_class", "meters", "failed", "failed_on_suspect"]
    shown += ["pass_rate", "acceptance", "bias", "spread", "mae", "trend"]
    shown += ["reason"] * bool((batches.frame["reason"] != "").any())
    filled = set(acceptance.filled(batches.frame)) - set(hidden)
    if batches.frame["accuracy_class"].n_unique() == 1:
        filled.discard("accuracy_class")
    return replace(batches, shown=[name for name in shown if name in filled])


def patterns_table(ratings: Sequence[Rating]) -> Table:
    frame = pl.concat(_pattern_rows(rating) for rating in ratings)
    shown = ["accuracy_class"] * (len(ratings) > 1) + frame.columns[1:]
    formats = {"meters": ",d", "share": ".1%"}
    title, note = text("table.patterns"), text("note.patterns")
    return Table("patterns", title, frame, ["pattern"], shown=shown, formats=formats, note=note)


def units_table(ratings: Sequence[Rating]) -> Table:
    frame = pl.concat(
        rating.units.select(
            pl.lit(rating.accuracy_class, pl.String).alias("accuracy_class"), pl.all()
        )
        for rating in ratings
    )
    formats = {"offset": "+.3f", "offset_sd": ".3f", "meters": ",d"}
    return Table("bench_offsets", text("table.bench_offsets"), frame, formats=formats)


def with_ranges(frame: pl.DataFrame) -> pl.DataFrame:
    """Add each measure with its interval as one piece of text."""
    return frame.with_columns(
        pl.Series(
            f"{name}_range",
            [ranged(name, *row) for row in frame.select(name + end for end in ENDS).iter_rows()],
            pl.String,
        )
        for name in MEASURES
    )


def ranged(name: str, value: float | None, low: float | None, high: float | None) -> str | None:
    spec = DIGITS[name]
    if value is None:
        return None
    if low is None or high is None:
        return format(value, spec)
    return f"{value:{spec}} ({low:{spec}} ~ {high:{spec}})"


def _pattern_rows(rating: Rating) -> pl.DataFrame:
    counts = pl.from_numpy(rating.patterns.counts, list(PATTERNS), orient="row")
    cells = counts.hstack(rating.lots.select("manufacturer", "batch", "rated_meters"))
    cells = cells.unpivot(index=cells.columns[-3:], variable_name="pattern", value_name="meters")
    totals = cells.group_by("pattern", maintain_order=True).agg(pl.col("meters").sum())
    totals = totals.filter(pl.col("meters") > 0).with_columns(
        share=pl.col("meters") / pl.col("meters").sum()
    )
    for key, name in (("manufacturer", "typical_of"), ("batch", "typical_batches")):
        totals = totals.join(_typical(cells, key, name), "pattern", "left", maintain_order="left")
    totals = totals.sort("meters", descending=True, maintain_order=True)
    return totals.select(pl.lit(rating.accuracy_class, pl.String).alias("accuracy_class"), pl.all())


def _typical(cells: pl.DataFrame, key: str, name: str) -> pl.DataFrame:
    """List, for each pattern, the subjects that have the largest shares of it."""
    shares = (
        cells.drop_nulls(key).group_by("pattern", key).agg(pl.col("meters", "rated_meters").sum())
    )
    share = pl.col("meters") / pl.col("rated_meters")
    shares = shares.filter(pl.col("rated_meters") >= FEWEST_METERS, share >= LEAST_SHARE)
    named = pl.format("{} ({}%)", key, (share * 100).round().cast(pl.Int32))
    shares = shares.sort(-share, key).with_columns(named.alias(name))
    return shares.group_by("pattern").agg(pl.col(name).head(MOST_NAMED))
