from datetime import timedelta

import polars as pl
import pytest

from meterlens.simulate.bench import PAPER, simulate
from meterlens.simulate.bench.plan import POINTS
from tests.bench.lab import (
    BY_CURRENT,
    BY_PHASE,
    END,
    ERROR,
    HERE,
    KEY,
    LATE,
    MIDDLE,
    TURN,
    add,
    check,
    f1,
    here,
    noise,
    sound,
    suspects,
)

ONLY_HERE = {("U02", "05")}


def test_a_sound_lab_raises_nothing():
    result = check(sound())
    assert set(result.positions["status"]) == set(result.units["status"]) == {"sound"}
    assert result.retest.is_empty()
    assert result.inspect.is_empty()


def test_an_offset_gets_its_size_load_points_and_onset():
    errors = sound()
    result = check(add(errors, -0.2 * BY_PHASE, HERE & LATE))
    found = here(result)
    assert suspects(result.positions) == ONLY_HERE
    assert (found["kind"], found["cause"]) == ("offset", "phase")
    assert found["size_low"] < -0.2 < found["size_high"] < -0.15
    assert set(found["load_points"].split(", ")) == {p for p in POINTS if p.endswith("L")}
    assert found["since"] == errors.filter(HERE, LATE)["tested_at"].min()
    assert result.inspect["unit", "position", "advice"].rows() == [("U02", "05", "phase")]


def test_a_fault_from_before_the_data_has_no_onset():
    found = here(check(add(sound(), 0.1 * BY_CURRENT)))
    assert (found["status"], found["kind"], found["since"]) == ("suspect", "offset", None)


def test_a_drift_is_told_from_a_step():
    growth = (pl.col("tested_at") - MIDDLE) / (END - MIDDLE)
    found = here(check(add(sound(), 0.3 * growth * BY_CURRENT, HERE & LATE)))
    assert found["kind"] == "drift"
    assert found["size"] == pytest.approx(0.3, abs=0.06)
    assert abs(found["since"] - MIDDLE) < timedelta(days=1.5)


def test_scatter_gets_its_deviation():
    errors = sound()
    found = here(check(add(errors, noise(errors, 0.1))))
    assert found["kind"] == "scatter"
    assert found["size"] == pytest.approx(0.1, abs=0.03)


def test_an_intermittent_contact_gets_its_hits():
    errors, hit = sound(), HERE & (TURN % 5 == 0)
    found = here(check(add(errors, -0.5 * BY_CURRENT, hit)))
    assert found["kind"] == "intermittent"
    assert found["hits"] == pytest.approx(errors.filter(hit)["meter_id"].n_unique(), abs=2)
    assert found["size"] == pytest.approx(-0.5, abs=0.05)


def test_a_fault_of_no_textbook_shape_is_still_an_offset():
    found = here(check(add(sound(), 0.15, HERE & (pl.col("load_point") == "Ib 1.0"))))
    assert (found["kind"], found["cause"], found["load_points"]) == ("offset", "other", "Ib 1.0")


@pytest.mark.parametrize("size", [3, -100, 500])
def test_a_gross_offset_is_an_offset(size):
    result = check(add(sound(), size))
    assert suspects(result.positions) == ONLY_HERE
    assert here(result)["kind"] == "offset"
    assert here(result)["size"] == pytest.approx(size, rel=0.05)


@pytest.mark.parametrize("runs", [5, 12, 60])
@pytest.mark.parametrize(
    "defect", [2 * BY_CURRENT + 0.2, BY_PHASE + 0.1, 9 * (BY_CURRENT - BY_PHASE)]
)
def test_one_bad_meter_does_not_condemn_its_position(runs, defect):
    result = check(add(sound(runs=runs), defect, HERE & (TURN.max().over(KEY) == TURN)))
    assert not suspects(result.positions)


def test_no_results_condemn_a_position():
    blank = HERE & (TURN % 4 == 0) & (pl.col("load_point") == "Ib 1.0")
    errors = sound().with_columns(pl.when(~blank).then(ERROR))
    result = check(errors)
    assert suspects(result.positions) == ONLY_HERE
    assert (here(result)["kind"], here(result)["cause"]) == ("intermittent", "mishaps")
    blanks = set(errors.filter(ERROR.is_null())["meter_id"])
    assert blanks <= set(result.retest["meter_id"])
    assert set(result.retest.filter(direction="no_result")["meter_id"]) <= blanks


def test_a_run_without_results_condemns_nobody():
    spoilt = (pl.col("unit") == "U02") & (pl.col("tested_at").rank("dense").over("unit") % 6 == 0)
    assert not suspects(check(sound().with_columns(pl.when(~spoilt).then(ERROR))).positions)


def test_failures_in_a_row_condemn_a_position():
    in_a_row, apart = TURN.is_between(20, 23), TURN.is_in([5, 40])
    assert here(check(add(sound(), 2.0, HERE & in_a_row)))["status"] == "suspect"
    assert here(check(add(sound(), 2.0, HERE & apart)))["status"] != "suspect"


def test_meters_that_fail_here_and_pass_elsewhere_condemn_a_position():
    failing = HERE & TURN.is_in([10, 25, 40])
    errors = add(sound(), pl.when(TURN == 25).then(-1.5).otherwise(1.5), failing)
    again = (
        sound()
        .filter(failing)
        .with_columns(pl.col("tested_at") + timedelta(hours=1), position=pl.lit("06"))
    )
    assert here(check(errors))["status"] != "suspect"
    assert suspects(check(pl.concat([errors, again])).positions) == ONLY_HERE


def test_a_bad_meter_tried_again_and_again_counts_once():
    bad = add(sound(), 2 * BY_CURRENT).filter(HERE & (TURN == 20))
    tries = [bad.with_columns(pl.col("tested_at") + timedelta(minutes=n)) for n in range(1, 6)]
    assert not suspects(check(pl.concat([sound(), *tries])).positions)


def test_a_check_meter_is_compared_with_itself():
    """Six meters far from their batch go round the unit; only a real offset stands out."""
    errors = sound(units=1, positions=6, runs=36, check_meters=6)
    errors = add(errors, noise(errors, 0.3, "meter_id") * BY_CURRENT, pl.lit(True))
    assert not suspects(check(errors).positions)
    faulty = add(errors, 0.05 * BY_CURRENT, pl.col("position") == "05")
    assert suspects(check(faulty).positions) == {("U01", "05")}


def test_sound_positions_may_differ_as_much_as_the_line_shows():
    errors = sound(units=8, positions=24)
    errors = add(errors, noise(errors, 0.008, [*KEY, "load_point"]), pl.lit(True))
    assert suspects(check(add(errors, 0.2 * BY_CURRENT)).positions) == ONLY_HERE


def test_too_few_meters_cannot_tell():
    result = check(sound().filter(~HERE | (TURN <= 2)))
    assert (here(result)["status"], here(result)["reason_code"]) == ("cannot_tell", "too_few")


def test_a_line_of_the_papers_size():
    scenario = simulate(3, **PAPER)
    assert f1(check(scenario.inputs["errors"]), scenario.truth["truth"]) > 0.92
