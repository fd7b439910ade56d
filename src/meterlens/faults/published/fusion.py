"""Fusion: each class belongs to the learner that is best at it.

The paper sends a test row to the learner that owns its true class, which nobody knows in use.
Here a learner's answer stands when it names a class that it owns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from meterlens.faults.model import Arrays, under
from meterlens.faults.published.scoring import score_all
from meterlens.faults.reports import conformed, with_clocks
from meterlens.stats.attributes import Attributes, encode
from meterlens.stats.effects import Real, sigmoid
from meterlens.stats.evaluation import class_scores, confusion, logistic_line

RANKS = 3  # calibrated one by one; the later guesses share what is left


def resample(y: np.ndarray, balance: float, rng: np.random.Generator) -> np.ndarray:
    """Return shuffled row numbers that move each class's size toward the median size."""
    groups = [rng.permutation(np.flatnonzero(y == label)) for label in np.unique(y)]
    sizes = resampled_sizes(np.array([len(rows) for rows in groups]), balance)
    chosen = [np.resize(rows, size) for rows, size in zip(groups, sizes, strict=True)]
    return rng.permutation(np.concatenate(chosen))


def resampled_sizes(sizes: np.ndarray, balance: float) -> np.ndarray:
    return np.rint(sizes + balance * (np.median(sizes) - sizes)).astype(int)


def claims(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return learners × classes: the strength of a learner's claim when it names a class.

    `scores` is learners × validation rows × classes. A class's owner, the learner that recalls it
    best, outranks all others. Among owners the more precise wins; without one, the most accurate.
    """
    tables = [confusion(y, one.argmax(1), scores.shape[2]) for one in scores]
    accuracy = np.array([np.trace(table) / len(y) for table in tables])[:, None]
    recall, precision = (
        np.array([class_scores(t)[k] for t in tables]) for k in ("recall", "precision")
    )
    owns = (recall + 1e-9 * accuracy).argmax(0) == np.arange(len(scores))[:, None]
    return np.where(owns, 1 + precision, accuracy / 2)


def fuse(scores: np.ndarray, claim: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's scores from the learner with the strongest claim, and that learner."""
    winner = np.take_along_axis(claim, scores.argmax(2), 1).argmax(0)
    return scores[winner, np.arange(len(winner))], winner


def calibration_lines(scores: np.ndarray, claim: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return learners × ranks × (slope, intercept): from a score to its chance of being right."""
    fused, winner = fuse(scores, claim)
    order = np.argsort(-fused, axis=1, kind="stable")[:, :RANKS]
    ranked, hits = np.take_along_axis(fused, order, 1), order == y[:, None]
    lines = np.zeros((len(scores), order.shape[1], 2))
    for learner, rank in np.ndindex(lines.shape[:2]):
        rows = winner == learner if (winner == learner).any() else slice(None)
        lines[learner, rank] = logistic_line(ranked[rows, rank], hits[rows, rank])
    return lines


def matrix(x: Attributes, scales: Mapping[str, Sequence[float]]) -> np.ndarray:
    """Return a column for each category's value and each standardised number; 0 where empty."""
    columns = [np.zeros((x.rows, 0 if x.values else 1))]
    for name, values in sorted(x.values.items()):
        if name in x.levels:
            columns.append(values[:, None] == np.arange(len(x.levels[name])))
        else:
            columns.append(np.nan_to_num((values[:, None] - scales[name][0]) / scales[name][1]))
    return np.hstack(columns, dtype=Real)


@dataclass(frozen=True)
class FusedModel:
    types: Sequence[str]
    columns: Mapping[str, str]
    levels: Mapping[str, Sequence[str]]
    scales: Mapping[str, Sequence[float]]
    """Each number's mean and standard deviation."""
    fitted: Mapping[str, Arrays]
    claim: np.ndarray
    lines: np.ndarray

    def predict(self, reports: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]:
        frame = with_clocks(conformed(reports, self.columns))
        x = matrix(encode(frame, self.levels).only([*self.levels, *self.scales]), self.scales)
        fused, winner = fuse(score_all(self.fitted, x), self.claim)
        reasons = pl.Series("reason", list(self.fitted)).gather(winner)
        return self._calibrated(fused, winner), reasons.to_frame()

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {f"{name}.{k}": v for name, one in self.fitted.items() for k, v in one.items()}
        about = {"scales": self.scales, "learners": list(self.fitted)}
        return about, {"claim": self.claim, "lines": self.lines, **arrays}

    @classmethod
    def unpack(cls, saved: Mapping[str, Any], arrays: Arrays) -> "FusedModel":
        fitted = {name: under(f"{name}.", arrays) for name in saved["learners"]}
        about = saved["types"], saved["columns"], saved["levels"], saved["scales"]
        return cls(*about, fitted, arrays["claim"], arrays["lines"])

    def _calibrated(self, fused: np.ndarray, winner: np.ndarray) -> np.ndarray:
        """Turn scores into probabilities without changing their order."""
        order = np.argsort(-fused, axis=1, kind="stable")
        ranked = np.take_along_axis(fused, order, 1)
        lines = self.lines[winner]
        ranks = lines.shape[1]
        first = sigmoid(ranked[:, :ranks] * lines[..., 0] + lines[..., 1])
        later = ranked[:, ranks:] + 1e-9
        later *= np.maximum(1 - first.sum(1, keepdims=True), 1e-3) / (
            later.sum(1, keepdims=True) + 1e-12
        )
        p = np.minimum.accumulate(np.hstack([first, later]), axis=1)
        p *= 1 - 1e-9 * np.arange(p.shape[1])
        np.put_along_axis(ranked, order, p / p.sum(1, keepdims=True), 1)
        return ranked
