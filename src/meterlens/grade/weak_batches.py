"""Weak batches: a few wear out at a certain age, and a few cannot stand harsh sites.

Such flaws are large and rare, which a normal prior cannot express. Each batch instead weighs
"sound" against each flaw at several sizes, exactly, with its own level integrated out on a grid.
Which sites are harsh, and how common each flaw is, are learnt along the way.
"""

import numpy as np
from scipy import sparse

from meterlens.grade.measure import YEARS
from meterlens.stats.attributes import EMPTY, Attributes
from meterlens.stats.effects import Real, bin_edges, sigmoid
from meterlens.stats.evaluation import logistic_line

STEP = 0.25  # of the grid, in log odds
LEVELS = np.arange(-9, 10)  # in steps from a batch's fitted level
SIZES = (5, 8, 11)  # in steps: a flaw multiplies the odds by 3 to 16
GRID = (STEP * np.arange(LEVELS[0], LEVELS[-1] + SIZES[-1] + 1)).astype(Real)
AGES = 8
USUAL_SHARE, USUAL_WEIGHT = 0.03, 5  # of batches with each flaw, before the data; in batches
HARSH_LINE = 2.0, 0.0  # from a site's standardised risk to the log odds that it is harsh
PASSES = 3
BLOCK_ROWS = 1 << 13


class WeakBatches:
    """Flaws are numbered: one for each age of onset, then one for harsh sites."""

    def __init__(self, x: Attributes, worse: np.ndarray, site: str | None) -> None:
        self.x, self.site, self.sign = x, site, np.where(worse, 1, -1).astype(Real)
        self.onsets = bin_edges(x.values[YEARS], AGES) if YEARS in x.values else np.empty(0)
        self.batches = len(x.levels["batch"])
        # The last row and the last site stand for an empty cell, and stay neutral.
        self.amounts = np.zeros((self.batches + 1, len(self.onsets) + 1))
        """Batches × flaws: the expected rise in log odds."""
        self.sites = x.values[site] if site else np.full(x.rows, EMPTY)
        self.harsh = np.full(len(x.levels[site]) + 1 if site else 1, -40.0)
        """Each site's log odds of being harsh."""
        self._votes = np.zeros(x.rows)
        self._shares, self._line = np.full(2, USUAL_SHARE), HARSH_LINE

    def rises(self, x: Attributes) -> tuple[np.ndarray, np.ndarray]:
        """Return each meter's rise in log odds from wear, and from its site."""
        harsh = self.harsh[x.values[self.site]] if self.site else np.full(x.rows, -40.0)
        both = self._exposure(x, harsh) * self.amounts[x.values["batch"]]
        return both[:, :-1].sum(1), both[:, -1]

    def update(
        self, logits: np.ndarray, level: np.ndarray, variance: float, place: np.ndarray
    ) -> None:
        """Weigh the flaws again. `logits` lack them, and hold each batch's fitted `level`.

        `place` is each meter's fitted effect of region and station.
        """
        batch = self.x.values["batch"] % (self.batches + 1)
        levels = _means(batch, level, self.batches + 1)[:, None] + STEP * LEVELS
        prior = -np.square(levels) / (2 * max(variance, STEP**2))
        likelihood = np.empty((self.x.rows, len(GRID)), Real)
        for start in range(0, self.x.rows, BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            likelihood[rows] = np.log(sigmoid(self.sign[rows, None] * (logits[rows, None] + GRID)))
        whole = _sums(batch, np.ones((self.x.rows, 1)), likelihood, self.batches + 1)[:, 0]
        sound = whole[:, : len(LEVELS)] + prior

        sites = self.sites % len(self.harsh)
        risk = _means(sites, place / (place.std() + 1e-9), len(self.harsh))
        self._rate_sites(sites, risk)
        for _ in range(PASSES):
            # A meter's own vote on its site must not come back to it as evidence.
            exposure = self._exposure(self.x, self.harsh[sites] - self._votes)
            exposed = _sums(batch, exposure, likelihood, self.batches + 1)
            shifted = [exposed[..., size : size + len(LEVELS)] for size in SIZES]
            flawed = (
                np.stack(shifted, 2) + (sound[:, None] - exposed[..., : len(LEVELS)])[:, :, None]
            )
            chances = self._weigh(sound, flawed)
            if self.site:
                self._vote(logits, batch, chances[:, -1])
                self._rate_sites(sites, risk)
                self._line = logistic_line(risk[:-1], sigmoid(self.harsh[:-1]))

    def _exposure(self, x: Attributes, harsh: np.ndarray) -> np.ndarray:
        years = x.values.get(YEARS, np.zeros(x.rows))
        return np.column_stack([years[:, None] >= self.onsets, sigmoid(harsh)])

    def _weigh(self, sound: np.ndarray, flawed: np.ndarray) -> np.ndarray:
        """Return the chances of batches × flaws × sizes × levels, and learn from them."""
        ages = len(self.onsets)
        shares = np.r_[np.full(ages, self._shares[0] / max(ages, 1)), self._shares[1]]
        flawed = flawed + np.log(shares / len(SIZES) / (1 - shares.sum()))[:, None, None]
        top = np.maximum(sound.max(1), flawed.max((1, 2, 3)))
        chances = np.exp(flawed - top[:, None, None, None])
        total = chances.sum((1, 2, 3)) + np.exp(sound - top[:, None]).sum(1)
        chances /= total[:, None, None, None]
        chances[-1] = 0
        self.amounts = chances.sum(3) @ (STEP * np.array(SIZES))
        counts = np.array([chances[:, :-1].sum(), chances[:, -1].sum()])
        self._shares = (counts + USUAL_WEIGHT * USUAL_SHARE) / (self.batches + USUAL_WEIGHT)
        return chances

    def _vote(self, logits: np.ndarray, batch: np.ndarray, chances: np.ndarray) -> None:
        """Let each meter of a sensitive batch say whether its site looks harsh."""
        sensitive = chances.sum((1, 2)) + 1e-12
        level = chances.sum(1) @ (STEP * LEVELS) / sensitive
        weight, mild = sensitive[batch], logits + level[batch]
        harsh = mild + (self.amounts[:, -1] / sensitive)[batch]
        otherwise = np.maximum(1 - weight, 0) * sigmoid(self.sign * logits)
        if_harsh, if_mild = (weight * sigmoid(self.sign * z) + otherwise for z in (harsh, mild))
        self._votes = np.log(if_harsh / if_mild)

    def _rate_sites(self, sites: np.ndarray, risk: np.ndarray) -> None:
        votes = np.bincount(sites, self._votes, len(self.harsh))
        self.harsh = self._line[0] * risk + self._line[1] + votes
        self.harsh[-1] = self._line[1] if self.site else -40


def _means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(groups, values, count) / np.maximum(np.bincount(groups, minlength=count), 1)


def _sums(groups: np.ndarray, weights: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return groups × weightings × columns: each group's weighted sums of the values' rows."""
    rows, kinds = weights.shape
    places = (groups[:, None] * kinds + np.arange(kinds)).ravel()
    starts = np.arange(0, weights.size + 1, kinds)
    spread = sparse.csc_array((weights.ravel().astype(Real), places, starts), (count * kinds, rows))
    return (spread @ values).reshape(count, kinds, -1).astype(float)
