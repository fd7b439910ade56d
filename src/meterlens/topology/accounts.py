"""Every area's energy balance, kept in step with the odds of who is in it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from meterlens.core.context import Context
from meterlens.topology.arrays import (
    MAD_TO_SD,
    Flags,
    Floats,
    Ints,
    log_sum,
    shares,
    slices,
    split_by,
    sum_by,
)
from meterlens.topology.balance import (
    MEMORIES,
    NOISE_LEVELS,
    Balance,
    Norms,
    Weighed,
    fit_memories,
    weigh_balances,
)
from meterlens.topology.choices import Choices
from meterlens.topology.network import Network
from meterlens.topology.steps import Trial, try_steps
from meterlens.topology.use import Use

LATEST_DAYS = 92  # the question is where a meter is now, and cost grows with the cube of days
FEWEST_DAYS = 3
AREAS_A_PART = 48
MEMORY_SAMPLE = 16  # areas from which the memory of the noise is learnt
NORM_WEIGHT = 1.5  # areas that the default norms are worth
MEMORY_PRIOR = np.array([-3.0, -1.0, 0.0, 0.0])  # too short a memory would overstate the evidence
LEAST_EXPORT = -0.01  # the loss rate below which an area may be exporting
SUN_SD = 0.1  # between one area's export and another's
CANDIDATES = 3
MOST_SEARCHED = 2048  # areas searched for one meter, which keeps the search linear


class Accounts:
    def __init__(self, network: Network, use: Use, regions: list[Ints]) -> None:
        """`regions` are groups of areas that lie near each other, and so share their weather."""
        self.network, count = network, len(network.areas)
        recent = slice(max(0, use.days - LATEST_DAYS), None)
        self.day = use.first_day + np.arange(use.days)[recent]
        self.known: Flags = np.asarray(use.read[:, recent].any(1))
        self.net = (use.forward - use.reverse)[:, recent]
        self.variance, self.covariance = use.variance[:, recent], use.covariance[:, recent]
        self.heads = np.where(network.is_transformer, network.recorded, -1)
        self.supply = sum_by(self.heads, use.forward[:, recent], count)
        read = sum_by(self.heads, use.read[:, recent], count)
        working = (read == np.bincount(self.heads + 1, minlength=count + 1)[1:, None]) & (read > 0)
        self.open = (working.sum(1) >= FEWEST_DAYS) & (self.supply.sum(1) > 0)
        self.norms, self.regions = Norms(), regions
        self.sun, self.doubt = np.zeros((2, *self.supply.shape))
        self.weighed: dict[int, Weighed] = {}

    def weigh(self, choices: Choices, since: Ints, before: Ints, context: Context) -> None:
        """Set the energy odds of every choice, and learn what loss and noise are usual."""
        areas = np.flatnonzero(self.open)
        rows = split_by(choices.area, len(self.open))
        balances = self._balances(choices, rows, since, before)
        sample = list(islice(balances, MEMORY_SAMPLE))
        balances = chain(sample, balances)
        parts = (list(islice(balances, AREAS_A_PART)) for _ in slices(len(areas), AREAS_A_PART))
        results = (each for part in context.map(weigh_balances, parts) for each in part)
        for area, weighed in zip(areas.tolist(), results, strict=True):
            choices.energy[rows[area]] = weighed.odds * self.known[choices.meter[rows[area]]]
            self.weighed[area] = weighed
        pairs = zip(sample, self.weighed.values(), strict=False)
        fits = sum(fit_memories(balance, weighed.residual) for balance, weighed in pairs)
        memory = MEMORIES[np.argmax(fits + MEMORY_PRIOR)]
        self.norms = replace(_norms(list(self.weighed.values())), memory=memory)
        self._learn_sun()

    def find_steps(self, choices: Choices, since: Ints, before: Ints, context: Context) -> Flags:
        """Set `since` for the meters without voltage of each re-cut area, and mark them."""
        areas, rows = np.flatnonzero(self.open), split_by(choices.area, len(self.open))
        blind = ~choices.compared & ~choices.pinned & self.known
        free = choices.is_home & blind[choices.meter]
        balances = self._balances(choices, rows, since, before)
        trials = (
            Trial(balance, free[rows[area]], self.weighed[area])
            for area, balance in zip(areas.tolist(), balances, strict=True)
        )
        parts = (list(islice(trials, AREAS_A_PART)) for _ in slices(len(areas), AREAS_A_PART))
        found = [each for part in context.map(try_steps, parts) for each in part]
        doubted = np.zeros(len(since), bool)
        for area, step in zip(areas, found, strict=True):
            if step:
                meters = choices.meter[rows[area][step[1]]]
                since[meters], doubted[meters] = self.day[step[0]], True
        return doubted

    def _learn_sun(self) -> None:
        """Read the sun's swing off areas with a negative loss, each for the others near it."""
        swings, weights = np.zeros((2, *self.supply.shape))
        for area, weighed in self.weighed.items():
            scale = self.supply[area].mean()
            export = (self.norms.loss - weighed.loss_rate) * scale
            if weighed.loss_rate < LEAST_EXPORT and export > 0:
                shortfall = self.norms.loss * self.supply[area] - weighed.residual
                weights[area] = 1 / (self.doubt[area] / export**2 + SUN_SD**2)
                swings[area] = weights[area] * (shortfall / export - 1)
        for areas in self.regions:
            others = weights[areas].sum(0) - weights[areas]
            self.sun[areas] = (swings[areas].sum(0) - swings[areas]) / (others + 4) * (others > 1)

    def _balances(
        self, choices: Choices, rows: list[Ints], since: Ints, before: Ints
    ) -> Iterator[Balance]:
        count = len(self.open)
        prior, chances = choices.odds_without_balance(), choices.chances()
        moved = np.flatnonzero(since)
        earlier = self.net[moved] * (self.day < since[moved, None])
        loss = sum_by(self.heads, self.net, count) - sum_by(before[moved], earlier, count)
        variance = sum_by(self.heads, self.variance, count)
        covariance = sum_by(self.heads, self.covariance, count)
        # A meter's gaps blur every balance that it may well be in.
        presence = np.maximum(np.minimum(3 * chances, 1), choices.is_home * 0.3)
        for area in np.flatnonzero(self.open):
            mine = rows[area]
            meters = choices.meter[mine]
            self.doubt[area] = variance[area] + presence[mine] @ self.variance[meters]
            yield Balance(
                self.supply[area],
                loss[area],
                self._counted(meters, since),
                np.where(self.known[meters], prior[mine], np.where(chances[mine] > 0.5, 50, -50)),
                self.doubt[area],
                covariance[area] + presence[mine] @ self.covariance[meters],
                self.norms,
                self.sun[area],
            )

    def _counted(self, meters: Ints, since: Ints) -> Floats:
        """Return the use of the days on which the meters' area is in question."""
        return self.net[meters] * (self.day >= since[meters, None])

    def candidates(self, meters: Ints, home: Ints, since: Ints) -> tuple[Ints, Ints]:
        """Return the areas whose unexplained loss looks most like each meter's use."""
        areas = np.flatnonzero(self.open)
        weighed = list(self.weighed.values())
        pulls = np.array([np.dot(each.precision, each.residual) for each in weighed])
        upper = np.triu_indices(len(self.day))
        double = np.where(upper[0] == upper[1], 0.5, 1)
        costs = np.array([each.precision[upper] * double for each in weighed])
        found_meters, found_areas = [np.zeros(0, int)], [np.zeros(0, int)]
        meters = meters[self.known[meters] & self.net[meters].any(1)]
        meters = meters[np.argsort(home[meters], kind="stable")]
        for part in slices(len(meters), 512):
            mine = meters[part]
            start = np.searchsorted(areas, home[mine[len(mine) // 2]]) - MOST_SEARCHED // 2
            start = np.clip(start, 0, max(0, len(areas) - MOST_SEARCHED))
            near = slice(start, start + MOST_SEARCHED)
            use = self._counted(mine, since)
            gain = use @ pulls[near].T - (use[:, upper[0]] * use[:, upper[1]]) @ costs[near].T
            gain[home[mine, None] == areas[near]] = -np.inf
            top = np.argpartition(-gain, min(CANDIDATES, gain.shape[1]) - 1, axis=1)[:, :CANDIDATES]
            found_meters.append(np.repeat(mine, top.shape[1]))
            found_areas.append(areas[near][top].ravel())
        return np.concatenate(found_meters), np.concatenate(found_areas)


def _norms(areas: list[Weighed]) -> Norms:
    default, rates = Norms(), np.array([area.loss_rate for area in areas])
    if len(areas) < 4:
        return default
    share = NORM_WEIGHT / (NORM_WEIGHT + len(areas) ** 1.5)
    middle = float(np.median(rates))
    spread = max(MAD_TO_SD * float(np.median(np.abs(rates - middle))), 0.003)
    fits = np.array([area.noise for area in areas])
    noise = np.zeros(len(NOISE_LEVELS))
    for _ in range(5):
        counts = np.convolve(shares(fits + noise).sum(0), [0.25, 0.5, 0.25], "same")
        noise = np.log(counts + 0.1 + 0.01 * len(areas))
    return Norms(
        middle + share * (default.loss - middle),
        spread + share * (default.loss_sd - spread),
        noise - log_sum(noise),
    )
