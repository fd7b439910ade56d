"""What the reports of all bench methods share: names of places, and each line's grid."""

from collections.abc import Collection
from typing import Any

import polars as pl

from meterlens.bench.layout import KEY, natural_order
from meterlens.core.charts import Axis, Grid, Tone
from meterlens.core.findings import Figure, Section
from meterlens.core.message import Message

STATES: dict[str, Tone] = {"sound": "good", "cannot_tell": "warning", "suspect": "bad"}
MOST_GRIDS = 20


def place_name(row: dict[str, Any], style: str = "place") -> Message:
    place = " / ".join(row[name] for name in KEY if row.get(name))
    return Message(f"bench.{style}.{'position' if 'position' in row else 'unit'}", place=place)


def place_title(row: dict[str, Any]) -> Message:
    return place_name(row, "title")


def line_grids(positions: pl.DataFrame, details: Collection[str]) -> Section:
    """Draw the lines with the most suspects. Rows have `position_no`, `status` and `_detail`."""
    lines = positions.sort("position_no").partition_by("line", maintain_order=True)
    worst = sorted(range(len(lines)), key=lambda n: -(lines[n]["status"] == "suspect").sum())
    blocks: list[Message | Grid] = [_grid(lines[n], details) for n in sorted(worst[:MOST_GRIDS])]
    if len(lines) > MOST_GRIDS:
        blocks.append(Message("bench.grid.cut", shown=MOST_GRIDS, count=len(lines)))
    return Section(Message("bench.section.grid"), blocks)


def position_figures(positions: pl.DataFrame) -> list[Figure]:
    counts = {status: int((positions["status"] == status).sum()) for status in STATES}
    return [
        Figure(Message(f"bench.figure.{status}"), f"{count:,}", STATES[status] if count else None)
        for status, count in reversed(counts.items())
    ]


def _grid(line: pl.DataFrame, details: Collection[str]) -> Grid:
    units = line["unit"].fill_null("").unique(maintain_order=True).to_list()
    places = line.select("position").unique().sort(natural_order("position"))["position"].to_list()
    cells = line.select(
        pl.col("unit").fill_null("").cast(pl.Enum(units)).to_physical(),
        pl.col("position").cast(pl.Enum(places)).to_physical(),
        pl.col("status").cast(pl.Enum(list(STATES))).to_physical(),
        pl.when(pl.col("_detail").is_in(list(details))).then("_detail"),
    )
    name, opens = line["line"][0], cells["_detail"].count()
    note = "all_open" if opens == line.height else "some_open"
    return Grid(
        Message("bench.grid.line", line=name) if name else Message("bench.grid.lab"),
        Axis(Message("core.column.position"), "category"),
        Axis(Message("core.column.unit"), "category"),
        places,
        units,
        [(Message(f"bench.status.{status}"), tone) for status, tone in STATES.items()],
        cells.rows(),
        Message(f"bench.grid.{note}") if opens else "",
    )
