import numpy as np
import polars as pl
import pytest
from scipy import stats

from meterlens.bench.published import screening, tsvm
from meterlens.simulate.bench import PAPER, simulate
from tests.bench.lab import (
    KEY,
    add,
    check,
    f1,
    noise,
    sound,
    suspects,
)


@pytest.fixture(scope="module")
def paper():
    scenario = simulate(1, **PAPER | {"units": 10})
    return scenario.inputs["errors"], scenario.truth["truth"]


def test_the_six_statistics_skip_gaps():
    errors = np.random.default_rng(0).gamma(2, size=(60, 2))
    errors[3, 1] = np.nan
    unit = screening.Unit(errors, np.repeat(np.arange(6), 10), 6, "lof", 0)
    own = np.delete(errors[:10, 1], 3)
    expected = own.max(), own.min(), own.mean(), own.var(), stats.skew(own), stats.kurtosis(own) + 3
    assert screening.screen(unit).statistics[0, 1] == pytest.approx(expected)


def test_components_keep_all_but_a_thousandth():
    features = np.random.default_rng(0).normal(size=(500, 4)) * [10, 5, 1, 0.01]
    assert screening.principal_components(features)[0].shape == (500, 3)


@pytest.mark.parametrize("method", ["lof", "ocsvm"])
def test_a_gross_fault_is_flagged(method):
    errors = sound(units=2, positions=40, bad_meters=0)
    flagged = suspects(check(add(errors, 0.5 + noise(errors, 0.2)), method=method).positions)
    assert ("U02", "05") in flagged
    assert len(flagged) < 20


def test_the_isolation_forest_scores_faults_higher(paper):
    both = paper[1].join(check(paper[0], method="iforest").positions, KEY)
    assert both.filter(faulty=1)["score"].median() > both.filter(faulty=0)["score"].quantile(0.7)


def test_the_fence_can_be_set_by_the_expected_share(paper):
    positions = check(paper[0], method="lof", faulty_share=0.05).positions
    assert (positions["status"] == "suspect").mean() == pytest.approx(0.05, abs=0.005)


def test_without_verdicts_the_tsvm_stops_after_the_screening(paper):
    result = check(paper[0], method="lof-tsvm")
    assert result.inspect.equals(check(paper[0], method="lof").inspect)
    assert result.run.findings.actions[-1].key == "bench.action.needs_verdicts"


def test_verdicts_on_what_lof_flags_make_the_tsvm_better_than_it(paper):
    errors, truth = paper
    screened = check(errors, method="lof")
    words = pl.col("faulty").replace_strict({1: "faulty", 0: "sound"})
    verdicts = truth.join(screened.inspect, KEY, "semi").select(*KEY, verdict=words)
    learnt = check(errors, method="lof-tsvm", verdicts=verdicts)
    assert f1(learnt, truth) > f1(screened, truth) + 0.2
    by_tsvm, by_lof = learnt.summary["split_test"]
    assert by_tsvm["accuracy"] > by_lof["accuracy"]


def test_only_opposite_labels_with_large_slacks_swap():
    slack, labels = np.array([1.5, 0.6, 0.9, 1.0, 2.5, -1.0]), np.array([1, -1, 1, -1, 1, -1])
    assert set(tsvm.swappable(slack, labels)) == {0, 1, 3, 4}
    assert set(tsvm.swappable(slack * 0.6, labels)) == {3, 4}


def test_unlabelled_points_turn_the_boundary_into_the_gap():
    sides = np.repeat([1, -1], 100)
    features = np.random.default_rng(0).normal(size=(200, 2)) * [0.15, 1.0] + np.outer(
        sides, [1, 0]
    )
    labels = np.zeros(200, int)
    features[[0, 100]], labels[[0, 100]] = [[1, 1], [-1, -1]], [1, -1]
    alone = tsvm.transduce(features[[0, 100]], labels[[0, 100]], 1.0, 1 / 64)
    assert np.mean(np.sign(alone.margin(features)) == sides) < 0.9
    assert np.all(np.sign(tsvm.transduce(features, labels, 1.0, 1 / 64).margin(features)) == sides)


def test_active_learning_stops_once_the_verdicts_are_met():
    labels = np.tile([1, -1], 40)
    features = np.random.default_rng(0).normal(size=(80, 3)) * 0.2 + labels[:, None]
    assert tsvm.train(features, labels, 0.05, 0).rounds == [(20, 0.0)]
    assert [used for used, _ in tsvm.train(features, labels, 0.0, 0).rounds] == [20, 40, 60, 80]
