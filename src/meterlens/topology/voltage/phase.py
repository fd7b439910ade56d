"""Which of the transformer's phases feeds each single-phase meter."""

from itertools import permutations

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, shares, unit_rows

NEIGHBOURS = 8
BORROWED = 0.9  # the weight of its neighbours' evidence in a meter's own
RIDGE = 10.0
ORDERS = np.array(list(permutations(range(3))))
CROSSED_Z = 3.0


def phase_chances(curves: Floats, meter: Ints, phase: Ints, members: Flags, heads: Flags) -> Floats:
    """Return each curve's chance of phases A, B and C, were it in the area of these members.

    A phase's customers together cause the transformer's unbalance, and each resembles its
    neighbours on the same phase. Three-phase customers anchor the names further down the lines.
    """
    if len(set(phase[heads]) & {0, 1, 2}) < 3:
        return np.full((len(curves), 3), np.nan)
    samples = curves.shape[1]
    buses = np.array([curves[heads & (phase == number)].mean(0) for number in range(3)])
    unbalance = unit_rows(buses - buses.mean(0))
    centred = curves - 0.5 * curves[members | heads].mean(0)
    named = _anchors(curves, meter, phase, members & ~heads, unbalance)
    if len(named):
        centred[named] = curves[named] - curves[named].mean(1, keepdims=True)
    centred, anchors = unit_rows(centred), named.ravel()
    voters = np.union1d(np.flatnonzero(members & (phase < 0)), anchors)
    evidence = centred @ unbalance.T * np.sqrt(samples)
    if len(voters) < 3:
        return shares(evidence / 2)
    likeness = centred @ centred[voters].T
    among = likeness[voters] + RIDGE * np.eye(len(voters))
    evidence[voters] = np.linalg.solve(among, evidence[voters]) * (1 + RIDGE)
    likeness[meter[:, None] == meter[voters]] = 0

    sure = np.eye(3)[phase[anchors]]
    nearest = np.sort(likeness, axis=1)[:, -min(NEIGHBOURS, len(voters)), None]
    weights = np.where(likeness >= nearest, np.maximum(likeness, 0) ** 2, 0)
    weights /= weights.sum(1, keepdims=True) + 1e-9
    pooled = evidence.copy()
    for _ in range(8):
        pooled[anchors] = 6 * (sure - 1 / 3)
        pooled = (1 - BORROWED) * evidence + BORROWED * weights @ pooled[voters]

    pull = likeness * np.abs(likeness)
    pull = unit_rows(pull) * np.abs(likeness).max(1, keepdims=True) * 0.05 * samples
    chances = shares(2 * pooled)
    for _ in range(2):
        chances[anchors] = sure
        chances = shares(pull @ (chances[voters] - 1 / 3) + pooled)
    return chances


def _anchors(curves: Floats, meter: Ints, phase: Ints, members: Flags, unbalance: Floats) -> Ints:
    """Return the channels of three-phase customers, unless wired in another order."""
    first = np.flatnonzero(members[:-2] & (meter[:-2] == meter[2:]) & (phase[:-2] == 0))
    named = first[:, None] + np.arange(3)
    own = unit_rows(curves[named] - curves[named].mean(1, keepdims=True))
    agreement = (own @ unbalance.T)[:, np.arange(3), ORDERS].mean(2) * np.sqrt(curves.shape[1])
    return named[agreement.max(1) - agreement[:, 0] < CROSSED_Z]
