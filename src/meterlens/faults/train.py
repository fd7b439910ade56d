"""`faults train`: learn fault types from past reports, try the model out, find family defects."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import call
from typing import Any

import polars as pl

from meterlens.core.charts import Tone
from meterlens.core.context import Context
from meterlens.core.data import Data
from meterlens.core.findings import Figure, Findings, LeftOut, Section, Table
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.faults import defects, families, overview, saved, shrunken, trial
from meterlens.faults.model import Model, ShrunkenModel
from meterlens.faults.predict import verdict
from meterlens.faults.reports import commonest, in_time_order, kinds_of, screen_reports, type_counts
from meterlens.faults.trial import Trial
from meterlens.stats.evidence import columns_section, leak_warnings
from meterlens.stats.screening import Screened

MOST_CHOICES = 500  # of a column's values, in the summary


def analyse(data: Data, context: Context) -> Findings:
    assert data.faults is not None
    reports, left_out = _labelled(data.faults)
    screened = screen_reports(reports, context.options)
    columns = kinds_of(reports, screened.used)

    context.progress(Message("faults.step.training"))
    model, tried, found = _fit_all(reports, columns, context)
    training: dict[str, Any] = {
        "method": context.method,
        "reports": reports.height,
        "evaluation": tried and tried.summary(),
    }
    tables, family_section = _families(found, reports, data.meters, context)
    sections = [family_section]
    if tried:
        trial_section, trial_tables = trial.evidence(tried)
        sections.insert(0, trial_section)
        tables += trial_tables
    if context.method != "shrinkage":
        from meterlens.faults.published import study

        context.progress(Message("faults.step.comparing"))
        study_section, study_tables, unfit = study.repeat_paper(reports, columns, context)
        sections.append(study_section)
        tables += study_tables
        left_out += unfit
    pooled = model.pooled if isinstance(model, ShrunkenModel) else []
    charts, association = overview.section(reports, screened.used, pooled)
    passed_over = {name: "not_in_method" for name in screened.used if name not in model.columns}
    screened = Screened(list(model.columns), screened.unused | passed_over)

    found_any = Message(
        f"faults.answer.{'defects' if found.height else 'no_defects'}", count=found.height
    )
    return Findings(
        answer=[verdict(training["evaluation"]), found_any],
        actions=[_next_step(tried), *families.actions(found), *leak_warnings(screened)],
        tables=tables,
        sections=[*sections, charts, columns_section(screened)],
        figures=_figures(reports, tried, found),
        summary={
            **training,
            "types": type_counts(reports),
            "pooled": pooled,
            "defects": found.height,
            "attributes": _choices(reports, model.columns),
            "unused_columns": screened.unused,
            "association": association,
        },
        files=saved.write(model, training),
        left_out=left_out,
    )


def _fit_all(
    reports: pl.DataFrame, columns: Mapping[str, str], context: Context
) -> tuple[Model, Trial | None, pl.DataFrame]:
    fit: Callable[[pl.DataFrame], Model]
    if context.method == "shrinkage":
        fit = partial(shrunken.fit, columns=columns, seed=context.seed)
    else:
        from meterlens.faults.published import training

        fit = partial(training.fit, columns=columns, settings=training.settings_of(context))
    parts = trial.split(reports, context.seed)
    jobs: list[Callable[[], Any]] = [
        partial(fit, reports),
        lambda: parts and trial.try_out(fit(parts.early), parts, list(type_counts(reports))),
        partial(defects.find, reports, context.options["false_discoveries"], context.seed),
    ]
    model, tried, found = context.map(call, jobs)
    if tried and isinstance(model, ShrunkenModel):
        model = model.tempered(shrunken.temper(tried.p, tried.labels))
    return model, tried, found


def _labelled(reports: pl.DataFrame) -> tuple[pl.DataFrame, list[LeftOut]]:
    blank = reports.filter(pl.col("fault_type").is_null())
    reports = in_time_order(reports.drop_nulls("fault_type"))
    if (count := reports["fault_type"].n_unique()) < 2:
        raise InputError(Message("faults.problem.one_type", count=count))
    reason = Message("faults.left_out.no_type")
    return reports, [LeftOut(reason, blank.height, rows=blank.select("meter_id"))] * (
        blank.height > 0
    )


def _families(
    found: pl.DataFrame, reports: pl.DataFrame, meters: pl.DataFrame | None, context: Context
) -> tuple[list[Table], Section]:
    fleet = families.fleet_of(meters, reports)
    tables = [families.defects_table(found, reports, fleet)]
    if "batch" in reports:
        tables.append(families.batches_table(reports, found, fleet))
    rates = "no_assets" if meters is None else "no_fleet" if fleet is None else "rates"
    return tables, families.section(tables, context.options["false_discoveries"], rates)


def _next_step(tried: Trial | None) -> Message:
    step = "more_reports" if tried is None else "predict" if tried.predicts else "more_columns"
    return Message(f"faults.action.{step}")


def _figures(reports: pl.DataFrame, tried: Trial | None, found: pl.DataFrame) -> list[Figure]:
    figures = [Figure(Message("faults.column.reports"), f"{reports.height:,}")]
    if tried:
        ours, trivial = tried.scores(), tried.scores(trivial=True)
        figures += [
            Figure(Message("faults.column.top1"), f"{ours['top1']:.1%}", "focus"),
            Figure(Message("faults.guess.trivial"), f"{trivial['top1']:.1%}"),
            Figure(Message("faults.column.top3"), f"{ours['top3']:.1%}"),
        ]
    tone: Tone | None = "bad" if found.height else None
    return [*figures, Figure(Message("faults.defects.title"), str(found.height), tone)]


def _choices(reports: pl.DataFrame, columns: Mapping[str, str]) -> dict[str, list[str] | str]:
    """Return what a form for typing in a report should offer."""
    return {
        name: commonest(reports[name])[:MOST_CHOICES] if kind == "category" else kind
        for name, kind in columns.items()
    }
