"""The charts that open from a position or a unit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.bench.overview import place_name
from meterlens.bench.signatures.sizes import Z
from meterlens.bench.signatures.solve import Solved
from meterlens.core.charts import Axis, Chart, Guide, Series
from meterlens.core.findings import Section
from meterlens.core.message import Message

MOST_TESTS = 400  # of a position in doubt; with more, runs of tests are drawn as their medians
MOST_WHEN_SOUND = 16

ERROR, POINT = Message("core.column.error"), Message("core.column.load_point")
TIME, ORDER = Axis(Message("core.column.tested_at"), "time"), Axis(Message("bench.chart.order"))


@dataclass(frozen=True)
class Readings:
    errors: Array
    times: Array | None
    names: list[str]


def position_detail(position: dict[str, Any], solved: Solved, readings: Readings) -> Section:
    spell, point = position["local"], solved.focus[position["local"]]
    tests = slice(position["start"], position["first"] + position["tests"])
    rows, expected = solved.rows[tests], solved.expected[tests]
    own = readings.errors[rows, point]
    x = np.arange(1, len(rows) + 1) if readings.times is None else readings.times[rows]
    drawn = ~np.isnan(own) & ~np.isnan(expected) & ~np.isnan(x)
    x, own, expected = x[drawn], own[drawn], expected[drawn]
    each = max(-(-len(x) // (MOST_WHEN_SOUND if position["status"] == "sound" else MOST_TESTS)), 1)
    if each > 1:
        x, own, expected = (
            x[each // 2 :: each][: len(x) // each],
            *(_medians(v, each) for v in (own, expected)),
        )
    reach = Z * solved.meter_sd[point] / np.sqrt(each) * (1.2 if each > 2 else 1)
    guides = [
        Guide("x", position[name], Message(f"bench.column.{name}"))
        for name in ("since", "repaired_at")
        if position[name] and readings.times is not None
    ]
    over_time = Chart(
        Message("bench.chart.over_time", point=readings.names[point]),
        ORDER if readings.times is None else TIME,
        Axis(ERROR),
        [
            Series(
                Message("bench.chart.neighbours"),
                "line",
                x,
                *_band(expected, reach),
                tone="muted",
            ),
            Series(Message("bench.chart.this_position"), "scatter", x, _short(own), tone="focus"),
        ],
        guides,
        note=Message("bench.chart.medians", count=each) if each > 1 else "",
    )
    margin = solved.margins[spell]
    shown = margin > 0
    size, margin = solved.signatures[spell][shown], margin[shown]
    signature = Chart(
        Message("bench.chart.signature"),
        Axis(POINT, "category"),
        Axis(Message(f"bench.chart.size.{position['kind'] or 'offset'}")),
        [
            Series(
                Message("bench.chart.this_position"),
                "bar",
                [name for name, keep in zip(readings.names, shown, strict=True) if keep],
                *_band(size, margin),
                tone="focus",
            )
        ],
    )
    state = Message(
        f"bench.detail.{position['status']}", score=position["score"], meters=position["tests"]
    )
    charts = [chart for chart in (over_time, signature) if len(chart.series[0].x)]
    return Section(place_name(position), [state, *charts])


def unit_detail(unit: dict[str, Any], levels: pl.DataFrame) -> Section:
    x = (levels["seconds"] * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))
    series = [
        Series(Message("bench.chart.runs"), "scatter", x, levels["level"].round(3), tone="focus")
    ]
    if unit["kind"]:
        fitted = (levels["fitted"] + (levels["level"] - levels["fitted"]).median()).round(3)
        series.append(Series(Message(f"bench.kind.{unit['kind']}"), "line", x, fitted, tone="bad"))
    title, note = Message("bench.chart.unit_level"), Message("bench.chart.unit_note")
    return Section(place_name(unit), [Chart(title, TIME, Axis(ERROR), series, note=note)])


def _medians(values: Array, each: int) -> Array:
    groups = np.sort(values[: len(values) // each * each].reshape(-1, each), axis=1)
    return (groups[:, each // 2] + groups[:, (each - 1) // 2]) / 2


def _band(values: Array, reach: Array) -> tuple[Array, Array, Array]:
    return _short(values), _short(values - reach), _short(values + reach)


def _short(values: Array) -> Array:
    return values.astype(np.float64).round(3)
