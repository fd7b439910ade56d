"""Putting an export's runs of rows together into tests."""

from datetime import timedelta

import polars as pl

# Some systems stamp each load point with its own time; a meter stays on a position for hours.
LONGEST_PAUSE = timedelta(hours=4)
PLACE = ("stage", "line", "unit", "position")
ATTRIBUTES = ("manufacturer", "batch", "accuracy_class")


def into_tests(visits: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the tests, and the runs of readings (`start`, `size`) sorted by their `test`."""
    start = pl.col("size").cast(pl.Int64).cum_sum() - pl.col("size")
    visits = _with_one_unit(visits).with_columns(start=start)
    visits = visits[_order(visits["meter_id"])].with_columns(meter=pl.col("meter_id").rle_id())
    if visits["meter"][-1] + 1 == visits.height:  # each meter once: the usual case
        visits = tests = visits.with_row_index("test")
    else:
        visits = _numbered(visits)
        tests = visits.filter(pl.col("test").diff().ne_missing(0))
        for name in ATTRIBUTES:
            if 0 < visits[name].null_count() < visits.height:
                known = visits.group_by("test").agg(pl.col(name).drop_nulls().first()).sort("test")
                tests = tests.with_columns(known[name])
    runs = visits.select("test", "meter", "start", "size", "tested_at", "_sheet")
    return tests.select("meter_id", "tested_at", *ATTRIBUTES, *PLACE, "_sheet"), runs


def _order(meter_ids: pl.Series) -> pl.Series:
    """Barcodes share a long prefix, so they sort several times faster as numbers."""
    lengths = meter_ids.str.len_bytes()
    if lengths.min() == lengths.max() and meter_ids.str.contains(r"^[0-9]{1,37}$").all():
        meter_ids = meter_ids.cast(pl.Int128)
    return meter_ids.arg_sort()


def _with_one_unit(visits: pl.DataFrame) -> pl.DataFrame:
    """State Grid numbers both benches and units, and either may be what tells units apart."""
    if visits["bench"].count():
        units, benches, both = (
            visits.n_unique(["line", *names]) for names in (["unit"], ["bench"], ["bench", "unit"])
        )
        if not visits["unit"].count() or units < benches == both:
            visits = visits.with_columns(unit="bench")
        elif units < both:
            joined = pl.concat_str("bench", "unit", separator="-", ignore_nulls=True)
            visits = visits.with_columns(unit=joined.cast(pl.Categorical))
    return visits.drop("bench")


def _changes(*names: str) -> pl.Expr:
    return pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in names)


def _numbered(visits: pl.DataFrame) -> pl.DataFrame:
    """Number the tests in order of meter and time. A whole set of readings again is a new test."""
    time, size = pl.col("tested_at"), pl.col("size")
    is_alone = pl.col("meter").diff().ne_missing(0) & pl.col("meter").diff(-1).ne_missing(0)
    again = (
        visits.filter(~is_alone)
        .sort("meter", *PLACE, "tested_at", "start")
        .with_columns(moment=_changes("meter", *PLACE, "tested_at").cum_sum())
        .with_columns(
            stay=(
                _changes("meter", *PLACE) | (time.diff() > LONGEST_PAUSE).fill_null(False)
            ).cum_sum(),
            readings=size.sum().over("moment", "_sheet"),
        )
    )
    readings = pl.col("readings")
    is_whole = _changes("moment") & (readings >= 3) & (2 * readings > readings.max().over("stay"))
    again = again.with_columns(is_whole=is_whole).with_columns(
        group=(
            _changes("stay")
            | (pl.col("is_whole") & (pl.col("is_whole").cum_sum().over("stay") > 1))
        ).cum_sum()
    )
    again = again.with_columns(began=time.min().over("group"))
    return (
        pl.concat(
            [visits.filter(is_alone), again.select(*visits.columns, "group", "began")],
            how="diagonal",
        )
        .sort("meter", "began", "group", maintain_order=True)
        .with_columns(test=(_changes("meter", "group").cum_sum() - 1).cast(pl.UInt32))
    )


def share_positions(tests: pl.DataFrame, *within: str) -> bool:
    """Say whether, with no unit named, several meters often sat on one position at one moment."""
    if tests["unit"].count() or not (tests["tested_at"].dt.hour() > 0).any():
        return False
    return tests.height > 1.5 * tests.n_unique(["line", "position", "tested_at", *within])
