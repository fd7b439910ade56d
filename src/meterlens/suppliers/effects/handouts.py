"""One manufacturer's own results: the page that it is handed, which names no rival."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from meterlens.core.findings import Block, Figure, Page, Section, Table
from meterlens.core.message import Message
from meterlens.suppliers.effects import charts, tables
from meterlens.suppliers.effects.measures import ENDS, MEASURES
from meterlens.suppliers.effects.rating import Rating
from meterlens.suppliers.words import of_class, text


def handout(
    maker: dict[str, Any],
    ratings: Sequence[Rating],
    batches: Table,
    failures: Table,
    rule: Message,
    share: float | None,
) -> Page:
    name = maker["manufacturer"]
    own = [
        (rating, index, rating.makers.row(index, named=True))
        for rating in ratings
        if (index := rating.makers["manufacturer"].index_of(name)) is not None
    ]
    several = len(ratings) > 1
    answer = [text("handout.unjudged" if maker["unjudged"] else "handout.counts", **maker)]
    if maker["failed_on_suspect"]:
        answer.append(text("handout.on_suspect", **maker))
    sections = []
    for rating, index, row in own:
        answer.append(of_class(_standing(rating, row), rating.accuracy_class, several))
        if row["mae"] is not None:
            title = of_class(text("section.measures"), rating.accuracy_class, several)
            sections.append(Section(title, _evidence(rating, index, row, share)))

    lots = _own_rows(batches, name)
    lots = replace(lots, frame=lots.frame.sort("first_tested", "batch"), note=rule)
    sections.append(Section(text("table.batches"), [tables.batch_view(lots, "manufacturer")]))
    failed = _own_rows(failures, name)
    shown = [column for column in failures.shown if column != "manufacturer"]
    sections.append(Section(text("table.failures"), [replace(failed, shown=shown)]))
    figures = [
        Figure(text(f"figure.{count}"), f"{maker[count]:,}")
        for count in ("meters", "failed", "purchase_failed")
    ]
    return Page(text("handout.title", name=name), answer, figures, sections)


def _standing(rating: Rating, row: dict[str, Any]) -> Message:
    if row["standing"] != "rated":
        return text(f"handout.{row['standing']}")
    return text(
        "handout.rated", **row, rated=rating.makers["rank"].max(), tiers=rating.makers["tier"].max()
    )


def _evidence(rating: Rating, index: int, row: dict[str, Any], share: float | None) -> list[Block]:
    ranges = {
        f"{name}_range": [tables.ranged(name, *(row[name + end] for end in ENDS))]
        for name in MEASURES
        if row[name] is not None
    }
    measures = Table("measures", "", pl.DataFrame(ranges), note=text("note.measures"))
    blocks: list[Block] = [measures, charts.against_limits(rating, share, index)]
    lots = rating.lots.filter(pl.col("manufacturer") == row["manufacturer"])
    lots = lots.drop_nulls(["batch", "bias"])
    return [*blocks, charts.batch_trend(lots)] if lots.height > 1 else blocks


def _own_rows(table: Table, name: str) -> Table:
    return replace(table, frame=table.frame.filter(table.frame["manufacturer"] == name))
