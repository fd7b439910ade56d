"""What a shrunken model can explain, as likelihoods of its summed effects (rows × outputs)."""

from typing import Protocol

import numpy as np

from meterlens.stats.effects import Real, sigmoid, softmax


class Outcome(Protocol):
    outputs: int

    def start(self) -> np.ndarray:
        """Return the sums that fit best when nothing is known of a row."""

    def loss(self, sums: np.ndarray) -> float: ...

    def slopes(self, sums: np.ndarray, cautious: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient of the log likelihood, and the weights of its curvature.

        Far from the fit, Newton's step overshoots wherever a rare outcome is common. Cautious
        weights lie halfway between the expected and the observed, which bounds the step.
        """


class Classes:
    """One of several classes for each row. The weights are the classes' probabilities."""

    def __init__(self, labels: np.ndarray, count: int) -> None:
        self.outputs = count
        self.hits = np.eye(count, dtype=Real)[labels]

    def start(self) -> np.ndarray:
        return np.log((self.hits.sum(0) + 0.5) / (len(self.hits) + 1))

    def loss(self, sums: np.ndarray) -> float:
        return -float(np.log(np.einsum("ij,ij->i", softmax(sums), self.hits)).sum(dtype=float))

    def slopes(self, sums: np.ndarray, cautious: bool = False) -> tuple[np.ndarray, np.ndarray]:
        p = softmax(sums)
        return self.hits - p, (p + self.hits) / 2 if cautious else p


class YesOrNo:
    outputs = 1

    def __init__(self, yes: np.ndarray) -> None:
        self.yes = yes.astype(Real)[:, None]

    def start(self) -> np.ndarray:
        return np.log((self.yes.sum(0) + 0.5) / ((1 - self.yes).sum(0) + 0.5))

    def loss(self, sums: np.ndarray) -> float:
        return -float(np.log(sigmoid((2 * self.yes - 1) * sums)).sum(dtype=float))

    def slopes(self, sums: np.ndarray, cautious: bool = False) -> tuple[np.ndarray, np.ndarray]:
        p = sigmoid(sums)
        gradient, weights = self.yes - p, p * (1 - p)
        return gradient, (weights + gradient**2) / 2 if cautious else weights


class Amount:
    """A number for each row, whose noise has a variance of about one."""

    outputs = 1

    def __init__(self, values: np.ndarray) -> None:
        self.values = values.astype(Real)[:, None]

    def start(self) -> np.ndarray:
        return self.values.mean(0)

    def loss(self, sums: np.ndarray) -> float:
        return float(np.square(self.values - sums).sum(dtype=float)) / 2

    def slopes(self, sums: np.ndarray, cautious: bool = False) -> tuple[np.ndarray, np.ndarray]:
        return self.values - sums, np.ones_like(sums)
