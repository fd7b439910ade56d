"""Weak batches: a few wear out at a certain age, and a few cannot stand harsh sites.

Such flaws are large and rare, which a normal prior cannot express. Each batch instead weighs
"sound" against each flaw at several sizes, with its own level integrated out on a grid. Which
sites are harsh, and how common each flaw is, are learnt along the way.
"""

import numpy as np
from scipy import sparse

from meterlens.grade.measure import YEARS
from meterlens.stats.attributes import EMPTY, Attributes
from meterlens.stats.effects import Real, bin_edges, sigmoid
from meterlens.stats.evaluation import logistic_line

STEP = 0.25  # of the grid, in log odds
LEVELS = np.arange(-8, 8)  # in steps from a batch's fitted level
SIZES = np.array([5, 8, 11])  # in steps: a flaw multiplies the odds by 3 to 16
GRID = (STEP * np.arange(LEVELS[0], LEVELS[-1] + SIZES[-1] + 1)).astype(Real)
AGES = 8
USUAL_SHARE, USUAL_WEIGHT = 0.03, 10  # of batches with each flaw, before the data; in batches
HARSH_LINE = 2.0, 0.0  # from a site's standardised risk to the log odds that it is harsh
PASSES = 2


class WeakBatches:
    """Flaws are numbered: one for each age of onset, then one for harsh sites.

    Arrays by batch and by site have one more entry, for the empty cell, which stays neutral.
    """

    def __init__(self, x: Attributes, worse: np.ndarray, site: str | None) -> None:
        self.site, self.sign = site, np.where(worse, 1, -1).astype(Real)
        self.onsets = bin_edges(x.values[YEARS], AGES) if YEARS in x.values else np.empty(0)
        self.amounts = np.zeros((len(x.levels["batch"]) + 1, len(self.onsets) + 1))
        """Batches × flaws: the expected rise in log odds."""
        self.harsh = np.zeros(len(x.levels[site]) + 1 if site else 1)
        """Each site's log odds of being harsh."""
        self._batch = x.values["batch"] % len(self.amounts)
        self._sites = self._site_of(x) % len(self.harsh)
        self._by_batch = _summing(self._batch, len(self.amounts))
        ages = len(self.onsets) + 1
        self._by_age = _summing(self._batch * ages + self._age_of(x), len(self.amounts) * ages)
        self._votes = np.zeros(x.rows)
        self._shares, self._line = np.full(2, USUAL_SHARE), HARSH_LINE

    def rises(self, x: Attributes) -> tuple[np.ndarray, np.ndarray]:
        """Return each meter's rise in log odds from wear, and from its site."""
        batch = x.values["batch"]
        wear = np.pad(self.amounts[:, :-1], ((0, 0), (1, 0))).cumsum(1)
        harsh = sigmoid(self.harsh)[self._site_of(x)]
        return wear[batch, self._age_of(x)], self.amounts[batch, -1] * harsh

    def update(
        self, logits: np.ndarray, level: np.ndarray, variance: float, place: np.ndarray
    ) -> None:
        """Weigh the flaws again. `logits` lack them, and hold each batch's fitted `level`.

        `place` is each meter's fitted effect of region and station.
        """
        likelihood = sigmoid(self.sign[:, None] * (logits[:, None] + GRID))
        by_age = (self._by_age @ np.log(likelihood)).reshape(len(self.amounts), -1, len(GRID))
        older = by_age[:, ::-1].astype(float).cumsum(1)[:, ::-1]
        levels = _means(self._batch, level, len(self.amounts))[:, None] + STEP * LEVELS
        sound = _raised(older[:, 0], 0) - np.square(levels) / (2 * max(variance, STEP**2))
        worn = np.stack([_raised(older[:, 1:], n) - _raised(older[:, 1:], 0) for n in SIZES], 2)
        never = np.full((len(sound), 1, len(SIZES), len(LEVELS)), -np.inf)
        if not self.site:
            self._weigh(sound, np.hstack([worn, never]))
            return

        risk = _means(self._sites, place / (place.std() + 1e-9), len(self.harsh))
        ratios = np.hstack([_raised(likelihood, n) / _raised(likelihood, 0) - 1 for n in SIZES])
        self._rate_sites(risk)
        for _ in range(PASSES):
            # A meter's own vote on its site must not come back to it as evidence.
            harsh = 0.999 * sigmoid(self.harsh[self._sites] - self._votes).astype(Real)
            gains = self._by_batch @ np.log(1 + harsh[:, None] * ratios)
            chances = self._weigh(sound, np.hstack([worn, gains.reshape(never.shape)]))
            self._vote(logits, chances[:, -1])
            self._rate_sites(risk)
            self._line = logistic_line(risk[:-1], sigmoid(self.harsh[:-1]))

    def _age_of(self, x: Attributes) -> np.ndarray:
        """Count the onsets that each meter has passed: none, if its years are not known."""
        years = np.nan_to_num(x.values.get(YEARS, np.zeros(x.rows)))
        return np.searchsorted(self.onsets, years, "right")

    def _site_of(self, x: Attributes) -> np.ndarray:
        return x.values[self.site] if self.site else np.full(x.rows, EMPTY)

    def _weigh(self, sound: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """Return the chances of batches × flaws × sizes × levels, and learn from them."""
        ages = len(self.onsets)
        shares = np.r_[np.full(ages, self._shares[0] / max(ages, 1)), self._shares[1]]
        odds = shares / len(SIZES) / (1 - shares.sum())
        flawed = sound[:, None, None] + gains + np.log(odds)[:, None, None]
        top = np.maximum(sound.max(1), flawed.max((1, 2, 3)))
        chances = np.exp(flawed - top[:, None, None, None])
        total = chances.sum((1, 2, 3)) + np.exp(sound - top[:, None]).sum(1)
        chances /= total[:, None, None, None]
        chances[-1] = 0
        self.amounts = chances.sum(3) @ (STEP * SIZES)
        counts = np.array([chances[:, :-1].sum(), chances[:, -1].sum()])
        self._shares = (counts + USUAL_WEIGHT * USUAL_SHARE) / (len(sound) - 1 + USUAL_WEIGHT)
        return chances

    def _vote(self, logits: np.ndarray, chances: np.ndarray) -> None:
        """Let each meter of a sensitive batch say whether its site looks harsh."""
        sensitive = chances.sum((1, 2)) + 1e-12
        level = chances.sum(1) @ (STEP * LEVELS) / sensitive
        weight, mild = sensitive[self._batch], logits + level[self._batch]
        harsh = mild + (self.amounts[:, -1] / sensitive)[self._batch]
        otherwise = np.maximum(1 - weight, 0) * sigmoid(self.sign * logits)
        if_harsh, if_mild = (weight * sigmoid(self.sign * z) + otherwise for z in (harsh, mild))
        self._votes = np.log(if_harsh / if_mild)

    def _rate_sites(self, risk: np.ndarray) -> None:
        votes = np.bincount(self._sites, self._votes, len(self.harsh))
        self.harsh = self._line[0] * risk + self._line[1] + votes
        self.harsh[-1] = self._line[1]


def _raised(on_grid: np.ndarray, steps: int) -> np.ndarray:
    """Return the values at each of `LEVELS`, raised by some steps."""
    return on_grid[..., steps : steps + len(LEVELS)]


def _means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(groups, values, count) / np.maximum(np.bincount(groups, minlength=count), 1)


def _summing(groups: np.ndarray, count: int) -> sparse.csc_array:
    """Return the matrix that sums rows by group."""
    rows = len(groups)
    return sparse.csc_array((np.ones(rows, Real), groups, np.arange(rows + 1)), (count, rows))
