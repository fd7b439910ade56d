"""Simulated areas, and shorthand for checking them."""

from functools import cache

import polars as pl

import meterlens
from meterlens.simulate.topology import simulate

# Nothing wrong and nothing missing, so that a test plants only what it is about.
CLEAN = {
    "areas": (20, 30, 40, 50),
    "days": 14,
    **dict.fromkeys(("neighbours", "far", "blocks", "outside", "unlisted", "recuts"), 0),
    **dict.fromkeys(("solar_areas", "theft_areas", "no_voltage", "wrong_clocks"), 0),
    **dict.fromkeys(("missed_days", "voltage_gaps"), 0),
}


@cache
def clean(seed=0, **changes):
    return simulate(seed, **CLEAN | changes)


def check(scenario, **changes):
    return meterlens.check_topology(**scenario.inputs | {"lang": "en"} | changes)


def beside_truth(scenario, result):
    return scenario.truth["truth"].join(result["customers"], "meter_id", suffix="_said")


def flagged(result):
    """Return {meter: suggested area} of the misplaced meters."""
    rows = result["customers"].filter(status="misplaced")
    return dict(rows.select("meter_id", "suggested_area").iter_rows())


def planted(scenario):
    wrong = scenario.truth["truth"].filter(pl.col("case") != "ok")
    return dict(wrong.select("meter_id", "true_area").iter_rows())


def row(result, meter):
    return result["customers"].row(by_predicate=pl.col("meter_id") == meter, named=True)


def changed(table, where, **values):
    """Set columns, to values or expressions, in the rows where a condition holds."""
    return table.with_columns(
        pl.when(where)
        .then(value if isinstance(value, pl.Expr) else pl.lit(value))
        .otherwise(name)
        .alias(name)
        for name, value in values.items()
    )


def transformers(scenario):
    return scenario.inputs["ledger"].filter(role="transformer")["meter_id"].to_list()
