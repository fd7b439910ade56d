"""The model on trial: on meters that it has not seen, and on whole batches that it has not."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from meterlens.core.charts import Axis, Chart, Series
from meterlens.core.findings import Block, Section, Table
from meterlens.core.message import Message
from meterlens.stats.attributes import EMPTY, Attributes
from meterlens.stats.evaluation import CONVINCING, caught, roc_auc, skill
from meterlens.stats.evidence import calibration_chart

FOLDS = 5
ENOUGH_HELD_OUT = 20_000  # meters; more folds would only cost time
FEWEST_OF_A_GRADE = 15
CHECKED = np.array([0.05, 0.1, 0.2])
RANKED_BY = ("batch", "station")


@dataclass(frozen=True)
class Fold:
    """Row numbers. The held-out batches give no meter to training."""

    training: np.ndarray
    meters: np.ndarray
    batches: np.ndarray


@dataclass(frozen=True)
class Scored:
    """One fold's held-out meters."""

    x: Attributes
    worse: np.ndarray
    risk: np.ndarray
    usual: float
    """The share of worse meters in training: the trivial guess."""


@dataclass(frozen=True)
class Trial:
    held_out: Mapping[str, list[Scored]]
    """Under `meters` and, where there are enough of them, `batches`."""

    def predicts(self, kind: str = "meters") -> bool:
        parts = self.held_out[kind]
        scores = [skill(np.c_[1 - one.risk, one.risk], one.worse.astype(int)) for one in parts]
        # Folds train on each other's meters, so a chance likeness of two folds counts twice.
        return bool(np.sum(scores) / np.sqrt(2 * len(parts) - 1) > CONVINCING)

    def scores(self, kind: str, trivial: bool = False) -> dict[str, float]:
        def measures(one: Scored) -> np.ndarray:
            risk = np.full(len(one.risk), one.usual) if trivial else one.risk
            accuracy, brier = np.mean((risk > 0.5) == one.worse), np.mean((risk - one.worse) ** 2)
            return np.array([roc_auc(risk, one.worse), brier, accuracy])

        values = _averaged(self.held_out[kind], measures).tolist()
        return dict(zip(("roc_auc", "brier", "accuracy"), values, strict=True))

    def catch(self, by: str | None = None, shares: np.ndarray = CHECKED) -> np.ndarray:
        """Return the share of worse meters caught when meters, or whole groups, go by risk."""

        def found(one: Scored) -> np.ndarray:
            risk = one.risk
            if by is not None:
                groups = np.unique(one.x.values[by], return_inverse=True)[1]
                risk = (np.bincount(groups, risk) / np.bincount(groups))[groups]
            return caught(risk, one.worse, shares)

        return _averaged(self.held_out["meters"], found)

    def summary(self) -> dict[str, Any]:
        return {
            kind: {
                "held_out": sum(len(one.risk) for one in parts),
                "beats_chance": self.predicts(kind),
                "model": self.scores(kind),
                "trivial": self.scores(kind, trivial=True),
            }
            for kind, parts in self.held_out.items()
        }


def folds(x: Attributes, worse: np.ndarray, seed: int) -> list[Fold]:
    """Each fold holds out a fifth of the batches, and a fifth of the other batches' meters."""
    if min(worse.sum(), (~worse).sum()) < FEWEST_OF_A_GRADE:
        return []
    rng = np.random.default_rng(seed)
    of_meter = np.empty(x.rows, int)
    of_meter[np.lexsort((rng.random(x.rows), worse))] = np.arange(x.rows) % FOLDS
    of_batch = np.full(x.rows, EMPTY)
    if "batch" in x.levels:
        _, places, sizes = np.unique(x.values["batch"], return_inverse=True, return_counts=True)
        if len(sizes) >= FOLDS and sizes.max() < x.rows / 2:
            of_batch = rng.permutation(len(sizes))[places] % FOLDS
    made = []
    for fold in range(min(FOLDS, -(-ENOUGH_HELD_OUT * FOLDS // x.rows))):
        meters, batches = of_meter == fold, of_batch == fold
        made.append(Fold(*map(np.flatnonzero, (~meters & ~batches, meters & ~batches, batches))))
    return made


def judged(
    x: Attributes, worse: np.ndarray, tried: Iterable[tuple[Fold, np.ndarray, np.ndarray]]
) -> Trial | None:
    """Collect each fold's risks of its held-out meters and batches."""
    held_out: dict[str, list[Scored]] = {}
    for fold, *risks in tried:
        parts = zip(("meters", "batches"), (fold.meters, fold.batches), risks, strict=True)
        for kind, rows, risk in parts:
            if 0 < worse[rows].sum() < len(rows):
                scored = Scored(x.take(rows), worse[rows], risk, worse[fold.training].mean())
                held_out.setdefault(kind, []).append(scored)
    return Trial(dict(sorted(held_out.items(), reverse=True))) if "meters" in held_out else None


def evidence(trial: Trial) -> tuple[Section, list[Table]]:
    rows = [
        {"held_out": kind, "guess": guess, **trial.scores(kind, guess == "trivial")}
        for kind in trial.held_out
        for guess in ("model", "trivial")
    ]
    formats = {"roc_auc": ".3f", "brier": ".4f", "accuracy": ".1%"}
    title, coded = Message("grade.trial.table"), ("held_out", "guess")
    overall = Table("evaluation", title, pl.DataFrame(rows), coded, formats=formats)
    meters = trial.held_out["meters"]
    orders = {"meter": None} | {by: by for by in RANKED_BY if by in meters[0].x.levels}
    catch = _catch_table(trial, orders)
    risk = np.concatenate([one.risk for one in meters])
    blocks: list[Block] = [
        Message("grade.trial.how"),
        overall,
        _catch_chart(trial, orders),
        calibration_chart(risk, np.concatenate([one.worse for one in meters])),
        catch,
    ]
    if "batches" not in trial.held_out:
        blocks.insert(1, Message("grade.trial.no_batches"))
    elif trial.predicts() and not trial.predicts("batches"):
        blocks.insert(1, Message("grade.trial.new_batches"))
    return Section(Message("grade.trial.title"), blocks), [overall, catch]


def _catch_table(trial: Trial, orders: Mapping[str, str | None]) -> Table:
    names = [f"top_{share * 100:.0f}" for share in CHECKED]
    rows = [[order, *trial.catch(by).tolist()] for order, by in orders.items()]
    frame = pl.DataFrame([*rows, ["chance", *CHECKED.tolist()]], ["order", *names], orient="row")
    formats = dict.fromkeys(names, ".0%")
    return Table("catch", Message("grade.trial.catch"), frame, ("order",), formats=formats)


def _catch_chart(trial: Trial, orders: Mapping[str, str | None]) -> Chart:
    shares = np.linspace(0, 1, 51)
    series = [
        Series(Message(f"grade.order.{order}"), "line", 100 * shares, 100 * trial.catch(by, shares))
        for order, by in orders.items()
    ]
    chance = Series(Message("grade.order.chance"), "dashed", [0, 100], [0, 100], tone="muted")
    axes = (Axis(Message(f"grade.trial.{name}"), low=0, high=100) for name in ("checked", "caught"))
    return Chart(Message("grade.trial.catch"), next(axes), next(axes), [*series, chance])


def _averaged(parts: list[Scored], measure: Callable[[Scored], np.ndarray]) -> np.ndarray:
    # Fold by fold, because risks from different models do not rank against each other.
    weights = [len(one.risk) for one in parts]
    return np.average([measure(one) for one in parts], axis=0, weights=weights)
