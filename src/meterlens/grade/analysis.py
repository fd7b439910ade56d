"""`grade`: grade the returned meters, and give every other meter its risk."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from meterlens.core.context import Context
from meterlens.core.data import Data
from meterlens.core.findings import Block, Figure, Findings, LeftOut, Section, Table
from meterlens.core.message import Message
from meterlens.grade import charts, grading, listing, measure, trial
from meterlens.grade.forecast import Forecast, forecast
from meterlens.grade.grading import Grading, Stability
from meterlens.grade.measure import Meters
from meterlens.stats.evidence import columns_section, leak_warnings

NAMED = 5  # batches or stations in an action

Widths = dict[str, dict[int, float]]


def analyse(data: Data, context: Context) -> Findings:
    context.progress(Message("grade.step.grading"))
    meters = measure.gather(data, context.options)
    graded, stability, widths = _grade(meters, context)
    context.progress(Message("grade.step.predicting"))
    predicted = forecast(meters, graded.worse, context)

    frame = listing.every_meter(meters, graded, stability, predicted)
    grades = listing.grades_table(frame)
    rankings = [listing.ranking(frame, by, predicted) for by in trial.RANKED_BY if by in frame]
    summary = _summary(meters, frame, graded, stability, predicted) | {"silhouette": widths}
    sections, tables = _evidence(meters, graded, stability, widths, predicted)
    if rankings:
        blocks: list[Block] = [Message("grade.ranking.how"), *rankings]
        sections.insert(0, Section(Message("grade.ranking.title"), blocks))
    sections.append(Section(Message("grade.meters.title"), [Message("grade.meters.how"), grades]))
    return Findings(
        answer=_answer(summary, predicted),
        actions=[*_actions(summary, rankings), *leak_warnings(predicted.screened)],
        tables=[grades, *rankings, *tables],
        sections=[*sections, columns_section(predicted.screened)],
        figures=_figures(summary),
        summary=summary,
        left_out=[*meters.left_out, *_left_out(meters, graded)],
    )


def _grade(meters: Meters, context: Context) -> tuple[Grading, Stability, Widths | None]:
    returned, fair = meters.facts.filter(meters.measured), ~meters.unfair[meters.measured]
    feature, count, widths = context.options["feature"], context.options["grades"], None
    published = context.method != "shrinkage"
    if published or feature == "best":
        widths = found = grading.silhouettes(returned, fair, context.seed)
        if feature == "best":
            feature = max(found, key=lambda name: max(found[name].values()))
        if published:
            count = count or max(found[feature], key=lambda k: found[feature][k])
    graded = grading.grade(returned, fair, feature, count or 2, context.seed)
    return graded, grading.stability(graded, context.seed), widths


def _evidence(
    meters: Meters,
    graded: Grading,
    stability: Stability,
    widths: Widths | None,
    predicted: Forecast,
) -> tuple[list[Section], list[Table]]:
    sections, tables = trial.evidence(predicted.trial) if predicted.trial else (None, [])
    parts = [charts.grades_section(graded, stability, widths), charts.drift_section(meters, graded)]
    if predicted.trial and predicted.comparison is not None:
        trivial = predicted.trial.scores("meters", trivial=True)["accuracy"]
        parts.append(charts.comparison_section(predicted.comparison, trivial))
    removal, reasons = _removal(meters)
    found = [part for part in parts if part]
    shown = [sections, *(section for section, _ in found), removal]
    return [one for one in shown if one], [*tables, *(table for _, table in found), *reasons]


def _removal(meters: Meters) -> tuple[Section, list[Table]]:
    kinds = meters.facts["removal"].filter(meters.measured)
    tables = [listing.reasons_table(meters)] if (kinds != "absent").any() else []
    blocks: list[Block] = [Message("grade.removal_reasons.how")]
    for kind in ("absent", "unrecognised"):
        if count := (kinds == kind).sum():
            blocks.append(Message(f"grade.removal_reasons.{kind}", count=count))
    return Section(Message("grade.removal_reasons.title"), [*blocks, *tables]), tables


def _summary(
    meters: Meters, frame: pl.DataFrame, graded: Grading, stability: Stability, predicted: Forecast
) -> dict[str, Any]:
    live, tried = frame.filter("_in_service")["risk"], predicted.trial
    kinds = meters.facts["removal"].filter(meters.measured)
    caught = tried and zip(trial.CHECKED.tolist(), tried.catch().tolist(), strict=True)
    return {
        "measured": len(graded.grades),
        "worse": int(graded.worse.sum()),
        "in_service": len(live),
        "expected_worse": round(float(live.to_numpy().sum()), 1),
        "grades": len(graded.centres),
        "feature": graded.feature,
        "centres": graded.centres.tolist(),
        "stability": {
            "shape": stability.shape,
            "share_worse": [stability.low, stability.high],
            "borderline": int(stability.borderline.sum()),
        },
        "removal": dict(kinds.value_counts().sort("removal").rows()),
        "advice": dict(frame["advice"].value_counts().sort("advice").rows()),
        "evaluation": tried and tried.summary(),
        "caught": caught and {f"top_{share * 100:.0f}": found for share, found in caught},
        "attributes": [name.strip("_") for name in predicted.screened.used],
        "unused_columns": predicted.screened.unused,
    }


def _answer(summary: Mapping[str, Any], predicted: Forecast) -> list[Message]:
    count, worse = summary["measured"], summary["worse"]
    shape = Message(f"grade.answer.{summary['stability']['shape']}")
    returned = Message(
        "grade.answer.returned", count=count, worse=worse, share=worse / count, shape=shape
    )
    if predicted.trial and not predicted.trial.predicts():
        auc = summary["evaluation"]["meters"]["model"]["roc_auc"]
        return [Message("grade.answer.nothing", auc=auc), returned]
    if not summary["in_service"]:
        return [returned]
    if predicted.trial is None:
        return [Message("grade.answer.untried"), returned]
    fleet = {"count": summary["in_service"], "worse": summary["expected_worse"]}
    return [returned, Message("grade.answer.fleet", **fleet, caught=summary["caught"]["top_10"])]


def _actions(summary: Mapping[str, Any], rankings: list[Table]) -> list[Message]:
    actions = []
    for table in rankings:
        for advice in ("replace", "sample"):
            names = table.frame.filter(advice=advice)[:, 1].to_list()
            key = f"grade.action.{advice}_{table.name}"
            actions += [Message(key, count=len(names), names=names[:NAMED])] * bool(names)
    for advice in ("cannot_tell", "check_first", "outside_limit", "reverify", "no_verdict"):
        if count := summary["advice"].get(advice):
            actions.append(Message(f"grade.action.{advice}", count=count))
    if not summary["in_service"]:
        actions.append(Message("grade.action.add_assets"))
    elif count := summary["removal"].get("absent"):
        actions.append(Message("grade.action.add_reasons", count=count))
    return actions


def _figures(summary: Mapping[str, Any]) -> list[Figure]:
    figures = [
        Figure(Message("grade.figure.measured"), f"{summary['measured']:,}"),
        Figure(
            Message("grade.figure.worse"), f"{summary['worse'] / summary['measured']:.1%}", "bad"
        ),
    ]
    if summary["in_service"]:
        figures.append(Figure(Message("grade.column.in_service"), f"{summary['in_service']:,}"))
        expected = f"{summary['expected_worse']:,.0f}"
        figures.append(Figure(Message("grade.column.expected_worse"), expected, "warning"))
    if summary["caught"]:
        caught = f"{summary['caught']['top_10']:.0%}"
        figures.append(Figure(Message("grade.figure.caught"), caught, "focus"))
    return figures


def _left_out(meters: Meters, graded: Grading) -> list[LeftOut]:
    returned = meters.facts.select("meter_id").filter(meters.measured)
    unfair = meters.unfair[meters.measured]
    groups = {
        "unfair": returned.filter(unfair),
        "far_out": returned.filter(~unfair & ~graded.setting),
    }
    return [
        LeftOut(Message(f"grade.left_out.{why}"), rows.height, rows=rows)
        for why, rows in groups.items()
        if rows.height
    ]
