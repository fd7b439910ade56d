"""The figures in an energy export's rows, each under the name of what it is."""

import polars as pl

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables.kinds.multipliers import read_multipliers
from meterlens.tables.kinds.period import EPOCH
from meterlens.tables.rows import Rows

# For each direction: its daily figure, start register, end register and frozen register.
FORWARD = ("kwh", "register_start", "register_end", "register")
REVERSE = ("kwh_reverse", "reverse_start", "reverse_end", "register_reverse")
SIDES = ("kwh_in", "kwh_out")

OFTEN = 0.2
FEWEST_TO_JUDGE = 20


def read_figures(rows: Rows) -> pl.DataFrame:
    """Return `meter_id`, `day`, `clock` and `multiplier`, and the figures that the sheet has."""
    shared = {"meter_id": rows.identifier("meter_id"), "multiplier": read_multipliers(rows)}
    if rows.has("tariff"):
        rows.leave_out(rows.code("tariff") == "part", "one_tariff", "tariff")
    if rows.has("quantity"):
        quantity = rows.code("quantity").cast(pl.String)
        rows.leave_out(quantity.str.ends_with("reactive"), "reactive_energy", "quantity")
        shared["is_reverse"] = quantity.eq_missing("reverse_active")
    frame = _a_column_for_each_day(rows, shared) if rows.part.layout.wide else _long(rows, shared)
    if "is_reverse" not in frame:
        return frame
    turned = {name: other for name, other in zip(FORWARD, REVERSE, strict=True) if name in frame}
    reverse = frame.filter("is_reverse").drop(turned.values(), strict=False).rename(turned)
    return pl.concat([frame.filter(is_reverse=False), reverse], how="diagonal").drop("is_reverse")


def _a_column_for_each_day(rows: Rows, shared: dict[str, pl.Series]) -> pl.DataFrame:
    frame = pl.concat(
        rows.table(**shared, kwh=rows.number(column)).with_columns(
            day=pl.lit((day - EPOCH).days, pl.Int32), clock=pl.lit(0, pl.Int64)
        )
        for column, day in rows.part.layout.wide.items()
    )
    return frame.drop_nulls("kwh")


def _long(rows: Rows, shared: dict[str, pl.Series]) -> pl.DataFrame:
    time = rows.time("date" if rows.has("date") else "time", required=True)
    figures = {name: rows.number(name) for name in (*FORWARD, *REVERSE, *SIDES) if rows.has(name)}
    is_empty = pl.select(pl.all_horizontal(cells.is_null() for cells in figures.values()))
    rows.leave_out(is_empty.to_series(), "empty", next(iter(figures)))
    day, clock = time.dt.date().to_physical(), time.dt.time().to_physical()
    frame = rows.table(**shared, day=day, clock=clock, **figures)
    if "daily" not in rows.part.learnt and frame.height >= FEWEST_TO_JUDGE:
        _refuse_parts_of_days(frame, rows.part.sheet.name)
        rows.part.learnt["daily"] = _is_no_register(frame)
    if rows.part.learnt.get("daily"):
        rows.part.log.note("no_register", file=rows.part.sheet.name)
        return frame.rename({"register": "kwh", "register_reverse": "kwh_reverse"}, strict=False)
    return frame


def _refuse_parts_of_days(frame: pl.DataFrame, source: str) -> None:
    figures = [name for name in ("kwh", "register_end", *SIDES) if name in frame]
    days = [name for name in ("meter_id", "day", "is_reverse") if name in frame]
    if figures and frame.n_unique([*days, "clock", *figures]) > (1 + OFTEN) * frame.n_unique(days):
        raise InputError(Message("tables.problem.parts_of_days", file=source))


def _is_no_register(frame: pl.DataFrame) -> bool:
    """Headers such as 正向有功总 stand over daily figures too. A register hardly ever falls."""
    if "register" not in frame or {"kwh", "kwh_reverse", "is_reverse"} & set(frame.columns):
        return False
    reads = frame.filter(pl.col("register") > 0).sort("meter_id", "day", "clock")
    steps = reads.select(pl.col("register").diff().over("meter_id")).to_series().drop_nulls()
    return steps.len() >= FEWEST_TO_JUDGE and (steps < 0).sum() > OFTEN * int((steps != 0).sum())
