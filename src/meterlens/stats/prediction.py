"""Probabilities and their reasons from a model's effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.stats.attributes import EMPTY, Attributes
from meterlens.stats.effects import Effect, softmax

TYPICAL_ROWS = 256
BLOCK_ROWS = 1 << 14
REASONS = 2
WORTH_SAYING = 0.2  # in log odds: a fifth more likely


@dataclass(frozen=True)
class Part:
    """One effect, as it bears on the rows to predict."""

    topic: str
    values: np.ndarray
    """Rows × classes, in log odds; zero where the effect is not known."""
    known: np.ndarray
    typical: np.ndarray
    """Typical training rows × classes."""


def part(topic: str, effect: Effect, x: Attributes, typical: Attributes) -> Part:
    cells = effect.layout.cells(x)
    return Part(topic, effect.at(cells), cells != EMPTY, effect.of(typical))


def typical_rows(p: np.ndarray) -> np.ndarray:
    """Choose training rows that span the range of the fitted probabilities."""
    order = np.lexsort((p.max(1), p.argmax(1)))
    count = min(TYPICAL_ROWS, len(p))
    return order[((np.arange(count) + 0.5) * len(p) / count).astype(int)]


def probabilities(parts: Sequence[Part]) -> np.ndarray:
    """Add the parts. Where some are unknown, average over their values in the typical rows."""
    logits = np.sum([one.values for one in parts], axis=0, dtype=float)
    p = softmax(logits)
    unknown = ~np.column_stack([one.known for one in parts])
    gaps = np.flatnonzero(unknown.any(1))
    patterns = pl.DataFrame(np.packbits(unknown[gaps], axis=1), orient="row")
    for group in patterns.with_columns(row=gaps).group_by(patterns.columns).agg("row")["row"]:
        rows = group.to_numpy()
        missing = [one.typical for one, gap in zip(parts, unknown[rows[0]], strict=True) if gap]
        others = softmax(np.sum(missing, axis=0, dtype=float))
        for start in range(0, len(rows), BLOCK_ROWS):
            block = rows[start : start + BLOCK_ROWS]
            p[block] *= (1 / (p[block] @ others.T)) @ others / len(others)
    return p


def main_reasons(parts: Sequence[Part], p: np.ndarray, chosen: np.ndarray) -> pl.DataFrame:
    """Name the topics that most favour each row's chosen class, against a typical row.

    Return `topic_1`, `times_1` (the factor on the odds), `topic_2` and `times_2`. A topic is null
    where no more is worth saying.
    """
    rows = np.arange(len(p))
    rivals = p.copy()
    rivals[rows, chosen] = 0
    contrast = -rivals / np.maximum(rivals.sum(1, keepdims=True), 1e-12)
    contrast[rows, chosen] = 1
    topics = sorted({one.topic for one in parts})
    lifts = np.zeros((len(p), len(topics) + REASONS))
    for one in parts:
        lift = np.einsum("ij,ij->i", one.values - one.typical.mean(0), contrast)
        lifts[:, topics.index(one.topic)] += lift * one.known
    names = pl.Series([*topics, *[None] * REASONS], dtype=pl.String)
    columns = {}
    for number in range(1, REASONS + 1):
        best = lifts.argmax(1)
        lift = lifts[rows, best]
        columns[f"topic_{number}"] = names.gather(np.where(lift > WORTH_SAYING, best, len(topics)))
        columns[f"times_{number}"] = pl.Series(np.exp(lift))
        lifts[rows, best] = 0
    return pl.DataFrame(columns)


def reason_columns(
    reasons: pl.DataFrame, frame: pl.DataFrame, worded: Sequence[str]
) -> pl.DataFrame:
    """Return `reason` codes and the hidden columns of their sentences.

    A topic in `worded` has its own sentence, `<topic>_1` or `<topic>_2`. Any other is a column of
    `frame`, and takes `other_1` or `other_2`, with `_name_1`, `_value_1` and so on.
    """
    codes: list[pl.Expr] = []
    columns: list[pl.Expr | pl.Series] = []
    for number in range(1, REASONS + 1):
        topic = reasons[f"topic_{number}"]
        code = (
            pl.when(topic.is_in(list(worded)))
            .then(topic.str.strip_chars("_"))
            .when(topic.is_not_null())
        )
        codes.append(code.then(pl.lit("other")) + f"_{number}")
        values = [
            pl.when(topic == name).then(frame[name].cast(pl.String))
            for name in topic.unique().drop_nulls()
            if name in frame
        ]
        columns += [
            topic.alias(f"_name_{number}"),
            pl.coalesce(*values, pl.lit(None, pl.String)).alias(f"_value_{number}"),
            reasons[f"times_{number}"].alias(f"_times_{number}"),
        ]
    joined = pl.concat_str(codes, separator="+", ignore_nulls=True).replace("", "usual")
    return reasons.select(joined.alias("reason"), *columns)
