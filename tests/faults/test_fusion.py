import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import meterlens
from meterlens.core.problems import InputError
from meterlens.faults.published import fusion, learners, scoring

REFERENCES = {
    "svm": SVC(break_ties=True),
    "tree": DecisionTreeClassifier(random_state=0),
    "knn": KNeighborsClassifier(),
    "forest": RandomForestClassifier(random_state=0),
}


@pytest.mark.parametrize("classes", [[0, 1], [0, 1, 3, 4]])
@pytest.mark.parametrize("name", REFERENCES)
def test_the_arrays_predict_as_scikit_learn_does(name, classes):
    rng = np.random.default_rng(0)
    y = rng.choice(classes, 500)
    x = (rng.normal(size=(500, 3)) + y[:, None] / 2).astype(np.float32)
    scores = scoring.scores(name, learners.fit(name, x[:300], y[:300], 5, 0), x[300:])
    assert (scores.argmax(1) == REFERENCES[name].fit(x[:300], y[:300]).predict(x[300:])).all()
    np.testing.assert_allclose(scores.sum(1), 1, rtol=1e-5)


def test_resampling_moves_each_class_halfway_to_the_median():
    y = np.repeat([0, 1, 2], [100, 40, 10])
    rows = fusion.resample(y, 0.5, np.random.default_rng(0))
    assert np.bincount(y[rows]).tolist() == [70, 40, 25]
    assert np.bincount(y[np.unique(rows)]).tolist() == [70, 40, 10]


def test_a_learners_answer_stands_when_it_names_a_class_that_it_owns():
    y = np.array([0, 0, 1, 1, 2, 2])
    checked = np.eye(3)[[[0, 0, 2, 2, 2, 1], [1, 1, 1, 1, 2, 2]]]
    new = np.eye(3)[[[0, 2, 1], [1, 1, 0]]]
    fused, winner = fusion.fuse(new, fusion.claims(checked, y))
    assert (fused.argmax(1).tolist(), winner.tolist()) == ([0, 1, 0], [0, 1, 1])


def test_fusion_learns_from_eight_types_and_is_judged_on_all(scenario):
    reports = scenario.inputs["train"][:3000]
    result = meterlens.train_faults(reports, method="fusion", learners="knn,tree,forest", repeats=1)
    trial = result.summary["evaluation"]
    assert trial["model"]["top1"] > trial["trivial"]["top1"] + 0.05
    assert result["evaluation_by_type"].height == reports["fault_type"].n_unique() > 8
    rare = reports["fault_type"].value_counts(sort=True)["count"][8:].sum()
    assert [part.count for part in result.run.left_out] == [rare]
    compared = dict(result["comparison"]["learners_code", "accuracy"].rows())
    assert len(compared) == 16
    assert compared["svm+forest"] > compared["trivial"] + 0.05
    assert list(result.summary["association"]).index("repair") < 3
    assert result.summary["unused_columns"]["restored_on"] == "afterwards"
    assert result.summary["unused_columns"]["batch"] == "not_in_method"


@pytest.mark.parametrize("names", ["svm", "svm,svm", "svm,net"])
def test_fusion_needs_two_known_learners(scenario, names):
    with pytest.raises(InputError, match="two or more"):
        meterlens.train_faults(scenario.inputs["train"], method="fusion", learners=names, lang="en")
