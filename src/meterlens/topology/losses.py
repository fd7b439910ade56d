"""Each area's line loss, day by day, under a given assignment of meters to areas."""

from dataclasses import dataclass

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, sum_by
from meterlens.topology.network import Network
from meterlens.topology.use import Use

MOST_UNCERTAINTY = 0.03  # of supply: with more, estimates could put a day in the wrong class


@dataclass(frozen=True)
class Losses:
    """Areas × days."""

    supply: Floats
    lost: Floats
    computable: Flags

    def daily(self, area: int | slice = slice(None)) -> Floats:
        """Return the loss in percent, NaN on days that cannot be computed."""
        return 100 * self.lost[area] / np.where(self.computable[area], self.supply[area], np.nan)

    def overall(self) -> Floats:
        supply = (self.supply * self.computable).sum(1)
        return 100 * (self.lost * self.computable).sum(1) / np.where(supply > 0, supply, np.nan)


def line_losses(
    network: Network, use: Use, least_read: float, area: Ints, since: Ints, before: Ints
) -> Losses:
    """Meters are in `before` until the day `since`, and in `area` from then on.

    A day is computable when the transformer and `least_read` percent of the customers were read,
    and the estimates for the others are good enough.
    """
    count = len(network.areas)
    heads = np.where(network.is_transformer, network.recorded, -1)
    customers = np.where(network.is_transformer, -1, area)
    moved = np.flatnonzero(since)
    earlier = use.first_day + np.arange(use.days) < since[moved, None]

    def of_customers(values: Floats | Flags) -> Floats:
        part = values[moved] * earlier
        change = sum_by(before[moved], part, count) - sum_by(customers[moved], part, count)
        return sum_by(customers, values, count) + change

    supply = sum_by(heads, use.forward, count) + of_customers(use.reverse)
    sales = of_customers(use.forward) + sum_by(heads, use.reverse, count)
    read, unread = of_customers(use.read), of_customers(~use.read)
    uncertainty = np.sqrt(np.abs(of_customers(use.variance) + sum_by(heads, use.variance, count)))
    computable = (
        (sum_by(heads, use.read, count) > 0)
        & (sum_by(heads, ~use.read, count) == 0)
        & (100 * read >= least_read * (read + unread))
        & (supply > 0)
        & (uncertainty <= MOST_UNCERTAINTY * supply)
    )
    return Losses(supply, supply - sales, computable)
