from datetime import timedelta

import polars as pl
import pytest

from tests.bench.lab import (
    LATE,
    MIDDLE,
    TURN,
    add,
    check,
    noise,
    sound,
    suspects,
)

UNIT = pl.col("unit") == "U03"


def unit(result):
    return result.units.filter(UNIT).row(0, named=True)


def test_a_jump_is_the_units_fault_and_not_its_positions():
    result = check(add(sound(), 0.08, UNIT & LATE))
    assert suspects(result.units) == {("U03",)}
    assert not suspects(result.positions)
    assert unit(result)["kind"] == "jump"
    assert unit(result)["change"] == pytest.approx(0.08, abs=0.015)
    assert abs(unit(result)["since"] - MIDDLE) < timedelta(days=1)


def test_a_drift():
    result = check(add(sound(), -0.1 * TURN / TURN.max(), UNIT))
    assert suspects(result.units) == {("U03",)}
    assert unit(result)["kind"] == "drift"
    assert unit(result)["change"] == pytest.approx(-0.1, abs=0.025)


def test_a_steady_difference_is_only_an_offset():
    def gap(result):
        return unit(result)["offset"] - result.units.filter(unit="U01")["offset"].item()

    result = check(add(sound(), 0.2, UNIT))
    assert not suspects(result.units)
    assert gap(result) - gap(check(sound())) == pytest.approx(0.2, abs=0.01)


def test_a_bad_batch_does_not_condemn_its_unit():
    errors = sound().with_columns(batch=pl.when(UNIT & LATE).then(pl.lit("bad")).otherwise("batch"))
    result = check(add(errors, 0.4 + noise(errors, 0.3, "meter_id"), UNIT & LATE))
    assert not suspects(result.units)
    assert not suspects(result.positions)


def test_without_batches_a_jump_may_be_the_meters():
    result = check(add(sound(), 0.3, UNIT & LATE).drop("batch", "manufacturer"))
    assert unit(result)["status"] == "cannot_tell"
    assert unit(result)["reason_code"].startswith("unit_no_batch")


def test_a_lone_unit_is_judged_within_its_batches():
    result = check(add(sound(units=1, positions=6), 0.15, LATE))
    assert suspects(result.units) == {("U01",)}
    assert result.units["offset"].item() is None


def test_a_noisy_source_is_noted_on_the_unit():
    errors = sound()
    result = check(add(errors, noise(errors, 0.03), UNIT))
    assert not suspects(result.positions)
    assert unit(result)["noise"] > 2
    assert unit(result)["reason_code"] == "unit_steady+unit_noisy"
