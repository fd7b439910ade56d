"""`faults predict`: the three likeliest types of each report, with the reasons."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from meterlens.core.charts import Axis, Chart, Series
from meterlens.core.context import Context
from meterlens.core.data import Data
from meterlens.core.findings import Block, Figure, Findings, Section, Table
from meterlens.core.message import Message
from meterlens.faults import saved
from meterlens.faults.model import Model
from meterlens.faults.reports import conformed
from meterlens.stats.evidence import named

GUESSES = 3
LIKELY = 0.5
MOSTLY_NEW = 0.2  # of the reports; with more from unseen batches, the model is out of date
TYPES_DRAWN = 12


def analyse(data: Data, context: Context) -> Findings:
    assert data.faults is not None
    assert data.model is not None
    reports = data.faults
    model, training = saved.read(data.model)
    with threadpool_limits(1):
        p, reasons = model.predict(reports)
    table = _predictions(reports, model, p, reasons)
    expected = dict(zip(model.types, p.sum(0).tolist(), strict=True))
    unseen, absent = _unseen(reports, model), [n for n in model.columns if n not in reports]
    likely = int((p.max(1) >= LIKELY).sum())

    evaluation = training["evaluation"]
    answer = [_headline(table.frame, expected), verdict(evaluation)]
    useful = evaluation is not None and evaluation["beats_chance"]
    actions = [Message(f"faults.action.{'dispatch' if useful else 'distrust'}")]
    if reports.height > 1 and max(unseen.values(), default=0) > MOSTLY_NEW * reports.height:
        actions.append(Message("faults.action.retrain"))
    return Findings(
        answer=answer if useful else answer[::-1],
        actions=actions,
        tables=[table],
        sections=[
            Section(table.title, [table, _demand(expected)]),
            _about(training, unseen, absent),
        ],
        figures=[
            Figure(Message("faults.column.reports"), f"{reports.height:,}"),
            Figure(Message("faults.predictions.likely"), f"{likely:,}", "focus"),
        ],
        summary={
            "reports": reports.height,
            "expected": expected,
            "unseen": unseen,
            "absent_columns": absent,
            "training": training,
        },
    )


def verdict(evaluation: Mapping[str, Any] | None) -> Message:
    """Say how the model did on trial."""
    if evaluation is None:
        return Message("faults.answer.untried")
    ours, trivial = evaluation["model"], evaluation["trivial"]
    how = "good" if ours["top1"] > trivial["top1"] else "weak"
    return Message(
        f"faults.answer.{how if evaluation['beats_chance'] else 'nothing'}",
        reports=Message(f"faults.trial.{'later' if evaluation['since'] else 'held_out'}"),
        top1=ours["top1"],
        top3=ours["top3"],
        trivial=trivial["top1"],
    )


def _predictions(
    reports: pl.DataFrame, model: Model, p: np.ndarray, reasons: pl.DataFrame
) -> Table:
    order = np.argsort(-p, axis=1, kind="stable")
    frame = reports.select("meter_id")
    for rank in range(GUESSES):
        kind: pl.Series | pl.Expr = pl.lit(None, pl.String)
        chance: pl.Series | pl.Expr = pl.lit(None, pl.Float64)
        if rank < len(model.types):
            kind = pl.Series(model.types).gather(order[:, rank])
            # Rounded down, so that the three never sum to more than 1.
            chance = pl.Series(np.floor(p[np.arange(len(p)), order[:, rank]] * 1e4) / 1e4)
        frame = frame.with_columns(kind.alias(f"fault_{rank + 1}"), chance.alias(f"p_{rank + 1}"))
    carried = [reports[name] for name in ("manufacturer", "batch") if name in reports]
    return Table(
        "predictions",
        Message("faults.predictions.table"),
        frame.hstack(reasons).hstack(carried),
        worded=("reason",),
        shown=[*frame.columns, "reason"],
        formats={f"p_{rank + 1}": ".0%" for rank in range(GUESSES)},
    )


def _headline(frame: pl.DataFrame, expected: Mapping[str, float]) -> Message:
    if frame.height == 1:
        return Message("faults.answer.one", type=frame["fault_1"][0], p=frame["p_1"][0])
    commonest = max(expected, key=lambda name: expected[name])
    return Message(
        "faults.answer.many", count=frame.height, type=commonest, due=expected[commonest]
    )


def _demand(expected: Mapping[str, float]) -> Chart:
    names = sorted(expected, key=lambda name: -expected[name])[:TYPES_DRAWN]
    label = Message("faults.column.expected")
    bars = Series(label, "bar", [round(expected[name], 2) for name in names], names)
    return Chart(Message("faults.predictions.demand"), Axis(label), Axis(scale="category"), [bars])


def _unseen(reports: pl.DataFrame, model: Model) -> dict[str, int]:
    """Count the reports whose value of each category the model has never seen."""
    frame = conformed(reports, dict.fromkeys(model.levels, "category"))
    counts = {
        name: int((~frame[name].is_in(pl.Series(known, dtype=pl.String).implode())).sum())
        for name, known in model.levels.items()
    }
    return {name: count for name, count in counts.items() if count}


def _about(training: Mapping[str, Any], unseen: Mapping[str, int], absent: list[str]) -> Section:
    blocks: list[Block] = [
        Message("faults.predictions.trained", method=training["method"], count=training["reports"])
    ]
    blocks += [
        Message("faults.predictions.unseen", name=named(name), count=count)
        for name, count in unseen.items()
    ]
    if absent:
        blocks.append(Message("faults.predictions.absent", names=[named(name) for name in absent]))
    return Section(Message("faults.predictions.about"), blocks)
