"""Log densities of many Gaussians at many tests, as products of matrices.

A family is N(m·s, I + m²·V) over several sizes m. Once V is turned diagonal, each log density is
linear in a test's coordinates and their squares.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meterlens.bench.layout import Array

FAINTEST = -40.0  # fainter terms change no sum, and their exponentials are slow


@dataclass(frozen=True)
class Family:
    turn: Array
    weights: Array
    """Sizes × features: the squares, the coordinates, one, and a term of the caller's."""


def shifted(shape: Array, variation: Array, sizes: Array) -> Family:
    widths, turn = np.linalg.eigh(variation)
    precision = 1 / (1 + np.outer(sizes**2, np.maximum(widths, 0)))
    centres = np.outer(sizes, shape @ turn)
    constant = 0.5 * (np.log(precision) - precision * centres**2).sum(axis=1)
    weights = np.c_[-0.5 * precision, precision * centres, constant, np.ones(len(sizes))]
    return Family(np.ascontiguousarray(turn.T, np.float32), weights.astype(np.float32))


def widened(variation: Array, sizes: Array) -> Family:
    return shifted(np.zeros(len(variation)), variation, sizes)


def log_densities(families: Sequence[Family], scores: Array, plus: Array | float = 0.0) -> Array:
    """Return Gaussians × tests, without the constant that all share."""
    points, coordinates = scores.shape[1], np.ascontiguousarray(scores.T)
    features = np.ones((2 * points + 2, len(scores)), np.float32)
    features[-1] = plus
    logs = np.empty((sum(len(family.weights) for family in families), len(scores)), np.float32)
    start = 0
    for family in families:
        np.square(
            np.matmul(family.turn, coordinates, out=features[points:-2]), out=features[:points]
        )
        np.matmul(
            family.weights, features, out=logs[start : (start := start + len(family.weights))]
        )
    return logs


def log_sum(logs: Array, weights: Array | None = None) -> Array:
    """Return the log of the weighted sum of exponentials along the first axis."""
    top = logs.max(axis=0)
    terms = logs - top
    np.exp(np.maximum(terms, FAINTEST, out=terms), out=terms)
    total = (
        terms.sum(axis=0) if weights is None else np.tensordot(weights.astype(logs.dtype), terms, 1)
    )
    return top + np.log(total)
