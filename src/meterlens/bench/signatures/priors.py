"""How common each kind, shape and size of fault is on this line, learnt with its verdicts."""

from dataclasses import dataclass

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures import grids
from meterlens.bench.signatures.evidence import Evidence
from meterlens.bench.signatures.gaussians import log_sum
from meterlens.bench.signatures.part import Part

# The starting guesses, and how many positions or faults each is worth.
FAULTY_SHARE, POSITIONS = 0.03, 60
MOST_FAULTY = 0.2
KIND_SHARES, KIND_FAULTS = np.array([0.35, 0.25, 0.2, 0.2]), 20
SHAPE_SHARES, OWN_SHAPE, SHAPE_FAULTS = [0.4, 0.35, 0.15, 0.1], 0.05, 8
SIZE_FAULTS = 4
# To do equal harm, a drift must end larger than an offset, and a rare hit must be larger still.
KIND_BANDS = np.array([0, 1, -1, 2])
TRUST = 3  # verdicts that the method's own opinion of a class of fault is worth


@dataclass(frozen=True)
class Prior:
    faulty: float
    classes: Array
    """Kinds × shapes × bands of size, summing to 1."""
    real: Array
    """Kinds × 1 × bands: the share of such patterns that an inspection would call a fault."""


def starting_prior(shapes: int, smallest: float) -> Prior:
    """`smallest` is the smallest offset that matters, in units of the spread between meters."""
    sizes = grids.band_sizes()
    allowed = np.clip(np.log(sizes / smallest) / np.log(sizes[1] / sizes[0]) + 0.5, 1e-9, 1)
    bands = _shift(allowed * np.minimum(1, 20 / sizes), KIND_BANDS)
    shape_shares = np.array(SHAPE_SHARES + [OWN_SHAPE] * (shapes - len(SHAPE_SHARES)))
    classes = KIND_SHARES[:, None, None] * shape_shares[:, None] * _unit(bands)[:, None]
    return Prior(FAULTY_SHARE, classes / classes.sum(), np.ones((len(grids.KINDS), 1, len(sizes))))


def over_onsets(evidence: Evidence, allowed: Array | None = None) -> Array:
    """Return log Bayes factors as spells × classes, over the `allowed` spells × onsets."""
    factors = evidence.factors
    if allowed is not None:
        factors = np.where(allowed[:, None, None, None], factors, np.float32(-1e6))
    return log_sum(np.moveaxis(factors, -1, 0), grids.onset_prior(factors.shape[-1]))


def log_factor(logs: Array, classes: Array) -> Array:
    """Return each spell's log Bayes factor of any fault."""
    weighted = logs.reshape(len(logs), -1).T + np.log(classes.ravel() + 1e-300)[:, None]
    return log_sum(weighted)


def learn(part: Part, spells: Array, logs: Array, start: Prior) -> Prior:
    """Fit the prior by expectation-maximisation. Spells that were not weighed count as sound."""
    known = part.spells["known"].fill_null("").to_numpy()[spells]
    top = logs.max(axis=(1, 2, 3))
    likelihoods = np.exp(np.maximum(logs - top[:, None, None, None], -60)).reshape(len(logs), -1)
    likelihoods = likelihoods.astype(np.float64)
    faulty, classes = start.faulty, start.classes
    for _ in range(20):
        fit = likelihoods @ classes.ravel()
        seems = probability(np.log(fit) + top, faulty)
        belief = np.select([known == "faulty", known == "sound"], [1, 0], seems)
        counts = ((belief / fit) @ likelihoods).reshape(classes.shape) * classes
        share = (belief.sum() + POSITIONS * FAULTY_SHARE) / (part.spells.height + POSITIONS)
        faulty, classes = min(share, MOST_FAULTY), _smooth(counts, start.classes)
    each = seems / (likelihoods @ classes.ravel())
    right, wrong = (
        ((each * (known == word)) @ likelihoods).reshape(classes.shape) * classes
        for word in ("faulty", "sound")
    )
    right, wrong = (_blur(counts.sum(axis=1))[:, None] * 2 for counts in (right, wrong))
    return Prior(float(faulty), classes, (right + TRUST) / (right + wrong + TRUST))


def probability(log_factors: Array, prior: float) -> Array:
    return np.exp(-np.logaddexp(0, np.log((1 - prior) / prior) - log_factors))


def _smooth(counts: Array, start: Array) -> Array:
    """Return class shares from expected counts. Kinds pool what they know of shapes and sizes."""
    kinds = _unit(counts.sum(axis=(1, 2)) + KIND_FAULTS * KIND_SHARES)
    shapes = counts.sum(axis=2)
    shapes = np.repeat([shapes[:2].sum(axis=0), shapes[2:].sum(axis=0)], 2, axis=0)
    shapes = _unit(shapes + SHAPE_FAULTS * _unit(start.sum(axis=2)))
    own, allowed = counts.sum(axis=1), _unit(start.sum(axis=1))
    pooled = _shift(_shift(own, -KIND_BANDS).sum(axis=0), KIND_BANDS)
    mask = np.minimum(allowed / allowed.max(axis=1, keepdims=True) * 50, 1)
    sizes = _unit(_blur(own + 0.5 * pooled) * mask + SIZE_FAULTS * allowed)
    return kinds[:, None, None] * shapes[:, :, None] * sizes[:, None]


def _shift(bands: Array, steps: Array) -> Array:
    """Move each kind's bands up by its steps."""
    source = np.arange(grids.BANDS) - steps[:, None]
    inside = np.clip(source, 0, grids.BANDS - 1)
    moved = np.take_along_axis(np.broadcast_to(bands, source.shape), inside, axis=1)
    return np.where(source == inside, moved, 1e-9)


def _blur(bands: Array) -> Array:
    padded = np.pad(bands, ((0, 0), (1, 1)))
    return 0.7 * bands + 0.15 * (padded[:, 2:] + padded[:, :-2])


def _unit(shares: Array) -> Array:
    return shares / shares.sum(axis=-1, keepdims=True)
