"""The charts of one class's rating."""

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Chart, Guide, Series, Tone
from meterlens.core.message import Text
from meterlens.stats.robust import Array
from meterlens.suppliers.effects.measures import ENDS
from meterlens.suppliers.effects.patterns import PATTERNS
from meterlens.suppliers.effects.rating import Rating
from meterlens.suppliers.words import text

MOST_CURVES = 20
POINTS, ERROR = Axis(scale="category"), Axis(text("axis.error"))


def league(rating: Rating) -> Chart:
    makers = _measured(rating)
    series = []
    for (tier,), rows in makers.group_by("tier", maintain_order=True):
        name = text("series.tier", tier=tier) if tier else text("series.not_rated")
        series.append(_whiskers(name, rows, "mae", None if tier else "warning"))
    if rating.units.height > 1:
        raw = makers["raw_mae"], makers["manufacturer"]
        series.append(Series(text("series.raw"), "scatter", *raw, tone="muted"))
    x, y = Axis(text("column.mae")), Axis(scale="category")
    return Chart(text("chart.league"), x, y, series, note=text("note.league_chart"))


def failure_rates(rating: Rating) -> Chart:
    makers = _measured(rating).with_columns(pl.col("^failure_rate.*$") * 100)
    series = _whiskers(text("column.failure_rate"), makers, "failure_rate", "focus")
    x, y = Axis(text("axis.failure_rate"), low=0), Axis(scale="category")
    return Chart(text("chart.failure_rates"), x, y, [series], note=text("note.failure_chart"))


def curves(rating: Rating) -> Chart:
    makers = _measured(rating)
    largest = makers.filter(pl.col("meters").rank("ordinal", descending=True) <= MOST_CURVES)
    series = [
        Series(name, "line", rating.points["name"], rating.mean[:, index])
        for index, name in largest.select("index", "manufacturer").iter_rows()
    ]
    note = text("note.largest", count=MOST_CURVES) if makers.height > MOST_CURVES else ""
    return Chart(text("chart.curves"), POINTS, ERROR, series, note=note)


def against_limits(rating: Rating, share: float | None, maker: int | None = None) -> Chart:
    """Draw where nearly all meters lie, of one manufacturer or of the class, beside the limits."""
    chosen = _measured(rating)["index"].to_list() if maker is None else [maker]
    mean, reach = rating.mean[:, chosen], 3 * rating.sd[:, chosen]
    low, high = np.fmin.reduce(mean - reach, axis=1), np.fmax.reduce(mean + reach, axis=1)
    middle = np.nansum(mean, axis=1) / np.where(np.isnan(low), np.nan, np.isfinite(mean).sum(1))
    names, limit = rating.points["name"], rating.points["limit"].to_numpy()
    series = [Series(text("series.mean"), "line", names, middle, low, high, "focus")]
    if not np.isnan(limit).all():
        for side in (1, -1):
            series.append(Series(text("series.limit"), "dashed", names, side * limit, tone="bad"))
            if share:
                bound = side * share * limit
                series.append(
                    Series(text("series.purchase"), "dashed", names, bound, tone="warning")
                )
    note = text("note.limits" if maker is None else "note.own_limits")
    return Chart(text("chart.limits"), POINTS, ERROR, series, note=note)


def pattern_curves(rating: Rating) -> Chart:
    series = [
        Series(name, "line", rating.points["name"], rating.patterns.curves[:, index])
        for index, name in _patterns(rating)
    ]
    return Chart(text("chart.patterns"), POINTS, ERROR, series)


def pattern_shares(rating: Rating) -> Chart:
    makers = _measured(rating)
    maker_of_lot = rating.lots["manufacturer"].rle_id().to_numpy()
    series = []
    for index, name in _patterns(rating):
        counts: Array = np.bincount(maker_of_lot, rating.patterns.counts[:, index])
        shares = 100 * counts[makers["index"]] / makers["rated_meters"].to_numpy()
        series.append(Series(name, "bar", shares, makers["manufacturer"]))
    x, y = Axis(text("axis.share"), high=100), Axis(scale="category")
    return Chart(text("chart.pattern_shares"), x, y, series, stacked=True)


def batch_trend(lots: pl.DataFrame) -> Chart:
    def drawn(name: str, chosen: Array, tone: Tone) -> Series:
        value, low, high = (np.where(chosen, lots[f"bias{end}"], np.nan) for end in ENDS)
        return Series(text(name), "scatter", lots["batch"], value, low, high, tone)

    departs = lots["trend"].eq_missing("departs").to_numpy()
    series = [drawn("column.bias", ~departs, "focus")]
    if departs.any():
        series.append(drawn("trend.departs", departs, "bad"))
    return Chart(text("chart.trend"), Axis(scale="category"), Axis(text("column.bias")), series)


def unit_offsets(rating: Rating) -> Chart:
    units = rating.units
    names = units.select(
        pl.concat_str("line", "unit", separator="/", ignore_nulls=True)
    ).to_series()
    offset, margin = units["offset"], 1.96 * units["offset_sd"]
    series = Series("", "scatter", names, offset, offset - margin, offset + margin, "focus")
    x, y = Axis(text("axis.unit"), "category"), Axis(text("column.offset"))
    return Chart(text("chart.units"), x, y, [series], [Guide("y", 0)], note=text("note.units"))


def _whiskers(name: Text, makers: pl.DataFrame, measure: str, tone: Tone | None) -> Series:
    value, low, high = (makers[measure + end] for end in ENDS)
    return Series(name, "scatter", value, makers["manufacturer"], low, high, tone)


def _measured(rating: Rating) -> pl.DataFrame:
    makers = rating.makers.with_row_index().drop_nulls("mae")
    return makers.sort("rank", "manufacturer", nulls_last=True)


def _patterns(rating: Rating) -> list[tuple[int, Text]]:
    present = np.flatnonzero(rating.patterns.counts.sum(axis=0))
    return [(int(index), text(f"pattern.{PATTERNS[index]}")) for index in present]
