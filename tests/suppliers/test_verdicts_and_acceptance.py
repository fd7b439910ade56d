from datetime import datetime, timedelta

import polars as pl
import pytest

from meterlens import rate_suppliers
from meterlens.core.problems import InputError

DAY = datetime(2026, 9, 1)


def export(*tests):
    """Each test is a meter, its errors at two load points, and any columns that differ."""
    usual = {"manufacturer": "M", "batch": "P", "accuracy_class": "B", "tested_at": DAY}
    usual |= {"line": "L", "unit": "1", "position": "1"}
    return pl.DataFrame(
        [
            usual | {"meter_id": meter, "load_point": point, "error": error} | columns
            for meter, errors, columns in tests
            for point, error in zip(("Ib 1.0", "Imax 1.0"), errors, strict=False)
        ],
        infer_schema_length=None,
    )


def batch(errors, **columns):
    return export(*((f"m{n:03}", (error, 0.0), columns) for n, error in enumerate(errors)))


def verdicts(result):
    return dict(result.tables["meters"].select("meter_id", "verdict").iter_rows())


def test_only_first_verification_counts_and_each_meter_once():
    def later(days, stage=None):
        return {"tested_at": DAY + timedelta(days=days), "stage": stage}

    result = rate_suppliers(
        export(
            ("returned", (0.1, 0.1), later(0, "first")),
            ("returned", (5.0, 0.1), later(30, "return")),
            ("only returned", (5.0, 0.1), later(30, "return")),
            ("retested", (5.0, 0.1), later(0)),
            ("retested", (0.1,), later(1)),
            ("still failing", (5.0, 5.0), later(0)),
            ("still failing", (0.1,), later(1)),
            ("years later", (0.1, 0.1), later(0)),
            ("years later", (5.0, 0.1), later(900)),
        )
    )
    expected = {
        "returned": "pass",
        "retested": "pass",
        "still failing": "fail",
        "years later": "pass",
    }
    assert verdicts(result) == expected
    assert result.tables["suppliers"].select("meters", "failed", "tier").row(0) == (4, 1, None)
    assert {entry.reason.key: entry.count for entry in result.run.findings.left_out} == {
        "suppliers.left_out.later": 6,
        "suppliers.left_out.retested": 2,
    }


def test_returned_meters_alone_are_refused():
    with pytest.raises(InputError, match="first verification"):
        rate_suppliers(batch([0.1], stage="return"), lang="en")


def test_no_class_is_ever_assumed():
    errors = batch([0.1, 3.0]).drop("accuracy_class")
    assert set(verdicts(rate_suppliers(errors)).values()) == {"cannot_tell"}
    assert verdicts(rate_suppliers(errors, accuracy_class="1")) == {"m000": "pass", "m001": "fail"}


@pytest.mark.parametrize(
    ("odd", "options", "expected"),
    [
        ([0.7, 0.7], {}, "accepted"),
        ([0.7, 0.7, 0.7], {}, "rejected"),
        ([0.7, 0.7, 0.7], {"pass_rate": 0.97}, "accepted"),
        ([0.7, 0.7, 0.7], {"purchase_share": 0.7}, "accepted"),
        ([0.7, 0.7, 999.99], {}, "cannot_tell"),
    ],
)
def test_acceptance_follows_the_purchase_rule_and_not_the_law(odd, options, expected):
    tables = rate_suppliers(batch(odd + [0.1] * (100 - len(odd))), **options).tables
    assert tables["batches"].select("acceptance", "failed").row(0) == (expected, 0)


def test_the_exports_limits_apply_unless_a_share_is_set():
    errors = batch([0.4], limit_low=-0.3, limit_high=0.3)
    assert rate_suppliers(errors).tables["meters"].select("verdict", "purchase").row(0) == (
        "pass",
        "fail",
    )
    assert rate_suppliers(errors, purchase_share=0.6).tables["meters"]["purchase"][0] == "pass"


def test_failures_on_a_suspect_position_are_shown_beside_the_count(tmp_path):
    (tmp_path / "positions.csv").write_text(
        "line,unit,position,status,since\nL,1,7,suspect,2026-09-02T00:00:00\nL,1,1,sound,\n"
    )
    after = {"position": "7", "tested_at": DAY + timedelta(days=2)}
    odd = export(
        ("before", (3.0, 0), {"position": "7"}), *((name, (3.0, 0), after) for name in "ab")
    )
    result = rate_suppliers(pl.concat([batch([0.1] * 97), odd]), bench=tmp_path)
    tables = result.tables
    actions = {action.key: action.values for action in result.run.findings.actions}
    assert actions["suppliers.action.return_rest"] == {"count": 1}
    assert tables["suppliers"].select("failed", "failed_on_suspect").row(0) == (3, 2)
    assert tables["batches"].select("acceptance", "reason_code").row(0) == (
        "rejected",
        "retest_first",
    )
    assert tables["failures"].filter("on_suspect")["meter_id"].to_list() == ["a", "b"]
