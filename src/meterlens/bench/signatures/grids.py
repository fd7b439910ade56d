"""The faults that are weighed: their sizes, and their courses over a spell's tests.

Sizes are in units of the spread between meters, so one grid serves every class of meter.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from meterlens.bench.layout import Array

KINDS = ("offset", "drift", "scatter", "intermittent")
OFFSET, DRIFT, SCATTER, INTERMITTENT = range(4)
SMALLEST, LARGEST = 0.35, 350.0
BANDS = 15  # of size, for which priors are learnt
KNEE = 2.0  # the likelihood is tabulated evenly below this size, and by ratio above it
WEAR = 1.25  # the power of time by which a drift grows: a hot contact wears faster
FROM_START = 0.5  # the prior share of faults that were there before the first test


@dataclass(frozen=True)
class Resolution:
    bins: int
    """Stretches of a spell's tests, between which a fault may begin."""
    node_step: float
    size_ratio: float
    scatter_ratio: float
    shared: tuple[float, ...]
    """How much of a scatter is common to a test's load points."""
    spike_ratio: float
    rates: tuple[float, ...]
    """The shares of tests that an intermittent fault hits."""
    strength: float
    """How much a steady fault varies from test to test, as a meter seats better or worse."""
    twins: float
    """The share of tests in which a fault has exactly the shape of a meter's own defect."""

    @property
    def nodes(self) -> Array:
        last = np.ceil(np.arcsinh(LARGEST / KNEE) / self.node_step)
        return KNEE * np.sinh(self.node_step * np.arange(-last, last + 1))


SCREEN = Resolution(5, 0.75, 1.6, 3.2, (0.3,), 4.4, (0.15,), 0.35, 0.0)
CLOSE = Resolution(32, 0.3, 1.14, 1.45, (0.0, 0.45, 0.85), 1.58, (0.08, 0.18, 0.35), 0.17, 0.1)


def ladder(ratio: float, smallest: float = SMALLEST) -> Array:
    return smallest * ratio ** np.arange(0.5, np.log(LARGEST / smallest) / np.log(ratio))


def band_of(sizes: Array) -> Array:
    place = np.log(np.abs(sizes) / SMALLEST) / np.log(LARGEST / SMALLEST)
    return np.clip(place * BANDS, 0, BANDS - 1).astype(np.intp)


def band_sizes() -> Array:
    return SMALLEST * (LARGEST / SMALLEST) ** ((np.arange(BANDS) + 0.5) / BANDS)


def onset_prior(bins: int) -> Array:
    late = np.full(bins - 1, (1 - FROM_START) / max(bins - 1, 1))
    return np.append(1 - late.sum(), late)


def course(kind: int, length: int, onset: Array | int) -> Array:
    """Return a fault's strength over `length` steps, as a share of its final size."""
    since = np.arange(length) - np.asarray(onset)[..., None] + 1
    since = np.maximum(since, 0)
    return (since / since[..., -1:]) ** WEAR if kind == DRIFT else np.minimum(since, 1)


def steady_sizes(resolution: Resolution) -> Array:
    sizes = ladder(resolution.size_ratio)
    # Large faults vary from test to test in proportion, so every other size will do.
    sizes = sizes[(sizes < 12) | (np.arange(len(sizes)) % 2 == 0) | (resolution.size_ratio > 1.3)]
    return np.concatenate([-sizes[::-1], sizes])


def parabolas(resolution: Resolution, sizes: Array) -> tuple[Array, Array, Array]:
    """Return the three nodes round each size, and their weights for a value and for a slope.

    Parabolas are exact for a Gaussian's log-likelihood.
    """
    nodes, at = resolution.nodes, sizes[..., None]
    nearest = np.rint(np.arcsinh(at / KNEE) / resolution.node_step) + len(nodes) // 2
    three = np.clip(nearest, 1, len(nodes) - 2).astype(np.int32) + np.arange(-1, 2)
    own = nodes[three]
    second, third = np.roll(own, 1, axis=-1), np.roll(own, 2, axis=-1)
    divisor = (own - second) * (own - third)
    return three, (at - second) * (at - third) / divisor, (2 * at - second - third) / divisor


@cache
def steady_design(resolution: Resolution, kind: int, bins: int) -> tuple[csr_array, csr_array]:
    """Return the maps from a table of bins × nodes to the log-likelihood of sizes × onsets, and
    to its slope against a steady level."""
    strengths = steady_sizes(resolution)[:, None, None] * course(kind, bins, np.arange(bins))
    three, values, slopes = parabolas(resolution, strengths.reshape(-1, bins))
    nodes = len(resolution.nodes)
    columns = (three + nodes * np.arange(bins)[:, None]).ravel()
    starts = np.arange(0, len(columns) + 1, 3 * bins)

    def matrix(weights: Array) -> csr_array:
        entries = (weights.ravel().astype(np.float32), columns.copy(), starts.copy())
        result = csr_array(entries, shape=(len(three), bins * nodes))
        result.eliminate_zeros()
        return result

    return matrix(values), matrix(slopes)
