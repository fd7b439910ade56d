from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from meterlens import rate_suppliers
from meterlens.simulate.suppliers import simulate
from meterlens.suppliers.effects import bench_offsets
from meterlens.suppliers.effects.measures import MEASURES
from tests.browser import check_report, chromium

MAKER, ERROR = pl.col("manufacturer"), pl.col("error")


@pytest.fixture(scope="module")
def scenario():
    return simulate(1)


@pytest.fixture(scope="module")
def result(scenario):
    return rate_suppliers(scenario.inputs["errors"], lang="en")


def beside_truth(scenario, errors=None, **options):
    errors = scenario.inputs["errors"] if errors is None else errors
    makers = rate_suppliers(errors, **options).tables["suppliers"]
    return makers.join(scenario.truth["truth"], on="manufacturer", suffix="_true")


def worst_miss(makers):
    return (makers["mae"] - makers["mean_offset"]).abs().max()


def test_the_meters_own_errors_are_recovered_from_biased_units(scenario):
    makers = beside_truth(scenario)
    assert makers["failed"].to_list() == makers["failed_true"].to_list()
    assert (
        worst_miss(makers) < 0.005 < 0.015 < (makers["raw_mae"] - makers["mean_offset"]).abs().max()
    )
    assert makers.filter(pl.col("meters") < 50).select("tier", "rank", "mae").row(0) == (None,) * 3


def test_missing_readings_do_not_tilt_the_rating(scenario):
    errors = scenario.inputs["errors"]
    kept = np.random.default_rng(0).random(errors.height) > 0.3
    assert worst_miss(beside_truth(scenario, errors.filter(kept))) < 0.005


def test_very_many_batches_are_merged_for_the_bench_fit(scenario, monkeypatch):
    monkeypatch.setattr(bench_offsets, "MOST_CELLS", 120)
    assert worst_miss(beside_truth(scenario)) < 0.005


def test_without_a_class_wild_meters_leave_the_means(scenario):
    makers = beside_truth(scenario, scenario.inputs["errors"].drop("accuracy_class"))
    assert worst_miss(makers) < 0.005
    assert makers["failure_rate"].count() == makers["capability"].count() == 0


def test_the_planted_batch_and_pattern_are_found(scenario, result):
    batches = result.tables["batches"].filter(trend="departs")
    assert (
        batches["batch"].to_list()
        == scenario.truth["truth_batches"].filter("departs")["batch"].to_list()
    )
    assert batches.select("acceptance", "reason_code").row(0) == ("rejected", "bias_up+failures_up")
    meters = result.tables["meters"].drop_nulls("pattern")
    assert (
        meters.select(((MAKER == "厂家03") == (pl.col("pattern") == "high_light")).mean()).item()
        > 0.95
    )


def test_a_lasting_change_is_flagged_once():
    errors = simulate(0, planted=False).inputs["errors"]
    changed = pl.col("batch").is_in(["P003", "P004", "P005"])
    batches = rate_suppliers(errors.with_columns(error=ERROR - 0.1 * changed)).tables["batches"]
    assert batches.filter(trend="departs").select("batch", "reason_code").rows() == [
        ("P003", "bias_down")
    ]


def test_intervals_cover_the_truth_and_alike_makers_share_a_tier():
    draws = [beside_truth(simulate(seed, 4_000, kinds=4, planted=False)) for seed in range(40)]
    makers = pl.concat(draws)
    for name in MEASURES:
        covered = makers[f"{name}_true"].is_between(makers[f"{name}_low"], makers[f"{name}_high"])
        assert 0.91 < covered.mean() < 0.99, name
    pairs = [pair for draw in draws for pair in combinations(draw["kind", "tier"].rows(), 2)]
    assert np.mean([a[1] == b[1] for a, b in pairs if a[0] == b[0]]) >= 0.95
    assert np.mean([a[1] != b[1] for a, b in pairs if a[0] != b[0]]) > 0.2


def test_a_maker_alone_on_its_unit_is_not_ranked(scenario):
    alone = pl.when(MAKER == "厂家01").then(pl.lit("99")).otherwise("unit")
    result = rate_suppliers(scenario.inputs["errors"].with_columns(unit=alone), lang="en")
    row = result.tables["suppliers"].filter(MAKER == "厂家01").row(0, named=True)
    assert (row["standing"], row["tier"], row["rank"]) == ("entangled", None, None)
    assert row["bias_high"] - row["bias_low"] > 0.06
    assert "suppliers.action.mix" in [action.key for action in result.run.findings.actions]


def test_a_coarser_class_does_not_count_against_its_maker(scenario, result):
    errors = scenario.inputs["errors"]
    best = result.tables["suppliers"]["manufacturer"][0]
    coarse = errors.filter(best == MAKER).with_columns(
        meter_id="9" + pl.col("meter_id"), accuracy_class=pl.lit("2"), error=ERROR * 3
    )
    tables = rate_suppliers(pl.concat([errors, coarse])).tables
    same = ["manufacturer", "rank", "tier", "mae"]
    assert_frame_equal(tables["suppliers"].select(same), result.tables["suppliers"].select(same))
    assert tables["suppliers"]["meters"][0] == 2 * result.tables["suppliers"]["meters"][0]
    assert tables["classes"].filter(best == MAKER)["accuracy_class"].to_list() == ["B", "A"]


def test_the_order_of_rows_does_not_matter(scenario, result):
    shuffled = scenario.inputs["errors"].sample(fraction=1, shuffle=True, seed=0)
    for name, table in rate_suppliers(shuffled, lang="en").tables.items():
        assert_frame_equal(table, result.tables[name], check_exact=True)


def test_each_handout_has_its_own_failures_and_no_rival(result, tmp_path):
    report = result.save(tmp_path)
    failures, names = result.tables["failures"], result.tables["suppliers"]["manufacturer"]
    for name in names:
        page = (tmp_path / "handouts" / f"{name}.html").read_text(encoding="utf-8")
        assert [other for other in names if other in page] == [name]
        listed = [meter for meter in failures["meter_id"] if meter in page]
        assert listed == failures.filter(name == MAKER)["meter_id"].to_list()
    with chromium() as browser:
        check_report(browser, report)
        check_report(browser, tmp_path / "handouts" / "厂家02.html")
