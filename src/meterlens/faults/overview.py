"""Charts of the reports themselves: the types, and each attribute against the type."""

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Chart, Heatmap, Series
from meterlens.core.findings import Block, Section
from meterlens.core.message import Message
from meterlens.faults.reports import (
    AGE,
    FOUND,
    INSTALLED,
    SEASON,
    labels_of,
    repair_days,
    type_counts,
    with_clocks,
)
from meterlens.stats.attributes import Attributes, encode
from meterlens.stats.effects import bin_edges
from meterlens.stats.evidence import named
from meterlens.stats.screening import cramers_v, crossed

REPAIR = "_repair"
MOST_TYPES, MOST_VALUES, MOST_ATTRIBUTES, BINS = 30, 20, 8, 8
TYPES_CROSSED = 8


def section(
    reports: pl.DataFrame, used: list[str], pooled: list[str]
) -> tuple[Section, dict[str, float]]:
    """Return the charts, and each attribute's association with the type."""
    counts = type_counts(reports)
    types = list(counts)
    labels = labels_of(reports, types)
    frame = with_clocks(reports.select(used)).drop(FOUND, INSTALLED, strict=False)
    if (days := repair_days(reports)) is not None and frame.width:
        frame = frame.with_columns(days.alias(REPAIR))
    x = encode(frame)
    strength = {name: cramers_v(x, name, labels) for name in x.values}
    names = sorted(strength, key=lambda name: -strength[name])

    count = Message("faults.column.reports")
    blocks: list[Block] = [
        *_remarks(reports, frame, pooled),
        Chart(
            Message("faults.overview.types"),
            Axis(count),
            Axis(scale="category"),
            [Series(count, "bar", list(counts.values())[:MOST_TYPES], types[:MOST_TYPES])],
        ),
    ]
    if names:
        title = Message("faults.overview.cramers_v")
        bars = Series(title, "bar", [strength[name] for name in names], [named(n) for n in names])
        note = Message("faults.overview.repair_note") if REPAIR in names else ""
        heading = Message("faults.overview.association")
        blocks.append(Chart(heading, Axis(title, low=0), Axis(scale="category"), [bars], note=note))
    drawn = [name for name in names if name not in ("batch", SEASON) and strength[name]]
    blocks += [_against_type(x, name, labels, types) for name in drawn[:MOST_ATTRIBUTES]]
    return Section(Message("faults.overview.title"), blocks), {
        name.strip("_"): strength[name] for name in names
    }


def _remarks(reports: pl.DataFrame, frame: pl.DataFrame, pooled: list[str]) -> list[Message]:
    remarks = [
        Message("faults.overview.pooled", names=pooled[:MOST_TYPES], count=len(pooled))
    ] * bool(pooled)
    if AGE in frame:
        dated = reports["found_on", "installed_on"].drop_nulls().height
        if count := dated - frame[AGE].count():
            remarks.append(Message("faults.overview.impossible", count=count))
    return remarks


def _against_type(x: Attributes, name: str, labels: np.ndarray, types: list[str]) -> Heatmap:
    counts = crossed(x, name, labels, BINS)[1:]
    if name in x.levels:
        rows = np.sort(np.argsort(-counts.sum(1), kind="stable")[:MOST_VALUES])
        values = [x.levels[name][row] for row in rows]
    else:
        rows = np.arange(len(counts))
        starts = [np.nanmin(x.values[name]), *bin_edges(x.values[name], BINS)]
        values = [f"≥ {start:.1f}" if name == AGE else f"≥ {start:.4g}" for start in starts]
    shares = 100 * counts[rows] / np.maximum(counts[rows].sum(1, keepdims=True), 1)
    cut = Message("faults.overview.commonest", count=len(rows)) if len(rows) < len(counts) else ""
    return Heatmap(
        Message("faults.overview.against_type", name=named(name)),
        Axis(Message("core.column.fault_type")),
        Axis(named(name)),
        types[:TYPES_CROSSED],
        values,
        shares[:, :TYPES_CROSSED].round(1),
        cut,
    )
