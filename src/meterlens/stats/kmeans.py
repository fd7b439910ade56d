"""K-means, fuzzy c-means and the indices that choose k.

Written in numpy because importing scikit-learn takes longer than clustering 100,000 meters.
Points are the rows of a matrix with no NaN. Clusters are numbered from the one whose centre is
nearest zero; there are fewer than k only when the points have fewer than k distinct values.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Points: TypeAlias = NDArray[np.floating]
Labels: TypeAlias = NDArray[np.intp]

START_ROWS = 4_000  # the starts compete on a sample; only the winner sees every row
BLOCK_ROWS = 1 << 15  # distances are taken in blocks that fit the cache
MOST_ROUNDS = 300


@dataclass(frozen=True)
class Clustering:
    centres: Points
    labels: Labels


def kmeans(
    x: Points, k: int, seed: int = 0, starts: int = 4, most_rows: int | None = None
) -> Clustering:
    """Cluster by Lloyd's rounds from k-means++ starts, until no point moves.

    With `most_rows`, the centres come from a sample of that size. Every row gets a label.
    """
    rng = np.random.default_rng(seed)
    few = _sample(x, START_ROWS, rng)
    tried = [settle(few, _spread_out(few, k, rng)) for _ in range(starts)]
    best = min(tried, key=lambda one: float(np.square(few - one.centres[one.labels]).sum()))
    fitted = _sample(x, most_rows or len(x), rng)
    result = settle(fitted, best.centres)
    return result if fitted is x else Clustering(result.centres, nearest(x, result.centres))


def settle(x: Points, centres: Points) -> Clustering:
    """Run Lloyd's rounds from the given centres until no point moves."""
    labels = nearest(x, centres)
    sums, sizes = _totals(x, labels, len(centres))
    for _ in range(MOST_ROUNDS):
        centres = np.where(sizes[:, None] > 0, sums / np.maximum(sizes, 1)[:, None], centres)
        before, labels = labels, nearest(x, centres)
        moved = np.flatnonzero(before != labels)
        if not len(moved):
            break
        for side, sign in ((labels, 1), (before, -1)):
            change, count = _totals(x[moved], side[moved], len(centres))
            sums, sizes = sums + sign * change, sizes + sign * count
    return _from_zero(x, centres[sizes > 0])


def fuzzy_cmeans(
    x: Points, k: int, seed: int = 0, fuzziness: float = 2.0, most_rows: int | None = None
) -> Clustering:
    """Cluster by Bezdek's fuzzy c-means. A point's label is its highest membership."""
    fitted = _sample(x, most_rows or len(x), np.random.default_rng(seed))
    centres = kmeans(fitted, k, seed, most_rows=START_ROWS).centres
    enough = 1e-5 * float(fitted.std())
    for _ in range(MOST_ROUNDS):
        weights = memberships(fitted, centres, fuzziness) ** fuzziness
        before, centres = centres, weights.T @ fitted / weights.sum(0)[:, None]
        if np.abs(centres - before).max() <= enough:
            break
    return _from_zero(x, centres)


def memberships(x: Points, centres: Points, fuzziness: float = 2.0) -> Points:
    """Return each point's share in each fuzzy cluster."""
    squares = np.maximum(_squared_distances(x, centres), 1e-30)
    closeness = (squares.min(1, keepdims=True) / squares) ** (1 / (fuzziness - 1))
    return closeness / closeness.sum(1, keepdims=True)


def nearest(x: Points, centres: Points) -> Labels:
    labels = np.zeros(len(x), np.intp)
    half_norms = np.square(centres).sum(1)[:, None] / 2
    for start in range(0, len(x), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        closeness = centres @ x[block].T - half_norms
        # Several times faster than argmax over a short axis.
        best, chosen = closeness[0], labels[block]
        for label in range(1, len(centres)):
            np.maximum(chosen, (closeness[label] > best) * label, out=chosen)
            np.maximum(best, closeness[label], out=best)
    return labels


def silhouette(x: Points, labels: Labels, seed: int = 0, most_rows: int = 2_000) -> float:
    """Return the mean silhouette of a sample: higher is better, and NaN for one cluster."""
    rows = _sample(np.arange(len(x)), most_rows, np.random.default_rng(seed))
    own = np.unique(labels[rows], return_inverse=True)[1]
    sizes = np.bincount(own)
    if len(sizes) < 2:
        return float("nan")
    points = (x[rows] - x[rows].mean(0)).astype(np.float32)
    distances = _squared_distances(points, points)
    np.fill_diagonal(distances, 0)
    sums = np.sqrt(distances, out=distances) @ np.eye(len(sizes), dtype=np.float32)[own]
    mine = np.eye(len(sizes), dtype=bool)[own]
    inside = sums[mine] / np.maximum(sizes[own] - 1, 1)
    outside = np.where(mine, np.inf, sums / sizes).min(1)
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-30)
    return float(np.where(sizes[own] > 1, widths, 0).mean())


def davies_bouldin(x: Points, labels: Labels) -> float:
    """Return the Davies-Bouldin index: lower is better, and NaN for one cluster."""
    centres, sizes, own, squares = _scatter(x, labels)
    if len(sizes) < 2:
        return float("nan")
    radius = np.bincount(own, np.sqrt(squares)) / sizes
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)
    return float(((radius[:, None] + radius) / np.where(apart > 0, apart, np.inf)).max(1).mean())


def calinski_harabasz(x: Points, labels: Labels) -> float:
    """Return the Calinski-Harabasz index: higher is better, and NaN where it is undefined."""
    centres, sizes, _, squares = _scatter(x, labels)
    if not 1 < len(sizes) < len(x) or not squares.any():
        return float("nan")
    between = sizes @ np.square(centres - sizes @ centres / len(x)).sum(1)
    return float(between / (len(sizes) - 1) / (squares.sum() / (len(x) - len(sizes))))


def _scatter(x: Points, labels: Labels) -> tuple[Points, Labels, Labels, Points]:
    """Return the centres, their sizes, each point's cluster and its squared distance from it."""
    own = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    sums, sizes = _totals(x, own, int(own.max()) + 1)
    centres = sums / sizes[:, None]
    gaps = x - centres[own]
    return centres, sizes, own, np.einsum("ij,ij->i", gaps, gaps)


def _totals(x: Points, labels: Labels, k: int) -> tuple[Points, Labels]:
    sums: np.ndarray = np.column_stack([np.bincount(labels, column, k) for column in x.T])
    return sums, np.bincount(labels, minlength=k)


def _squared_distances(x: Points, centres: Points) -> Points:
    squares = x @ (-2 * centres.T)
    squares += np.einsum("ij,ij->i", x, x)[:, None]
    squares += np.einsum("ij,ij->i", centres, centres)
    return np.maximum(squares, 0, out=squares)


def _spread_out(x: Points, k: int, rng: np.random.Generator) -> Points:
    """Choose starting centres by k-means++."""
    centres = [x[rng.integers(len(x))]]
    squares = np.full(len(x), np.inf)
    while len(centres) < k:
        squares = np.minimum(squares, np.square(x - centres[-1]).sum(1))
        if not squares.any():
            break
        centres.append(x[rng.choice(len(x), p=squares / squares.sum())])
    return np.array(centres, np.float64)


def _from_zero(x: Points, centres: Points) -> Clustering:
    ordered = centres[np.argsort(np.linalg.norm(centres, axis=1), kind="stable")]
    return Clustering(ordered, nearest(x, ordered))


def _sample(x: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    return x if len(x) <= size else x[np.sort(rng.choice(len(x), size, replace=False))]
