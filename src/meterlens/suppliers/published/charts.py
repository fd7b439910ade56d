"""The paper's figures."""

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Chart, Guide, Heatmap, Series
from meterlens.stats.robust import Array
from meterlens.suppliers.published.rating import TIER_EDGES, Rating
from meterlens.suppliers.words import text

METERS_DRAWN = 150  # of each manufacturer
CATEGORIES, ERROR = Axis(scale="category"), Axis(text("axis.error"))


def shares(rating: Rating) -> Chart:
    makers = rating.makers.drop_nulls("rank").sort("rank")
    series = [
        Series(text("series.tier", tier=tier), "bar", rows["share"] * 100, rows["manufacturer"])
        for (tier,), rows in makers.group_by("tier", maintain_order=True)
    ]
    guides = [Guide("x", edge * 100, f"{edge:.0%}") for edge in TIER_EDGES]
    x = Axis(text("axis.within"), high=100)
    return Chart(text("chart.shares", band=rating.band), x, CATEGORIES, series, guides)


def fine_shares(rating: Rating) -> Chart:
    series = [
        Series(f"±{band:g}%", "bar", rows["manufacturer"], rows["share"] * 100)
        for (band,), rows in rating.fine.group_by("band", maintain_order=True)
    ]
    return Chart(text("table.bands"), CATEGORIES, Axis(text("axis.within")), series)


def index(rating: Rating, name: str) -> Chart:
    title, counts = text(f"column.{name}"), rating.indices["clusters"]
    series = [Series(title, "line", counts, rating.indices[name])]
    chosen = Guide("x", len(rating.centres), text("series.chosen"))
    x = Axis(text("column.clusters"), "category")
    return Chart(title, x, Axis(), series, [chosen], note=text(f"note.{name}"))


def patterns(rating: Rating) -> Chart:
    series = []
    for label, centre in enumerate(rating.centres):
        members = _some(rating.cleaned.errors[rating.labels == label], 20_000)
        low, high = np.quantile(members, [0.05, 0.95], axis=0) if len(members) else (None, None)
        name = text("series.pattern", number=label + 1)
        series.append(Series(name, "line", _points(rating), centre, low, high))
    return Chart(text("chart.patterns"), CATEGORIES, ERROR, series, note=text("note.pattern_bands"))


def centres(rating: Rating) -> Heatmap:
    rows = [text("series.pattern", number=label + 1) for label in range(len(rating.centres))]
    columns = _points(rating).to_list()
    return Heatmap(text("chart.centres"), CATEGORIES, CATEGORIES, columns, rows, rating.centres)


def scatter(rating: Rating) -> Chart:
    names, errors, labels = [], [], []
    for number, name in enumerate(rating.makers["manufacturer"]):
        rows = _some(np.flatnonzero(rating.maker == number), METERS_DRAWN)
        names += [name] * len(rows)
        errors.append(rating.cleaned.errors[rows].mean(axis=1))
        labels.append(rating.labels[rows])
    error, label = np.concatenate(errors), np.concatenate(labels)
    series = [
        Series(
            text("series.pattern", number=number + 1),
            "scatter",
            np.where(label == number, error, np.nan),
            names,
        )
        for number in range(len(rating.centres))
    ]
    guides = [Guide("x", side * rating.band, f"{side * rating.band:+g}") for side in (-1, 1)]
    note = text("note.scatter", count=METERS_DRAWN)
    return Chart(text("chart.scatter"), ERROR, CATEGORIES, series, guides, note=note)


def _points(rating: Rating) -> pl.Series:
    return rating.cohort.points["name"].filter(rating.cleaned.points)


def _some(rows: Array, most: int) -> Array:
    return rows[:: max(1, -(-len(rows) // most))]
