"""From the returned meters' grades to the risk of every other meter, by the chosen method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np
import polars as pl

from meterlens.core.context import Context
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.grade import shrunken, trial
from meterlens.grade.measure import YEARS, Meters
from meterlens.grade.spec import LEARNERS
from meterlens.grade.trial import Fold, Trial
from meterlens.stats.attributes import Attributes, encode
from meterlens.stats.prediction import reason_columns
from meterlens.stats.screening import Screened, screen

FIRST_ERROR = "_first_error"
KNOWN_BEFOREHAND = (
    "manufacturer", "batch", "model", "region", "station", "accuracy_class", YEARS, FIRST_ERROR,
)  # fmt: skip
WORDED_TOPICS = (*KNOWN_BEFOREHAND, *shrunken.FLAWS)
MOSTLY = 0.5


@dataclass(frozen=True)
class Forecast:
    risk: np.ndarray
    """Of each meter that was not measured."""
    reasons: pl.DataFrame
    screened: Screened
    trial: Trial | None
    comparison: pl.DataFrame | None = None


@dataclass(frozen=True)
class _Task:
    x: Attributes
    worse: np.ndarray
    drift: np.ndarray
    new: Attributes
    folds: list[Fold]


def forecast(meters: Meters, worse: np.ndarray, context: Context) -> Forecast:
    """`worse` is of the measured meters. Those removed for a fault or complaint teach nothing."""
    fair = ~meters.unfair[meters.measured]
    if not fair.any():
        if meters.measured.all():
            nothing = pl.DataFrame(schema={"reason": pl.String})
            return Forecast(np.empty(0), nothing, Screened([], {}), None)
        raise InputError(Message("grade.problem.all_unfair"))
    known, new = np.flatnonzero(meters.measured)[fair], np.flatnonzero(~meters.measured)
    record, screened = _screened(meters, known, worse[fair], context)
    x = encode(record).only(screened.used)
    x = Attributes(meters.facts.height, x.levels, x.values)
    folds = trial.folds(x.take(known), worse[fair], context.seed)
    drift = meters.facts["drift"].to_numpy()[known]
    task = _Task(x.take(known), worse[fair], drift, x.take(new), folds)

    if context.method == "shrinkage":
        risk, reasons, tried = _by_shrinkage(task, context)
        reasons = reason_columns(reasons, _described(record, new), WORDED_TOPICS)
        return Forecast(risk, reasons, screened, tried)
    risk, tried, comparison = _by_stacking(task, context)
    reasons = pl.DataFrame({"reason": pl.repeat("published", len(risk), eager=True)})
    return Forecast(risk, reasons, screened, tried, comparison)


def _screened(
    meters: Meters, known: np.ndarray, worse: np.ndarray, context: Context
) -> tuple[pl.DataFrame, Screened]:
    record = meters.record.drop("removed_because", strict=False)
    first = meters.facts["mean_abs_first"].alias(FIRST_ERROR)
    in_service = meters.in_service
    if (
        context.method == "shrinkage"
        and first.filter(in_service).count() > MOSTLY * in_service.sum()
    ):
        record = record.with_columns(first)
    reason = {"removed_because": "afterwards"} if "removed_because" in meters.record else {}
    if not record.width:
        return record, Screened([], reason)
    later = record.filter(in_service)
    screened = screen(record[known], worse.astype(int), KNOWN_BEFOREHAND, context.options, later)
    return record.select(screened.used), Screened(screened.used, screened.unused | reason)


def _described(record: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """Return each topic's value as a reason quotes it."""
    if not record.width:
        return record
    numbers = pl.col(pl.Float64).round_sig_figs(3).cast(pl.String).str.strip_suffix(".0")
    frame = record[rows].with_columns(numbers)
    return frame.with_columns(_wear="batch", _harsh="batch") if "batch" in frame else frame


def _by_shrinkage(task: _Task, context: Context) -> tuple[np.ndarray, pl.DataFrame, Trial | None]:
    def fit(rows: np.ndarray) -> shrunken.RiskModel:
        return shrunken.fit(task.x.take(rows), task.worse[rows], task.drift[rows], context.seed)

    def try_out(fold: Fold) -> tuple[Fold, np.ndarray, np.ndarray]:
        risks = fit(fold.training).predict(_held_out(task, fold))
        return fold, risks[: len(fold.meters)], risks[len(fold.meters) :]

    jobs: list[Callable[[], Any]] = [lambda: fit(np.arange(task.x.rows)).explain(task.new)]
    (risk, reasons), *tried = context.map(call, jobs + [partial(try_out, f) for f in task.folds])
    return risk, reasons, trial.judged(task.x, task.worse, tried)


def _by_stacking(
    task: _Task, context: Context
) -> tuple[np.ndarray, Trial | None, pl.DataFrame | None]:
    from meterlens.grade import stacking

    method, smote = context.method, context.options["smote"]
    fewest = trial.FEWEST_OF_A_GRADE
    folds = [f for f in task.folds if np.bincount(task.worse[f.training], minlength=2).min() >= 5]
    if not folds:
        raise InputError(Message("grade.problem.too_few", fewest=fewest))
    fold, learners = folds[0], LEARNERS if method == "stacking" else (method,)

    def final() -> np.ndarray:
        if not task.new.rows:
            return np.empty(0)
        return stacking.fit(task.x, task.worse, learners, smote, context.seed).predict(task.new)

    def try_out(smote: bool) -> dict[str, np.ndarray]:
        known = task.x.take(fold.training), task.worse[fold.training]
        return stacking.fit(*known, learners, smote, context.seed).risks(_held_out(task, fold))

    settings = [smote, not smote] if context.options["compare"] else [smote]
    jobs: list[Callable[[], Any]] = [final, *(partial(try_out, one) for one in settings)]
    risk, *runs = context.map(call, jobs)
    count = len(fold.meters)
    trials = {
        (name, setting): trial.judged(task.x, task.worse, [(fold, risks[:count], risks[count:])])
        for setting, run in zip(settings, runs, strict=True)
        for name, risks in run.items()
    }
    rows = [
        {"learner": name, "smote": setting, **tried.scores("meters")}
        for (name, setting), tried in trials.items()
        if tried
    ]
    return risk, trials[method, smote], pl.DataFrame(rows) if rows else None


def _held_out(task: _Task, fold: Fold) -> Attributes:
    return task.x.take(np.r_[fold.meters, fold.batches])
