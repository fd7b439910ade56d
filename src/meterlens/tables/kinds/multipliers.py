"""Multipliers: reading them, and checking them against each area's balance."""

import numpy as np
import polars as pl

from meterlens.tables.cells.numbers import as_numbers
from meterlens.tables.cells.text import each_distinct
from meterlens.tables.rows import Rows

# The smallest current transformers in use divide by 20. No misplacement or solar panel makes this
# many customers use ten times their supply.
UNMULTIPLIED_RATIO = 10
FEWEST_CUSTOMERS = 10


def read_multipliers(rows: Rows) -> pl.Series:
    """Return each row's multiplier: null where none is given, and NaN where it is unreadable."""
    given, current, voltage = (_ratios(rows, name) for name in ("multiplier", "ct", "pt"))
    return given.fill_null(current * voltage.fill_null(1))


def _ratios(rows: Rows, name: str) -> pl.Series:
    """Read `80`, `80倍` or `400/5`."""

    def parse(text: pl.Series) -> pl.Series:
        parts = text.str.replace_all(r"[倍AaVv×x]", "").str.splitn("/", 2).struct.unnest()
        top, bottom = parts
        ratio = as_numbers(top) / as_numbers(bottom.fill_null("1"))
        ratio = ratio.set(~((ratio > 0) & ratio.is_finite()).fill_null(False), np.nan)
        return ratio.set(text.is_null(), None)

    ratios = each_distinct(rows.text(name), parse)
    rows.leave_out(ratios.is_nan(), "bad_multiplier", name, drop=False)
    return ratios


def daily_figures_need_them(frame: pl.DataFrame) -> bool:
    """Daily kWh are usually multiplied already. If not, supply is nowhere near sales."""
    if not {"kwh", "role"} <= set(frame.columns):
        return False
    kwh = pl.col("kwh").clip(0)
    plain, multiplied = (
        frame.select(
            (use.filter(role="transformer").sum() / use.filter(role="customer").sum()).log().abs()
        ).item()
        for use in (kwh, kwh * pl.col("multiplier").fill_nan(None).fill_null(1))
    )
    return multiplied < np.log(2) < plain


def unmultiplied_transformers(use: pl.DataFrame, ledger: pl.DataFrame) -> pl.Series:
    """Return the transformer meters whose energy, by `meter_id` and `daily`, is far too little."""
    daily, is_customer = pl.col("daily"), pl.col("role") == "customer"
    meters = use.join(ledger.select("meter_id", "area_id", "role"), "meter_id")
    supply = daily.filter(role="transformer").sum().over("area_id")
    sales = daily.filter(is_customer).sum().over("area_id")
    return meters.filter(
        pl.col("role") == "transformer",
        (supply > 0) & (sales > UNMULTIPLIED_RATIO * supply),
        is_customer.sum().over("area_id") >= FEWEST_CUSTOMERS,
    )["meter_id"]
