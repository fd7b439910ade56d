"""The default method recovers what was planted, and nothing else."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from meterlens.simulate.topology import ENERGY_ONLY, FIELD, HARSH, PAPER, simulate
from tests.topology.utility import (
    beside_truth,
    changed,
    check,
    clean,
    flagged,
    planted,
    row,
    transformers,
)

ERRORS = {"neighbours": 4, "far": 1, "outside": 1, "unlisted": 2}


def f1(scenario, result):
    rows = beside_truth(scenario, result).drop_nulls("recorded_area")
    wrong, said = rows["case"] != "ok", rows["status"] == "misplaced"
    return 2 * (wrong & said).sum() / (wrong.sum() + said.sum())


@pytest.mark.parametrize("seed", range(3))
def test_every_kind_of_error_is_found_and_placed(seed):
    scenario = clean(seed, **ERRORS)
    assert len(planted(scenario)) >= 4
    assert flagged(check(scenario)) == planted(scenario)


@pytest.mark.parametrize("without", ["energy", "voltage"])
def test_one_kind_of_reading_is_enough(without):
    scenario = clean(1, days=30, vacant=0, **ERRORS | {"outside": 0})
    assert flagged(check(scenario, **{without: None})) == planted(scenario)


def test_a_right_ledger_raises_no_alarm_despite_gaps_clocks_theft_and_solar():
    troubles = {"missed_days": 0.03, "voltage_gaps": 0.05, "wrong_clocks": 0.05, "no_voltage": 0.1}
    result = check(clean(areas=(30,) * 10, solar_areas=0.3, theft_areas=0.3, **troubles))
    assert flagged(result) == {}
    assert result.summary["confirmed"] > 0.85 * result.summary["customers"]


@pytest.mark.parametrize("ratio", [1 / 40, 2 / 3, 1.5, 40])
def test_a_transformer_meter_with_the_wrong_ratio_condemns_no_customer(ratio):
    scenario = clean(missed_days=0.02)
    head = pl.col("meter_id") == transformers(scenario)[0]
    energy = changed(scenario.inputs["energy"], head, kwh=pl.col("kwh") * ratio)
    result = check(scenario, energy=energy, voltage=None)
    assert flagged(result) == {}
    assert result.summary["not_computable" if ratio < 0.1 else "abnormal_after"] == 1


def test_an_area_that_lacks_most_of_its_customers_is_not_emptied_of_the_rest():
    scenario = clean(areas=(6,), days=30, vacant=0, voltage_days=0)
    lost = scenario.truth["truth"]["meter_id"][:2].implode()
    inputs = {k: v.filter(~pl.col("meter_id").is_in(lost)) for k, v in scenario.inputs.items()}
    assert flagged(check(scenario, **inputs)) == {}


def test_a_misplaced_box_cannot_vouch_for_itself():
    scenario = clean(2, blocks=2)
    assert len(planted(scenario)) >= 6
    assert flagged(check(scenario, energy=None)) == planted(scenario)


@pytest.mark.parametrize(("plan", "least"), [(FIELD, 0.93), (HARSH, 0.65), (PAPER, 0.9)])
def test_accuracy_on_each_kind_of_data(plan, least):
    scenario = simulate(0, **plan)
    assert f1(scenario, check(scenario)) >= least


def test_one_area_with_energy_only():
    scenario = simulate(1, **ENERGY_ONLY)
    result = check(scenario)
    assert flagged(result) == planted(scenario)
    idle = beside_truth(scenario, result).filter("vacant")
    assert idle["status"].unique().to_list() == ["cannot_tell"]


def test_areas_of_two_customers_and_two_days_of_voltage():
    scenario = clean(3, areas=(2, 2, 30), days=11, voltage_days=2, vacant=0, outside=3)
    assert flagged(check(scenario)) == planted(scenario)


def test_areas_on_other_substations_and_in_other_groups_are_searched():
    for one_supply in (False, True):
        scenario = clean(areas=(12,) * 18, substations=2, one_supply=one_supply, days=10)
        truth = scenario.truth["truth"].sort("true_area", "meter_id")
        (meter, area), elsewhere = truth.select("meter_id", "true_area").row(0), truth["true_area"]
        for wrong in elsewhere.unique().sort()[1::9]:
            ledger = changed(scenario.inputs["ledger"], pl.col("meter_id") == meter, area_id=wrong)
            assert flagged(check(scenario, ledger=ledger, energy=None)) == {meter: area}


def test_phases_are_named_after_the_transformer():
    scenario = clean(**ERRORS)
    rows = beside_truth(scenario, check(scenario)).drop_nulls("true_area")
    assert rows["phase"].eq_missing(rows["phase_said"]).mean() >= 0.98


def test_no_phase_is_guessed_without_the_transformers_voltage():
    scenario = clean(neighbours=3, no_transformer_voltage=1)
    result = check(scenario)
    assert set(result["customers"]["phase"]) == {None, "ABC"}
    assert flagged(result) == planted(scenario)


def test_transformers_read_every_quarter_hour_by_a_clock_45_minutes_out():
    scenario = clean(areas=(3, 20), neighbours=0, far=3)
    voltage, heads = scenario.inputs["voltage"], pl.col("meter_id").is_in(transformers(scenario))
    noise = np.random.default_rng(0).normal(0, 1, (4, voltage.filter(heads).height))
    quarters = [
        voltage.filter(heads).with_columns(
            pl.col("time") - timedelta(minutes=15 * (3 - step)),
            pl.col("volts") + (noise[step] if step else 0),
        )
        for step in range(4)
    ]
    voltage = pl.concat([voltage.filter(~heads), *quarters])
    result = check(scenario, voltage=voltage, energy=None)
    assert flagged(result) == planted(scenario)
    rows = beside_truth(scenario, result)
    assert rows["phase"].eq_missing(rows["phase_said"]).mean() > 0.9


def test_a_vacant_home_without_voltage_is_never_confirmed():
    scenario = clean(vacant=0.2, no_voltage=0.5)
    rows = beside_truth(scenario, check(scenario)).filter("vacant", ~pl.col("has_voltage"))
    assert rows.height > 5
    assert set(rows["status"]) == {"cannot_tell"}
    assert set(rows["reason_code"]) == {"no_voltage+idle"}


def test_a_vacant_home_in_a_misplaced_box_is_in_doubt_but_not_flagged():
    scenario = clean(2, blocks=1)
    meter = next(iter(planted(scenario)))
    energy = changed(scenario.inputs["energy"], pl.col("meter_id") == meter, kwh=0.0)
    voltage = scenario.inputs["voltage"].filter(pl.col("meter_id") != meter)
    said = row(check(scenario, energy=energy, voltage=voltage), meter)
    assert (said["status"], said["reason_code"]) == ("cannot_tell", "suspect+box")


@pytest.mark.parametrize("without", [None, "voltage"])
def test_a_recut_is_dated(without):
    scenario = clean(1, days=28, recuts=1, vacant=0)
    result = check(scenario, **({without: None} if without else {}))
    rows = beside_truth(scenario, result)
    assert flagged(result) == planted(scenario)
    assert rows["moved_on"].equals(rows["moved_on_said"])
    assert result["daily_loss"]["loss_after"].abs().max() < 3


def test_a_recut_that_the_ledger_already_has_is_confirmed_and_dated():
    scenario = clean(1, days=28, recuts=1, vacant=0)
    ledger = scenario.inputs["ledger"]
    for meter, area in planted(scenario).items():
        ledger = changed(ledger, pl.col("meter_id") == meter, area_id=area)
    result = check(scenario, ledger=ledger)
    moved = beside_truth(scenario, result).filter(case="recut")
    assert flagged(result) == {}
    assert moved["moved_on"].equals(moved["moved_on_said"])
    assert result["daily_loss"]["loss_after"].abs().max() < 3


def test_the_order_of_rows_does_not_matter():
    scenario = clean(missed_days=0.03, voltage_gaps=0.05, **ERRORS)
    shuffled = {k: v.sample(fraction=1, shuffle=True, seed=1) for k, v in scenario.inputs.items()}
    first, second = check(scenario).tables, check(scenario, **shuffled).tables
    assert all(first[name].equals(second[name]) for name in first)
