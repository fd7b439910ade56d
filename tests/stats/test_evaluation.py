import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats.contingency import association, crosstab
from sklearn import metrics

from meterlens.core.problems import InputError
from meterlens.stats import evaluation
from meterlens.stats.attributes import encode
from meterlens.stats.effects import sigmoid
from meterlens.stats.screening import cramers_v, screen


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), min_size=1, max_size=40))
def test_measures_match_scikit_learn_with_ties(pairs):
    guesses, labels = np.array([(0, 0), (1, 1), *pairs]).T
    worse = labels > 0
    assert evaluation.roc_auc(guesses, worse) == pytest.approx(
        metrics.roc_auc_score(worse, guesses)
    )
    ours = evaluation.class_scores(evaluation.confusion(labels, guesses, 5))
    theirs = metrics.precision_recall_fscore_support(
        labels, guesses, labels=range(5), zero_division=0
    )
    np.testing.assert_allclose(list(ours.values()), theirs[:3])


def test_tied_meters_share_what_is_caught():
    risk, worse = np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False])
    np.testing.assert_allclose(evaluation.caught(risk, worse, np.array([0.25, 0.5])), [0.5, 0.75])


def test_skill_is_a_standard_score_on_shuffled_labels():
    rng = np.random.default_rng(0)
    p, labels = rng.dirichlet([5, 2, 1], 300), rng.choice(3, 300, p=[0.7, 0.2, 0.1])
    scores = [evaluation.skill(p, rng.permutation(labels)) for _ in range(1000)]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.08)


def test_calibration_measures_overconfidence_and_a_line_repairs_it():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1, 50_000)
    hits = rng.random(50_000) < sigmoid(logits - 1)
    assert evaluation.calibration(sigmoid(logits - 1), hits)[2] < 0.01
    assert evaluation.calibration(sigmoid(3 * logits), hits)[2] > 0.1
    assert evaluation.logistic_line(3 * logits, hits) == pytest.approx((1 / 3, -1), abs=0.04)


@pytest.fixture(scope="module")
def record():
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 2000, p=[0.5, 0.3, 0.15, 0.05])
    noise = rng.integers(4, size=2000)
    frame = pl.DataFrame(
        {
            "honest": np.where(rng.random(2000) < 0.5, labels, noise).astype(str),
            "batch": labels.astype(str),
            "part": np.where(rng.random(2000) < 0.95, labels, noise).astype(str),
            "cost": 100.0 * labels + rng.normal(0, 5, 2000),
            "note": [f"kind {n % 2}" if label == 3 else None for n, label in enumerate(labels)],
            "处理人": noise.astype(str),
            "RepairCrew": noise.astype(str),
            "prefixed": noise.astype(str),
            "when": [f"2023-01-0{n + 1}" for n in noise],
            "ticket": np.arange(2000).astype(str),
            "序号": np.arange(2000.0),
            "voltage": ["220V"] * 2000,
        }
    )
    return frame, labels


def test_leaks_are_left_out_and_named_and_honest_columns_stay(record):
    screened = screen(*record, trusted=["batch"], options={})
    assert screened.used == ["honest", "batch", "prefixed"]
    assert screened.unused == {
        **dict.fromkeys(["part", "cost", "note"], "gives_away"),
        **dict.fromkeys(["处理人", "RepairCrew"], "afterwards"),
        "when": "date",
        **dict.fromkeys(["ticket", "序号"], "identifier"),
        "voltage": "constant",
    }


def test_the_user_overrules_the_screening(record):
    screened = screen(*record, [], {"use": "处理人，cost", "ignore": "honest"})
    assert screened.used == ["cost", "处理人", "prefixed"]
    with pytest.raises(InputError, match="colour"):
        screen(*record, [], {"ignore": "colour"})


def test_a_column_that_the_rows_to_predict_lack_is_left_out(record):
    later = record[0].with_columns(honest=None)
    assert screen(*record, [], {}, later).unused["honest"] == "unknown_later"


def test_cramers_v_matches_scipy_but_has_no_bias(record):
    frame, labels = record
    x = encode(frame)
    plain = association(crosstab(frame["honest"], labels).count)
    assert cramers_v(x, "honest", labels) == pytest.approx(plain, abs=0.005)
    assert cramers_v(x, "ticket", labels) < 0.05
