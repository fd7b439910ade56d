"""The fitted learners' scores, computed from their arrays.

So a saved model holds no pickle, loads at once, and does not change when scikit-learn does.
"""

from collections.abc import Mapping

import numpy as np

from meterlens.faults.model import Arrays
from meterlens.stats.effects import Real, softmax

BLOCK_ROWS = 1024


def score_all(fitted: Mapping[str, Arrays], x: np.ndarray) -> np.ndarray:
    """Return learners × rows × classes."""
    return np.array([scores(name, one, x) for name, one in fitted.items()])


def scores(learner: str, fitted: Arrays, x: np.ndarray) -> np.ndarray:
    """Return rows × classes, each row summing to 1."""
    score = {"svm": _svm_scores, "knn": _knn_scores}.get(learner, _tree_scores)
    blocks = range(0, len(x), BLOCK_ROWS)
    return np.vstack([score(fitted, x[start : start + BLOCK_ROWS]) for start in blocks])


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
