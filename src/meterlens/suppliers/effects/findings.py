"""The default method's findings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from meterlens.core.charts import Chart
from meterlens.core.context import Context
from meterlens.core.findings import Block, Findings, LeftOut, Page, Section, Table
from meterlens.core.message import Message
from meterlens.metrology.verdicts import FAIL
from meterlens.suppliers import acceptance
from meterlens.suppliers.cohorts import cohorts
from meterlens.suppliers.deliveries import Deliveries
from meterlens.suppliers.effects import charts, tables
from meterlens.suppliers.effects.handouts import handout
from meterlens.suppliers.effects.patterns import PATTERNS
from meterlens.suppliers.effects.rating import Rating, rate
from meterlens.suppliers.first_tests import set_aside
from meterlens.suppliers.words import of_class, some, text


def find(deliveries: Deliveries, context: Context) -> Findings:
    ratings = [rate(cohort, deliveries, context.seed) for cohort in cohorts(deliveries)]
    pass_rate = context.options["pass_rate"]
    lots = acceptance.accept(pl.concat(rating.lots for rating in ratings), pass_rate)
    by_class = tables.by_class(ratings)
    makers = acceptance.one_row_each(by_class, deliveries)

    batches = tables.batches_table(lots, deliveries)
    failures = acceptance.failures_table(deliveries)
    patterns = tables.patterns_table(ratings)
    rule = acceptance.rule(deliveries, pass_rate)
    share = None if deliveries.own_limits else deliveries.share
    handouts = {
        maker["manufacturer"]: handout(maker, ratings, batches, failures, rule, share)
        for maker in makers.iter_rows(named=True)
    }
    sections = [
        *(_league(rating, deliveries, len(ratings) > 1) for rating in ratings),
        Section(batches.title, [rule, tables.batch_view(batches)]),
        Section(failures.title, [failures]),
        *_evidence(ratings, patterns, share),
    ]
    return Findings(
        answer=[
            _answer(ratings[0], len(ratings) > 1),
            acceptance.verdict_sentence(deliveries, lots),
        ],
        actions=_actions(deliveries, lots, makers),
        tables=[
            tables.makers_table("suppliers", makers, deliveries),
            *[tables.makers_table("classes", by_class, deliveries)] * (len(ratings) > 1),
            batches,
            failures,
            acceptance.meters_table(deliveries, _pattern_of_meters(ratings, deliveries)),
            patterns,
            tables.units_table(ratings),
        ],
        sections=sections,
        figures=acceptance.figures(deliveries, lots),
        summary=acceptance.summary(deliveries, lots)
        | {
            "rated": makers["rank"].count(),
            "entangled": makers.filter(standing="entangled")["manufacturer"].to_list(),
            "departing_batches": int((lots["trend"] == "departs").sum()),
        },
        details={name: _detail(name, page) for name, page in handouts.items()},
        handouts=handouts,
        left_out=[*deliveries.left_out, *_left_out(ratings, deliveries)],
    )


def _answer(rating: Rating, several: bool) -> Message:
    rated = rating.makers.drop_nulls("rank").sort("rank")
    if rated.height < 2:
        entangled = (rating.makers["standing"] == "entangled").any()
        sentence = text("answer.entangled" if entangled else "answer.nobody")
        if rated.height and not entangled:
            sentence = text("answer.one", name=rated["manufacturer"][0], mae=rated["mae"][0])
        return of_class(sentence, rating.accuracy_class, several)
    best, worst = rated.row(0, named=True), rated.row(-1, named=True)
    beaten = rated.height - best["rank_worst"]
    sentence = text(
        "answer.ranked" if beaten else "answer.alike",
        best=best["manufacturer"],
        best_mae=best["mae"],
        worst=worst["manufacturer"],
        worst_mae=worst["mae"],
        beaten=beaten,
        others=rated.height - 1,
    )
    return of_class(sentence, rating.accuracy_class, several)


def _actions(deliveries: Deliveries, lots: pl.DataFrame, makers: pl.DataFrame) -> list[Message]:
    steps = acceptance.actions(deliveries, lots)
    if names := acceptance.lot_names(lots.filter(trend="departs")):
        steps.append(text("action.ask", names=some(names)))
    if names := makers.filter(standing="entangled")["manufacturer"].to_list():
        steps.append(text("action.mix", names=some(names)))
    return [*steps, text("action.hand_out")]


def _league(rating: Rating, deliveries: Deliveries, several: bool) -> Section:
    makers = tables.makers_table(
        "classes" if several else "suppliers", tables.by_class([rating]), deliveries
    )
    league, measures = tables.league_views(makers)
    blocks: list[Block] = [league]
    if rating.makers["mae"].count():
        blocks = [*_cautions(rating), league, charts.league(rating)]
        blocks += [charts.failure_rates(rating)] * bool(rating.makers["failure_rate"].count())
        blocks.append(measures)
    return Section(of_class(text("table.league"), rating.accuracy_class, several), blocks)


def _cautions(rating: Rating) -> list[Message]:
    makers = rating.makers
    applies = {
        "one_tier": makers["tier"].max() == 1 and (makers["rank_best"] > 1).any(),
        "no_units": rating.units.select("line", "unit").null_count().row(0) == (1, 1)
        and rating.units.height == 1,
        "no_batches": (makers["batches"] <= 1).all(),
        "islands": rating.islands > 1,
        "entangled": (makers["standing"] == "entangled").any(),
    }
    return [text(f"caution.{name}") for name, applying in applies.items() if applying]


def _evidence(ratings: Sequence[Rating], patterns: Table, share: float | None) -> list[Section]:
    def titled(chart: Chart, rating: Rating) -> Chart:
        assert isinstance(chart.title, Message)
        return replace(chart, title=of_class(chart.title, rating.accuracy_class, len(ratings) > 1))

    blocks: dict[str, list[Block]] = {"curves": [], "patterns": [], "bench": []}
    for rating in ratings:
        if not rating.makers["mae"].count():
            continue
        drawn = {
            "curves": [charts.curves(rating), charts.against_limits(rating, share)],
            "patterns": [charts.pattern_curves(rating), charts.pattern_shares(rating)],
            "bench": [charts.unit_offsets(rating)] if rating.units.height > 1 else [],
        }
        for name, some_charts in drawn.items():
            blocks[name] += [titled(chart, rating) for chart in some_charts]
    if blocks["patterns"]:
        blocks["patterns"].append(patterns)
    return [Section(text(f"section.{name}"), found) for name, found in blocks.items() if found]


def _detail(name: str, page: Page) -> Section:
    blocks = [block for section in page.sections for block in section.blocks]
    return Section(name, [*page.answer, *blocks])


def _pattern_of_meters(ratings: Sequence[Rating], deliveries: Deliveries) -> pl.Series:
    labels = np.full(deliveries.meters.height, len(PATTERNS), np.uint32)
    for rating in ratings:
        labels[rating.rows] = rating.patterns.labels
    return pl.Series([*PATTERNS, None], dtype=pl.Enum(PATTERNS)).gather(labels)


def _left_out(ratings: Sequence[Rating], deliveries: Deliveries) -> list[LeftOut]:
    on_suspect = deliveries.meters["on_suspect"].to_numpy() & (deliveries.legal.codes != FAIL)
    gross = np.concatenate([rating.gross for rating in ratings])
    return [
        *set_aside("on_suspect", deliveries.meters, np.flatnonzero(on_suspect)),
        *set_aside("gross", deliveries.meters, gross),
    ]
