"""The paper's four learners, fitted by scikit-learn and kept as plain arrays.

Scores are computed here from those arrays, so a saved model holds no pickle and does not change
when scikit-learn does.
"""

from itertools import combinations
from typing import Any

import numpy as np

from meterlens.faults.model import Arrays
from meterlens.stats.effects import Real, softmax

SVM_ROWS = 4_000  # a kernel SVM's cost grows with the square of its rows
KNN_ROWS = 20_000
FOREST_ROWS = 20_000  # for each tree; bounds the size of a saved model
TREES, NEIGHBOURS = 100, 15
LEAF_ROWS = {"tree": 20, "forest": 5}
SMALL = 1_000  # rows; with fewer, leaves and neighbourhoods shrink in proportion
BLOCK_ROWS = 1024


def fit(learner: str, x: np.ndarray, y: np.ndarray, classes: int, seed: int) -> Arrays:
    """Fit to rows in random order, whose labels run from 0 to `classes` - 1."""
    scale = min(1, len(y) / SMALL / 10)
    if learner == "knn":
        count = min(max(5, round(NEIGHBOURS * scale)), len(y))
        hits = np.eye(classes, dtype=Real)[y[:KNN_ROWS]]
        return {"points": x[:KNN_ROWS], "hits": hits, "neighbours": np.array([count])}
    if learner == "svm":
        return _fit_svm(x[:SVM_ROWS], y[:SVM_ROWS], classes)
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    settings = {"min_samples_leaf": max(1, round(LEAF_ROWS[learner] * scale)), "random_state": seed}
    if learner == "tree":
        tree = DecisionTreeClassifier(**settings).fit(x, y)
        return _flattened([tree], tree.classes_, classes)
    rows = FOREST_ROWS if len(y) > FOREST_ROWS else None
    forest = RandomForestClassifier(TREES, max_samples=rows, **settings).fit(x, y)
    return _flattened(forest.estimators_, forest.classes_, classes)


def scores(learner: str, fitted: Arrays, x: np.ndarray) -> np.ndarray:
    """Return rows × classes, each row summing to 1."""
    score = {"svm": _svm_scores, "knn": _knn_scores}.get(learner, _tree_scores)
    blocks = range(0, len(x), BLOCK_ROWS)
    return np.vstack([score(fitted, x[start : start + BLOCK_ROWS]) for start in blocks])


def _fit_svm(x: np.ndarray, y: np.ndarray, classes: int) -> Arrays:
    from sklearn.svm import SVC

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


def _svm_scores(svm: Arrays, x: np.ndarray) -> np.ndarray:
    """Count each pair of classes' votes, and break ties by the margins."""
    kernel = np.exp(-svm["gamma"] * _squared_distances(x, svm["points"]))
    margins = kernel @ svm["weights"] + svm["offsets"]
    confidence = margins @ svm["sides"]
    votes = np.sign(margins) @ svm["sides"] / 2
    return softmax(svm["base"] + votes + confidence / (3 * (np.abs(confidence) + 1)))


def _knn_scores(knn: Arrays, x: np.ndarray) -> np.ndarray:
    distances = _squared_distances(x, knn["points"])
    last = int(knn["neighbours"][0]) - 1
    # All the points tied at the last place vote, so no library's order of ties matters.
    reach = np.partition(distances, last, axis=1)[:, last, None] + 1e-9
    votes = (distances <= reach).astype(Real) @ knn["hits"]
    return votes / votes.sum(1, keepdims=True)


def _squared_distances(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, points = x.astype(float), points.astype(float)
    squares = x @ (-2 * points.T)
    squares += np.square(points).sum(1)
    squares += np.square(x).sum(1)[:, None]
    return squares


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


def _tree_scores(trees: Arrays, x: np.ndarray) -> np.ndarray:
    count, children = len(trees["roots"]), trees["children"].ravel()
    nodes = np.repeat(trees["roots"], len(x))
    starts, values = np.tile(np.arange(len(x)) * x.shape[1], count), x.ravel()
    moving = np.flatnonzero(trees["feature"][nodes] >= 0)
    while len(moving):
        at = nodes[moving]
        right = values[starts[moving] + trees["feature"][at]] > trees["threshold"][at]
        nodes[moving] = at = children[2 * at + right]
        moving = moving[trees["feature"][at] >= 0]
    return trees["shares"][children[2 * nodes]].reshape(count, len(x), -1).mean(0, dtype=float)
