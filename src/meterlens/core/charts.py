"""Charts as plain data. The report decides how they look."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from meterlens.core.message import Text

# A list, a numpy array or a polars series of numbers, times or `Text`. NaN and None are gaps.
Values: TypeAlias = Any

Tone: TypeAlias = Literal["good", "bad", "warning", "muted", "focus"]


@dataclass(frozen=True)
class Axis:
    title: Text = ""
    scale: Literal["value", "category", "time", "log"] = "value"
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Series:
    name: Text
    kind: Literal["line", "dashed", "bar", "scatter"]
    x: Values
    y: Values
    low: Values = None
    high: Values = None
    """With `low`, an interval along the value axis: a band round a line, otherwise whiskers."""
    tone: Tone | None = None
    """A meaning that fixes the colour. Without one, series take the palette in turn."""


@dataclass(frozen=True)
class Guide:
    """A straight line across a chart, such as a limit or the day a fault began."""

    axis: Literal["x", "y"]
    at: Any
    label: Text = ""


@dataclass(frozen=True)
class Chart:
    """Series on two axes. A category y axis lays bars and whiskers on their side."""

    title: Text
    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[Guide] = ()
    stacked: bool = False
    note: Text = ""


@dataclass(frozen=True)
class Heatmap:
    title: Text
    x: Axis
    y: Axis
    columns: Sequence[Text]
    rows: Sequence[Text]
    values: Values
    """Rows × columns."""
    note: Text = ""


@dataclass(frozen=True)
class Grid:
    """A map of states, such as a line's units and positions, whose cells open their details."""

    title: Text
    x: Axis
    y: Axis
    columns: Sequence[str]
    rows: Sequence[str]
    states: Sequence[tuple[Text, Tone]]
    cells: Sequence[tuple[int, int, int, str | None]]
    """Row, column, state, and a key of `Findings.details` if there is one."""
    note: Text = ""
