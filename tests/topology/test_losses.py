"""Line loss, its classes, and days that were missed."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import meterlens
from meterlens.topology.use import completed
from tests.topology.utility import changed, check, clean, planted

DAY = date(2026, 4, 1)


def one_area(supply, *customers, reverse=None, **options):
    ids = ["T", *(f"C{number}" for number in range(len(customers)))]
    roles = ["transformer"] + ["customer"] * len(customers)
    ledger = pl.DataFrame({"meter_id": ids, "area_id": "A", "role": roles})
    rows = [
        (meter, DAY + timedelta(day), float(kwh), float((reverse or {}).get(meter, 0)))
        for meter, days in zip(ids, (supply, *customers), strict=True)
        for day, kwh in enumerate(days)
        if kwh is not None
    ]
    energy = pl.DataFrame(rows, ["meter_id", "date", "kwh", "kwh_reverse"], orient="row")
    return meterlens.check_topology(ledger, energy, lang="en", **options)


def test_loss_is_summed_over_days_and_counts_reverse_energy():
    result = one_area([100, 200], [60, 120], [40, 75], reverse={"T": 2, "C0": 10})
    assert result["areas"]["loss_before"].item() == pytest.approx(100 * (320 - 299) / 320)
    assert result["daily_loss"]["loss_before"].to_list() == pytest.approx([800 / 110, 1300 / 210])


def test_the_band_is_the_users():
    days = [100] * 4, [95] * 4
    assert one_area(*days)["areas"]["class_before"].item() == "normal"
    assert one_area(*days, loss_high=4)["areas"]["class_before"].item() == "high"
    assert one_area(*days, loss_low=6)["areas"]["class_before"].item() == "negative"
    with pytest.raises(meterlens.InputError, match="loss-low"):
        one_area(*days, loss_low=9)


def test_a_day_with_too_few_meters_read_is_not_computable():
    result = one_area([100] * 6, [49] * 6, [49, 49, None, 49, 49, 49])
    assert result["daily_loss"]["class_before"][2] == "not_computable"
    assert result["areas"]["loss_before"].item() == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("gap", [[None, 20], [None, 10], [0, 20], [None, None, 30]])
def test_a_missed_day_is_no_spike_of_loss_whether_or_not_it_is_caught_up(gap):
    steady = [[10] * 12] * 19
    result = one_area([204] * 12, *steady, ([10] * 5 + gap + [10] * 5)[:12])
    assert result["daily_loss"]["loss_before"].to_list() == pytest.approx([400 / 204] * 12, abs=0.3)


def test_a_day_on_which_a_meter_truly_used_nothing_stays_zero():
    result = one_area([50, 50, 40, 50, 50, 50], [39] * 6, [10, 10, 0, 10, 10, 10])
    assert result["daily_loss"]["loss_before"][2] == pytest.approx(2.5)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.none() | st.floats(0, 500), min_size=1, max_size=14))
def test_completed_use_is_finite_and_keeps_plain_readings(days):
    kwh = np.array([days], float)
    filled, variance, covariance = completed(kwh, np.zeros(kwh.shape, bool), np.ones(1, bool))
    assert np.isfinite([filled, variance, covariance]).all()
    assert (filled >= 0).all()
    plain = ~np.isnan(kwh) & ~np.isnan(np.roll(np.append(kwh, 0), 1)[:-1])
    assert np.array_equal(filled[plain], kwh[plain])
    assert not variance[plain].any()


def test_corrections_explain_a_loss_and_theft_stays_unexplained():
    scenario = clean(2, areas=(12, 20, 30, 40), blocks=1, vacant=0)
    truth = scenario.truth["truth"]
    wrong = truth.filter(case="block")["recorded_area", "true_area"].row(0)
    robbed = truth.filter(~pl.col("true_area").is_in(wrong))["true_area"][0]
    thieves = pl.col("meter_id").is_in(truth.filter(true_area=robbed)["meter_id"].implode())
    result = check(
        scenario, energy=changed(scenario.inputs["energy"], thieves, kwh=pl.col("kwh") * 0.8)
    )
    codes = dict(result["areas"]["area_id", "explanation_code"].rows())
    assert (codes[wrong[0]], codes[robbed]) == ("explained", "unexplained+high")


def test_the_work_list_is_grouped_by_area_and_box_with_most_energy_first():
    scenario = clean(2, blocks=2, neighbours=5)
    work = check(scenario)["worklist"]
    assert set(work["meter_id"]) == set(planted(scenario))
    assert work["address"].null_count() == work["customer_no"].null_count() == 0
    used = scenario.inputs["energy"].filter(meter_id=work["meter_id"][0])["kwh"].sum()
    assert work["kwh_at_stake"][0] == pytest.approx(used, abs=0.01)
    runs = work.group_by(pl.col("recorded_area").rle_id(), maintain_order=True).agg(
        pl.sum("kwh_at_stake")
    )
    assert runs.height == work["recorded_area"].n_unique()
    assert runs["kwh_at_stake"].is_sorted(descending=True)
    boxes = work.select(pl.struct("recorded_area", "meter_box")).to_series()
    assert boxes.rle_id().max() + 1 == boxes.n_unique()
