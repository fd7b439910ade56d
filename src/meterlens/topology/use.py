"""Each meter's daily use, with missed days estimated and catch-up days shared out.

After a missed day, a collection system may export the next day alone or both days together. Each
gap is judged by the meter's own habits and by how often the data's other gaps were caught up. What
stays unknown is kept as a variance, so that no method mistakes it for loss.
"""

from dataclasses import dataclass

import numpy as np

from meterlens.core.data import Energy
from meterlens.topology.arrays import Flags, Floats, Ints, heavy_density, known_median
from meterlens.topology.habits import expected_use
from meterlens.topology.network import Network

MOST_ZERO_DAYS = 0.25  # a meter that is idle more often than this means its zeros


@dataclass(frozen=True)
class Use:
    """Meters × days, in the order of the network's meters."""

    first_day: int
    forward: Floats
    reverse: Floats
    read: Flags
    variance: Floats
    """Of each day's estimate; zero for a plain reading."""
    covariance: Floats
    """Between a day's error and the next day's: negative where only their sum is known."""

    @property
    def days(self) -> int:
        return self.forward.shape[1]


def daily_use(network: Network, energy: Energy) -> Use:
    row = network.number(energy.meter_ids)

    def placed(values: np.ndarray, empty: float) -> np.ndarray:
        table = np.full((network.size, values.shape[1]), empty, values.dtype)
        table[row[row >= 0]] = values[row >= 0]
        return table

    spread = placed(energy.spread, False)
    forward = _without_false_zeros(placed(energy.forward, np.nan))
    read = ~np.isnan(forward)
    forward, variance, covariance = completed(forward, spread, ~network.is_transformer)
    reverse = np.zeros_like(forward)
    if energy.reverse is not None:
        exported = np.where(read, np.nan_to_num(placed(energy.reverse, np.nan)), np.nan)
        reverse, *errors = completed(exported, spread, np.zeros(network.size, bool))
        variance, covariance = variance + errors[0], covariance + errors[1]
    return Use(network.day(energy.start), forward, reverse, read & ~spread, variance, covariance)


def _gaps(missed: Flags) -> tuple[Ints, Ints, Ints]:
    """Return the meter, the day after, and the length of each gap that has a day after it."""
    day = np.arange(missed.shape[1], dtype=np.int16)
    length = day - np.maximum.accumulate(np.where(missed, np.int16(-1), day), axis=1)
    meter, last = np.nonzero(missed[:, :-1] & ~missed[:, 1:])
    return meter, last + 1, length[meter, last].astype(int)


def _gap_days(meter: Ints, after: Ints, length: Ints) -> tuple[Ints, Ints]:
    """Index the last `length` days of each gap."""
    back = np.arange(length.sum()) - np.repeat(length.cumsum() - length, length) + 1
    return np.repeat(meter, length), np.repeat(after, length) - back


def _without_false_zeros(kwh: Floats) -> Floats:
    """Take zeros for missed days where the next day holds their energy."""
    zero = kwh == 0
    zero &= (zero.mean(1) <= MOST_ZERO_DAYS)[:, None]
    meter, after, length = _gaps(zero)
    usual = known_median(np.where(zero[meter], np.nan, kwh[meter]).T)
    caught_up = kwh[meter, after] > usual * (1 + length / 2)
    kwh[_gap_days(meter[caught_up], after[caught_up], length[caught_up])] = np.nan
    return kwh


def completed(kwh: Floats, spread: Flags, alike: Flags) -> tuple[Floats, Floats, Floats]:
    usual, sd = expected_use(np.where(spread, np.nan, kwh), alike)
    missed = np.isnan(kwh)
    filled = np.where(missed, usual, kwh)
    variance = np.where(missed, sd[:, None] ** 2, 0.0)
    covariance = np.zeros_like(variance)
    meter, after, length = _gaps(missed)
    total, own = kwh[meter, after], sd[meter] ** 2
    mean, today = usual[meter, after - 1], usual[meter, after]
    none, one, whole = _catch_up_chances(total, today, mean, sd[meter], length).T

    # The reading and the day before it take the mean and covariance of the three accounts.
    even, half = (total - today + mean) / (length + 1), (total - today + mean) / 2
    chances = np.array([none, one, whole])
    last, reading = (
        np.array([mean, half, even]),
        np.array([total, total - half, total - length * even]),
    )
    earlier = _gap_days(meter, after - 1, length - 1)
    filled[earlier] = np.repeat(mean + whole * (even - mean), length - 1)
    variance[earlier] += np.repeat(whole * (1 - whole) * (even - mean) ** 2, length - 1)
    covariance[earlier] = np.repeat(-whole * own / 2, length - 1)
    filled[meter, after - 1], filled[meter, after] = (chances * [last, reading]).sum(1)
    last, reading = last - filled[meter, after - 1], reading - filled[meter, after]
    variance[meter, after - 1] = (chances * last**2).sum(0) + own * (1 - one / 2)
    variance[meter, after] = (chances * reading**2).sum(0) + own * (1 - none) / 2
    covariance[meter, after - 1] = (chances * last * reading).sum(0) - own * (1 - none) / 2

    passed_on = (spread[:, :-1] & spread[:, 1:]) * sd[:, None] ** 2 / 2
    variance[:, :-1] += passed_on
    variance[:, 1:] += passed_on
    covariance[:, :-1] -= passed_on
    return np.where(missed | (kwh >= 0), np.maximum(filled, 0), filled), variance, covariance


def _catch_up_chances(
    total: Floats, today: Floats, usual: Floats, sd: Floats, length: Ints
) -> Floats:
    """Return the chances that a reading holds none, one or all of the days missed before it."""
    days = np.column_stack([np.ones_like(length), np.full_like(length, 2), length + 1])
    # Daily use is skewed, so it is compared on a log scale.
    floor = 0.5 * sd[:, None] + 0.01
    expected = today[:, None] + (days - 1) * usual[:, None] + floor
    scale = np.sqrt(np.log1p(days * (sd[:, None] / expected) ** 2)) + 1e-3
    distance = np.log((np.maximum(total, 0)[:, None] + floor) / expected) + scale**2 / 2
    fit = heavy_density(distance, scale, 8)
    fit[length == 1, 2] = 0  # one day is all of them
    longer = (length > 1)[:, None]
    rates = np.array([[0.5, 0.5, 0.0], [0.4, 0.2, 0.4]])
    chances, start = fit, rates
    for _ in range(8):
        chances = (fit + 1e-300) * rates[longer[:, 0].astype(int)]
        chances /= chances.sum(1, keepdims=True)
        rates = np.array([(chances * ~longer).sum(0), (chances * longer).sum(0)]) + 4 * start
    return chances
