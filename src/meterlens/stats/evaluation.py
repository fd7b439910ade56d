"""How well probabilities fit what happened."""

import numpy as np

from meterlens.stats.effects import sigmoid

CONVINCING = 3.0  # standard errors; chance gets this far about once in 700 runs
CALIBRATION_BINS = 10


def skill(p: np.ndarray, labels: np.ndarray) -> float:
    """Return by how many standard errors the scores (rows × classes) beat shuffled labels."""
    shares = np.bincount(labels, minlength=p.shape[1]) / len(labels)
    centred = p - p.mean(0)
    centred -= (centred @ shares)[:, None]
    variance = float((np.square(centred) @ shares).sum())
    if variance < 1e-12:
        return 0.0
    return float(centred[np.arange(len(p)), labels].sum()) / variance**0.5


def roc_auc(risk: np.ndarray, worse: np.ndarray) -> float:
    """Return the chance that a worse row outranks a better one; NaN without both."""
    bad, good = _by_risk(risk, worse)
    if not bad.any() or not good.any():
        return float("nan")
    return float(good @ (np.cumsum(bad) - bad / 2) / bad.sum() / good.sum())


def caught(risk: np.ndarray, worse: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the share of the worse rows among the riskiest shares of all rows. Ties share."""
    bad, good = _by_risk(risk, worse)
    if not bad.any():
        return np.full(len(shares), np.nan)
    checked, found = np.r_[0, np.cumsum(bad + good)], np.r_[0, np.cumsum(bad)]
    return np.interp(shares, checked / checked[-1], found / found[-1])


def calibration(p: np.ndarray, hits: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return what was promised and what came true in bins of like counts, and their mean gap."""
    edges = np.quantile(p, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS)
    bins = np.unique(np.digitize(p, edges), return_inverse=True)[1]
    counts = np.bincount(bins)
    promised, happened = np.bincount(bins, p) / counts, np.bincount(bins, hits) / counts
    return promised, happened, float(np.abs(promised - happened) @ counts / len(p))


def confusion(labels: np.ndarray, guesses: np.ndarray, classes: int) -> np.ndarray:
    """Return counts as true classes × guessed classes."""
    return np.bincount(labels * classes + guesses, minlength=classes**2).reshape(classes, classes)


def class_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Return each class's precision, recall and F1 from a confusion matrix."""
    right, guessed, actual = np.diag(counts), counts.sum(0), counts.sum(1)
    return {
        "precision": right / np.maximum(guessed, 1),
        "recall": right / np.maximum(actual, 1),
        "f1": 2 * right / np.maximum(guessed + actual, 1),
    }


def logistic_line(score: np.ndarray, hits: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept that turn a score into log odds (Platt's scaling)."""
    centre, scale = float(score.mean()), float(score.std()) + 1e-9
    x = np.column_stack([(score - centre) / scale, np.ones(len(score))])
    line = np.zeros(2)
    for _ in range(12):
        p = sigmoid(x @ line)
        # A standard normal prior keeps the line finite when the score separates the rows.
        line += np.linalg.solve(x.T * (p * (1 - p)) @ x + np.eye(2), x.T @ (hits - p) - line)
    return float(line[0] / scale), float(line[1] - line[0] * centre / scale)


def _by_risk(risk: np.ndarray, worse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count the worse and the better rows at each distinct risk, highest first."""
    places = np.unique(-risk, return_inverse=True)[1]
    bad = np.bincount(places, worse)
    return bad, np.bincount(places) - bad
