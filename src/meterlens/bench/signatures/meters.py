"""What meters do on a sound position: most are ordinary, and a few are odd in ways of their own.

The density is a mixture of Gaussians. Odd meters stray along one meter shape, at one load point,
along several shapes, at each point apart or in every way, each by several scales. The line's
data sets the weights.
"""

from dataclasses import dataclass

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures.cohorts import Cohort
from meterlens.bench.signatures.covariance import squares
from meterlens.bench.signatures.gaussians import FAINTEST, Family, log_densities, widened

# Standard deviations, in units of an ordinary meter's.
SHAPE_SCALES = np.array([2.3, 6.0, 18.0, 60.0])
POINT_SCALES = np.array([2.5, 6.0, 25.0, 150.0])
SMOOTH_SCALES = np.array([4.0, 16.0, 70.0])
WILD_SCALES = np.array([1.0, 3.0, 8.0, 30.0])
JAGGED_SCALES = np.array([4.0, 13.0, 45.0])
UNEVEN = 0.033  # how far a defect strays from its shape at each load point, as a share of it
STARTING_SHARE = 0.0005  # of each way of being odd
MILD, MILD_SHARE = 3.0, 0.01  # and of each that is hardly more than ordinary
STARTING_TESTS = 1000  # the weight of that guess
LINE_TESTS = 3000  # the weight of the line's shares in one batch's
SAMPLE = 24_000
BLOCK = 4096


@dataclass(frozen=True)
class Meters:
    """One cohort's tests as a sound position would explain them."""

    cohort: Cohort
    log_scale: Array
    """log(share of ordinary meters / density of the test), less the Gaussian constant."""
    odd: Array
    """The probability that the meter is not an ordinary one."""


def explain(cohorts: list[Cohort], trusted: Array) -> list[Meters]:
    """Learn how often meters are odd from the trusted tests, then apply that to all."""
    stride = int(trusted.sum()) // SAMPLE + 1
    mixtures = [_Mixture(cohort) for cohort in cohorts]
    samples = [mixture.sample(trusted[mixture.cohort.rows], stride) for mixture in mixtures]
    start = np.where(mixtures[0].scales < MILD, MILD_SHARE, STARTING_SHARE)
    start[0] = 1 - start[1:].sum()
    densities, weights = (np.hstack(parts) for parts in zip(*samples, strict=True))
    line = _shares(densities, weights, STARTING_TESTS * start)
    return [
        mixture.explain(_shares(*sample, LINE_TESTS * line))
        for mixture, sample in zip(mixtures, samples, strict=True)
    ]


def _shares(densities: Array, weights: Array, prior: Array) -> Array:
    """Expectation-maximisation of a mixture's weights, given prior counts."""
    shares = prior / prior.sum()
    for _ in range(20):
        counts = prior + shares * (densities @ (weights / (shares.astype(np.float32) @ densities)))
        shares = counts / counts.sum()
    return shares


class _Mixture:
    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        whiten, points = cohort.whiten, len(cohort.columns)
        ways = [np.outer(s, s) + UNEVEN**2 * np.eye(points) for s in cohort.shapes.meters]
        ways = [whiten.T @ way @ whiten for way in ways]
        ways = [way / max(np.trace(way), 1e-12) for way in ways]
        self.families: list[Family] = [
            widened(np.eye(points), np.append(0, WILD_SCALES)),
            widened(whiten.T @ whiten / np.mean(squares(whiten)), JAGGED_SCALES),
            widened(np.sum(ways, axis=0), SMOOTH_SCALES),
            *(widened(way, SHAPE_SCALES) for way in ways),
        ]
        shapes = np.tile(SHAPE_SCALES, len(ways))
        self.scales = np.r_[0, WILD_SCALES, JAGGED_SCALES, SMOOTH_SCALES, shapes, POINT_SCALES]
        self.points = (whiten / np.sqrt(squares(whiten))[:, None]).astype(np.float32)

    def sample(self, trusted: Array, stride: int) -> tuple[Array, Array]:
        """Return the densities of all the far tests and a share of the near, and their weights."""
        scores = self.cohort.scores
        far = squares(scores) > 4 * scores.shape[1]
        rows = np.flatnonzero(trusted & (far | (np.arange(len(far)) % stride == 0)))
        return self._densities(scores[rows])[0], np.where(far[rows], 1, stride).astype(np.float32)

    def explain(self, shares: Array) -> Meters:
        scores, weights = self.cohort.scores, shares.astype(np.float32)
        log_scale, odd = np.empty((2, len(scores)), np.float32)
        for start in range(0, len(scores), BLOCK):
            block = slice(start, start + BLOCK)
            densities, top = self._densities(scores[block])
            strays = weights[1:] @ densities[1:]
            density = strays + weights[0] * densities[0]
            log_scale[block], odd[block] = np.log(weights[0] / density) - top, strays / density
        return Meters(self.cohort, log_scale, odd)

    def _densities(self, scores: Array) -> tuple[Array, Array]:
        """Return components × tests over each test's highest, and the log of that highest."""
        logs = log_densities(self.families, scores)
        # A slip at one load point: only the likeliest point counts.
        slip = np.square(self.points @ scores.T).max(axis=0)
        gain, cost = 0.5 * (1 - POINT_SCALES**-2), np.log(POINT_SCALES * len(self.points))
        slips = logs[0] + np.outer(gain.astype(np.float32), slip) - cost.astype(np.float32)[:, None]
        logs = np.vstack([logs, slips])
        top = logs.max(axis=0)
        logs -= top
        return np.exp(np.maximum(logs, FAINTEST, out=logs), out=logs), top
