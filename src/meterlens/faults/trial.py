"""The model on trial as it will be used: trained on earlier reports, judged on later ones."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Heatmap
from meterlens.core.findings import Block, Section, Table
from meterlens.core.message import Message
from meterlens.faults.model import Model
from meterlens.faults.reports import labels_of, type_counts
from meterlens.stats.evaluation import CONVINCING, calibration, class_scores, confusion, skill
from meterlens.stats.evidence import calibration_chart

HELD_OUT = 0.2
FEWEST_HELD_OUT = 30
MOST_TYPES_DRAWN = 20


@dataclass(frozen=True)
class Split:
    early: pl.DataFrame
    late: pl.DataFrame
    since: date | None
    """The first day of the later reports; None if the dates forced a random split."""


@dataclass(frozen=True)
class Trial:
    split: Split
    types: list[str]
    labels: np.ndarray
    p: np.ndarray
    """Later reports × all types. A type that the model lacks has no chance, and is a miss."""
    usual: np.ndarray
    """The types' shares among the earlier reports: the trivial guess."""

    @property
    def predicts(self) -> bool:
        return skill(self.p, self.labels) > CONVINCING

    def scores(self, trivial: bool = False) -> dict[str, float]:
        p = np.broadcast_to(self.usual, self.p.shape) if trivial else self.p
        guesses = np.argsort(-p, axis=1, kind="stable")[:, :3]
        hits = guesses == self.labels[:, None]
        counts = confusion(self.labels, guesses[:, 0], len(self.types))
        return {
            "top1": float(hits[:, 0].mean()),
            "top3": float(hits.any(1).mean()),
            "macro_f1": float(class_scores(counts)["f1"][counts.any(1)].mean()),
            "calibration": calibration(p.max(1), hits[:, 0])[2],
        }

    def summary(self) -> dict[str, Any]:
        return {
            "held_out": len(self.labels),
            "since": self.split.since and self.split.since.isoformat(),
            "beats_chance": self.predicts,
            "model": self.scores(),
            "trivial": self.scores(trivial=True),
        }


def split(reports: pl.DataFrame, seed: int) -> Split | None:
    """Hold out the latest reports, which come last; a random share if the dates cannot say."""
    held = round(HELD_OUT * reports.height)
    if held < FEWEST_HELD_OUT:
        return None
    if "found_on" in reports and (since := reports["found_on"][-held]):
        late = (reports["found_on"] >= since).fill_null(False)
        if late.sum() <= 2 * held:
            return Split(reports.filter(~late), reports.filter(late), since)
    late = pl.Series(np.random.default_rng(seed).permutation(reports.height) < held)
    return Split(reports.filter(~late), reports.filter(late), None)


def try_out(model: Model, parts: Split, types: list[str]) -> Trial:
    p = np.zeros((parts.late.height, len(types)))
    p[:, [types.index(name) for name in model.types]] = model.predict(parts.late)[0]
    counts = type_counts(parts.early)
    usual = np.array([counts.get(name, 0) for name in types]) / parts.early.height
    return Trial(parts, types, labels_of(parts.late, types), p, usual)


def evidence(trial: Trial) -> tuple[Section, list[Table]]:
    rows = [
        {"guess": "model", **trial.scores()},
        {"guess": "trivial", **trial.scores(trivial=True)},
    ]
    overall = Table(
        "evaluation",
        Message("faults.trial.table"),
        pl.DataFrame(rows),
        coded=("guess",),
        formats={"top1": ".1%", "top3": ".1%", "macro_f1": ".3f", "calibration": ".3f"},
    )
    guesses = trial.p.argmax(1)
    counts = confusion(trial.labels, guesses, len(trial.types))
    scores = class_scores(counts)
    for name, among in (("precision", 0), ("recall", 1), ("f1", 1)):
        scores[name][~counts.any(among)] = np.nan
    by_type = Table(
        "evaluation_by_type",
        Message("faults.trial.by_type"),
        pl.DataFrame({"fault_type": trial.types, "reports": counts.sum(1), **scores}).fill_nan(
            None
        ),
        formats=dict.fromkeys(scores, ".1%"),
    )
    sizes = {"early": trial.split.early.height, "late": trial.split.late.height}
    how = "by_time" if trial.split.since else "at_random"
    blocks: list[Block] = [
        Message(f"faults.trial.{how}", since=trial.split.since, **sizes),
        overall,
        calibration_chart(trial.p.max(1), guesses == trial.labels),
        confusion_chart(Message("faults.trial.confusion"), counts, trial.types),
        by_type,
    ]
    return Section(Message("faults.trial.title"), blocks), [overall, by_type]


def confusion_chart(title: Message, counts: np.ndarray, types: list[str]) -> Heatmap:
    drawn = np.flatnonzero(counts.any(0) | counts.any(1))[:MOST_TYPES_DRAWN]
    names = [types[place] for place in drawn]
    axes = Axis(Message("faults.trial.guessed")), Axis(Message("faults.trial.actual"))
    return Heatmap(title, *axes, names, names, counts[np.ix_(drawn, drawn)])
