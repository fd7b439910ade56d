"""A chart as an HTML figure with its data, which `assets/charts.js` draws."""

import json
from base64 import b64encode
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterlens.core.charts import Axis, Chart, Grid, Heatmap, Series, Values
from meterlens.core.language import say
from meterlens.core.message import Message
from meterlens.report.wording import word

FEWEST_POINTS = 200  # a series is never thinned below this
NARROW_CATEGORIES = 12  # more than this along x need the page's whole width
SHORT_RUN = 30  # not worth testing for a rule
FLOAT32_EXACT = 1e6  # smaller numbers keep the six digits that a tooltip shows


class Scale:
    """An axis that turns values into numbers: times into milliseconds, categories into places."""

    def __init__(self, axis: Axis, lang: str) -> None:
        self.axis, self.lang = axis, lang
        self.categories: dict[str, int] = {}

    def numbers(self, values: Values) -> NDArray[np.float64]:
        if self.axis.scale == "category":
            places = self.categories
            names = (None if value is None else _name(value, self.lang) for value in values)
            found = [None if x is None else places.setdefault(x, len(places)) for x in names]
            return np.array(found, np.float64)
        if isinstance(values, pl.Series):
            values = values.to_numpy()
        if self.axis.scale == "time":
            times = np.asarray(values, "datetime64[ms]")
            return np.where(np.isnat(times), np.nan, times.astype(np.int64))
        return np.asarray(values, np.float64)

    def described(self) -> dict[str, Any]:
        low, high = (
            None if end is None or not np.isfinite(end) else float(end)
            for end in (self.axis.low, self.axis.high)
        )
        title, scale = say(self.axis.title, self.lang), self.axis.scale
        return {
            "title": title,
            "scale": scale,
            "low": low,
            "high": high,
            "names": [*self.categories],
        }


@dataclass(frozen=True)
class ChartWriter:
    lang: str
    most_points: int
    details: dict[str, int]

    def html(self, chart: Chart | Heatmap | Grid) -> str:
        if isinstance(chart, Chart):
            data, cut = self._chart(chart)
        else:
            data, cut = self._map(chart)
        notes = [say(chart.note, self.lang), cut]
        # With no "<" in it, the data cannot end its element.
        text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        return (
            f'<figure class="chart{" wide" * _is_wide(data)}">'
            f"<h3>{escape(say(chart.title, self.lang))}</h3>"
            f'<script type="application/json">{text}</script>'
            + "".join(f'<p class="note">{escape(note)}</p>' for note in notes if note)
            + "</figure>"
        )

    def _chart(self, chart: Chart) -> tuple[dict[str, Any], str]:
        x, y = Scale(chart.x, self.lang), Scale(chart.y, self.lang)
        sizes = [len(series.x) for series in chart.series]
        share = min(1, self.most_points / max(sum(sizes), 1))
        kept = [min(size, max(FEWEST_POINTS, int(size * share))) for size in sizes]
        data = {
            "type": "chart",
            "series": [self._series(*pair, x, y) for pair in zip(chart.series, kept, strict=True)],
            "longest": max(kept, default=0),
            "stacked": chart.stacked,
            "guides": [
                {"axis": guide.axis, "at": float(at), "label": say(guide.label, self.lang)}
                for guide in chart.guides
                if np.isfinite(at := (x if guide.axis == "x" else y).numbers([guide.at])[0])
            ],
            "x": x.described(),
            "y": y.described(),
        }
        thinned = word("thinned", self.lang, shown=sum(kept), points=sum(sizes))
        return data, thinned if kept != sizes else ""

    def _series(self, series: Series, kept: int, x: Scale, y: Scale) -> dict[str, Any]:
        size = len(series.x)
        chosen = np.linspace(0, size - 1, kept).round().astype(int) if kept < size else None
        along = x if y.axis.scale == "category" else y
        fields = {"x": (x, series.x), "y": (y, series.y)}
        if series.low is not None and series.high is not None:
            fields |= {"low": (along, series.low), "high": (along, series.high)}
        return {"name": say(series.name, self.lang), "kind": series.kind, "tone": series.tone} | {
            name: _packed(scale.numbers(_picked(values, chosen)))
            for name, (scale, values) in fields.items()
        }

    def _map(self, chart: Heatmap | Grid) -> tuple[dict[str, Any], str]:
        columns = [_name(name, self.lang) for name in chart.columns]
        shown = min(len(chart.rows), max(1, 2 * self.most_points // max(len(columns), 1)))
        rows = [_name(name, self.lang) for name in chart.rows[:shown]]
        data: dict[str, Any] = {
            "x": Scale(chart.x, self.lang).described() | {"names": columns, "scale": "category"},
            "y": Scale(chart.y, self.lang).described() | {"names": rows, "scale": "category"},
        }
        if isinstance(chart, Heatmap):
            values = np.asarray(chart.values, np.float64)[:shown]
            data |= {"type": "heatmap", "values": _packed(values.ravel())}
        else:
            cells = [
                (int(column), int(row), int(state), self.details.get(key, -1) if key else -1)
                for row, column, state, key in chart.cells
                if row < shown
            ]
            states = [{"name": say(name, self.lang), "tone": tone} for name, tone in chart.states]
            data |= {"type": "grid", "cells": cells, "states": states}
        cut = word("cut", self.lang, shown=shown, rows=len(chart.rows))
        return data, cut if shown < len(chart.rows) else ""


def _name(value: Any, lang: str) -> str:
    return say(value, lang) if isinstance(value, Message) else str(value)


def _picked(values: Values, chosen: NDArray[np.intp] | None) -> Values:
    if chosen is None:
        return values
    if isinstance(values, np.ndarray | pl.Series):
        return values[chosen]
    return [values[index] for index in chosen]


def _packed(numbers: NDArray[np.float64]) -> dict[str, Any]:
    """Pack numbers for the page: a regular run as its rule, others as base64 floats."""
    if numbers.size > SHORT_RUN and np.isfinite(numbers).all():
        steps = numbers[1:] - numbers[:-1]
        if (steps == steps[0]).all():
            return {"start": numbers[0], "step": steps[0], "count": numbers.size}
    width = 8 if np.count_nonzero(np.abs(numbers) > FLOAT32_EXACT) else 4
    return {"width": width, "bytes": b64encode(numbers.astype(f"<f{width}").tobytes()).decode()}


def _is_wide(data: dict[str, Any]) -> bool:
    return data["x"]["scale"] == "time" or len(data["x"]["names"]) > NARROW_CATEGORIES
