"""What an analysis returns: tables, coded sentences and chart data, in no language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import polars as pl

from meterlens.core.charts import Chart, Grid, Heatmap, Tone
from meterlens.core.message import Message, Text


@dataclass(frozen=True)
class Table:
    """Rows, most urgent first: a report or workbook that cannot hold them all shows the first.

    Headers are worded by `column.<name>` in the analysis's messages or the shared ones. A column
    whose name starts with `_` is never shown; it serves sentences. `_detail` holds keys of
    `Findings.details`.
    """

    name: str
    title: Text
    frame: pl.DataFrame
    coded: Sequence[str] = ()
    """Columns of codes. CSV keeps the code; people see the message `<column>.<code>`."""
    worded: Sequence[str] = ()
    """Columns of codes joined by `+`. Each becomes the sentence `<column>.<code>`, whose
    `{fields}` are the row's columns, as `{name}`, `{name:.2f}`, `{name:+.2f}`, `{name:.0%}` or
    `{name:%Y-%m-%d}`. CSV gets the sentences, and the codes as `<column>_code`."""
    shown: Sequence[str] = ()
    """The columns that the page shows, when not all. The workbook and CSV get all."""
    formats: Mapping[str, str] = field(default_factory=dict)
    """Number formats for people, such as `.3f` or `.1%`."""
    note: Text = ""


@dataclass(frozen=True)
class Figure:
    """A headline number."""

    label: Text
    value: Text
    tone: Tone | None = None


Block: TypeAlias = Message | Table | Chart | Heatmap | Grid


@dataclass(frozen=True)
class Section:
    title: Text
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    """A page that stands alone, such as the one handed to a manufacturer."""

    title: Text
    answer: Sequence[Message]
    figures: Sequence[Figure] = ()
    sections: Sequence[Section] = ()


@dataclass(frozen=True)
class LeftOut:
    """Rows that took no part in the result, and why."""

    reason: Message
    count: int
    source: str = ""
    rows: pl.DataFrame | None = None
    """The rows, or the first of very many: any of `row`, `meter_id`, `column` and `value`."""


@dataclass(frozen=True)
class Findings:
    answer: Sequence[Message]
    """A sentence or two."""
    actions: Sequence[Message]
    """What to do next."""
    tables: Sequence[Table]
    """Each is saved as `<name>.csv` and as a sheet. The page shows those that sections hold."""
    sections: Sequence[Section]
    figures: Sequence[Figure] = ()
    summary: Mapping[str, Any] = field(default_factory=dict)
    """Numbers for scripts, saved in `summary.json`."""
    details: Mapping[str, Section] = field(default_factory=dict)
    """Evidence that opens on a click on a table's row or a grid's cell, most urgent first."""
    handouts: Mapping[str, Page] = field(default_factory=dict)
    """Each is saved as its own HTML file, named after its key."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Saved as they are, such as a model."""
    left_out: Sequence[LeftOut] = ()
