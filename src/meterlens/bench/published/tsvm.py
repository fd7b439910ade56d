"""Steps 3 and 4: a linear transductive SVM, its grid search, and active learning.

Labels are 1 for faulty, -1 for sound and 0 for not inspected.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.svm import LinearSVC

from meterlens.bench.layout import Array

LABELLED_COSTS = (0.003, 0.01, 0.1)
STARTING_SHARES = (1 / 64, 1 / 16, 1 / 4)  # Cu over Cl
# Swaps keep the number of each label, so the rest must start with some that are faulty.
LEAST_MISSED = 0.01
FOLDS = 3
MOST_SWAPS = 5  # rounds at each Cu
MOST_UNLABELLED = 3000  # a sample of them shapes the boundary as well as all would
ROUNDS = (0.25, 0.5, 0.75, 1.0)  # shares of the verdicts that active learning tries in turn


@dataclass(frozen=True)
class Boundary:
    weights: Array
    bias: float

    def margin(self, features: Array) -> Array:
        return features @ self.weights + self.bias


@dataclass(frozen=True)
class Trained:
    boundary: Boundary
    costs: tuple[float, float]
    """Cl, and the Cu to start from."""
    search: Array
    """F1 on held-out verdicts, as `LABELLED_COSTS` × `STARTING_SHARES`; NaN with too few."""
    rounds: list[tuple[int, float]]
    """The verdicts trained on in each round, and the share of all verdicts then wrong."""


def train(features: Array, labels: Array, enough: float, seed: int) -> Trained:
    """Choose the costs, then add verdicts nearest the boundary until under `enough` are wrong."""
    rng = np.random.default_rng(seed)
    known = np.flatnonzero(labels)
    rows = np.r_[known, rng.permutation(np.flatnonzero(labels == 0))[:MOST_UNLABELLED]]
    features, labels, known = features[rows], labels[rows], np.arange(len(known))
    search = _grid_search(features, labels, rng)
    # Of equal scores, or with none, the middle of the grid is the safest.
    ranking = np.nan_to_num(search) + 1e-9 * np.outer([0, 1, 0], [1, 2, 1])
    row, column = np.unravel_index(ranking.argmax(), ranking.shape)
    costs = LABELLED_COSTS[row], LABELLED_COSTS[row] * STARTING_SHARES[column]

    boundary = _svm(features[known], labels[known], np.full(len(known), costs[0]))
    chosen, rounds = np.zeros(len(labels), bool), []
    for share in ROUNDS:
        distance = np.where(chosen[known], -1, np.abs(boundary.margin(features[known])))
        for side in (1, -1):
            members = known[labels[known] == side]
            nearest = members[np.argsort(distance[members], kind="stable")]
            chosen[nearest[: int(np.ceil(share * len(members)))]] = True
        boundary = transduce(features, labels * chosen, *costs)
        wrong = float(np.mean(labels[known] * boundary.margin(features[known]) <= 0))
        rounds.append((int(chosen.sum()), wrong))
        if wrong < enough:
            break
    return Trained(boundary, costs, search, rounds)


def transduce(features: Array, labels: Array, labelled_cost: float, cost: float) -> Boundary:
    """Label the rest by an SVM, then swap opposite labels while Cu doubles up to Cl."""
    free = labels == 0
    boundary = _svm(features[~free], labels[~free], np.full((~free).sum(), labelled_cost))
    margin = boundary.margin(features)
    guess = np.where(free, np.where(margin > 0, 1, -1), labels)
    guess[np.flatnonzero(free)[np.argsort(-margin[free])[: int(LEAST_MISSED * free.sum())]]] = 1
    while free.any() and cost < labelled_cost:
        for _ in range(MOST_SWAPS):
            boundary = _svm(features, guess, np.where(free, cost, labelled_cost))
            swaps = swappable(np.where(free, 1 - guess * boundary.margin(features), 0), guess)
            if not len(swaps):
                break
            guess[swaps] *= -1
        cost *= 2
    return boundary


def swappable(slack: Array, labels: Array) -> Array:
    """Return the members of pairs with opposite labels whose slacks are positive and sum over 2."""
    order = np.argsort(-slack, kind="stable")
    order = order[slack[order] > 0]
    faulty, sound = order[labels[order] > 0], order[labels[order] < 0]
    pairs = np.array([faulty[: len(sound)], sound[: len(faulty)]])
    return pairs[:, slack[pairs].sum(axis=0) > 2].ravel()


def scores(flagged: Array, faulty: Array) -> dict[str, float]:
    found = int(np.sum(flagged & faulty))
    return {
        "accuracy": float(np.mean(flagged == faulty)),
        "precision": found / max(int(flagged.sum()), 1),
        "recall": found / max(int(faulty.sum()), 1),
        "f1": 2 * found / max(int(flagged.sum() + faulty.sum()), 1),
    }


def _grid_search(features: Array, labels: Array, rng: np.random.Generator) -> Array:
    search = np.full((len(LABELLED_COSTS), len(STARTING_SHARES)), np.nan)
    fold = np.full(len(labels), -1)
    for side in (1, -1):
        members = rng.permutation(np.flatnonzero(labels == side))
        if len(members) < FOLDS:
            return search
        fold[members] = np.arange(len(members)) % FOLDS
    for (row, cost), (column, share) in product(
        enumerate(LABELLED_COSTS), enumerate(STARTING_SHARES)
    ):
        flagged = np.zeros(len(labels), bool)
        for held in (fold == number for number in range(FOLDS)):
            boundary = transduce(features, labels * ~held, cost, cost * share)
            flagged[held] = boundary.margin(features[held]) > 0
        search[row, column] = scores(flagged[fold >= 0], labels[fold >= 0] > 0)["f1"]
    return search


def _svm(features: Array, labels: Array, costs: Array) -> Boundary:
    model = LinearSVC(dual=False, tol=1e-3, intercept_scaling=10)
    model.fit(features, labels, sample_weight=costs)
    return Boundary(model.coef_[0], float(model.intercept_[0]))
