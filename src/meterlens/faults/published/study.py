"""The paper's experiments, repeated on the user's reports."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Chart, Series
from meterlens.core.context import Context
from meterlens.core.findings import Block, LeftOut, Section, Table
from meterlens.core.message import Message, Text
from meterlens.faults.published import fusion, training
from meterlens.faults.published.scoring import score_all
from meterlens.faults.published.training import Cleaned, Settings
from meterlens.faults.spec import LEARNERS
from meterlens.faults.trial import confusion_chart
from meterlens.stats.evaluation import class_scores, confusion
from meterlens.stats.evidence import named

Team = tuple[str, ...]


def repeat_paper(
    reports: pl.DataFrame, columns: Mapping[str, str], context: Context
) -> tuple[Section, list[Table], list[LeftOut]]:
    settings = training.settings_of(context)
    cleaned = training.clean(reports, columns, settings.types)
    subsets = training.subset_accuracies(cleaned, settings.seed)
    x = cleaned.matrix(training.best_subset(subsets))
    repeats = context.options["repeats"]
    seeds = [replace(settings, seed=settings.seed + number) for number in range(repeats)]
    runs = list(context.map(partial(compare, x, cleaned.y), seeds))
    chosen = tuple(name for name in LEARNERS if name in settings.learners)

    table = _comparison(runs)
    mean = {team: np.mean([run[team] for run in runs], 0) for team in runs[0]}
    blocks: list[Block] = [
        Message("faults.study.how", repeats=repeats, types=len(cleaned.types)),
        table,
        _subsets_chart(subsets),
        _resampling_chart(cleaned, settings.balance),
        _strengths_chart(mean, cleaned.types),
        confusion_chart(Message("faults.study.confusion"), mean[chosen].round(), cleaned.types),
    ]
    dropped = {"incomplete": cleaned.incomplete, "rare": cleaned.rare}
    left_out = [
        LeftOut(Message(f"faults.left_out.{why}"), rows.height, rows=rows.select("meter_id"))
        for why, rows in dropped.items()
        if rows.height
    ]
    return Section(Message("faults.study.title"), blocks), [table], left_out


def compare(x: np.ndarray, y: np.ndarray, settings: Settings) -> dict[Team, np.ndarray]:
    """Return, for one 7:3 split, the confusion matrix of each learner and of every fusion."""
    rng, classes = np.random.default_rng(settings.seed), int(y.max()) + 1
    known, test = training.stratified(y, training.TEST_SHARE, rng)
    rest, validation = (
        known[r] for r in training.stratified(y[known], training.VALIDATION_SHARE, rng)
    )
    fitted = training.fit_all(x[rest], y[rest], classes, replace(settings, learners=LEARNERS), rng)
    checked, scores = score_all(fitted, x[validation]), score_all(fitted, x[test])
    counts = {}
    for size in range(1, len(LEARNERS) + 1):
        for team in map(list, combinations(range(len(LEARNERS)), size)):
            fused = fusion.fuse(scores[team], fusion.claims(checked[team], y[validation]))[0]
            counts[tuple(LEARNERS[i] for i in team)] = confusion(y[test], fused.argmax(1), classes)
    return counts


def _comparison(runs: list[dict[Team, np.ndarray]]) -> Table:
    def figures(counts: np.ndarray) -> dict[str, float]:
        means = {
            name: values[counts.any(1)].mean() for name, values in class_scores(counts).items()
        }
        return {"accuracy": np.trace(counts) / counts.sum(), **means}

    rows = [{"learners": "+".join(team), **figures(run[team])} for run in runs for team in run]
    frame = pl.DataFrame(rows).group_by("learners", maintain_order=True).mean()
    counts = next(iter(runs[0].values()))
    always = np.outer(counts.sum(1), np.arange(len(counts)) == counts.sum(1).argmax())
    frame = pl.concat([frame, pl.DataFrame([{"learners": "trivial", **figures(always)}])])
    formats = dict.fromkeys(frame.columns[1:], ".1%")
    return Table(
        "comparison", Message("faults.study.table"), frame, worded=("learners",), formats=formats
    )


def _subsets_chart(subsets: list[tuple[list[str], float]]) -> Chart:
    every = subsets[0][0]
    names: list[Text] = [Message("faults.study.all_attributes")]
    names += [Message("faults.study.without", name=named(name)) for name in every]
    label = Message("faults.column.accuracy")
    points = Series(
        label, "scatter", [round(score, 4) for _, score in subsets], names[: len(subsets)]
    )
    return Chart(Message("faults.study.subsets"), Axis(label), Axis(scale="category"), [points])


def _resampling_chart(cleaned: Cleaned, balance: float) -> Chart:
    before = np.bincount(cleaned.y)
    sizes = {"before": before, "after": fusion.resampled_sizes(before, balance)}
    return Chart(
        Message("faults.study.resampling"),
        Axis(scale="category"),
        Axis(Message("faults.column.reports")),
        [Series(Message(f"faults.study.{k}"), "bar", cleaned.types, v) for k, v in sizes.items()],
    )


def _strengths_chart(counts: Mapping[Team, np.ndarray], types: list[str]) -> Chart:
    series = [
        Series(
            Message(f"faults.learners.{name}"), "bar", types, class_scores(counts[name,])["recall"]
        )
        for name in LEARNERS
    ]
    recall = Axis(Message("faults.column.recall"), low=0, high=1)
    return Chart(Message("faults.study.strengths"), Axis(scale="category"), recall, series)
