"""The paper's method and its comparisons."""

import numpy as np
import polars as pl
import pytest

import meterlens
from meterlens.topology.published.descent import (
    RESTART_EVERY,
    Descent,
    fit_coefficients,
    learning_rates,
)
from tests.topology.utility import changed, check, clean, flagged


def test_the_learning_rate_anneals_and_restarts():
    rates = learning_rates(restarts=True)
    assert (np.diff(rates[:RESTART_EVERY]) < 0).all()
    assert rates[RESTART_EVERY] == rates[0]
    assert np.ptp(learning_rates(restarts=False)) == 0


@pytest.mark.parametrize("restarts", [True, False])
def test_descent_takes_a_strangers_coefficient_to_zero_in_every_window(restarts):
    use = np.random.default_rng(0).uniform(1, 10, (7, 11))
    supply = np.array([use[:2].sum(0), use[3:].sum(0)])
    area = np.repeat([0, 1], [3, 4])
    fitted = fit_coefficients(Descent(use, area, supply, 5, restarts, 0))
    assert fitted == pytest.approx(np.repeat([[1], [1], [0], [1], [1], [1], [1]], 5, 1), abs=0.05)


@pytest.mark.parametrize("method", ["sgdr-ocsvm", "ocsvm", "iforest"])
def test_a_curve_a_tap_away_is_a_stranger_with_no_area_named(method):
    scenario = clean(areas=(40,), three_phase=0)
    meter = scenario.truth["truth"]["meter_id"][0]
    voltage = changed(
        scenario.inputs["voltage"], pl.col("meter_id") == meter, volts=pl.col("volts") + 9
    )
    assert flagged(check(scenario, voltage=voltage, method=method)) == {meter: None}


@pytest.mark.parametrize("method", ["sgdr-ocsvm", "sgdr", "sgd"])
def test_energy_decides_in_an_area_too_small_for_the_svm(method):
    scenario = clean(1, areas=(3,), outside=1, vacant=0, three_phase=0)
    stranger = scenario.truth["truth"].filter(case="outside")["meter_id"].item()
    assert flagged(check(scenario, method=method)) == {stranger: None}


def test_more_windows_add_suspects():
    scenario = clean(areas=(60, 60), outside=8)
    few, many = (set(flagged(check(scenario, method="sgdr", windows=n))) for n in (3, 7))
    assert few < many


@pytest.mark.parametrize(("method", "missing"), [("sgd", "energy"), ("iforest", "voltage")])
def test_a_method_names_the_input_that_it_lacks(method, missing):
    with pytest.raises(meterlens.InputError, match=missing):
        check(clean(), method=method, **{missing: None})
