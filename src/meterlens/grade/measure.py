"""One row for each meter: its record, and what its first and return tests measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from meterlens.core.data import Data, Errors
from meterlens.core.findings import LeftOut
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.grade import removal
from meterlens.grade.spec import FEATURES
from meterlens.metrology.verdicts import judge, legal_limits

YEARS = "years_in_service"
FROM_TESTS = ("manufacturer", "batch", "accuracy_class")
STAGES = ("first", "return")


@dataclass(frozen=True)
class Meters:
    """Three frames with the same rows, in the order of `meter_id`."""

    facts: pl.DataFrame
    """`meter_id`; each of `FEATURES` at each stage, such as `mean_abs_return`; `verdict` of the
    return test, null without one; `removal`, as `removal.read_as` gives it; and `drift`."""
    record: pl.DataFrame
    """The attributes that a model might learn from."""
    left_out: list[LeftOut]

    @property
    def measured(self) -> np.ndarray:
        return self.facts["mean_return"].is_not_null().to_numpy()

    @property
    def unfair(self) -> np.ndarray:
        return self.facts["removal"].is_in(removal.UNFAIR).to_numpy()

    @property
    def in_service(self) -> np.ndarray:
        return self.facts["verdict"].is_null().to_numpy() & ~self.unfair


def gather(data: Data, options: Mapping[str, Any]) -> Meters:
    errors = data.errors
    assert errors is not None
    verdicts = judge(errors, legal_limits(errors, options)).names().cast(pl.String)
    tests = errors.tests.select(
        "meter_id", "tested_at", pl.col("stage", *FROM_TESTS).cast(pl.String), verdict=verdicts
    ).hstack(_features(errors))
    first, last = (_deciding(tests, stage) for stage in STAGES)
    if not last["mean"].count():
        raise InputError(Message("grade.problem.no_return"))

    record = _record(tests, data.meters)
    ids = record.select("meter_id")
    first, last = (
        ids.join(one, "meter_id", "left", maintain_order="left") for one in (first, last)
    )
    reasons = record.get_column("removed_because", default=pl.Series([None] * ids.height))
    facts = ids.with_columns(
        *(first[name].alias(f"{name}_first") for name in FEATURES),
        *(last[name].alias(f"{name}_return") for name in FEATURES),
        verdict=last["verdict"],
        removal=removal.read_as(reasons.cast(pl.String)),
        drift=last["mean"] - first["mean"],
    )
    unstaged = tests.filter(pl.col("stage").is_null()).select("meter_id")
    left_out = LeftOut(Message("grade.left_out.no_stage"), unstaged.height, rows=unstaged)
    record = _with_years(record, first["tested_at"], last["tested_at"]).drop("meter_id")
    return Meters(facts, record, [left_out] if unstaged.height else [])


def _features(errors: Errors) -> pl.DataFrame:
    """Return the paper's four features of each test, null where it has no result."""
    readings = errors.readings.filter(~pl.col("superseded"), pl.col("error").is_not_null())
    test, error = readings["test"].to_numpy().astype(np.intp), readings["error"].to_numpy()
    count = np.bincount(test, minlength=errors.tests.height)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(test, values, len(count)) / np.where(count, count, np.nan)

    level, largest = mean(error), np.where(count, 0, np.nan)
    np.maximum.at(largest, test, np.abs(error))
    variance = mean(np.square(error - level[test])) * count / np.maximum(count - 1, 1)
    columns = {"mean": level, "variance": variance, "mean_abs": mean(np.abs(error))}
    return pl.DataFrame({**columns, "max_abs": largest}).fill_nan(None)


def _deciding(tests: pl.DataFrame, stage: str) -> pl.DataFrame:
    """Return each meter's latest test of a stage, preferring one that has results."""
    own = tests.filter(stage=stage).sort(pl.col("mean").is_not_null(), maintain_order=True)
    return own.filter(pl.col("meter_id").is_last_distinct())


def _record(tests: pl.DataFrame, assets: pl.DataFrame | None) -> pl.DataFrame:
    """Join the asset file, by meter and then by batch, with what the exports say."""
    record = tests.group_by("meter_id").agg(pl.col(FROM_TESTS).last(ignore_nulls=True))
    if assets is not None:
        record = _filled(record, assets.drop_nulls("meter_id"), "meter_id", "full")
        of_batches = assets.filter(pl.col("meter_id").is_null()).drop("meter_id")
        if of_batches.height and "batch" in of_batches:
            record = _filled(record, of_batches.unique("batch", keep="last"), "batch", "left")
    return record.select(c for c in record if c.count() or c.name not in FROM_TESTS).sort(
        "meter_id"
    )


def _filled(frame: pl.DataFrame, more: pl.DataFrame, key: str, how: Any) -> pl.DataFrame:
    shared = [name for name in more.columns if name in frame and name != key]
    joined = frame.join(more.rename({name: f"_{name}" for name in shared}), key, how, coalesce=True)
    joined = joined.with_columns(pl.coalesce(name, f"_{name}") for name in shared)
    return joined.drop(f"_{name}" for name in shared)


def _with_years(record: pl.DataFrame, first: pl.Series, last: pl.Series) -> pl.DataFrame:
    """Where the record gives no years, count from installation, or else from the first test.

    A meter in service is counted to the day of the latest return test.
    """
    start = first.cast(pl.Date)
    if "installed_on" in record:
        start = record["installed_on"].fill_null(start)
    end = last.cast(pl.Date)
    end = end.fill_null(end.max()) if end.count() else end
    years = (end - start).dt.total_days() / 365.25
    if YEARS in record:
        years = record[YEARS].fill_null(years)
    record = record.drop("installed_on", YEARS, strict=False)
    usable = pl.when(years >= 0).then(years).alias(YEARS)
    return record.with_columns(usable) if years.count() else record
