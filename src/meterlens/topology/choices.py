"""The areas that each customer might be in, and the odds of each."""

from dataclasses import dataclass

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, sum_by
from meterlens.topology.network import NOWHERE, Network

# Ledger errors, before the data's own have been counted: shares of customers, and the number of
# customers that these guesses are worth.
OUTSIDE_RATE, INSIDE_RATE, GUESS_WEIGHT = 0.008, 0.015, 150
ERRORS_AN_AREA = 0.1  # besides those in proportion to its size
# Areas that border each other swap customers. A first error between two areas shows the border, and
# leads one to expect another; each further one adds less, and less still in the other direction.
BORDER, SAME_WAY, OTHER_WAY = 1.0, 0.6, 0.15
UNLINKED_SHARE = 0.6  # of errors within the data, those between areas with no other
UNLISTED_OUTSIDE = 0.3
UNSEEN_BY_ENERGY = 0.3  # the chance that an area would not show a meter that it feeds unrecorded
UNSEEN_BY_VOLTAGE = 0.25
MOST_LINKED = 4.0
RECUT_SHARE = 0.05
CERTAIN = 100.0


@dataclass
class Choices:
    """A row for each customer and area, `NOWHERE` included, sorted by customer and area."""

    network: Network
    meter: Ints
    area: Ints
    voltage: Floats
    energy: Floats
    prior: Floats
    compared: Flags
    """For each meter of the network: whether voltage has searched the areas for it."""
    pinned: Flags
    """Likewise: whether a site visit settles it."""
    recut: Flags
    """Likewise: whether its area is known to have been re-cut."""

    @classmethod
    def at_home(cls, network: Network) -> "Choices":
        none, nobody = np.zeros(0, int), np.zeros(network.size, bool)
        odds = np.zeros(0)
        choices = cls(
            network, none, none, odds, odds, odds, nobody, network.visited.copy(), nobody.copy()
        )
        customers = np.flatnonzero(~network.is_transformer)
        choices.add(customers, np.full(len(customers), NOWHERE))
        choices.add(customers, network.home[customers])
        return choices

    def _keys(self, meter: Ints, area: Ints) -> Ints:
        return meter * (len(self.network.areas) + 1) + area + 1

    def add(self, meter: Ints, area: Ints) -> None:
        meter, area = np.append(self.meter, meter), np.append(self.area, area)
        first = np.unique(self._keys(meter, area), return_index=True)[1]
        blank = np.zeros(len(meter) - len(self.meter))
        self.voltage, self.energy, self.prior = (
            np.append(odds, blank)[first] for odds in (self.voltage, self.energy, self.prior)
        )
        self.meter, self.area = meter[first], area[first]

    def row(self, meter: Ints, area: Ints) -> Ints:
        return np.searchsorted(self._keys(self.meter, self.area), self._keys(meter, area))

    @property
    def is_home(self) -> Flags:
        return self.area == self.network.home[self.meter]

    def chances(self) -> Floats:
        weights = self._weights()
        return weights / sum_by(self.meter, weights, self.network.size)[self.meter]

    def odds_without_balance(self) -> Floats:
        """Return the log odds of each row from all but its own area's balance."""
        weights = self._weights()
        total = sum_by(self.meter, weights, self.network.size)[self.meter]
        # Subtracting the leader from the total would lose the small remainder.
        rest = sum_by(self.meter, weights * (weights < 1), self.network.size)[self.meter]
        others = np.maximum(total - weights, np.where(weights < 1, 0, rest))
        return np.clip(np.log(weights / (others + 1e-300)) - self.energy, -CERTAIN, CERTAIN)

    def _weights(self) -> Floats:
        odds = self.prior + self.voltage + self.energy
        odds = np.where(self.pinned[self.meter], np.where(self.is_home, 0, -600), odds)
        top = np.full(self.network.size, -np.inf)
        np.maximum.at(top, self.meter, odds)
        return np.exp(np.maximum(odds - top[self.meter], -600))

    def links(self, chances: Floats) -> tuple[Ints, Floats]:
        """Return pairs of areas, as recorded × count + true, and the errors expected in each."""
        recorded = self.network.recorded[self.meter]
        moved = (self.area != recorded) & (self.area >= 0) & (recorded >= 0) & (chances > 0.05)
        keys = recorded[moved] * len(self.network.areas) + self.area[moved]
        pairs, pair = np.unique(keys, return_inverse=True)
        return pairs, sum_by(pair, chances[moved], len(pairs))

    def learn_prior(self, chances: Floats, searched: bool) -> None:
        """Set the prior odds from the errors found so far, leaving each meter's own out."""
        network, count = self.network, len(self.network.areas)
        recorded = network.recorded[self.meter]
        listed, nowhere = recorded >= 0, self.area == NOWHERE
        size = np.maximum(sum_by(network.recorded, ~network.is_transformer, count), 1)
        here = size[recorded]
        wrong = chances * (listed & (self.area != recorded))
        # A meter that voltage cannot place may be in any area, and says little about the outside.
        placed = self.compared[self.meter] | ~self.compared.any()
        heard = (placed & listed & nowhere).sum() + GUESS_WEIGHT
        outside = ((wrong * placed)[nowhere].sum() + OUTSIDE_RATE * GUESS_WEIGHT) / heard
        inside = ((wrong * placed)[~nowhere].sum() + INSIDE_RATE * GUESS_WEIGHT) / heard
        small = 1 + ERRORS_AN_AREA / (here * (inside + outside))
        anywhere = inside * UNLINKED_SHARE * small * (count > 1)

        pairs, errors = self.links(chances)
        same = _look_up(pairs, errors, recorded * count + self.area) - wrong * (chances > 0.05)
        other = _look_up(pairs, errors, self.area * count + recorded)
        linked = BORDER * np.minimum(same + other, 1) + SAME_WAY * same + OTHER_WAY * other
        odds = anywhere * size[self.area] / size.sum() + np.clip(linked, 0, MOST_LINKED) / (
            here + 10
        )

        gone = sum_by(recorded, wrong * nowhere, count)[recorded] - wrong
        blind = UNSEEN_BY_ENERGY if searched else 1 / UNLINKED_SHARE
        unseen = anywhere * np.where(self.compared[self.meter], UNSEEN_BY_VOLTAGE, blind)
        away = outside * small * (1 + gone) / (1 + outside * here) + unseen
        odds = np.where(nowhere, away + RECUT_SHARE * self.recut[self.meter], odds)
        unlisted = np.where(nowhere, UNLISTED_OUTSIDE, size[self.area] / size.sum())
        odds = np.where(listed, np.where(self.area == recorded, 1, odds), unlisted)
        self.prior = np.log(np.maximum(odds, 1e-9))


def _look_up(keys: Ints, values: Floats, wanted: Ints) -> Floats:
    place = np.searchsorted(keys, wanted)
    return np.append(values, 0)[place] * (np.append(keys, -1)[place] == wanted)
