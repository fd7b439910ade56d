"""What every method's model offers, and the default method's model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import polars as pl

from meterlens.faults.reports import AGE, FOUND, INSTALLED, SEASON, YEAR, conformed, with_clocks
from meterlens.stats.attributes import Attributes, encode
from meterlens.stats.effects import Effect, Layout, Real
from meterlens.stats.prediction import main_reasons, part, probabilities, reason_columns

Arrays = dict[str, np.ndarray]

WORDED_TOPICS = (
    "manufacturer",
    "model",
    "batch",
    "source",
    "status",
    AGE,
    SEASON,
    INSTALLED,
    FOUND,
)


class Model(Protocol):
    @property
    def types(self) -> Sequence[str]: ...

    @property
    def columns(self) -> Mapping[str, str]:
        """The input columns that it reads, and the kind of each."""

    @property
    def levels(self) -> Mapping[str, Sequence[str]]:
        """The values of each category that it has seen."""

    def predict(self, reports: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]:
        """Return reports × types of probabilities, and the columns of each report's reason."""

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        """Return itself as JSON values and named arrays."""


@dataclass(frozen=True)
class ShrunkenModel:
    """Look-up tables of log odds for the common types and one pool of the rare ones."""

    types: Sequence[str]
    output: np.ndarray
    """For each type, its column of the tables."""
    share: np.ndarray
    """For each type, its share of that column's probability."""
    columns: Mapping[str, str]
    effects: Sequence[Effect]
    typical: Attributes
    batches: Attributes
    """What each batch implies of a report that leaves it unsaid, in the order of the levels."""
    last_day: float | None

    @property
    def levels(self) -> Mapping[str, Sequence[str]]:
        return self.typical.levels

    @property
    def pooled(self) -> list[str]:
        return [name for name, share in zip(self.types, self.share, strict=True) if share < 1]

    def predict(self, reports: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]:
        frame = with_clocks(conformed(reports, self.columns))
        x = self._completed(encode(frame, self.levels), frame)
        parts = [part(_topic(effect.layout), effect, x, self.typical) for effect in self.effects]
        pooled = probabilities(parts)
        p = pooled[:, self.output] * self.share
        reasons = main_reasons(parts, pooled, self.output[p.argmax(1)])
        return p, reason_columns(reasons, self._described(x, frame), WORDED_TOPICS)

    def tempered(self, factor: float) -> "ShrunkenModel":
        return replace(self, effects=[Effect(e.layout, e.table * factor) for e in self.effects])

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {"output": self.output, "share": self.share}
        for number, effect in enumerate(self.effects):
            arrays[f"{number}.groups"] = effect.layout.groups
            arrays[f"{number}.edges"] = effect.layout.edges
            arrays[f"{number}.table"] = effect.table.astype(Real)
        arrays |= {f"typical.{name}": values for name, values in self.typical.values.items()}
        arrays |= {f"batches.{name}": values for name, values in self.batches.values.items()}
        layouts = [{"by": e.layout.by, "along": e.layout.along} for e in self.effects]
        return {
            "effects": layouts,
            "typical_rows": self.typical.rows,
            "last_day": self.last_day,
        }, arrays

    @classmethod
    def unpack(cls, saved: Mapping[str, Any], arrays: Arrays) -> "ShrunkenModel":
        effects = []
        for number, about in enumerate(saved["effects"]):
            own = under(f"{number}.", arrays)
            layout = Layout(tuple(about["by"]), own["groups"], about["along"], own["edges"])
            effects.append(Effect(layout, own["table"]))
        levels = saved["levels"]
        typical = Attributes(saved["typical_rows"], levels, under("typical.", arrays))
        batches = Attributes(len(levels.get("batch", ())), levels, under("batches.", arrays))
        shares = saved["types"], arrays["output"], arrays["share"]
        return cls(*shares, saved["columns"], effects, typical, batches, saved["last_day"])

    def _completed(self, x: Attributes, frame: pl.DataFrame) -> Attributes:
        """Fill empty cells from the batch, and take an undated report for a recent one."""
        values = dict(x.values)
        for name, usual in self.batches.values.items():
            implied = frame[name].is_null().to_numpy() & x.filled("batch")
            values[name] = np.where(implied, usual[values["batch"]], values[name])
        if self.last_day is not None:
            values[FOUND] = np.where(x.filled(FOUND), values[FOUND], self.last_day)
        if AGE in values:
            guessed = ~(x.filled(FOUND) & x.filled(INSTALLED))
            age = np.maximum(values[FOUND] - values[INSTALLED], 0) / YEAR
            values[AGE] = np.where(guessed, age, values[AGE])
        return Attributes(x.rows, x.levels, values)

    def _described(self, x: Attributes, frame: pl.DataFrame) -> pl.DataFrame:
        """Return each topic's value as a reason quotes it."""
        values = {
            name: pl.Series([*self.levels[name], None], dtype=pl.String).gather(x.values[name])
            for name in ("manufacturer", "model")
            if name in self.levels
        }
        if AGE in x.values:
            values[AGE] = pl.Series(x.values[AGE].round(1))
        if INSTALLED in x.values:
            days = pl.Series(x.values[INSTALLED]).cast(pl.Int32, strict=False)
            values[INSTALLED] = days.cast(pl.Date).dt.year()
        return frame.with_columns(**values)


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}


def _topic(layout: Layout) -> str:
    """Return what a table is about. The intercept's topic is never a reason: it never varies."""
    if layout.along is not None:
        return layout.along
    return "model" if "model" in layout.by else next(iter(layout.by), "")
