"""Settling which reading decides: retests supersede, repeats are averaged, copies count once."""

from datetime import timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from meterlens.core.parallel import on_cores
from meterlens.tables.kinds.error_values import DECIMALS
from meterlens.tables.kinds.reader import Reader

SLICE_ROWS = 1 << 18
# Readings of one point this close in time are repeats of one measurement, not a retest.
REPEAT_WITHIN = timedelta(minutes=2)


def settle(
    readings: pl.DataFrame, runs: pl.DataFrame, tests: pl.DataFrame, reader: Reader
) -> pl.DataFrame:
    """Return the readings in order of test and point, with one deciding reading for each."""
    superseded = pl.col("superseded").fill_null(False) if "superseded" in readings else False
    readings = readings.with_columns(superseded=superseded)
    limits = [name for name in ("limit_low", "limit_high") if name in readings]
    # Slices of whole meters keep the working memory small.
    meter, ends = runs["meter"].to_numpy(), runs["size"].to_numpy().cumsum()
    cuts = np.searchsorted(meter, meter[np.searchsorted(ends, np.arange(0, ends[-1], SLICE_ROWS))])
    slices = (
        runs[first:last] for first, last in pairwise([*np.unique(cuts).tolist(), runs.height])
    )
    settled = on_cores(
        lambda part: _settle_slice(readings, part, tests, reader), slices, processes=False
    )
    return pl.concat(
        frame.select("test", "point", "error", "superseded", *limits) for frame in settled
    )


def _settle_slice(
    readings: pl.DataFrame, runs: pl.DataFrame, tests: pl.DataFrame, reader: Reader
) -> pl.DataFrame:
    sizes = runs["size"].to_numpy()
    run = np.repeat(np.arange(runs.height, dtype=np.uint32), sizes)
    rows = np.repeat(runs["start"].to_numpy() - (sizes.cumsum() - sizes), sizes) + np.arange(
        len(run)
    )
    key = runs["test"].to_numpy()[run].astype(np.int64) << 16 | readings["point"].to_numpy()[rows]
    order = np.argsort(key, kind="stable")
    key, run = key[order], run[order]
    frame = readings[rows[order]].with_columns(test=(key >> 16).astype(np.uint32))
    meter = runs["meter"].to_numpy()[run]
    doubtful = meter[1:][key[1:] == key[:-1]]
    if "attempt" in frame and frame["attempt"].count():
        doubtful = np.append(
            doubtful, meter[(frame["attempt"] > frame["attempt"].min()).fill_null(False).to_numpy()]
        )
    if not len(doubtful):
        return frame
    in_doubt = np.isin(meter, doubtful)
    unsettled = frame.filter(in_doubt).hstack(
        runs[run[in_doubt]].select("meter", "tested_at", "_sheet")
    )
    unsettled = unsettled.hstack(tests[unsettled["test"]].select("meter_id", "stage"))
    settled = _decide(unsettled, reader).select(frame.columns)
    return pl.concat([frame.filter(~in_doubt), settled]).sort("test", "point", maintain_order=True)


def _decide(frame: pl.DataFrame, reader: Reader) -> pl.DataFrame:
    error, time, attempt, old = (
        pl.col(name) for name in ("error", "tested_at", "attempt", "superseded")
    )
    if "attempt" not in frame:
        frame = frame.with_columns(attempt=pl.lit(0, pl.Int32))
    frame = frame.with_columns(attempt.fill_null(0))
    same = ["test", "point", "attempt", "tested_at", "error"]
    frame = frame.with_columns(nth=pl.int_range(pl.len()).over([*same, "_sheet"]))
    # A later export knows of retests that an earlier one did not.
    frame = frame.with_columns(
        old.any().over([*same, "nth"]), is_new=pl.struct(*same, "nth").is_first_distinct()
    )
    reader.leave_out("repeated", frame.filter(~pl.col("is_new")))
    across, within = ["meter", "stage", "point"], ["test", "point"]
    frame = frame.filter("is_new").with_columns(last=attempt.filter(~old).max().over(across))
    retested_at = time.filter(~old & (attempt == pl.col("last"))).max().over(across)
    is_retested = (attempt < pl.col("last")) & (time <= retested_at).fill_null(True)
    frame = frame.with_columns(old | is_retested.fill_null(False))
    frame = frame.with_columns(
        old | (time < time.filter(~old).max().over(within) - REPEAT_WITHIN).fill_null(False)
    )
    frame = frame.with_columns(
        old | (error.is_null() & (error.filter(~old).count().over(within) > 0))
    )
    mean = error.mean().round(DECIMALS).over(within)
    deciding = (
        frame.filter(~old).with_columns(mean).unique(within, keep="last", maintain_order=True)
    )
    return pl.concat([frame.filter(old).sort("attempt", "tested_at", "error"), deciding])
