"""What an area's energy balance says about each meter that might be in it.

A best-first search finds the sets of meters that matter. Summing over them gives each meter its
evidence, whichever other meters are in doubt.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, log_sum
from meterlens.topology.likelihood import Balance, Fit, Likelihood

DOUBTED_DAYS = 2  # evidence is cut by this many days' share: noise is never quite as modelled
SETTLED = 12.0  # log odds beyond which the search leaves a meter where other evidence puts it
NEGLIGIBLE = 9.0  # log weight below the best set
MOST_STEPS = 40
BEAM = 24
WIDE_BEAM, FEW_DAYS = 160, 16  # few days leave many sets that fit nearly as well


@dataclass(frozen=True)
class Weighed:
    odds: Floats
    """Log likelihood ratio of each meter being in the area against its not being there."""
    score: float
    """Log probability of the area's readings."""
    best: Fit


def weigh_balances(balances: list[Balance]) -> list[Weighed]:
    return [weigh_balance(balance) for balance in balances]


def weigh_balance(balance: Balance) -> Weighed:
    model, prior, days = Likelihood(balance), balance.prior, len(balance.loss)
    states, scores = _search(model, prior)
    best = model.fit(states[0])
    if (outliers := best.outliers()).any():
        model = Likelihood(balance, outliers)
        states, scores = _search(model, prior)
        best = model.fit(states[0])
    keep = scores > scores[0] - NEGLIGIBLE
    states, scores = states[keep], scores[keep]
    own, doubtful = (scores - states @ prior)[:, None], np.flatnonzero(np.abs(prior) < SETTLED)
    # A settled meter is the same in every set, and is weighed in the best alone.
    ratio = np.repeat(model.flipped(states[:1]) - own[0], len(states), axis=0)
    if len(states) > 1:
        ratio[1:, doubtful] = model.flipped(states[1:], doubtful) - own[1:]
    ratio *= np.where(states, -1, 1)
    against = np.exp(-np.clip(ratio + prior, -300, 300))
    weights = np.exp(scores - scores[0])
    odds = np.log(weights @ (1 / (1 + against)) / (weights @ (against / (1 + against)))) - prior
    score = float(log_sum(scores) - np.logaddexp(0, prior).sum())
    return Weighed(odds * days / (days + DOUBTED_DAYS), score, best)


def _search(model: Likelihood, prior: Floats) -> tuple[Flags, Floats]:
    """Return the likeliest sets of meters and their log weights, best first."""
    states = (prior > 0)[None]
    scores = model.of(states) + states @ prior
    doubtful = np.flatnonzero(np.abs(prior) < SETTLED)
    beam = WIDE_BEAM if len(model.loss) < FEW_DAYS else BEAM
    marks = _marks(len(doubtful))
    keys, fresh = np.zeros(1, np.int64), np.ones(1, bool)
    for _ in range(MOST_STEPS if len(doubtful) else 0):
        parents = states[fresh]
        trial = model.flipped(parents, doubtful) + (parents @ prior)[:, None]
        trial = (trial + np.where(parents[:, doubtful], -1, 1) * prior[doubtful]).ravel()
        best = np.argpartition(-trial, min(3 * beam, len(trial)) - 1)[: 3 * beam]
        parent, meter = np.divmod(best, len(doubtful))
        children = parents[parent]
        children[np.arange(len(best)), doubtful[meter]] ^= True
        known = len(keys)
        keys = np.concatenate([keys, keys[fresh][parent] ^ marks[meter]])
        scores = np.concatenate([scores, trial[best]])
        distinct = np.unique(keys, return_index=True)[1]
        kept = distinct[np.argsort(-scores[distinct], kind="stable")[:beam]]
        states, scores, keys = np.vstack([states, children])[kept], scores[kept], keys[kept]
        fresh = (kept >= known) & (scores > scores[0] - NEGLIGIBLE)
        if not fresh.any():
            break
    return states, scores


@cache
def _marks(count: int) -> Ints:
    """Random keys whose exclusive or names a set of meters."""
    return np.random.default_rng(0).integers(1 << 62, size=count)
