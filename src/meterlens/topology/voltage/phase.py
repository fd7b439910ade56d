"""Which of the transformer's phases feeds each single-phase meter."""

from itertools import permutations

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, shares, unit_rows

SLOW_PART = 0.3  # of the previous reading, taken out: sun and daily habits move all phases alike
NEIGHBOURS = 8
BORROWED = 0.9  # the most weight that its neighbours' evidence has in a meter's own
RIDGE = 10.0
ANCHOR_Z = 10.0
PULL, MOST_SAMPLES = 0.1, 100  # log odds, for each sample, of sharing a phase with a twin
ORDERS = np.array(list(permutations(range(3))))
CROSSED_Z = 3.0


def phase_chances(curves: Floats, meter: Ints, phase: Ints, members: Flags, heads: Flags) -> Floats:
    """Return each curve's chance of phases A, B and C, were it in the area of these members.

    A phase's customers together cause the transformer's unbalance, and each resembles its
    neighbours on the same phase. Three-phase customers anchor the names further down the lines.
    """
    if not {0, 1, 2} <= set(phase[heads].tolist()):
        return np.full((len(curves), 3), np.nan)
    curves = curves[:, 1:] - SLOW_PART * curves[:, :-1]
    samples = curves.shape[1]
    buses = np.array([curves[heads & (phase == number)].mean(0) for number in range(3)])
    unbalance = unit_rows(buses - buses.mean(0))
    anchors = _anchors(curves, meter, phase, members & ~heads, unbalance).ravel()
    voters = np.union1d(np.flatnonzero(members & (phase < 0)), anchors)
    curves = unit_rows(curves - 0.5 * curves[members | heads].mean(0))
    evidence = curves @ unbalance.T * samples**0.5
    if len(voters) < 3:
        return shares(evidence / 2)
    likeness = curves @ curves[voters].T
    # Regressing on all voters at once keeps a large cluster from counting its evidence many times.
    among = likeness[voters] + RIDGE * np.eye(len(voters))
    evidence[voters] = np.linalg.solve(among, evidence[voters]) * (1 + RIDGE)
    likeness[meter[:, None] == meter[voters]] = 0
    if len(anchors):
        closest = np.maximum(likeness[:, np.searchsorted(voters, anchors)], 0)
        closest = closest.reshape(len(curves), -1, 3).max(1) ** 3 * samples**0.5
        evidence += closest - closest.mean(1, keepdims=True)

    sure = np.eye(3)[phase[anchors]]
    pooled = _pooled(evidence, likeness, voters, anchors, ANCHOR_Z * (sure - 1 / 3))
    pull = unit_rows(likeness * np.abs(likeness)) * np.abs(likeness).max(1, keepdims=True)
    pull *= PULL * min(samples, MOST_SAMPLES)
    chances = shares(2 * pooled)
    for _ in range(2):
        chances[anchors] = sure
        chances = shares(pull @ (chances[voters] - 1 / 3) + pooled)
    return chances


def _pooled(
    evidence: Floats, likeness: Floats, voters: Ints, anchors: Ints, sure: Floats
) -> Floats:
    """Spread evidence among nearest neighbours, as far as they are alike."""
    nearest = np.sort(likeness, axis=1)[:, -min(NEIGHBOURS, len(voters)), None]
    weights = np.where(likeness >= nearest, np.maximum(likeness, 0) ** 2, 0)
    weights *= BORROWED / (weights.sum(1, keepdims=True) + 0.5)
    own = (1 - weights.sum(1, keepdims=True)) * evidence
    pooled = evidence.copy()
    for _ in range(8):
        pooled[anchors] = sure
        pooled = own + weights @ pooled[voters]
    return pooled


def _anchors(curves: Floats, meter: Ints, phase: Ints, members: Flags, unbalance: Floats) -> Ints:
    """Return the channels of three-phase customers, unless wired in another order."""
    first = np.flatnonzero(members[:-2] & (meter[:-2] == meter[2:]) & (phase[:-2] == 0))
    named = first[:, None] + np.arange(3)
    own = unit_rows(curves[named] - curves[named].mean(1, keepdims=True))
    agreement = (own @ unbalance.T)[:, np.arange(3), ORDERS].mean(2) * np.sqrt(curves.shape[1])
    return named[agreement.max(1) - agreement[:, 0] < CROSSED_Z]
