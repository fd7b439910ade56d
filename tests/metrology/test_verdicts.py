from datetime import datetime
from decimal import ROUND_HALF_EVEN, Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterlens.core.data import Errors
from meterlens.core.problems import InputError
from meterlens.metrology.regulation import BUILT_IN
from meterlens.metrology.verdicts import judge, legal_limits, rounded

NEW, OLD = datetime(2026, 7, 24), datetime(2026, 7, 23, 23, 59)


def one_test(accuracy, when, readings, quantity="forward_active", element="ABC", **columns):
    tests = pl.DataFrame(
        {"accuracy_class": [accuracy], "tested_at": [when]},
        schema={"accuracy_class": pl.Categorical, "tested_at": pl.Datetime},
    )
    points = pl.DataFrame({"load_point": list(readings), "quantity": quantity, "element": element})
    values = pl.Series(list(readings.values()), dtype=pl.Float64)
    rows = {"test": 0, "point": range(len(readings)), "error": values, "superseded": False}
    return Errors(tests, points, pl.DataFrame(rows | columns))


def verdict(errors, options=None, **rule):
    return judge(errors, legal_limits(errors, options or {}), **rule).names().item()


def limit(errors, options=None):
    limits = legal_limits(errors, options or {})
    value = limits.limit()[limits.regime[0], 0]
    return None if np.isnan(value) else value


@pytest.mark.parametrize(
    ("accuracy", "when", "point", "element", "expected"),
    [
        ("B", NEW, "Imax 1.0", "ABC", 1.0),
        ("B", NEW, "0.1Ib 0.5L", "ABC", 1.0),
        ("B", None, "0.1Ib 0.5L", "ABC", 1.0),
        ("B", OLD, "0.1Ib 0.5L", "ABC", 1.5),
        ("B", OLD, "0.2Ib 0.5L", "AC", 1.0),
        ("B", NEW, "0.05Ib 1.0", "ABC", 1.5),
        ("B", NEW, "0.01Ib 1.0", "ABC", 7.5),
        ("B", NEW, "0.02In 1.0", "ABC", 1.5),
        ("B", NEW, "0.01In 1.0", "ABC", 3.0),
        ("C", NEW, "0.01In 1.0", "ABC", 1.0),
        ("C", NEW, "0.05In 0.8C", "ABC", 0.6),
        ("D", NEW, "0.02In 0.5L", "ABC", 0.5),
        ("E", NEW, "10Itr 0.25C", "ABC", 0.25),
        ("B", NEW, "Imin 1.0", "ABC", 1.5),
        ("B", NEW, "Ib 0.5L", "A", 1.0),
        ("B", OLD, "Ib 0.5L", "A", 2.0),
        ("D", OLD, "In 1.0", "C", 0.3),
        ("A", NEW, "Ib 0.25L", "ABC", None),
        ("B", NEW, "Ib 0.8L", "ABC", None),
        ("B", NEW, "Ist 1.0", "ABC", None),
        ("B", NEW, "0.2Itr 1.0", "ABC", None),
        ("E", OLD, "In 1.0", "ABC", None),
        (None, NEW, "Ib 1.0", "ABC", None),
    ],
)
def test_limits(accuracy, when, point, element, expected):
    assert limit(one_test(accuracy, when, {point: 0}, element=element)) == expected


@pytest.mark.parametrize(
    ("accuracy", "point", "expected"),
    [
        ("B(2)", "Ib 0.5L", 2),
        ("B(2)", "0.05Ib 1.0", 2.5),
        ("D(1)", "In 0.25L", 2),
        ("B", "Ib 1.0", None),
    ],
)
def test_reactive_limits(accuracy, point, expected):
    assert limit(one_test(accuracy, NEW, {point: 0}, "reverse_reactive")) == expected


@pytest.mark.parametrize(
    ("accuracy", "readings", "expected"),
    [
        ("B", {"Ib 1.0": 1.05}, "pass"),
        ("B", {"Ib 1.0": -1.0501}, "fail"),
        ("B", {"0.05Ib 1.0": 1.5499}, "pass"),
        ("B", {"0.05Ib 1.0": -1.55}, "fail"),
        ("B", {"0.05Ib 1.0": float(np.float32(1.55))}, "fail"),
        ("A", {"Ib 1.0": 2.1}, "pass"),
        ("A", {"0.05Ib 1.0": 2.5}, "pass"),
        ("A", {"0.05Ib 1.0": 2.51}, "fail"),
        ("B", {"Ib 1.0": 0.1, "Imax 1.0": None}, "cannot_tell"),
        ("B", {"Ib 1.0": 3.0, "Imax 1.0": None}, "fail"),
        ("B", {"Ib 1.0": 0.1, "Ib 0.8L": 0.1}, "cannot_tell"),
        (None, {"Ib 1.0": 30.0}, "cannot_tell"),
    ],
)
def test_verdicts(accuracy, readings, expected):
    assert verdict(one_test(accuracy, NEW, readings)) == expected


def test_superseded_readings_decide_nothing():
    readings = {"Ib 1.0": 9.0, "Imax 1.0": 0.1}
    assert verdict(one_test("B", NEW, readings, superseded=[True, False])) == "pass"
    assert verdict(one_test("B", NEW, readings, superseded=[True, True])) == "cannot_tell"


def test_the_option_fills_a_missing_class_and_overrides_none():
    assert verdict(one_test(None, NEW, {"Ib 1.0": 1.2}), {"accuracy_class": "1级"}) == "fail"
    assert verdict(one_test("A", NEW, {"Ib 1.0": 1.2}), {"accuracy_class": "1"}) == "pass"
    with pytest.raises(InputError, match="best"):
        verdict(one_test(None, NEW, {"Ib 1.0": 0}), {"accuracy_class": "best"})


def test_purchase_rules():
    assert verdict(one_test("B", NEW, {"Ib 1.0": 0.65}), share=0.6) == "pass"
    assert verdict(one_test("B", NEW, {"Ib 1.0": 0.66}), share=0.6) == "fail"
    for error, expected in [(0.34, "pass"), (0.35, "fail"), (-0.25, "pass"), (-0.26, "fail")]:
        own = one_test("B", NEW, {"Ib 1.0": error}, limit_low=-0.2, limit_high=0.3)
        assert verdict(own, share=0.6, own_limits=True) == expected
        assert verdict(own) == "pass"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from([("A", "0.2"), ("B", "0.1"), ("C", "0.05"), ("D", "0.02"), ("E", "0.01")]),
    st.sampled_from(["Ib 1.0", "Ib 0.5L", "0.05Ib 1.0", "0.03Ib 1.0"]),
    st.integers(-3, 3),
    st.integers(-1, 1),
)
def test_verdicts_agree_with_decimal_arithmetic(rule, point, half_steps, nudge):
    accuracy, step = rule[0], Decimal(rule[1])
    allowed = Decimal(str(limit(one_test(accuracy, NEW, {point: 0}))))
    error = (allowed // step + Decimal(half_steps) / 2) * step + Decimal(nudge) / 10_000
    exact = (error / step).quantize(1, ROUND_HALF_EVEN) * step
    assert rounded(float(error), float(step)) == float(exact)
    expected = "fail" if exact > allowed else "pass"
    assert verdict(one_test(accuracy, NEW, {point: float(error)})) == expected


def test_a_user_supplies_other_limits():
    text = """
        [[edition]]
        name = "Elsewhere"
        since = 2020-01-01
        active.classes = ["0.2"]
        active.steps = [nan]
        active.rows = [{ from = "0.1Ib", power_factors = [1], limits = [0.25] }]
    """
    options = {"limits": text}
    assert verdict(one_test("0.2", NEW, {"Ib 1.0": 0.25}), options) == "pass"
    assert verdict(one_test("0.2", NEW, {"Ib 1.0": 0.2501}), options) == "fail"
    assert verdict(one_test("0.2", datetime(2019, 1, 1), {"Ib 1.0": 0}), options) == "cannot_tell"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("from =", "form =", "form"),
        ("[2.0, 1.0, 0.5, 0.2, 0.1]", "[2.0]", "2.0"),
        ('"Itr"', '"I9"', "I9"),
        ('name = "JJG 596-2012"', "", "name"),
        ("0.2, 0.1, 0.05", "0.2, 0, 0.05", "0"),
        ("[currents]", "[currents", "line"),
    ],
)
def test_a_broken_limits_file_is_explained(old, new, named):
    text = BUILT_IN.read_text(encoding="utf-8").replace(old, new)
    with pytest.raises(InputError, match=named):
        limit(one_test("B", NEW, {"Ib 1.0": 0}), {"limits": text})
