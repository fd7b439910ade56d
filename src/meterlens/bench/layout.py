"""The lab's lines, units and positions, numbered, with the inspectors' verdicts on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterlens.core.findings import LeftOut
from meterlens.core.message import Message
from meterlens.core.problems import InputError

Array = NDArray[Any]

KEY = ["line", "unit", "position"]
UNIT = KEY[:2]


@dataclass(frozen=True)
class Layout:
    positions: pl.DataFrame
    """`line`, `unit`, `position` and `unit_no`, in the order of the hall. From the verdicts:
    `verdict` and `checked_at` (the latest), and `repaired_at` (the latest repair)."""
    units: pl.DataFrame
    """`line` and `unit`; row `unit_no`."""
    position_of: Array
    """For each test, its row of `positions`, or -1 if the export names none."""
    left_out: list[LeftOut]


def lay_out(tests: pl.DataFrame, verdicts: pl.DataFrame | None) -> Layout:
    places, first = _distinct(tests.select(KEY))
    named = (
        tests.select(KEY)[first]
        .cast(pl.String)
        .with_row_index("place")
        .drop_nulls("position")
        .sort(part for name in KEY for part in natural_order(name))
    )
    if named.is_empty():
        raise InputError(Message("bench.problem.no_positions"))
    number = np.full(len(first), -1, np.int32)
    number[named["place"].to_numpy()] = np.arange(named.height)
    positions = named.select(*KEY, unit_no=pl.struct(UNIT).rle_id())
    position_of = number[places]
    left_out = left_out_tests(tests, position_of < 0, "no_position")
    positions, unmatched = _with_verdicts(positions, verdicts)
    units = positions.unique("unit_no", maintain_order=True).select(UNIT)
    return Layout(positions, units, position_of, left_out + unmatched)


def left_out_tests(tests: pl.DataFrame, which: Array, reason: str) -> list[LeftOut]:
    rows = tests.select("meter_id").filter(which)
    return [LeftOut(Message(f"bench.left_out.{reason}"), len(rows), rows=rows)] if len(rows) else []


def number_groups(columns: pl.DataFrame) -> Array:
    """Number the distinct rows of categorical columns from 0, in the order of their text."""
    groups, first = _distinct(columns)
    ranks = columns[first].cast(pl.String).select(pl.struct(pl.all()).rank("ordinal")).to_series()
    return ranks.to_numpy().astype(np.int32)[groups] - 1


def renumber(codes: Array) -> tuple[Array, Array]:
    """Return the distinct codes and each one's number: `unique`, without a sort if it can be."""
    if not len(codes) or codes.max() > 4 * len(codes):
        return np.unique(codes, return_inverse=True)
    present = np.zeros(codes.max() + 1, bool)
    present[codes] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1).take(codes)


def _distinct(columns: pl.DataFrame) -> tuple[Array, Array]:
    """Return a group for each row, and a row of each group, without sorting the rows."""
    groups, count = np.zeros(columns.height, np.int32), 1
    for column in columns:
        codes = (column.to_physical() + 1).fill_null(0).to_numpy()
        if (span := np.ptp(codes)) == 0:
            continue
        distinct, groups = renumber(groups * np.int64(span + 1) + (codes - codes.min()))
        count = len(distinct)
    row = np.empty(count, np.intp)
    row[groups] = np.arange(len(groups))
    return groups, row


def natural_order(name: str) -> list[pl.Expr]:
    """Sort 2 before 10."""
    return [pl.col(name).str.replace_all(r"[0-9]+", "").fill_null(""), _digits(name), pl.col(name)]


def _digits(name: str) -> pl.Expr:
    return (
        pl.col(name).str.extract_all(r"[0-9]+").list.eval(pl.element().str.zfill(24)).list.join("")
    )


def _with_verdicts(
    positions: pl.DataFrame, verdicts: pl.DataFrame | None
) -> tuple[pl.DataFrame, list[LeftOut]]:
    schema = dict.fromkeys([*KEY, "verdict"], pl.String()) | {"checked_at": pl.Datetime("us")}
    given = pl.DataFrame(schema=schema) if verdicts is None else verdicts
    given = given.select(pl.col(name).cast(kind) for name, kind in schema.items())
    given = given.with_columns(_match(positions, given))
    fault = pl.col("verdict") != "sound"
    latest = given.group_by("_row").agg(
        pl.col("verdict", "checked_at").last(),
        repaired_at=pl.col("checked_at").filter(fault).max(),
    )
    joined = positions.with_row_index("_row").join(latest, "_row", "left", maintain_order="left")
    lost = given.filter(pl.col("_row").is_null())
    rows = lost.select(value=pl.concat_str(KEY, separator=" ", ignore_nulls=True))
    left_out = [LeftOut(Message("bench.left_out.verdict"), len(rows), rows=rows)]
    return joined.drop("_row"), left_out if len(rows) else []


def _match(positions: pl.DataFrame, verdicts: pl.DataFrame) -> pl.Series:
    """Return each verdict's position, where it names exactly one.

    Excel drops leading zeros, and a lab with one line or unit need not name it.
    """
    found = pl.Series("_row", [None] * verdicts.height, pl.UInt32)
    given = [name for name in UNIT if verdicts[name].count() and positions[name].count()]
    exact = pl.col(*given, "position")
    for spelling in (exact, exact.str.strip_chars_start("0")):
        known = positions.select(spelling).with_row_index("_row")
        names = known.columns[1:]
        matched = verdicts.select(spelling).join(
            known.unique(names, keep="none"), names, "left", nulls_equal=True, maintain_order="left"
        )
        found = found.fill_null(matched["_row"])
    return found
