"""Every area's energy balance, kept in step with the odds of who is in it."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from meterlens.core.context import Context
from meterlens.topology.arrays import Flags, Floats, Ints, slices, split_by, sum_by
from meterlens.topology.balance import Weighed, weigh_balances
from meterlens.topology.choices import CERTAIN, Choices
from meterlens.topology.likelihood import Balance, Norms
from meterlens.topology.network import NOWHERE
from meterlens.topology.norms import learn_memory, learn_norms, learn_sun
from meterlens.topology.steps import Trial, try_steps
from meterlens.topology.use import Use

LATEST_DAYS = 92  # the question is where a meter is now, and cost grows with the cube of days
FEWEST_DAYS = 3
AREAS_A_PART = 48
MEMORY_SAMPLE = 16  # areas from which the memory of the noise is learnt
CANDIDATES = 3
MOST_SEARCHED = 2048  # areas searched for one meter, which keeps the search linear

Task = TypeVar("Task")
Done = TypeVar("Done")


class Accounts:
    def __init__(self, choices: Choices, use: Use, regions: list[Ints], context: Context) -> None:
        """`regions` are groups of areas that lie near each other, and so share their weather."""
        self.choices, self.regions, self.context = choices, regions, context
        network, count = choices.network, len(choices.network.areas)
        recent = slice(max(0, use.days - LATEST_DAYS), None)
        self.day = use.first_day + np.arange(use.days)[recent]
        self.net, read = (use.forward - use.reverse)[:, recent], use.read[:, recent]
        self.variance, self.covariance = use.variance[:, recent], use.covariance[:, recent]
        # Use that never changes has no mark by which a balance could know it.
        readings = np.where(read, self.net, np.nan)
        self.known: Flags = np.fmax.reduce(readings, 1) > np.fmin.reduce(readings, 1)
        self.heads = np.where(network.is_transformer, network.recorded, NOWHERE)
        self.supply = sum_by(self.heads, use.forward[:, recent], count)
        working = (sum_by(self.heads, read, count) > 0) & (sum_by(self.heads, ~read, count) == 0)
        self.areas = np.flatnonzero((working.sum(1) >= FEWEST_DAYS) & (self.supply.sum(1) > 0))
        self.norms = Norms()
        self.sun, self.doubt = np.zeros((2, *self.supply.shape))
        self.weighed: dict[int, Weighed] = {}

    def weigh(self, areas: Ints, learn: bool) -> None:
        """Set the energy odds of these areas' choices; learn what loss and noise are usual."""
        choices, rows = self.choices, split_by(self.choices.area, len(self.supply))
        balances = self._balances(areas, rows)
        sample = list(islice(balances, MEMORY_SAMPLE))
        results = self._solve(weigh_balances, chain(sample, balances), len(areas))
        for area, weighed in zip(areas.tolist(), results, strict=True):
            choices.energy[rows[area]] = weighed.odds * self.known[choices.meter[rows[area]]]
            self.weighed[area] = weighed
        if learn:
            fits = {area: weighed.best for area, weighed in self.weighed.items()}
            memory = learn_memory(sample, [fits[area] for area in areas[:MEMORY_SAMPLE].tolist()])
            self.norms = learn_norms(list(fits.values()), memory)
            self.sun = learn_sun(fits, self.supply, self.doubt, self.norms.loss, self.regions)

    def find_steps(self) -> Ints:
        """Date the meters without voltage of each re-cut area, and return them."""
        choices, rows = self.choices, split_by(self.choices.area, len(self.supply))
        free = choices.is_home & (choices.blind & self.known)[choices.meter]
        dated = np.flatnonzero((choices.since > self.day[0]) & (choices.since <= self.day[-1]))
        days = (choices.since[dated] - self.day[0]).tolist()
        known = dict(zip(choices.before[dated].tolist(), days, strict=True))
        areas = np.intersect1d(self.areas, choices.area[free])
        trials = (
            Trial(balance, free[rows[area]], self.weighed[area], known.get(area))
            for area, balance in zip(areas.tolist(), self._balances(areas, rows), strict=True)
        )
        doubted = [np.zeros(0, int)]
        for area, step in zip(areas, list(self._solve(try_steps, trials, len(areas))), strict=True):
            if step:
                doubted.append(choices.meter[rows[area][step[1]]])
                choices.since[doubted[-1]] = self.day[step[0]]
        return np.concatenate(doubted)

    def candidates(self, meters: Ints) -> tuple[Ints, Ints, Floats]:
        """Return the areas whose unexplained loss looks most like each meter's use, with gains."""
        areas, home = self.areas, self.choices.network.home
        fits = [self.weighed[area].best for area in areas.tolist()]
        one, other = np.triu_indices(len(self.day))
        pulls = np.array([np.dot(fit.precision, fit.residual) for fit in fits])
        costs = np.array([fit.precision[one, other] for fit in fits]) / (1 + (one == other))
        found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
        meters = meters[self.known[meters]]
        meters = meters[np.argsort(home[meters], kind="stable")]
        for part in slices(len(meters), 512):
            mine = meters[part]
            start = np.searchsorted(areas, home[mine[len(mine) // 2]]) - MOST_SEARCHED // 2
            start = np.clip(start, 0, max(0, len(areas) - MOST_SEARCHED))
            near, use = slice(start, start + MOST_SEARCHED), self._in_question(mine)
            gain = use @ pulls[near].T - (use[:, one] * use[:, other]) @ costs[near].T
            gain[home[mine, None] == areas[near]] = -np.inf
            top = np.argpartition(-gain, min(CANDIDATES, gain.shape[1]) - 1, axis=1)[:, :CANDIDATES]
            gains = np.take_along_axis(gain, top, 1).ravel()
            found.append((np.repeat(mine, top.shape[1]), areas[near][top].ravel(), gains))
        meter, area, gain = map(np.concatenate, zip(*found, strict=True))
        return meter, area, gain

    def _solve(
        self, solve: Callable[[list[Task]], list[Done]], tasks: Iterator[Task], count: int
    ) -> Iterator[Done]:
        parts = (list(islice(tasks, AREAS_A_PART)) for _ in slices(count, AREAS_A_PART))
        return chain.from_iterable(self.context.map(solve, parts))

    def _in_question(self, meters: Ints) -> Floats:
        return self.net[meters] * (self.day >= self.choices.since[meters, None])

    def _balances(self, areas: Ints, rows: list[Ints]) -> Iterator[Balance]:
        choices, count = self.choices, len(self.supply)
        prior, chances = choices.odds_without_balance(), choices.chances()
        prior = np.where(self.known[choices.meter], prior, np.sign(chances - 0.5) * CERTAIN)
        moved = np.flatnonzero(choices.since)
        earlier = sum_by(choices.before[moved], self.net[moved] - self._in_question(moved), count)
        loss, variance, covariance = (
            sum_by(self.heads, values, count)
            for values in (self.net, self.variance, self.covariance)
        )
        # A meter's gaps blur every balance that it may well be in.
        presence = np.maximum(np.minimum(3 * chances, 1), choices.is_home * 0.3)
        for area in areas:
            mine = rows[area]
            meters = choices.meter[mine]
            self.doubt[area] = variance[area] + presence[mine] @ self.variance[meters]
            yield Balance(
                self.supply[area],
                loss[area] - earlier[area],
                self._in_question(meters),
                prior[mine],
                self.doubt[area].copy(),
                covariance[area] + presence[mine] @ self.covariance[meters],
                self.norms,
                self.sun[area],
            )
