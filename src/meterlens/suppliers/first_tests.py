"""What counts: first verification only, and each meter once."""

from datetime import timedelta

import polars as pl

from meterlens.core.data import Errors
from meterlens.core.findings import LeftOut
from meterlens.core.problems import InputError
from meterlens.stats.robust import Array
from meterlens.suppliers.words import text

# Where no stage is given, a test this long after a meter's first is of a meter back from service.
LATEST_RETEST = timedelta(days=180)
MOST_LISTED = 100_000
ATTRIBUTES = ("manufacturer", "batch", "accuracy_class")


def first_verification(errors: Errors) -> tuple[Errors, list[LeftOut]]:
    """Return one test for each meter. A retest's readings replace those of the same points."""
    tests = errors.tests.with_row_index("test").with_columns(meter=pl.col("meter_id").rle_id())
    repeated = tests.height and tests["meter"][-1] + 1 < tests.height
    if not repeated and not (tests["stage"] == "return").any():
        return errors, []

    since_first = pl.col("tested_at") - pl.col("tested_at").min().over("meter")
    is_later = (pl.col("stage") == "return").fill_null(since_first > LATEST_RETEST).fill_null(False)
    later = tests.select(is_later).to_series()
    if later.all():
        raise InputError(text("problem.no_first"))
    is_later_reading = later.gather(errors.readings["test"])
    returned = errors.readings["test"].filter(is_later_reading)
    readings = errors.readings.filter(~is_later_reading & ~errors.readings["superseded"])

    first = tests.filter(~later).with_columns(meter=pl.col("meter").rle_id())
    meter_of_test = tests["meter"].clone().scatter(first["test"], first["meter"])
    retested = first["test"].filter(first["meter"].is_duplicated())
    readings, replaced = _latest(readings, retested, meter_of_test)
    left_out = [*set_aside("later", tests, returned), *set_aside("retested", tests, replaced)]
    readings = readings.with_columns(test=meter_of_test.gather(readings["test"]))
    return Errors(_last_of_each(first), errors.points, readings), left_out


def set_aside(reason: str, tests: pl.DataFrame, rows: pl.Series | Array) -> list[LeftOut]:
    """Account for what is left out, if anything is, by the meters in these rows of `tests`."""
    meters = tests["meter_id"].gather(rows[:MOST_LISTED]).to_frame()
    return [LeftOut(text(f"left_out.{reason}"), len(rows), rows=meters)] if len(rows) else []


def _latest(
    readings: pl.DataFrame, retested: pl.Series, meter_of_test: pl.Series
) -> tuple[pl.DataFrame, pl.Series]:
    """Drop the readings that a retest repeats, and return the tests that they belonged to."""
    if retested.is_empty():
        return readings, retested
    rivals = readings.select("test", "point").with_row_index("row")
    rivals = rivals.filter(pl.col("test").is_in(retested.implode()))
    rivals = rivals.with_columns(meter=meter_of_test.gather(rivals["test"]))
    replaced = rivals.filter(pl.col("test") < pl.col("test").max().over("meter", "point"))
    keep = pl.repeat(True, readings.height, eager=True).scatter(replaced["row"], False)
    return readings.filter(keep), replaced["test"]


def _last_of_each(tests: pl.DataFrame) -> pl.DataFrame:
    unknown = [name for name in ATTRIBUTES if 0 < tests[name].null_count() < tests.height]
    tests = tests.with_columns(pl.col(unknown).forward_fill().over("meter"))
    return tests.filter(pl.col("meter").is_last_distinct()).drop("test", "meter")
