"""The paper's four learners, fitted by scikit-learn and kept as plain arrays."""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from meterlens.faults.model import Arrays
from meterlens.stats.effects import Real

SVM_ROWS = 4_000  # a kernel SVM's cost grows with the square of its rows
KNN_ROWS = 20_000
FOREST_ROWS = 20_000  # for each tree; bounds the size of a saved model
TREES, NEIGHBOURS = 100, 15
LEAF_ROWS = {"tree": 20, "forest": 5}
SMALL = 10_000  # rows; with fewer, leaves and neighbourhoods shrink in proportion


def fit(learner: str, x: np.ndarray, y: np.ndarray, classes: int, seed: int) -> Arrays:
    """Fit to rows in random order, whose labels run from 0 to `classes` - 1."""
    scale = min(1, len(y) / SMALL)
    if learner == "knn":
        count = min(max(5, round(NEIGHBOURS * scale)), len(y))
        hits = np.eye(classes, dtype=Real)[y[:KNN_ROWS]]
        return {"points": x[:KNN_ROWS], "hits": hits, "neighbours": np.array([count])}
    if learner == "svm":
        return _fit_svm(x[:SVM_ROWS], y[:SVM_ROWS], classes)

    settings = {"min_samples_leaf": max(1, round(LEAF_ROWS[learner] * scale)), "random_state": seed}
    if learner == "tree":
        tree = DecisionTreeClassifier(**settings).fit(x, y)
        return _flattened([tree], tree.classes_, classes)
    rows = FOREST_ROWS if len(y) > FOREST_ROWS else None
    forest = RandomForestClassifier(TREES, max_samples=rows, **settings).fit(x, y)
    return _flattened(forest.estimators_, forest.classes_, classes)


def _fit_svm(x: np.ndarray, y: np.ndarray, classes: int) -> Arrays:

    present = np.unique(y)
    pairs = list(combinations(range(len(present)), 2))
    gamma = 1 / (x.shape[1] * float(x.var()) or 1)
    points, weights, offsets = x[:1], np.zeros((1, 0)), np.zeros(0)
    if pairs:
        svm = SVC(gamma=gamma).fit(x, y)
        owner = np.repeat(np.arange(len(present)), svm.n_support_)
        dual = svm.dual_coef_
        columns = [dual[b - 1] * (owner == a) + dual[a] * (owner == b) for a, b in pairs]
        # For two classes, and only then, scikit-learn flips the signs to favour the second.
        sign = -1 if len(present) == 2 else 1
        points = svm.support_vectors_
        weights, offsets = sign * np.column_stack(columns), sign * svm.intercept_
    sides = np.zeros((len(pairs), classes))
    for row, (a, b) in enumerate(pairs):
        sides[row, present[[a, b]]] = 1, -1
    base = np.where(np.isin(np.arange(classes), present), 0, -30.0)
    arrays = {"weights": weights, "offsets": offsets, "sides": sides, "base": base}
    return {"points": points.astype(Real), "gamma": np.array([gamma]), **arrays}


def _flattened(trees: list[Any], present: np.ndarray, classes: int) -> Arrays:
    """Number all the trees' nodes together. A leaf has no children, and its row in `shares`."""
    parts = [tree.tree_ for tree in trees]
    sizes = [part.node_count for part in parts]
    roots = np.r_[0, np.cumsum(sizes)[:-1]]
    children = np.vstack([np.c_[part.children_left, part.children_right] for part in parts])
    leaves = children[:, 0] < 0
    children += np.repeat(roots, sizes)[:, None]
    children[leaves] = np.arange(leaves.sum())[:, None]
    shares = np.zeros((leaves.sum(), classes), Real)
    shares[:, present] = np.vstack([part.value[:, 0] for part in parts])[leaves]
    return {
        "roots": roots,
        "feature": np.where(leaves, -1, np.concatenate([p.feature for p in parts])).astype(
            np.int32
        ),
        "threshold": np.concatenate([part.threshold for part in parts]),
        "children": children.astype(np.int32),
        "shares": shares,
    }
