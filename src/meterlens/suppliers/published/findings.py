"""The published method's findings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from meterlens.core.context import Context
from meterlens.core.findings import Block, Findings, LeftOut, Section, Table
from meterlens.core.message import Message
from meterlens.suppliers import acceptance
from meterlens.suppliers.cohorts import cohorts
from meterlens.suppliers.deliveries import Deliveries
from meterlens.suppliers.first_tests import set_aside
from meterlens.suppliers.published import charts
from meterlens.suppliers.published.rating import Rating, rate
from meterlens.suppliers.words import of_class, text

FORMATS = {"share": ".1%", "pass_rate": ".2%", "meters": ",d", "band": "g"}


def find(deliveries: Deliveries, context: Context) -> Findings:
    ratings = [rate(cohort, context) for cohort in cohorts(deliveries)]
    several, pass_rate = len(ratings) > 1, context.options["pass_rate"]
    lots = acceptance.accept(deliveries.lots.drop_nulls("manufacturer"), pass_rate)
    by_class = pl.concat(_league(rating) for rating in ratings)
    makers = acceptance.one_row_each(by_class, deliveries)

    frame = lots.select(*acceptance.batch_columns(deliveries), reason="_doubt")
    frame = frame.sort("acceptance", maintain_order=True)
    batches = Table(
        "batches", text("table.batches"), frame, ["acceptance"], ["reason"], formats=FORMATS
    )
    failures = acceptance.failures_table(deliveries)
    bands = pl.concat(rating.fine for rating in ratings)
    indices = pl.concat(
        rating.indices.with_columns(accuracy_class=pl.lit(rating.cohort.accuracy_class, pl.String))
        for rating in ratings
    )
    rule = acceptance.rule(deliveries, pass_rate)
    return Findings(
        answer=[_answer(ratings[0], several), acceptance.verdict_sentence(deliveries, lots)],
        actions=[*acceptance.actions(deliveries, lots), text("action.compare")],
        tables=[
            _makers_table("suppliers", makers, deliveries),
            *[_makers_table("classes", by_class, deliveries)] * several,
            batches,
            failures,
            acceptance.meters_table(deliveries, _pattern_of_meters(ratings, deliveries)),
            Table("bands", text("table.bands"), bands, formats=FORMATS),
            Table("indices", text("table.indices"), indices),
        ],
        sections=[
            *(part for rating in ratings for part in _sections(rating, deliveries, several)),
            Section(batches.title, [rule, replace(batches, shown=acceptance.filled(frame))]),
            Section(failures.title, [failures]),
        ],
        figures=acceptance.figures(deliveries, lots),
        summary=acceptance.summary(deliveries, lots)
        | {"clusters": len(ratings[0].centres), "band": ratings[0].band},
        left_out=[*deliveries.left_out, *_left_out(ratings, deliveries)],
    )


def _league(rating: Rating) -> pl.DataFrame:
    return rating.makers.sort("rank", "manufacturer", nulls_last=True)


def _answer(rating: Rating, several: bool) -> Message:
    best = _league(rating).row(0, named=True)
    sentence = text("answer.nobody")
    if best["rank"]:
        sentence = text("answer.share", **best, clusters=len(rating.centres))
    return of_class(sentence, rating.cohort.accuracy_class, several)


def _makers_table(name: str, makers: pl.DataFrame, deliveries: Deliveries) -> Table:
    names = ["manufacturer", "accuracy_class", "tier", "rank", "share", "band"]
    frame = makers.select(*names, *acceptance.count_columns(deliveries))
    return Table(name, text(f"table.{name}"), frame, formats=FORMATS, note=text("note.tiers"))


def _sections(rating: Rating, deliveries: Deliveries, several: bool) -> list[Section]:
    league = _makers_table("classes" if several else "suppliers", _league(rating), deliveries)
    tiers: list[Block] = [replace(league, title="")]
    if rating.makers["rank"].count():
        tiers.append(charts.shares(rating))
    if rating.fine.height:
        tiers.append(charts.fine_shares(rating))
    patterns: list[Block] = []
    if len(rating.centres) > 1:
        patterns += [charts.index(rating, name) for name in rating.indices.columns[1:]]
        patterns += [charts.patterns(rating), charts.centres(rating), charts.scatter(rating)]
    return [
        Section(of_class(text(title), rating.cohort.accuracy_class, several), blocks)
        for title, blocks in (("table.league", tiers), ("section.patterns", patterns))
        if blocks
    ]


def _pattern_of_meters(ratings: Sequence[Rating], deliveries: Deliveries) -> pl.Series:
    numbers = np.zeros(deliveries.meters.height, np.int64)
    for rating in ratings:
        numbers[rating.cohort.rows[rating.cleaned.kept]] = rating.labels + 1
    return pl.Series(numbers).replace(0, None)


def _left_out(ratings: Sequence[Rating], deliveries: Deliveries) -> list[LeftOut]:
    left_out = []
    for reason in ("gross", "empty"):
        rows = [rating.cohort.rows[getattr(rating.cleaned, reason)] for rating in ratings]
        left_out += set_aside(reason, deliveries.meters, np.concatenate(rows))
    for rating in ratings:
        rare = ~rating.cleaned.points
        if count := int(np.isfinite(rating.cohort.errors[rare]).sum()):
            names = rating.cohort.points["name"].filter(rare).to_list()
            left_out.append(LeftOut(text("left_out.rare_points", names=names), count))
    return left_out
