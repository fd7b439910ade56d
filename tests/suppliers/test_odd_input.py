"""Odd but ordinary exports give a report and exact counts, with no warning."""

import polars as pl
import pytest

from meterlens import rate_suppliers
from meterlens.simulate.suppliers import simulate

pytestmark = pytest.mark.filterwarnings("error")

MAKER, ERROR, METER = pl.col("manufacturer"), pl.col("error"), pl.col("meter_id")
SOME = METER.str.ends_with("7")


def blank(name, where):
    return lambda errors: errors.with_columns(pl.when(~where).then(pl.col(name)))


def changed(**columns):
    return lambda errors: errors.with_columns(**columns)


CASES = {
    "one reading": lambda errors: errors.head(1),
    "three meters": lambda errors: errors.head(30),
    "one load point": lambda errors: errors.filter(load_point="Ib 1.0"),
    "one manufacturer": changed(manufacturer=pl.lit("=M")),
    "bare": lambda errors: errors.select("meter_id", "manufacturer", "load_point", "error"),
    "constant": changed(error=pl.lit(0.0)),
    "rounded": changed(error=ERROR.round(1)),
    "all fail": changed(error=ERROR + 9),
    "one maker fails": changed(error=ERROR + 9 * (MAKER == "厂家01")),
    "on the limit": changed(error=1.03 + ERROR / 1000),
    "a unit each": changed(unit=MAKER),
    "a batch each": changed(batch=METER),
    "one batch name": changed(batch=pl.lit("P")),
    "reactive only": changed(quantity=pl.lit("forward_reactive")),
    "no results for some": changed(error=pl.when(SOME).then(999.99).otherwise(ERROR)),
    "mostly missing": lambda errors: errors.sample(fraction=0.15, seed=0),
    "points by maker": lambda errors: errors.filter(
        (MAKER == "厂家01") == pl.col("load_point").str.ends_with("L")
    ),
    "a rare class": changed(
        accuracy_class=pl.when(SOME).then(pl.lit("0.5S")).otherwise(pl.lit("1"))
    ),
    **{
        f"{name} partly unknown": blank(name, SOME)
        for name in ("manufacturer", "batch", "accuracy_class", "unit", "tested_at")
    },
}


@pytest.fixture(scope="module")
def errors():
    return simulate(0, 900, 3, 3, 4, loyalty=0.5).inputs["errors"]


@pytest.mark.parametrize(("method", "lang"), [("effects", "zh"), ("kmeans", "en")])
@pytest.mark.parametrize("case", CASES)
def test_odd_input(errors, case, method, lang, tmp_path):
    errors = CASES[case](errors)
    result = rate_suppliers(errors, method=method, lang=lang)
    assert result.save(tmp_path).exists()
    meters, makers = result.tables["meters"], result.tables["suppliers"]
    assert meters.height == errors["meter_id"].n_unique()
    assert makers["meters"].sum() == meters["manufacturer"].count()
    assert makers["failed"].sum() == meters.filter(verdict="fail")["manufacturer"].count()
