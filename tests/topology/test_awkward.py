"""Odd but ordinary input gives a sensible result, without a warning."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import meterlens
from meterlens.report.page import render
from meterlens.topology.arrays import known_median
from meterlens.topology.voltage.panel import Panel
from tests.browser import check_report, chromium
from tests.topology.utility import changed, check, clean, flagged, planted, row, transformers

pytestmark = pytest.mark.filterwarnings("error")

SCENARIO = clean(areas=(8, 12, 20), far=2, unlisted=1, days=8, vacant=0)
LEDGER, ENERGY, VOLTAGE = (SCENARIO.inputs[name] for name in ("ledger", "energy", "voltage"))
HEAD = pl.col("meter_id").is_in(transformers(SCENARIO))
ONE = pl.col("meter_id") == SCENARIO.truth["truth"].filter(case="ok")["meter_id"][0]
UNLISTED = ~pl.col("meter_id").is_in(LEDGER["meter_id"].implode())
AWKWARD = {
    "one day": {
        "energy": ENERGY.filter(date=date(2026, 4, 1)),
        "voltage": VOLTAGE.filter(pl.col("time") < datetime(2026, 4, 2)),
    },
    "three hours": {"voltage": VOLTAGE.filter(pl.col("time") < datetime(2026, 4, 1, 3))},
    "constant": {
        "energy": ENERGY.with_columns(kwh=5.0),
        "voltage": VOLTAGE.with_columns(volts=220.0),
    },
    "no use": {"energy": ENERGY.with_columns(kwh=0.0), "voltage": None},
    "no transformers": {name: table.filter(~HEAD) for name, table in SCENARIO.inputs.items()},
    "only transformers read": {"energy": ENERGY.filter(HEAD), "voltage": VOLTAGE.filter(HEAD)},
    "one meter read": {"energy": ENERGY.filter(ONE), "voltage": VOLTAGE.filter(ONE)},
    "no listed customer read": {
        "energy": ENERGY.filter(UNLISTED | HEAD),
        "voltage": VOLTAGE.filter(UNLISTED | HEAD),
    },
    "no customer listed": {"ledger": LEDGER.filter(HEAD)},
    "mostly missing": {
        "energy": ENERGY.sample(fraction=0.2, seed=0),
        "voltage": VOLTAGE.sample(fraction=0.1, seed=0),
    },
    "other periods": {"voltage": VOLTAGE.with_columns(pl.col("time") - timedelta(40))},
    "one phase of each": {"voltage": VOLTAGE.filter(pl.col("phase").fill_null("A") == "A")},
    "two phases of each": {"voltage": VOLTAGE.filter(pl.col("phase").fill_null("A") != "B")},
    "columns named like ours": {
        "ledger": LEDGER.with_columns(score=pl.lit("x"), reason=pl.lit("y"))
    },
}


@pytest.mark.parametrize("method", ["evidence", "sgdr-ocsvm"])
@pytest.mark.parametrize("name", AWKWARD)
def test_every_customer_gets_a_status_and_a_reason(name, method):
    result = check(SCENARIO, method=method, **AWKWARD[name])
    customers = result["customers"]
    assert customers.height >= 39
    assert customers["meter_id"].is_unique().all()
    assert customers["reason"].null_count() == 0
    assert "–" not in "".join(customers["reason"])
    if method == "evidence":
        assert customers["score"].is_between(0, 1).all()
        assert flagged(result).keys() <= planted(SCENARIO).keys() or name == "no customer listed"
    assert "<html" in render(replace(result.run, lang="zh"))


@pytest.mark.parametrize("name", ["constant", "no use", "only transformers read", "one meter read"])
def test_without_evidence_nothing_is_confirmed(name):
    assert set(check(SCENARIO, **AWKWARD[name])["customers"]["status"]) == {"cannot_tell"}


def test_a_ledger_of_transformers_alone_is_filled_in():
    truth = dict(SCENARIO.truth["truth"]["meter_id", "true_area"].rows())
    placed = flagged(check(SCENARIO, ledger=LEDGER.filter(HEAD)))
    assert len(placed) > 30
    assert placed.items() <= truth.items()


def test_a_ledger_without_customers_or_their_readings_is_refused():
    with pytest.raises(meterlens.InputError, match="customer"):
        meterlens.check_topology(LEDGER.filter(HEAD), ENERGY.filter(HEAD), lang="en")


def test_a_meter_outside_the_balance_is_left_out_and_a_stuck_one_is_judged_on_energy():
    meter = LEDGER.filter(ONE)["meter_id"].item()
    result = check(SCENARIO, ledger=changed(LEDGER, ONE, role="other"))
    assert meter not in result["customers"]["meter_id"]
    assert [each.rows["meter_id"].to_list() for each in result.run.left_out] == [[meter]]
    stuck = check(SCENARIO, voltage=changed(VOLTAGE, ONE, volts=220.0))
    assert row(stuck, meter)["reason_code"] == "energy_fits"


def test_parallel_transformer_meters_add_up():
    halves = changed(ENERGY, HEAD, kwh=pl.col("kwh") / 2)
    twin = pl.col("meter_id") + "b"
    result = check(
        SCENARIO,
        ledger=pl.concat([LEDGER, LEDGER.filter(HEAD).with_columns(twin)]),
        energy=pl.concat([halves, halves.filter(HEAD).with_columns(twin)]),
    )
    assert result["areas"].equals(check(SCENARIO)["areas"])


@pytest.mark.parametrize(("method", "lang"), [("evidence", "zh"), ("sgdr-ocsvm", "en")])
def test_the_report_draws_in_a_browser(tmp_path, method, lang):
    with chromium() as browser:
        seen = check_report(browser, check(SCENARIO, method=method, lang=lang).save(tmp_path))
        assert seen.page.locator("main figure.chart").count() >= 3


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([15, 30, 60]), st.integers(-8, 8))
def test_a_panel_reads_each_channel_later_by_its_clock_error(minutes, readings):
    times = np.arange(0, 1440, minutes, dtype=np.float32)[None]
    zero, clock = np.zeros(1, int), np.array([readings * minutes])
    read = Panel(((minutes, times),), 60, 0, 1, zero, zero, zero, zero, clock, zero).read()[0]
    wanted = np.arange(0, 1440, 60) + clock
    assert np.array_equal(read, np.where((wanted >= 0) & (wanted < 1440), wanted, np.nan), True)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.floats(-1e6, 1e6), min_size=1))
def test_the_median_skips_gaps(values):
    known = [value for value in values if value is not None]
    median = known_median(np.array(values, float)[:, None])[0]
    assert median == pytest.approx(np.median(known) if known else np.nan, nan_ok=True)


def test_readings_that_match_no_ledger_row_are_refused():
    with pytest.raises(meterlens.InputError, match="No meter_id in the ledger"):
        check(SCENARIO, ledger=LEDGER.with_columns(meter_id="X" + pl.col("meter_id")))


def test_other_areas_meters_are_not_placed_in_the_one_area_of_a_ledger():
    scenario = clean()
    ledger = scenario.inputs["ledger"]
    result = check(scenario, ledger=ledger.filter(area_id=ledger["area_id"][0]))
    assert flagged(result) == {}
    assert "The ledger lacks" in repr(result)
