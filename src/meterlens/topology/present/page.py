"""The answer, what to do next, and the evidence behind it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Chart, Guide, Series, Tone
from meterlens.core.findings import Block, Figure, Findings, LeftOut, Section, Table
from meterlens.core.message import Message
from meterlens.topology.judgement import STATUSES
from meterlens.topology.network import NOWHERE
from meterlens.topology.present import tables
from meterlens.topology.present.curves import Exhibits
from meterlens.topology.present.tables import Outcome

MOST_FINDINGS, MOST_AREAS = 150, 60  # that open their charts
ON_THE_PAGE = 3  # findings whose curves show without a click
MOST_BARS = 30
LOSS = Axis(Message("topology.axis.loss"))
STAGES: tuple[tuple[str, Tone], ...] = (("before", "bad"), ("after", "good"))


def present(
    outcome: Outcome, exhibits: Exhibits, method: str, left_out: Sequence[LeftOut]
) -> Findings:
    network = outcome.network
    rows, areas = tables.customer_rows(outcome), tables.area_rows(outcome)
    work = tables.worklist_rows(network, rows)
    findings = {
        f"meter:{name}": _finding(outcome, exhibits, meter)
        for name, meter in work.head(MOST_FINDINGS).select("meter_id", "_meter").iter_rows()
    }
    histories = {
        f"area:{name}": Section(name, _loss_charts(outcome, area))
        for name, area in areas.head(MOST_AREAS).select("area_id", "_area").iter_rows()
    }
    details = {key: part for key, part in (findings | histories).items() if part.blocks}

    def linked(frame: pl.DataFrame, kind: str) -> pl.DataFrame:
        key = f"{kind}:" + pl.col(f"{kind}_id")
        known = pl.Series(list(details), dtype=pl.String).implode()
        return frame.with_columns(_detail=pl.when(key.is_in(known)).then(key))

    worklist = tables.worklist_table(linked(work, "meter"))
    customers = tables.customers_table(linked(rows, "meter"))
    by_area = tables.areas_table(network, linked(areas, "area"), outcome.losses is not None)
    proposals = tables.proposals_table(work)
    daily = [tables.daily_loss_table(outcome)] if outcome.losses else []
    summary = _summary(rows, areas)
    sections = [
        *(_work_sections(worklist, list(findings.values()), proposals) if work.height else []),
        Section(Message("topology.section.areas"), [*_loss_bars(outcome, areas), by_area]),
        *outcome.judgement.sections,
        Section(Message("topology.section.customers"), [_how_to_read(method), customers]),
    ]
    return Findings(
        answer=_answer(summary, outcome.losses is not None),
        actions=_actions(summary, work, outcome),
        tables=[worklist, customers, by_area, proposals, *daily],
        sections=sections,
        figures=_figures(summary),
        summary=summary,
        details=details,
        left_out=left_out,
    )


def _summary(rows: pl.DataFrame, areas: pl.DataFrame) -> dict[str, int]:
    misplaced, abnormal = pl.col("status") == "misplaced", ["high", "negative"]
    of_meters = rows.select(
        customers=pl.len(),
        **{status: (pl.col("status") == status).sum() for status in STATUSES},
        placed=pl.col("suggested_area").count(),
        unlisted=pl.col("recorded_area").null_count(),
        moved=pl.col("moved_on").count(),
        to_visit=(misplaced & ~pl.col("confirmed_on_site")).sum(),
        confirmed_on_site=(misplaced & pl.col("confirmed_on_site")).sum(),
    )
    of_areas = areas.select(
        areas=pl.len(),
        abnormal_before=pl.col("class_before").is_in(abnormal).sum(),
        abnormal_after=pl.col("class_after").is_in(abnormal).sum(),
        high_after=(pl.col("class_after") == "high").sum(),
        negative_after=(pl.col("class_after") == "negative").sum(),
        not_computable=(pl.col("class_after") == "not_computable").sum(),
    )
    return of_meters.row(0, named=True) | of_areas.row(0, named=True)


def _answer(summary: dict[str, int], with_energy: bool) -> list[Message]:
    key = "found" if summary["misplaced"] else "none" if summary["confirmed"] else "blind"
    answer = [Message(f"topology.answer.{key}", **summary)]
    if with_energy and (summary["abnormal_before"] or summary["abnormal_after"]):
        answer.append(Message("topology.answer.loss", **summary))
    return answer


def _actions(summary: dict[str, int], work: pl.DataFrame, outcome: Outcome) -> list[Message]:
    first = work["_place"][0] if work.height else None
    has_transformer, has_both = outcome.network.is_transformer.any(), outcome.network.has_both
    undecided = summary["cannot_tell"] > 0.1 * summary["customers"]
    due = {
        "partial_ledger": summary["unlisted"] > max(0.2 * summary["customers"], 10),
        "visit": summary["to_visit"],
        "correct": summary["confirmed_on_site"],
        "high": summary["high_after"],
        "negative": summary["negative_after"],
        "no_transformer": not has_transformer,
        "collect": has_transformer and outcome.losses and summary["not_computable"],
        "more_data": undecided and not has_both,
        "more_days": undecided and has_both,
    }
    keys = [key for key, needed in due.items() if needed] or ["nothing"]
    return [Message(f"topology.action.{key}", area=first, **summary) for key in keys]


def _figures(summary: dict[str, int]) -> list[Figure]:
    tones: dict[str, Tone | None] = {
        "customers": None,
        "misplaced": "bad" if summary["misplaced"] else "good",
        "confirmed": "good",
        "cannot_tell": "muted",
    }
    return [
        Figure(Message(f"topology.figure.{name}"), f"{summary[name]:,}", tone)
        for name, tone in tones.items()
    ]


def _how_to_read(method: str) -> Message:
    return Message(f"topology.note.{'probability' if method == 'evidence' else 'published'}")


def _work_sections(worklist: Table, findings: list[Section], proposals: Table) -> list[Section]:
    notes = [Message("topology.note.worklist")]
    if worklist.frame.height > MOST_FINDINGS:
        notes.append(Message("topology.note.capped", count=MOST_FINDINGS))
    proof = _distinct([finding.blocks[0] for finding in findings if finding.blocks])[:ON_THE_PAGE]
    return [
        Section(Message("topology.section.work"), [*notes, worklist]),
        *([Section(Message("topology.section.proof"), proof)] if proof else []),
        Section(Message("topology.section.proposals"), [proposals]),
    ]


def _distinct(blocks: list[Block]) -> list[Block]:
    return list({repr(getattr(block, "title", block)): block for block in blocks}.values())


def _finding(outcome: Outcome, exhibits: Exhibits, meter: int) -> Section:
    network, judgement = outcome.network, outcome.judgement
    suggested = int(judgement.area[meter])
    blocks = exhibits.charts(meter, suggested, int(judgement.since[meter]))
    for area in (int(network.recorded[meter]), suggested):
        blocks += _loss_charts(outcome, area) if area != NOWHERE else []
    name = network.meters["meter_id"][meter]
    return Section(Message("topology.section.finding", meter=name), blocks)


def _loss_charts(outcome: Outcome, area: int) -> list[Chart]:
    if not outcome.losses or not outcome.use:
        return []
    network, use = outcome.network, outcome.use
    curves = [losses.daily(area) for losses in outcome.losses]
    if np.isnan(curves).all():
        return []
    dates = network.dates(use.first_day + np.arange(use.days))
    series = [
        Series(Message(f"topology.series.{stage}"), "line", dates, curve.round(2), tone=tone)
        for (stage, tone), curve in zip(STAGES, curves, strict=True)
    ]
    title = Message("topology.chart.daily_loss", area=network.areas[area])
    days, note = Axis(Message("core.column.date"), "time"), Message("topology.note.daily_loss")
    return [Chart(title, days, LOSS, series, _band(outcome), note=note)]


def _loss_bars(outcome: Outcome, areas: pl.DataFrame) -> list[Chart]:
    areas = areas.filter(pl.col("loss_after").is_not_null()).head(MOST_BARS)
    series = [
        Series(
            Message(f"topology.series.{stage}"),
            "bar",
            areas["area_id"],
            areas[f"loss_{stage}"].round(2),
            tone=tone,
        )
        for stage, tone in STAGES
    ]
    title, note = Message("topology.chart.losses"), Message("topology.note.losses", most=MOST_BARS)
    names = Axis(Message("core.column.area_id"), "category")
    return [Chart(title, names, LOSS, series, _band(outcome), note=note)] if areas.height else []


def _band(outcome: Outcome) -> list[Guide]:
    return [Guide("y", limit, f"{limit:g}%") for limit in outcome.band]
