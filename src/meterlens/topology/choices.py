"""The areas that each customer might be in, and the log odds of each."""

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, sum_by
from meterlens.topology.network import NOWHERE, Network

CERTAIN = 100.0
IMPOSSIBLE = -600.0  # still above the smallest float


class Choices:
    """A row for each customer and area, `NOWHERE` included, sorted by customer and area."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.meter: Ints = np.zeros(0, int)
        self.area: Ints = np.zeros(0, int)
        self.voltage: Floats = np.zeros(0)
        self.energy: Floats = np.zeros(0)
        self.prior: Floats = np.zeros(0)
        # For each meter of the network:
        self.compared = np.zeros(network.size, bool)  # voltage has searched the areas for it
        self.pinned = network.visited.copy()  # a site visit settles it
        self.recut = np.zeros(network.size, bool)  # energy shows that its area was re-cut
        self.since: Ints = np.zeros(network.size, int)  # the rows apply from this day
        self.before = network.home  # its area until then
        customers = np.flatnonzero(~network.is_transformer)
        self.add(np.tile(customers, 2), np.append(0 * customers + NOWHERE, network.home[customers]))

    def keys(self, owner: Ints, area: Ints) -> Ints:
        return owner * (len(self.network.areas) + 1) + area + 1

    def add(self, meter: Ints, area: Ints) -> None:
        meter, area = np.append(self.meter, meter), np.append(self.area, area)
        first = np.unique(self.keys(meter, area), return_index=True)[1]
        blank = np.zeros(len(meter) - len(self.meter))
        self.voltage, self.energy, self.prior = (
            np.append(odds, blank)[first] for odds in (self.voltage, self.energy, self.prior)
        )
        self.meter, self.area = meter[first], area[first]

    def row(self, meter: Ints, area: Ints) -> Ints:
        return np.searchsorted(self.keys(self.meter, self.area), self.keys(meter, area))

    @property
    def is_home(self) -> Flags:
        return self.area == self.network.home[self.meter]

    @property
    def blind(self) -> Flags:
        """Mark the customers that only energy can place."""
        return ~(self.network.is_transformer | self.compared | self.pinned)

    def chances(self) -> Floats:
        weights = self._weights()
        return weights / self._total(weights)

    def odds_without_balance(self) -> Floats:
        """Return the log odds of each row from all but its own area's balance."""
        weights = self._weights()
        # Subtracting the leader from the total would lose the small remainder.
        rest = self._total(weights * (weights < 1)) * (weights == 1)
        others = np.maximum(self._total(weights) - weights, rest) + np.exp(IMPOSSIBLE)
        return np.clip(np.log(weights) - np.log(others) - self.energy, -CERTAIN, CERTAIN)

    def _total(self, values: Floats) -> Floats:
        return sum_by(self.meter, values, self.network.size)[self.meter]

    def _weights(self) -> Floats:
        odds = self.prior + self.voltage + self.energy
        odds = np.where(self.pinned[self.meter], IMPOSSIBLE * ~self.is_home, odds)
        top = np.full(self.network.size, -np.inf)
        np.maximum.at(top, self.meter, odds)
        return np.exp(np.maximum(odds - top[self.meter], IMPOSSIBLE))
