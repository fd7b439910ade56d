import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans

import meterlens
from meterlens.core.problems import InputError
from meterlens.grade.removal import kind_of
from meterlens.report.page import render

pytestmark = pytest.mark.filterwarnings("error")

stage, error = pl.col("stage"), pl.col("error")


def two_tests(first, last, **columns):
    ids = np.char.zfill(np.arange(len(first)).astype(str), 5)
    return pl.concat(
        pl.DataFrame(
            {"meter_id": ids, "load_point": "Ib 1.0", "error": values, "stage": name, **columns}
        )
        for name, values in (("first", first), ("return", last))
    )


def test_grades_are_the_two_clusters_of_mean_absolute_error(small):
    found = meterlens.grade_meters(small["errors"])["grades"].sort("meter_id")
    sizes = (
        small["errors"]
        .group_by("meter_id")
        .agg(error.abs().filter(stage == name).mean().alias(name) for name in ("first", "return"))
    )
    points = sizes.sort("meter_id")[:, 1:].to_numpy()
    model = KMeans(2, n_init=3, tol=0, random_state=0).fit(points)
    worse = model.labels_ == model.cluster_centers_[:, 1].argmax()
    assert ((found["grade"] == 2).to_numpy() != worse).sum() <= 2
    assert (found["risk"] == found["grade"] - 1).all()
    np.testing.assert_allclose(found["mean_abs_return"], points[:, 1], atol=1e-6)


@pytest.mark.parametrize("step", [0.001, 0.05])
@pytest.mark.parametrize(
    ("jump", "tails", "shape"), [(0.3, 30, "separate"), (0, 30, "one_crowd"), (0, 3, "one_crowd")]
)
def test_a_cut_through_one_crowd_is_told_from_two_groups(jump, tails, shape, step):
    rng = np.random.default_rng(0)
    first = rng.normal(0.07, 0.05, 5000)
    last = first + 0.04 * rng.standard_t(tails, 5000) + jump * (rng.random(5000) < 0.15)
    result = meterlens.grade_meters(two_tests(*(np.round(x / step) * step for x in (first, last))))
    assert result.summary["stability"]["shape"] == shape


def test_only_a_sound_passing_meter_is_a_candidate_for_reverification():
    last = np.r_[np.full(30, 0.05), np.full(10, 0.4), -100]
    errors = two_tests(np.full(41, 0.05), last, accuracy_class=[None] + ["1"] * 40)
    # Meter 3 is of the better grade on average, and yet fails at one point.
    extra = errors.filter(stage == "return", meter_id="00003")[[0] * 9].with_columns(
        load_point=pl.Series([f"0.{n}Ib 1.0" for n in range(1, 10)]),
        error=pl.Series([1.2] + [0.0] * 8),
    )
    meters = pl.DataFrame(
        {
            "meter_id": ["00001", "00002", "00004"],
            "removed_because": ["黑屏", "complaint", "到期轮换"],
        }
    )
    found = meterlens.grade_meters(pl.concat([errors, extra]), meters)["grades"].sort("meter_id")
    assert found["grade"].to_list() == [1] * 30 + [2] * 11
    assert found["advice"].to_list() == [
        *["no_verdict", "removed_as_faulty", "removed_as_faulty", "outside_limit"],
        *["reverify"] * 26,
        *["do_not_reuse"] * 10,
        "outside_limit",
    ]


@pytest.mark.parametrize(
    ("kind", "reasons"),
    [
        (
            "fault",
            ["故障更换", "烧表", "电池欠压", "Faulty", "DISPLAY_FAILURE", "burnt out", "不正常"],
        ),
        ("complaint", ["客户申校", "用户投诉", "customer complaint", "high bill"]),
        (
            "routine",
            ["周期轮换", "非故障拆回", "无故障", "No fault found", "non-faulty", "routine"],
        ),
        ("unrecognised", ["其他", "default", "03"]),
    ],
)
def test_reasons_for_removal_are_read_in_both_languages(kind, reasons):
    assert {reason: kind_of(reason) for reason in reasons} == dict.fromkeys(reasons, kind)


def test_drift_is_shown_by_manufacturer_with_years_counted_from_the_dates():
    years, maker = np.tile([3, 6], 20), np.repeat(["A", "B"], 20)
    errors = two_tests(
        np.full(40, 0.05), 0.05 + years * np.where(maker == "A", 0.01, -0.002), manufacturer=maker
    )
    days = pl.Series(np.r_[19000 - 366 * years, np.full(40, 19000)]).cast(pl.Date)
    drift = meterlens.grade_meters(errors.with_columns(tested_at=days))["drift"]
    expected = [("A", 3, 0.03), ("A", 6, 0.06), ("B", 3, -0.006), ("B", 6, -0.012)]
    assert drift["manufacturer", "years_in_service", "drift"].rows() == expected


def test_a_meter_with_only_a_first_test_is_predicted_from_it():
    rng = np.random.default_rng(0)
    first = np.abs(rng.normal(0.1, 0.1, 1500))
    errors = two_tests(first, first + rng.normal(0, 0.03, 1500))[:2500]
    found = meterlens.grade_meters(errors)["grades"].filter(basis="predicted")
    assert found.height == 500
    assert found.select(pl.corr("risk", "mean_abs_first", method="spearman")).item() > 0.9
    assert found["reason_code"][0] == "first_error_1"


ODD = {
    "one meter": lambda e, m: (e.filter(meter_id=e["meter_id"][0]), m),
    "a few meters": lambda e, m: (e.filter(pl.col("meter_id") < "0330001000000000000060"), m),
    "no asset file": lambda e, m: (e, None),
    "no attribute": lambda e, m: (e.select("meter_id", "load_point", "error", "stage"), m[:, :1]),
    "no first test": lambda e, m: (e.filter(stage == "return"), m),
    "equal errors": lambda e, m: (e.with_columns(error=0.0), m),
    "one batch": lambda e, m: (e.drop("batch"), m.with_columns(batch=pl.lit("B"))),
    "a file of batches": lambda e, m: (e, m.unique("batch").select("batch", "model")),
    "all faulty": lambda e, m: (
        e,
        e.unique("meter_id").select("meter_id", removed_because=pl.lit("故障")),
    ),
    "mostly empty": lambda e, m: (
        e.with_columns(pl.when(error > 0.08).then(error), pl.when(error > 0).then(stage)),
        m.with_columns(
            pl.when(pl.int_range(pl.len()).shuffle(seed) % 4 == 0).then(name).alias(name)
            for seed, name in enumerate(m.columns[1:])
        ),
    ),
}


@pytest.mark.parametrize("options", [{}, {"grades": 3, "feature": "best"}, {"method": "knn"}])
@pytest.mark.parametrize("case", ODD)
def test_odd_input_gives_every_meter_a_grade(small, case, options):
    errors, meters = ODD[case](small["errors"], small["meters"])
    if "method" in options and case in ("one meter", "a few meters", "equal errors"):
        with pytest.raises(InputError, match="at least 15"):
            meterlens.grade_meters(errors, meters, lang="en", **options)
        return
    result = meterlens.grade_meters(errors, meters, **options)
    listed = [] if meters is None or "meter_id" not in meters else meters["meter_id"]
    assert sorted(result["grades"]["meter_id"]) == sorted({*errors["meter_id"], *listed})
    assert (
        result["grades"]
        .select(pl.col("risk").is_between(0, 1) & (pl.col("grade") >= 1))[:, 0]
        .all(ignore_nulls=False)
    )
    assert "nan%" not in render(result.run)


def test_no_return_test_is_refused(small):
    with pytest.raises(InputError, match="No meter has a return test"):
        meterlens.grade_meters(small["errors"].filter(stage == "first"), lang="en")
