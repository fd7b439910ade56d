"""Telling first tests from return tests where no column does."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from meterlens.tables.log import Log
from meterlens.tables.rows import Part
from meterlens.tables.vocabulary import fold, meanings, stage_named_in

SHORTEST_SERVICE = timedelta(days=180)


def by_name(visits: pl.DataFrame, parts: Sequence[Part]) -> pl.DataFrame:
    """Give a sheet's tests the stage that it, its file or its folder is named after."""
    time = pl.col("tested_at")
    for number, part in enumerate(parts):
        sheet, is_its = part.sheet, pl.col("_sheet") == number
        named = stage_named_in(sheet.title) or stage_named_in(sheet.name) if sheet.title else None
        named = named or meanings("stage").get(fold(sheet.folder))
        if not named or "stage" in part.layout.columns:
            continue
        # A file of returned meters may hold their first tests too.
        spans = visits.filter(is_its).group_by("meter_id").agg(time.max() - time.min())
        if 2 * (spans["tested_at"] >= SHORTEST_SERVICE).sum() < spans.height:
            part.log.note("stage_by_name", file=sheet.name, stage=named)
            filled = pl.when(is_its).then(pl.lit(named, pl.Categorical))
            visits = visits.with_columns(pl.coalesce("stage", filled))
    return visits


def by_date(tests: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Where the files do not say, a test long after the meter's earliest one is its return."""
    stage, time = pl.col("stage").cast(pl.String), pl.col("tested_at")
    if not tests["stage"].has_nulls():
        return tests
    is_late = time - time.min().over("meter_id") >= SHORTEST_SERVICE
    tests = tests.with_columns(is_late=is_late).with_columns(
        inferred=pl.when(pl.col("is_late").any().over("meter_id")).then(
            pl.when("is_late").then(pl.lit("return")).when(~pl.col("is_late")).then(pl.lit("first"))
        )
    )
    # A meter tested once goes with the rest of its sheet, if they all are of one stage.
    said = pl.coalesce(stage, "inferred").drop_nulls()
    of_sheet = pl.when(said.n_unique() == 1).then(said.first()).over("_sheet")
    filled = tests.with_columns(stage=pl.coalesce(stage, "inferred", of_sheet).cast(pl.Categorical))
    if count := tests["stage"].null_count() - filled["stage"].null_count():
        log.note("stages_by_date", count=count, days=SHORTEST_SERVICE.days)
    return filled.drop("is_late", "inferred")
