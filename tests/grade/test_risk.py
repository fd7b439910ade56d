import numpy as np
import polars as pl
import pytest

import meterlens
from meterlens.core.problems import InputError
from meterlens.grade import shrunken, stacking
from meterlens.grade.spec import GRADE
from meterlens.report.page import render
from meterlens.stats.attributes import encode
from meterlens.stats.evaluation import roc_auc

pytestmark = pytest.mark.filterwarnings("error")


def with_truth(result, fleet):
    return result["grades"].join(fleet.truth["truth"], "meter_id")


def test_risks_come_close_to_the_truth_and_are_calibrated(fleet, graded):
    rows = with_truth(graded, fleet)
    risk, true, worse = (rows[name].to_numpy() for name in ("risk", "p_worse", "worse"))
    assert rows["basis"].to_list() == ["predicted"] * 2500
    assert roc_auc(risk, worse) > roc_auc(true, worse) - 0.035
    assert risk.mean() == pytest.approx(true.mean(), abs=0.012)
    assert np.polyfit(risk, true, 1)[0] == pytest.approx(1, abs=0.15)
    trial = graded.summary["evaluation"]
    assert trial["meters"]["model"]["roc_auc"] == pytest.approx(roc_auc(risk, worse), abs=0.04)
    assert trial["batches"]["model"]["roc_auc"] < trial["meters"]["model"]["roc_auc"]
    assert trial["meters"]["model"]["brier"] < trial["meters"]["trivial"]["brier"]


@pytest.mark.parametrize(("table", "by"), [("batches", "batch"), ("stations", "station")])
def test_groups_are_ranked_by_their_true_risk(fleet, graded, table, by):
    true = with_truth(graded, fleet).group_by(by).agg(pl.col("p_worse").mean())
    ranked = graded[table].join(true, by)
    assert ranked.select(pl.corr("rank", "p_worse", method="spearman")).item() < -0.7
    assert graded[table]["in_service"].sum() == 2500
    catch = graded["catch"].filter(order=by).row(0)[1:]
    assert 0.05 < catch[0] < catch[1] < catch[2] < 1


def test_meters_removed_as_faulty_do_not_raise_the_fleets_risk(fleet, graded):
    errors, meters = fleet.inputs["errors"], fleet.inputs["meters"]
    fair = meters.filter(pl.col("removed_because").fill_null("周期轮换") == "周期轮换")
    without = meterlens.grade_meters(errors.join(fair, "meter_id", "semi"), fair)
    assert with_truth(without, fleet)["risk"].equals(with_truth(graded, fleet)["risk"])
    unaware = meterlens.grade_meters(errors, meters.drop("removed_because"), lang="en")
    assert unaware.summary["expected_worse"] > 1.07 * graded.summary["expected_worse"]
    assert "We assumed that they were removed by routine" in render(unaware.run)


def test_a_batch_that_wears_out_and_one_that_cannot_stand_harsh_sites_are_found():
    rng, rows = np.random.default_rng(0), 12_000
    batch, site, years = (rng.integers(size, size=rows) for size in (30, 12, 6))
    worn, harmed = (batch == 0) & (years >= 3), np.isin(batch, [1, 2]) & (site < 4)
    worse = rng.random(rows) < np.where(worn | harmed, 0.6, np.where(site < 4, 0.14, 0.08))
    columns = {
        "batch": batch.astype(str),
        "station": site.astype(str),
        "years_in_service": years + 3.0,
    }
    x = encode(pl.DataFrame(columns))
    risk, reasons = shrunken.fit(x, worse, np.full(rows, np.nan), 0).explain(x)
    assert risk[worn | harmed].min() > 0.4
    assert risk[~worn & ~harmed].max() < 0.25
    assert set(reasons["topic_1"].filter(worn)) == {"_wear"}
    assert set(reasons["topic_1"].filter(harmed)) == {"_harsh"}


@pytest.mark.parametrize("method", GRADE.methods)
def test_shuffled_records_are_reported_as_chance(small, method):
    meters = small["meters"].drop("removed_because").with_columns(pl.col("meter_id").shuffle(0))
    errors = small["errors"].drop("manufacturer", "batch")
    result = meterlens.grade_meters(errors, meters, method=method, compare=False)
    trial = result.summary["evaluation"]["meters"]
    assert not trial["beats_chance"]
    assert trial["model"]["roc_auc"] == pytest.approx(0.5, abs=0.13)
    assert trial["model"]["accuracy"] <= trial["trivial"]["accuracy"] + 0.01
    assert result.run.findings.answer[0].key == "grade.answer.nothing"
    assert set(result["batches"]["advice"]) == {"cannot_tell"}


def test_stacking_predicts_and_compares_its_learners_with_and_without_smote(fleet):
    result = meterlens.grade_meters(**fleet.inputs, method="stacking")
    rows = with_truth(result, fleet)
    assert roc_auc(rows["risk"].to_numpy(), rows["worse"].to_numpy()) > 0.7
    assert rows["risk"].mean() == pytest.approx(rows["p_worse"].mean(), abs=0.02)
    assert result["comparison"].select("learner", "smote").n_unique() == 10
    widths = result.summary["silhouette"]
    assert (
        result.summary["grades"],
        len(widths),
        max(widths["mean_abs"], key=widths["mean_abs"].get),
    ) == (2, 4, 2)


def test_smote_stays_between_neighbours_and_invents_no_category():
    rng = np.random.default_rng(0)
    rows, worse = np.c_[rng.choice([0, 10], 200), rng.uniform(3, 8, 200)], np.arange(200) < 30
    made, labels = stacking.oversample(rows, worse, [0], rng)
    assert np.bincount(labels).tolist() == [170, 170]
    assert set(made[:, 0]) == {0, 10}
    assert (
        rows[worse, 1].min()
        <= made[labels, 1].min()
        < made[labels, 1].max()
        <= rows[worse, 1].max()
    )


def test_leaks_are_left_out_and_named(fleet, graded):
    known = graded["grades"].select(
        "meter_id", flag=pl.col("grade").cast(pl.String) + "!", tested="mean_abs_return"
    )
    result = meterlens.grade_meters(
        fleet.inputs["errors"], fleet.inputs["meters"].join(known, "meter_id")
    )
    unused = result.summary["unused_columns"]
    assert (unused["flag"], unused["tested"]) == ("gives_away", "unknown_later")
    assert result["grades"]["risk"].equals(graded["grades"]["risk"])


def test_a_meter_of_which_nothing_is_known_has_the_usual_risk(fleet, graded):
    strangers = pl.DataFrame(
        {"meter_id": ["1", "2"], "batch": ["new", None], "manufacturer": ["new", None]}
    )
    meters = pl.concat([fleet.inputs["meters"], strangers], how="diagonal")
    rows = meterlens.grade_meters(fleet.inputs["errors"], meters)["grades"].join(
        strangers, "meter_id"
    )
    usual = graded["stations"].select(
        (pl.col("share_worse") * pl.col("returned")).sum() / pl.sum("returned")
    )
    np.testing.assert_allclose(rows["risk"], usual.item(), atol=0.02)


def test_the_order_of_the_rows_changes_nothing(fleet, graded):
    inputs = {name: frame.sample(fraction=1, shuffle=True) for name, frame in fleet.inputs.items()}
    again = meterlens.grade_meters(**inputs, lang="en")
    assert all(again[name].equals(table) for name, table in graded.tables.items())


def test_only_faulty_removals_cannot_give_a_fleets_risk(small):
    meters = small["meters"].with_columns(pl.col("removed_because") + " 故障")
    with pytest.raises(InputError, match="every returned meter was removed for a fault"):
        meterlens.grade_meters(small["errors"], meters, lang="en")
