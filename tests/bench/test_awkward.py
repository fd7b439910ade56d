import pickle
import warnings
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from meterlens.bench.spec import BENCH
from meterlens.core import parallel
from meterlens.core.problems import InputError
from meterlens.report.page import render
from meterlens.simulate.bench import simulate
from meterlens.simulate.bench.plan import POINTS
from tests.bench.lab import (
    BY_CURRENT,
    ERROR,
    HERE,
    KEY,
    MIDDLE,
    add,
    check,
    sound,
    suspects,
    verdict,
)


@pytest.mark.parametrize(
    "awkward",
    [
        {"missing": 0.25},
        {"retests": True, "check_meters": 1, "no_results": 0.002},
        {"mixed_classes": True},
        {"rounded": True},
        {"without": ("batch", "manufacturer")},
        {"without": ("tested_at",)},
        {"without": ("batch", "manufacturer", "tested_at", "accuracy_class", "line")},
    ],
)
def test_an_awkward_export_gives_the_same_answer(awkward):
    errors = add(sound(**awkward), 0.2 * BY_CURRENT)
    result = check(errors)
    assert suspects(result.positions) == {("U02", "05")}
    assert not suspects(result.units)


def test_one_unit_of_six_positions_with_nothing_else_known():
    errors = add(sound(units=1, positions=6), 0.1 * BY_CURRENT, pl.col("position") == "05")
    result = check(errors.select("meter_id", "load_point", "error", "position"))
    assert suspects(result.positions) == {(None, "05")}
    assert result.positions.filter(status="sound").height == 5
    assert result.units["status", "reason_code"].rows() == [("cannot_tell", "unit_no_time")]


def test_two_positions_cannot_be_told_apart():
    result = check(add(sound(units=1, positions=2), 0.3, pl.col("position") == "01"))
    assert set(result.positions["reason_code"]) == {"no_peers"}


def test_meters_of_one_load_may_be_stamped_apart():
    stamped = pl.col("tested_at") + pl.col("position").cast(int) * timedelta(seconds=7)
    result = check(add(sound(), 0.1 * BY_CURRENT).with_columns(stamped))
    assert suspects(result.positions) == {("U02", "05")}


def test_batches_may_have_different_load_points():
    short = (pl.col("batch") == "B0101") & ~pl.col("load_point").is_in(POINTS[:2] + POINTS[-2:])
    result = check(add(sound().filter(~short), 0.1 * BY_CURRENT))
    assert suspects(result.positions) == {("U02", "05")}
    assert not result.run.left_out


def test_tests_without_a_position_are_counted():
    errors = sound().with_columns(pl.when(~HERE).then("position"))
    (left,) = check(errors).run.left_out
    assert left.count == sound().filter(HERE)["meter_id"].n_unique()


def test_lines_solved_from_pickles_and_shuffled_rows_agree(monkeypatch):
    errors = simulate(2, lines=3, units=3, positions=10, runs=30, missing=0.02).inputs["errors"]
    local = check(errors)

    def remote(solve, parts, address):
        for part in parts:
            yield pickle.loads(pickle.dumps(solve(pickle.loads(pickle.dumps(part)))))

    monkeypatch.setattr(parallel, "on_cluster", remote)
    again = check(errors.sample(fraction=1, shuffle=True, seed=1), cluster="elsewhere")
    assert suspects(local.positions)
    for name, table in local.tables.items():
        assert_frame_equal(again.tables[name], table, check_exact=True)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 7), st.sampled_from([1, 2, 5, 14])),
    points=st.sampled_from([1, 2, 10]),
    values=st.sampled_from([ERROR, ERROR * 0, ERROR.round(0), ERROR * 1e3]),
    blank=st.sampled_from([0, 0, 0.5, 0.95]),
    partly=st.sets(st.sampled_from(["tested_at", "batch", "unit", "line", "accuracy_class"])),
    share=st.sampled_from([0.3, 1]),
    method=st.sampled_from([BENCH.methods[0]] * 4 + ["lof", "lof-tsvm", "ocsvm"]),
    inspected=st.booleans(),
)
def test_odd_input_gives_a_report_or_a_clear_error(
    shape, points, values, blank, partly, share, method, inspected
):
    sizes = dict(zip(("units", "positions", "runs"), shape, strict=True))
    errors = sound(**sizes).filter(pl.col("load_point").is_in(POINTS[:points]))
    lot = pl.col("meter_id").str.tail(2).cast(int) % 10 >= 10 * share
    kept = pl.Series(np.random.default_rng(0).random(errors.height) >= blank)
    errors = errors.with_columns(
        pl.when(kept).then(values), *(pl.when(lot).then(name) for name in partly)
    )
    verdicts = pl.concat(
        [verdict("faulty", MIDDLE, "U01", "01"), verdict("sound", MIDDLE, "U01", "02")]
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            result = check(errors, method=method, verdicts=verdicts if inspected else None)
        except InputError:
            assert not errors["error"].count()
            return
        assert "<html" in render(result.run)
    assert result.positions.height == errors.select(KEY).n_unique()
    if method == BENCH.methods[0]:
        assert result.positions["score"].is_between(0, 1).sum() == result.positions.height
