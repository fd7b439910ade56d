"""Fault reports as what is known when the crew is sent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from meterlens.stats.screening import Screened, screen

# Attributes worked out from the dates. A user's header never starts with an underscore.
AGE, SEASON, INSTALLED, FOUND = "_age", "_season", "_installed", "_found"
KNOWN_BEFOREHAND = (
    "manufacturer", "batch", "model", "status", "source", "installed_on", "found_on",
)  # fmt: skip
YEAR = 365.25
OLDEST = 60  # years; an older meter has a wrong date
KINDS = {pl.String: "category", pl.Float64: "number", pl.Date: "date"}
DTYPES = {kind: dtype for dtype, kind in KINDS.items()}


def in_time_order(reports: pl.DataFrame) -> pl.DataFrame:
    """Sort reports so that the order of the input's rows decides nothing. Undated come first."""
    return reports.sort(sorted(reports.columns, key=lambda name: (name != "found_on", name)))


def type_counts(reports: pl.DataFrame) -> dict[str, int]:
    """Count each type, commonest first."""
    return _counted(reports["fault_type"])


def commonest(column: pl.Series) -> list[str]:
    return list(_counted(column))


def labels_of(reports: pl.DataFrame, types: list[str]) -> np.ndarray:
    return reports["fault_type"].cast(pl.Enum(types)).to_physical().cast(pl.Int64).to_numpy()


def screen_reports(reports: pl.DataFrame, options: Mapping[str, Any]) -> Screened:
    columns = reports.drop("meter_id", "fault_type")
    labels = labels_of(reports, list(type_counts(reports)))
    screened = screen(columns, labels, KNOWN_BEFOREHAND, options)
    late = [name for name in columns.columns if _tells_repair_time(columns, name)]
    used = [name for name in screened.used if name not in late]
    return Screened(used, screened.unused | dict.fromkeys(late, "afterwards"))


def kinds_of(reports: pl.DataFrame, names: list[str]) -> dict[str, str]:
    return {name: KINDS[reports[name].dtype.base_type()] for name in names}


def conformed(reports: pl.DataFrame, kinds: Mapping[str, str]) -> pl.DataFrame:
    """Return just these columns, as these kinds, with empty cells for any that is absent."""
    columns = []
    for name, kind in kinds.items():
        column = reports.get_column(name, default=pl.Series(name, [None] * reports.height))
        if kind == "category" and column.dtype.is_float():
            column = column.cast(pl.String).str.strip_suffix(".0")
        columns.append(column.cast(DTYPES[kind], strict=False))
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=reports.height)


def with_clocks(frame: pl.DataFrame) -> pl.DataFrame:
    """Replace the dates by the numbers that a model reads. An impossible age is left empty."""
    installed, found = pl.col("installed_on"), pl.col("found_on")
    clocks = {}
    if "found_on" in frame:
        clocks[FOUND] = found.to_physical().cast(pl.Float64)
        clocks[SEASON] = (found.dt.ordinal_day() - 1) / 366
    if "installed_on" in frame:
        clocks[INSTALLED] = installed.to_physical().cast(pl.Float64)
    if FOUND in clocks and INSTALLED in clocks:
        age = (clocks[FOUND] - clocks[INSTALLED]) / YEAR
        clocks[AGE] = pl.when(age.is_between(0, OLDEST)).then(age)
    return frame.with_columns(**clocks).drop("installed_on", "found_on", strict=False)


def repair_days(reports: pl.DataFrame) -> pl.Series | None:
    if "restored_on" not in reports or "found_on" not in reports:
        return None
    return (reports["restored_on"] - reports["found_on"]).dt.total_days().cast(pl.Float64)


def _counted(column: pl.Series) -> dict[str, int]:
    counts = column.drop_nulls().rename("value").value_counts().iter_rows()
    return dict(sorted(counts, key=lambda pair: (-pair[1], pair[0])))


def _tells_repair_time(columns: pl.DataFrame, name: str) -> bool:
    days = repair_days(columns) if columns[name].dtype == pl.Float64 else None
    if days is None:
        return name == "restored_on"
    return (pl.select(pl.corr(columns[name], days)).fill_nan(0).item() or 0) > 0.9
