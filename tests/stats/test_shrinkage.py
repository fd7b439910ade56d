import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from meterlens.stats.attributes import encode
from meterlens.stats.design import Design, Term
from meterlens.stats.effects import sigmoid, softmax
from meterlens.stats.outcomes import Amount, Classes, YesOrNo
from meterlens.stats.prediction import Part, main_reasons, probabilities
from meterlens.stats.shrinkage import Fit

ROWS = 20_000


def grouped(rng, **sizes):
    codes = {name: rng.integers(size, size=ROWS) for name, size in sizes.items()}
    frame = pl.DataFrame(codes).select(pl.all().cast(pl.String).str.zfill(3))
    return codes, encode(frame)


def test_each_terms_spread_is_learnt():
    rng = np.random.default_rng(0)
    codes, x = grouped(rng, wide=150, narrow=150, idle=150)
    logits = rng.normal(0, 1, 150)[codes["wide"]] + rng.normal(0, 0.4, 150)[codes["narrow"]]
    outcome = YesOrNo(rng.random(ROWS) < sigmoid(logits))
    fit = Fit(x, [Term((name,)) for name in codes], outcome, 0).improve(12)
    np.testing.assert_allclose(np.sqrt(fit.variances[1:, 0]), [1, 0.4, 0], atol=0.13)


def test_the_fit_is_the_penalised_optimum_that_scikit_learn_finds():
    rng = np.random.default_rng(1)
    codes, x = grouped(rng, group=30)
    p = softmax(rng.normal(0, 0.7, (30, 3)))[codes["group"]]
    labels = (p.cumsum(1) < rng.random((ROWS, 1))).sum(1)
    fit = Fit(x, [Term(("group",))], Classes(labels, 3), 0).improve(10)
    dummies = np.eye(30)[codes["group"]]
    reference = LogisticRegression(C=fit.variances[1].mean(), tol=1e-8).fit(dummies, labels)
    np.testing.assert_allclose(softmax(fit.sums), reference.predict_proba(dummies), atol=0.003)
    np.testing.assert_allclose(sum(effect.of(x) for effect in fit.effects()), fit.sums, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "curve"),
    [
        ("slope", lambda v: 2 * v),
        ("ageing", lambda v: np.log(v + 0.1)),
        ("cycle", lambda v: np.sin(2 * np.pi * v)),
        ("curve", lambda v: 4 * (v - 0.5) ** 2),
    ],
)
def test_a_planted_curve_comes_back(shape, curve):
    rng = np.random.default_rng(2)
    values = rng.random(ROWS)
    outcome = Amount(curve(values) + rng.normal(size=ROWS))
    x = encode(pl.DataFrame({"v": values}))
    fit = Fit(x, [Term(along="v", shape=shape)], outcome, 0).improve(6)
    assert np.abs(fit.sums[:, 0] - curve(values)).mean() < 0.05


def test_backward_is_the_transpose_of_forward_even_with_empty_cells():
    rng = np.random.default_rng(3)
    frame = pl.DataFrame({"a": ["x", None, "y", "x"] * 5, "v": [None, *rng.random(19)]})
    design = Design(encode(frame))
    design.add([Term(), Term(("a",)), Term(("a",), "v"), Term(along="v", shape="slope")])
    coefficients, rows = rng.normal(size=(len(design.term_of), 2)), rng.normal(size=(20, 2))
    there = np.vdot(design.forward(coefficients), rows)
    assert there == pytest.approx(np.vdot(coefficients, design.backward(rows)))


def test_an_unknown_part_is_averaged_over_as_probabilities_not_as_log_odds():
    typical = np.array([[0, np.log(9)], [0, 0]])
    part = Part("batch", np.array([[0, np.log(3)], [0, 0]]), np.array([True, False]), typical)
    np.testing.assert_allclose(probabilities([part])[:, 1], [0.75, (0.9 + 0.5) / 2])


def test_reasons_are_the_parts_that_favour_the_class_most():
    def part(topic, lift):
        return Part(topic, np.array([[0, lift]]), np.array([True]), np.zeros((1, 2)))

    parts = [part("age", 0.1), part("batch", np.log(4)), part("model", -2.0)]
    reasons = main_reasons(parts, probabilities(parts), np.array([1]))
    assert reasons["topic_1", "topic_2"].row(0) == ("batch", None)
    assert reasons["times_1"][0] == pytest.approx(4)
