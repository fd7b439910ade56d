from datetime import date

import numpy as np
import polars as pl
import pytest

import meterlens
from meterlens.core.problems import InputError
from meterlens.faults import shrunken
from meterlens.faults.reports import KNOWN_BEFOREHAND, kinds_of
from meterlens.faults.spec import FAULTS_TRAIN
from meterlens.report.page import render

pytestmark = pytest.mark.filterwarnings("error")


def predictions(reports, model):
    return meterlens.predict_faults(reports, model, lang="en")["predictions"]


def true_chances(found, truth):
    p = truth.select("^p_.*$")
    guessed = [p.columns.index(f"p_{name}") for name in found["fault_1"]]
    return p.to_numpy()[np.arange(p.height), guessed], p.to_numpy()


def test_guesses_come_close_to_the_truth_with_honest_probabilities(scenario, trained):
    found = predictions(scenario.inputs["test"], trained)
    assert found["meter_id"].equals(scenario.inputs["test"]["meter_id"])
    ours, p = true_chances(found, scenario.truth["truth"])
    best, trivial = p.max(1).mean(), p.mean(0).max()
    assert best - ours.mean() < 0.2 * (best - trivial)
    assert found["p_1"].mean() == pytest.approx(ours.mean(), abs=0.03)
    assert found.select((pl.col("p_1") >= pl.col("p_2")) & (pl.col("p_2") >= pl.col("p_3")))[
        :, 0
    ].all()


def test_the_trial_is_on_later_reports_of_every_type_beside_the_trivial_guess(scenario, trained):
    trial = trained.summary["evaluation"]
    late = scenario.inputs["train"].filter(pl.col("found_on") >= date.fromisoformat(trial["since"]))
    assert trial["held_out"] == late.height == trained["evaluation_by_type"]["reports"].sum()
    assert trial["beats_chance"]
    assert trial["model"]["top1"] > trial["trivial"]["top1"] + 0.1
    assert trained.summary["unused_columns"] == {"restored_on": "afterwards"}


@pytest.mark.parametrize("method", FAULTS_TRAIN.methods)
def test_shuffled_types_are_reported_as_chance(scenario, method):
    reports = scenario.inputs["train"][:2500].with_columns(pl.col("fault_type").shuffle(1))
    result = meterlens.train_faults(reports, method=method, repeats=1, lang="en")
    trial = result.summary["evaluation"]
    assert not trial["beats_chance"]
    assert trial["model"]["top1"] < trial["trivial"]["top1"] + 0.03
    assert result["defects"].is_empty()
    for run in (result, meterlens.predict_faults(scenario.inputs["test"][:5], result)):
        assert run.run.findings.answer[0].key == "faults.answer.nothing"


def test_a_weak_spot_is_found_where_additive_effects_would_blur_it():
    rng, rows = np.random.default_rng(0), 6000
    maker, model, day = (rng.integers(size, size=rows) for size in (6, 4, 3 * 365))
    inside = (maker < 2) & (model < 2) & ((day % 365 < 45) | (day % 365 > 320))
    p = np.where(inside, 0.7, 0.2)
    reports = pl.DataFrame(
        {
            "manufacturer": maker.astype(str),
            "model": model.astype(str),
            "found_on": pl.Series(day + 18628).cast(pl.Date),
            "fault_type": np.where(rng.random(rows) < p, "battery", "other"),
        }
    )
    fitted = shrunken.fit(reports, kinds_of(reports, reports.columns[:3]), 0)
    chance = fitted.predict(reports)[0][:, fitted.types.index("battery")]
    assert chance[inside].mean() > 0.62
    assert np.abs(chance - p)[~inside].mean() < 0.03


def test_an_honest_further_column_is_used_and_leaks_are_named(scenario):
    burnt = (pl.col("fault_type") == "烧表").cast(int)
    noise = pl.int_range(pl.len()).shuffle(0) % 10
    reports = scenario.inputs["train"].with_columns(
        outdoors=pl.when(noise < 1 + 7 * burnt).then(pl.lit("yes")).otherwise(pl.lit("no")),
        part="part for " + pl.col("fault_type"),
        days=(pl.col("restored_on") - pl.col("found_on")).dt.total_days(),
    )
    result = meterlens.train_faults(reports, lang="en")
    late = dict.fromkeys(["days", "restored_on"], "afterwards")
    assert result.summary["unused_columns"] == {"part": "gives_away", **late}
    assert "gives the answer away: part" in render(result.run)
    found = predictions(reports.filter(outdoors="yes", fault_type="烧表"), result)
    assert found["reason"].str.contains("where outdoors is yes").mean() > 0.3


def test_a_typed_in_report_with_empty_cells_gets_the_usual_shares(scenario, trained):
    found = predictions(pl.DataFrame({"meter_id": ["1"]}), trained).row(0, named=True)
    shares = scenario.inputs["train"]["fault_type"]
    for rank in "123":
        assert found[f"p_{rank}"] == pytest.approx(
            (shares == found[f"fault_{rank}"]).mean(), abs=0.07
        )
    assert found["reason_code"] == "usual"


def test_a_batch_stands_for_its_manufacturer_and_model(scenario, trained):
    reports = scenario.inputs["train"][:50].drop("fault_type")
    brief = predictions(reports.drop("manufacturer", "model"), trained)
    assert brief.drop("batch").equals(predictions(reports, trained).drop("batch", "manufacturer"))


def test_unseen_values_and_repeated_meters_get_a_row_each_in_order(scenario, trained):
    reports = scenario.inputs["test"][[5, 1, 5, 3]].with_columns(
        batch=pl.lit("new"), manufacturer=pl.Series(["new", None, "new", "厂家01"])
    )
    result = meterlens.predict_faults(reports, trained)
    assert result["predictions"]["meter_id"].equals(reports["meter_id"])
    assert result["predictions"]["p_1"].is_between(0.15, 0.99).all()
    assert result.summary["unseen"] == {"manufacturer": 2, "batch": 4}


def test_the_order_of_the_rows_changes_nothing(scenario, trained):
    inputs = (
        scenario.inputs[name].sample(fraction=1, shuffle=True) for name in ("train", "meters")
    )
    again = meterlens.train_faults(*inputs, lang="en")
    assert again.run.findings.files == trained.run.findings.files
    assert all(again[name].equals(table) for name, table in trained.tables.items())


ODD = {
    "tiny": lambda reports: reports[:40],
    "types alone": lambda reports: reports.select("meter_id", "fault_type"),
    "no dates": lambda reports: reports.drop("^.*_on$"),
    "one day": lambda reports: reports.with_columns(found_on=date(2024, 1, 1)),
    "found before installed": lambda reports: reports.with_columns(installed_on="restored_on"),
    "one product": lambda r: r.with_columns(manufacturer=pl.lit("A"), model=pl.lit("B")),
    "one batch": lambda reports: reports.with_columns(batch=pl.lit("A")),
    "two types": lambda r: r.with_columns(fault_type=(pl.col("fault_type") == "烧表").cast(str)),
    "a new type": lambda r: r.with_columns(
        fault_type=(pl.col("found_on") == pl.col("found_on").max()).cast(str)
    ),
    "mostly empty": lambda reports: reports.with_columns(
        pl.when(pl.int_range(pl.len()).shuffle(seed) % 4 == 0).then(name).alias(name)
        for seed, name in enumerate([*KNOWN_BEFOREHAND, "fault_type"])
    ),
}


@pytest.mark.parametrize("method", ["shrinkage", "fusion"])
@pytest.mark.parametrize("case", ODD)
def test_odd_reports_give_a_model_that_predicts(scenario, case, method):
    reports = ODD[case](scenario.inputs["train"][:700])
    result = meterlens.train_faults(
        reports, scenario.inputs["meters"][:3000], method=method, repeats=1
    )
    found = meterlens.predict_faults(scenario.inputs["test"][:20], result)
    assert found["predictions"]["fault_1"].is_in(reports["fault_type"].implode()).all()
    assert found["predictions"].select(pl.sum_horizontal("^p_.$").is_between(0.3, 1))[:, 0].all()
    for run in (result.run, found.run):
        assert "nan%" not in render(run)


def test_one_type_is_refused(scenario):
    with pytest.raises(InputError, match="at least two"):
        meterlens.train_faults(scenario.inputs["train"].filter(fault_type="烧表"), lang="en")
