"""The asset file and fault reports: records of meters, with any further attributes."""

from collections.abc import Sequence

import polars as pl

from meterlens.core.data import Data
from meterlens.metrology.classes import parse_class
from meterlens.tables.cells.numbers import as_numbers, decimal_mark
from meterlens.tables.cells.text import each_distinct
from meterlens.tables.kinds.reader import Reader
from meterlens.tables.rows import SAMPLE_ROWS, Rows
from meterlens.tables.schema import fields

DATES = ("installed_on", "found_on", "restored_on")
# What a fault report may take from the asset file: facts that the fault cannot have changed.
FIXED_AT_INSTALLATION = ("batch", "manufacturer", "model", "installed_on")
NUMERIC_SHARE = 0.95


class MetersReader(Reader):
    def read(self, rows: Rows) -> pl.DataFrame:
        return _attributes(rows)

    def finish(self, frame: pl.DataFrame, earlier: Data) -> pl.DataFrame:
        frame = _with_numbers(self.once_across_sheets(frame), "meters")
        of_batches = frame.filter(pl.col("meter_id").is_null())
        frame = frame.drop_nulls("meter_id")
        if frame["meter_id"].n_unique() < frame.height:
            self.leave_out("second_record", frame.filter(~pl.col("meter_id").is_first_distinct()))
            frame = frame.group_by("meter_id").agg(pl.all().drop_nulls().last())
        if of_batches.height:
            others = [name for name in frame.columns if name not in ("meter_id", "batch")]
            frame = fill_from_assets(frame, of_batches, others)
        return pl.concat([frame.sort("meter_id"), of_batches])


class FaultsReader(Reader):
    def read(self, rows: Rows) -> pl.DataFrame:
        return _attributes(rows)

    def finish(self, frame: pl.DataFrame, earlier: Data) -> pl.DataFrame:
        frame = _with_numbers(self.once_across_sheets(frame), "faults")
        return fill_from_assets(frame, earlier.meters, FIXED_AT_INSTALLATION)


def accuracy_classes(rows: Rows) -> pl.Series:
    """Return each class by its present name; another country's stays as it is written."""
    return each_distinct(
        rows.text("accuracy_class"),
        lambda names: pl.Series(
            [name and str(parse_class(name) or name) for name in names], dtype=pl.String
        ),
    )


def further_columns(rows: Rows) -> dict[str, pl.Series]:
    layout = rows.part.layout
    columns = {}
    for column in layout.further:
        name = layout.headers[column].strip("_^$*") or str(column + 1)
        taken = name in columns or name in fields(layout.kind) or name == "self"
        columns[f"{name} ({column + 1})" if taken else name] = rows.text(column)
    return columns


def fill_from_assets(
    frame: pl.DataFrame, assets: pl.DataFrame | None, names: Sequence[str]
) -> pl.DataFrame:
    """Fill empty attributes by meter, and then by batch where all of a batch's records agree."""
    if assets is None:
        return frame
    for key in ("meter_id", "batch"):
        wanted = [
            name
            for name in names
            if name != key and name in assets and (name not in frame or frame[name].has_nulls())
        ]
        if not wanted or key not in frame or key not in assets:
            continue
        known = assets.drop_nulls(key).select(key, *wanted)
        if key == "batch":
            values = pl.all().drop_nulls()
            known = known.group_by(key).agg(pl.when(values.n_unique() == 1).then(values.first()))
        found = frame.select(pl.col(key).cast(pl.String)).join(
            known, key, "left", maintain_order="left"
        )
        frame = frame.with_columns(
            frame[name].fill_null(found[name].cast(frame[name].dtype))
            if name in frame
            else found[name]
            for name in wanted
        )
    return frame


def _attributes(rows: Rows) -> pl.DataFrame:
    columns = {"meter_id": rows.identifier("meter_id")}
    for name in filter(rows.has, fields(rows.part.layout.kind)[1:]):
        if name in DATES:
            columns[name] = rows.time(name).dt.date()
        elif name == "years_in_service":
            columns[name] = rows.number(name)
        elif name == "accuracy_class":
            columns[name] = accuracy_classes(rows)
        else:
            columns[name] = rows.identifier(name) if name == "batch" else rows.text(name)
    return rows.table(**columns, **further_columns(rows))


def _with_numbers(frame: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Make numbers of the further columns that hold them. Codes such as `007` stay text."""
    for name in set(frame.columns) - set(fields(kind)):
        sample = frame[name].drop_nulls().head(SAMPLE_ROWS)
        coded = int(sample.str.contains(r"^0\d|^\d{12}|[^\d\s.,eE+−-]").sum())
        if coded < (1 - NUMERIC_SHARE) * sample.len():
            numbers = as_numbers(frame[name], decimal_mark([sample]))
            if numbers.count() >= NUMERIC_SHARE * frame[name].count():
                frame = frame.with_columns(numbers)
    return frame
