"""The charts that open from a position or a unit."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.bench.overview import place_title
from meterlens.bench.signatures.sizes import Z
from meterlens.bench.signatures.solve import Solved
from meterlens.core.charts import Axis, Chart, Guide, Series
from meterlens.core.findings import Section
from meterlens.core.message import Message

MOST_TESTS = 400  # of a position in doubt; with more, runs of tests are drawn as their medians
MOST_WHEN_SOUND = 16
MEDIAN_SPREAD = 1.2  # of a median, over that of a mean
LEAST_SCALE = 0.1  # %

ERROR, POINT = Message("core.column.error"), Message("core.column.load_point")
THIS = Message("bench.chart.this_position")
TIME, ORDER = Axis(Message("core.column.tested_at"), "time"), Axis(Message("bench.chart.order"))


@dataclass(frozen=True)
class Readings:
    errors: Array
    times: Array | None
    names: list[str]


def position_detail(position: dict[str, Any], solved: Solved, readings: Readings) -> Section:
    charts = _over_time(position, solved, readings), _signature(position, solved, readings.names)
    return Section(place_title(position), [chart for chart in charts if len(chart.series[0].x)])


def _over_time(position: dict[str, Any], solved: Solved, readings: Readings) -> Chart:
    point = solved.focus[position["local"]]
    tests = slice(position["start"], position["first"] + position["tests"])
    rows, expected = solved.rows[tests], solved.expected[tests]
    own = readings.errors[rows, point]
    x = np.arange(1, len(rows) + 1) if readings.times is None else readings.times[rows]
    drawn = ~np.isnan(own) & ~np.isnan(expected) & ~np.isnan(x)
    x, own, expected = x[drawn], own[drawn], expected[drawn]
    reach, note = Z * solved.meter_sd[point], None
    most = MOST_WHEN_SOUND if position["status"] == "sound" else MOST_TESTS
    if (each := -(-len(x) // most)) > 1 and position["kind"] not in ("scatter", "intermittent"):
        x = x[each // 2 :: each][: len(x) // each]
        own, expected = _medians(own, each), _medians(expected, each)
        reach *= MEDIAN_SPREAD / np.sqrt(each)
        note = Message("bench.chart.medians", count=each)
    elif position["size"] and position["kind"] != "intermittent":
        # A bad meter or two would flatten the fault.
        wild = np.abs(own - expected) > 4 * abs(position["size"]) + 3 * reach
        own = np.where(wild, np.nan, own)
        note = Message("bench.chart.off_scale", count=int(wild.sum())) if wild.any() else None
    guides = [
        Guide("x", position[name], Message(f"bench.column.{name}"))
        for name in ("since", "repaired_at")
        if position[name] and readings.times is not None
    ]
    series = [
        Series(Message("bench.chart.neighbours"), "line", x, *_band(expected, reach), tone="muted"),
        Series(THIS, "scatter", x, _short(own), tone="focus"),
    ]
    title = Message("bench.chart.over_time", point=readings.names[point])
    axis = ORDER if readings.times is None else TIME
    return Chart(title, axis, Axis(ERROR), series, guides, note=note or "")


def _signature(position: dict[str, Any], solved: Solved, names: list[str]) -> Chart:
    shown = solved.margins[position["local"]] > 0
    size, margin = (
        table[position["local"], shown] for table in (solved.signatures, solved.margins)
    )
    title = Message(f"bench.chart.size.{position['kind'] or 'offset'}")
    # Stretched to fill the chart, a sound position's little differences would look alarming.
    slight = position["kind"] is None and np.all(np.abs(size) + margin < LEAST_SCALE)
    return Chart(
        Message("bench.chart.signature"),
        Axis(POINT, "category"),
        Axis(title, low=-LEAST_SCALE, high=LEAST_SCALE) if slight else Axis(title),
        [Series(THIS, "bar", list(compress(names, shown)), *_band(size, margin), tone="focus")],
    )


def unit_detail(unit: dict[str, Any], levels: pl.DataFrame) -> Section:
    x = (levels["seconds"] * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))
    series = [
        Series(Message("bench.chart.runs"), "scatter", x, levels["level"].round(3), tone="focus")
    ]
    if unit["kind"]:
        fitted = (levels["fitted"] + (levels["level"] - levels["fitted"]).median()).round(3)
        series.append(Series(Message(f"bench.kind.{unit['kind']}"), "line", x, fitted, tone="bad"))
    title, note = Message("bench.chart.unit_level"), Message("bench.chart.unit_note")
    return Section(place_title(unit), [Chart(title, TIME, Axis(ERROR), series, note=note)])


def _medians(values: Array, each: int) -> Array:
    groups = np.sort(values[: len(values) // each * each].reshape(-1, each), axis=1)
    return (groups[:, each // 2] + groups[:, (each - 1) // 2]) / 2


def _band(values: Array, reach: Array) -> tuple[Array, Array, Array]:
    return _short(values), _short(values - reach), _short(values + reach)


def _short(values: Array) -> Array:
    return values.astype(np.float64).round(3)
