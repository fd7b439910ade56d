from datetime import timedelta

import polars as pl

from tests.bench.lab import (
    BY_CURRENT,
    ERROR,
    HERE,
    LATE,
    MIDDLE,
    TURN,
    add,
    check,
    here,
    sound,
    verdict,
)


def meter(errors, turn):
    return errors.filter(HERE & (turn == TURN))["meter_id"][0]


def with_own_errors(errors, own):
    """Give some of the position's meters, by turn, an error of their own at every load point."""
    return errors.with_columns(
        error=pl.coalesce(pl.when(HERE).then(TURN.replace_strict(own, default=None)), ERROR)
    )


def listed(result):
    return dict(result.retest.filter(HERE)["meter_id", "direction"].rows())


def test_wrongly_passed_is_told_from_wrongly_rejected():
    # The position reads 0.5 high from the middle on. Class 1 allows 1.0.
    errors = with_own_errors(sound(bad_meters=0), {5: -0.9, 10: 1.3, 35: -1.3, 40: 0.8, 45: 2.5})
    result = check(add(errors, 0.5, HERE & LATE))
    assert listed(result) == {
        meter(errors, 35): "wrongly_passed",
        meter(errors, 40): "wrongly_rejected",
    }
    assert here(result)["to_retest"] == 2
    row = result.retest.row(0, named=True)
    assert row["corrected_low"] < -1.3 < row["corrected_high"]


def test_on_an_intermittent_position_only_hits_that_failed_are_listed():
    errors = sound(bad_meters=0)
    hits = pl.when(TURN == 20).then(1.4).otherwise(0.5) * BY_CURRENT
    result = check(add(errors, hits, HERE & (TURN % 5 == 0)))
    assert listed(result) == {meter(errors, 20): "wrongly_rejected"}


def test_a_moved_standard_changes_verdicts_too():
    errors = with_own_errors(sound(bad_meters=0), {5: 1.2, 40: 0.9})
    result = check(add(errors, 0.3, (pl.col("unit") == "U02") & LATE))
    assert listed(result) == {meter(errors, 40): "wrongly_rejected"}
    assert result.retest["reason_code"].to_list() == ["on_unit+wrongly_rejected"]


def test_a_meter_already_retested_elsewhere_is_not_listed():
    errors = with_own_errors(sound(bad_meters=0), {35: 0.8, 40: 0.8})
    again = errors.filter(HERE & (TURN == 40)).with_columns(
        pl.col("tested_at") + timedelta(hours=1), position=pl.lit("06")
    )
    assert list(listed(check(pl.concat([add(errors, 0.5), again])))) == [meter(errors, 35)]


def test_a_repair_does_not_clear_the_meters_before_it():
    errors = with_own_errors(sound(bad_meters=0), {5: 0.8})
    result = check(add(errors, 0.5, HERE & ~LATE), verdicts=verdict("faulty", MIDDLE))
    assert here(result)["status"] == "sound"
    assert listed(result) == {meter(errors, 5): "wrongly_rejected"}


def test_without_a_class_no_limit_is_assumed():
    errors = add(with_own_errors(sound(bad_meters=0), {5: 0.8}), 0.5).drop("accuracy_class")
    result = check(errors)
    assert result.retest.is_empty()
    assert "bench.action.no_class" in [action.key for action in result.run.findings.actions]
    assert listed(check(errors, accuracy_class="1")) == {meter(errors, 5): "wrongly_rejected"}
