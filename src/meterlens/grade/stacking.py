"""The published method of Li Mingkai et al.: SMOTE, then SVM, KNN, GBDT and XGBoost under XGBoost.

Only the rows that a base learner fits are oversampled. The second layer learns from real rows
that the base learners had not seen, so its output is a probability.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from threadpoolctl import ThreadpoolController
from xgboost import XGBClassifier

from meterlens.stats.attributes import Attributes
from meterlens.stats.effects import sigmoid
from meterlens.stats.evaluation import logistic_line

Scorer: TypeAlias = Callable[[np.ndarray], np.ndarray]

FOLDS, NEIGHBOURS = 5, 5
SVM_ROWS = 4_000  # a kernel SVM's cost grows with the square of its rows
SMOTE_ROWS = 3_000  # so does the search for neighbours; more worse meters are taken in parts
BLOCK_ROWS = 4_096
OPENMP = ThreadpoolController().select(user_api="openmp")


@dataclass(frozen=True)
class Stack:
    learners: Sequence[str]
    middles: np.ndarray
    """What stands for an empty number."""
    folds: Sequence[Sequence[Scorer]]
    lines: Sequence[tuple[float, float]]
    """For each learner alone, from its score to log odds."""
    top: XGBClassifier | None

    def predict(self, x: Attributes) -> np.ndarray:
        return self.risks(x)["stacking" if self.top else self.learners[0]]

    def risks(self, x: Attributes) -> dict[str, np.ndarray]:
        """Return the risks by each learner alone, and by `stacking` if there are several."""
        rows = _matrix(x)
        rows = np.where(np.isnan(rows), self.middles, rows)
        scores = np.mean([[score(rows) for score in fold] for fold in self.folds], axis=0)
        risks = {
            name: sigmoid(slope * score + intercept)
            for name, score, (slope, intercept) in zip(
                self.learners, scores, self.lines, strict=True
            )
        }
        if self.top:
            risks["stacking"] = self.top.predict_proba(scores.T)[:, 1].astype(float)
        return risks


def fit(x: Attributes, worse: np.ndarray, learners: Sequence[str], smote: bool, seed: int) -> Stack:
    rng, rows = np.random.default_rng(seed), _matrix(x)
    middles = np.array([np.median(c[~np.isnan(c)]) if np.isfinite(c).any() else 0 for c in rows.T])
    rows = np.where(np.isnan(rows), middles, rows)
    categories = [place for place, name in enumerate(x.values) if name in x.levels]
    fold_of = np.empty(x.rows, int)
    fold_of[np.lexsort((rng.random(x.rows), worse))] = np.arange(x.rows) % FOLDS

    folds, held_out = [], np.zeros((x.rows, len(learners)))
    for fold in range(FOLDS):
        held = fold_of == fold
        known, labels = rows[~held], worse[~held]
        if smote:
            known, labels = oversample(known, labels, categories, rng)
        order = rng.permutation(len(labels))
        folds.append([_fitted(name, known[order], labels[order], seed) for name in learners])
        held_out[held] = np.column_stack([score(rows[held]) for score in folds[-1]])
    top = None
    if len(learners) > 1:
        top = XGBClassifier(max_depth=2, learning_rate=0.1, n_jobs=1, random_state=seed)
        top.fit(held_out, worse)
    return Stack(learners, middles, folds, [logistic_line(s, worse) for s in held_out.T], top)


def oversample(
    rows: np.ndarray, worse: np.ndarray, categories: list[int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the smaller grade up to the larger with points between near neighbours.

    A new point is b + r·(e - b) in its numbers, and takes its categories from the nearer of the
    two. imbalanced-learn's SMOTENC does much the same, and took longer than all the learners.
    """
    smaller = worse if worse.mean() < 0.5 else ~worse
    few, wanted = rng.permutation(rows[smaller]), len(rows) - 2 * int(smaller.sum())
    if len(few) <= NEIGHBOURS:
        return rows, worse
    parts = np.array_split(np.arange(len(few)), -(-len(few) // SMOTE_ROWS))
    neighbours = np.vstack([part[_neighbours(few[part], categories)] for part in parts])
    bases = rng.integers(len(few), size=wanted)
    b, e = few[bases], few[neighbours[bases, rng.integers(NEIGHBOURS, size=wanted)]]
    r = rng.random((wanted, 1))
    made = b + r * (e - b)
    made[:, categories] = np.where(r < 0.5, b, e)[:, categories]
    return np.vstack([rows, made]), np.r_[worse, np.full(wanted, worse[smaller][0])]


def _neighbours(rows: np.ndarray, categories: list[int]) -> np.ndarray:
    """A different category counts as far as a number's standard deviation."""
    distances = np.zeros((len(rows), len(rows)), np.float32)
    for place, column in enumerate(rows.T.astype(np.float32)):
        if place in categories:
            distances += column[:, None] != column
        else:
            distances += np.square((column[:, None] - column) / (column.std() or 1))
    np.fill_diagonal(distances, np.inf)
    return np.argpartition(distances, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]


def _matrix(x: Attributes) -> np.ndarray:
    """Return categories as their codes, as the paper does."""
    return np.column_stack([np.zeros(x.rows), *x.values.values()][bool(x.values) :]).astype(float)


def _fitted(learner: str, rows: np.ndarray, worse: np.ndarray, seed: int) -> Scorer:
    if learner == "svm":
        return _svm(rows[:SVM_ROWS], worse[:SVM_ROWS])
    model = {
        "knn": lambda: KNeighborsClassifier(min(5 * NEIGHBOURS, len(rows) // 2)),
        "gbdt": lambda: HistGradientBoostingClassifier(early_stopping=False, random_state=seed),
        "xgboost": lambda: XGBClassifier(n_jobs=1, random_state=seed),
    }[learner]()
    # OpenMP's limit is each thread's own, and pools that fight for the cores crawl.
    with OPENMP.limit(limits=1):
        model.fit(rows, worse)

    def score(new: np.ndarray) -> np.ndarray:
        with OPENMP.limit(limits=1):
            return model.predict_proba(new)[:, 1]

    return score


def _svm(rows: np.ndarray, worse: np.ndarray) -> Scorer:
    if worse.all() or not worse.any():
        return lambda new: np.zeros(len(new))
    centre, scale, gamma = rows.mean(0), rows.std(0) + 1e-9, 1 / rows.shape[1]
    svm = SVC(gamma=gamma).fit((rows - centre) / scale, worse)
    points, weights = svm.support_vectors_.astype(np.float32), svm.dual_coef_[0].astype(np.float32)

    def score(new: np.ndarray) -> np.ndarray:
        # As `decision_function`, but by matrix products, which are ten times as fast.
        scaled = ((new - centre) / scale).astype(np.float32)
        blocks = np.array_split(scaled, -(-len(new) // BLOCK_ROWS))
        margins = [rbf_kernel(block, points, gamma) @ weights for block in blocks]
        return np.concatenate(margins) + svm.intercept_[0]

    return score
