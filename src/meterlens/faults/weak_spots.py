"""Weak spots: some manufacturers' models are prone to a fault in one season, age or vintage.

A spot adds one amount, which may be negative, to one type's log odds, for a set of manufacturers,
a set of models and a window on one clock. Which spots exist is uncertain, so a Gibbs sampler
averages over them. It learns how common spots are, and how large: without any, it finds none.
"""

import numpy as np

from meterlens.faults.windows import Quadratic, Windows
from meterlens.stats.effects import Real, sigmoid

CHAINS, SLOTS = 3, 10  # a type has at most SLOTS spots
ACTIVE, SIZE, SIZE_SPREAD = 0.25, 1.0, 0.5  # where the learnt priors start
START_WEIGHT = 3 * CHAINS  # in spots
COMMON_PRECISION = 3.0  # of the prior on what all products share in a window


class WeakSpots:
    """The state of several chains. Its arrays are slots × types × chains."""

    def __init__(self, windows: Windows, types: int, seed: int) -> None:
        self.windows, self.rng = windows, np.random.default_rng(seed)
        self.active, self.size, self.size_spread = ACTIVE, SIZE, SIZE_SPREAD
        shape = SLOTS, types, CHAINS
        self.amount = np.zeros(shape, Real)
        self.window = np.zeros(shape, np.intp)
        self.common = np.zeros(shape, Real)
        """The share of a spot that shows in the fleet's own curve, which the fit already holds."""
        self.chosen = [self.rng.random((*shape, m.shape[1])) < 0.5 for m in windows.members]
        """For manufacturers and for models, whether each is in the spot's set."""
        self.mean = np.zeros((types, windows.products, windows.weights.shape[1]), Real)
        """The average of the spots sampled, as weights of each product's steps."""

    def sample(self, quadratic: Quadratic, sweeps: int, share: float) -> None:
        """Redraw every spot `sweeps` times, and move the mean a `share` of the way to them."""
        explained = [self._explained(quadratic, slot) for slot in range(SLOTS)]
        left = quadratic.pull[:, None] - sum(explained)
        total = np.zeros_like(self.mean)
        for _ in range(sweeps):
            for slot in range(SLOTS):
                left += explained[slot]
                total += self._redraw_window(quadratic, left, slot)
                self._redraw_sets(quadratic, left, slot)
                explained[slot] = self._explained(quadratic, slot)
                left -= explained[slot]
            self._learn_priors()
        self.mean += share * (total / (sweeps * CHAINS) - self.mean)

    def _inside(self, slot: int, without: int | None = None) -> np.ndarray:
        """Return types × chains × products: 1 where a spot's sets hold the product."""
        inside = np.ones((*self.amount.shape[1:], self.windows.products), Real)
        for number, members in enumerate(self.windows.members):
            if number != without:
                inside *= self.chosen[number][slot] @ members.T
        return inside

    def _explained(self, quadratic: Quadratic, slot: int) -> np.ndarray:
        """Return the part of the pull that a slot's spots explain."""
        types, products, steps = self.mean.shape
        explained = np.zeros((types, CHAINS, products, steps), Real)
        on = np.nonzero(self.amount[slot])
        window = self.window[slot][on]
        rows = quadratic.curvature[on[0][:, None], self.windows.ends[window]]
        along = self.windows.signs[window][:, None] @ rows.reshape(-1, 3, products * steps)
        amounts = (self._inside(slot) - self.common[slot][..., None]) * self.amount[slot][..., None]
        explained[on] = along.reshape(-1, products, steps) * amounts[on][..., None]
        return explained

    def _redraw_window(self, quadratic: Quadratic, left: np.ndarray, slot: int) -> np.ndarray:
        """Draw each spot's window and amount, or none, given its sets. Return the expectation."""
        weights, inside = self.windows.weights, self._inside(slot)
        own = np.maximum(inside @ quadratic.information, 0)
        common = own / (quadratic.total_information + Real(COMMON_PRECISION))
        pulls = np.stack([inside, np.ones_like(inside)], 2) @ left @ weights.T
        score = pulls[:, :, 0] - common * pulls[:, :, 1]
        prior = self.size_spread**-2
        precision = own * (1 - common) + prior
        # One candidate for each sign and window.
        means = np.stack([score + prior * self.size, score - prior * self.size], 2)
        means /= precision[:, :, None]
        chances = self._chances(means, precision, prior)

        ladder = chances.reshape(*chances.shape[:2], -1).cumsum(2)
        pick = (ladder < self.rng.random((*ladder.shape[:2], 1), Real)).sum(2)
        on = pick < ladder.shape[2]
        sign, window = np.divmod(pick * on, len(weights))
        kind, chain = np.indices(on.shape, sparse=True)
        noise = self.rng.normal(size=on.shape) / np.sqrt(precision[kind, chain, window])
        self.amount[slot] = on * (means[kind, chain, sign, window] + noise)
        self.window[slot], self.common[slot] = window, common[kind, chain, window]

        expected = (chances * means).sum(2)
        shared = (expected * common).sum(1) @ weights
        return inside.transpose(0, 2, 1) @ (expected @ weights) - shared[:, None]

    def _chances(self, means: np.ndarray, precision: np.ndarray, prior: float) -> np.ndarray:
        """Return each candidate's probability. What is left of 1 is that of no spot."""
        odds = self.active / (1 - self.active) / (2 * precision.shape[2])
        cost = np.log(precision / prior) / 2 + float(prior * self.size**2 / 2 - np.log(odds))
        evidence = means**2 * (precision / 2)[:, :, None] - cost[:, :, None]
        top = np.maximum(evidence.max((2, 3), keepdims=True), 0)
        chances = np.exp(np.maximum(evidence - top, -40))
        return chances / (chances.sum((2, 3), keepdims=True) + np.exp(-top))

    def _redraw_sets(self, quadratic: Quadratic, left: np.ndarray, slot: int) -> None:
        window, amount = self.window[slot], self.amount[slot][..., None]
        pull = (left @ self.windows.weights[window][..., None])[..., 0]
        information = quadratic.information[np.arange(len(window))[:, None], :, window]
        gains = amount * pull - amount**2 * (0.5 - self.common[slot][..., None]) * information
        for number, members in enumerate(self.windows.members):
            gain = (gains * self._inside(slot, without=number)) @ members
            self.chosen[number][slot] = self.rng.random(gain.shape) < sigmoid(gain)

    def _learn_priors(self) -> None:
        sizes = np.abs(self.amount[self.amount != 0])
        count = len(sizes) + START_WEIGHT
        self.active = (len(sizes) + START_WEIGHT * ACTIVE) / (self.amount.size + START_WEIGHT)
        self.size = (float(sizes.sum()) + START_WEIGHT * SIZE) / count
        squares = float(np.square(sizes - self.size).sum()) + START_WEIGHT * SIZE_SPREAD**2
        self.size_spread = (squares / count) ** 0.5
