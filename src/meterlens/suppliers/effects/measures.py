"""Bias, spread, mean absolute error, capability and failure rate, each with its interval.

Each is the mean of a value that every meter has, or is made one by the delta method. So one rule
gives all their intervals.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from meterlens.stats.robust import Array
from meterlens.suppliers.cohorts import Cohort
from meterlens.suppliers.effects.intervals import TINY, Estimate, Lots, rate_interval
from meterlens.suppliers.effects.net_errors import NetErrors, lot_sums

MEASURES = ("mae", "bias", "spread", "capability", "failure_rate")
ENDS = ("", "_low", "_high")
NUMBERS = [name + end for name in MEASURES for end in ENDS]

# Squares have long tails (kurtosis 15), so their variance takes seven times the meters to know.
SQUARES_TAILS = 7


@dataclass(frozen=True)
class Measures:
    """The measures of each subject: a lot, or a manufacturer."""

    frame: pl.DataFrame
    """`rated_meters`, and each measure with its `_low` and `_high`."""
    mean: Array
    sd: Array
    """Points × subjects; NaN where a point was not tested."""
    bias: Estimate
    squares: Estimate
    mae: Estimate
    """Without the bench's part of the variance."""
    mae_shifts: Array
    """Subjects × units: how the mean absolute error moves with each unit's offset."""


class Sums:
    """What lots and manufacturers are both measured from."""

    def __init__(self, cohort: Cohort, net: NetErrors) -> None:
        self.cohort, self.net, self.lots = cohort, net, cohort.lots.height
        self.counts = net.per_point(np.broadcast_to(1.0, net.curves.shape), self.lots)
        self.sums = net.per_point(net.curves, self.lots)
        self.squares = net.per_point(np.square(net.curves), self.lots)
        self.bias = self.of(net.per_meter(net.curves))
        self.mae = self.of(net.per_meter(np.abs(net.curves)))
        self.sign = net.per_meter(np.sign(net.curves))

    def of(self, values: Array) -> Lots:
        return Lots.of(values, self.net.lot, self.lots)


class Subjects:
    """Lots as they are, or gathered by manufacturer."""

    def __init__(self, sums: Sums, by_maker: bool) -> None:
        self.sums, self.net, self.by_maker = sums, sums.net, by_maker
        self.of_lot = sums.cohort.maker_of_lot if by_maker else np.arange(sums.lots)
        self.of_meter = self.of_lot[self.net.lot]
        self.size = int(self.of_lot[-1]) + 1
        self.meters = np.bincount(self.of_lot, sums.bias.count)

    def measure(self) -> Measures:
        sums, net = self.sums, self.net
        counts, total, squares = (
            lot_sums(part, self.of_lot, self.size)
            for part in (sums.counts, sums.sums, sums.squares)
        )
        mean = total / np.where(counts > 0, counts, np.nan)
        variance = (squares - total * mean) / np.where(counts > 1, counts - 1, np.nan)
        sd = np.sqrt(np.maximum(variance, 0))
        deviations = net.curves - np.nan_to_num(mean).astype(np.float32).take(self.of_meter, axis=1)

        level = self._estimate(sums.bias)
        bias = level.plus(self._bench_variance(self._shifts(None)))
        mae, mae_shifts = self._estimate(sums.mae), self._shifts(sums.sign)
        scatter = self._proportional(sums.of(net.per_meter(np.square(deviations))))
        if not self.by_maker:
            scatter = replace(scatter, degrees=np.maximum(scatter.degrees / SQUARES_TAILS, 1))
        # Deviations from an estimated mean are too small by that mean's variance.
        spread = np.sqrt(scatter.value + level.variance)
        columns = {
            "mae": _around(mae.plus(self._bench_variance(mae_shifts))),
            "bias": _around(bias),
            "spread": _times(spread, scatter.margin() / (2 * scatter.value + TINY)),
            "capability": self._capability(mean, sd, deviations),
            "failure_rate": self._failure_rate(),
        }
        frame = {"rated_meters": self.meters.astype(np.int64)} | {
            name + end: values
            for name, triple in columns.items()
            for end, values in zip(ENDS, triple, strict=True)
        }
        return Measures(
            pl.DataFrame(frame).fill_nan(None), mean, sd, bias, scatter, mae, mae_shifts
        )

    def _estimate(self, lots: Lots, scale: Array | None = None) -> Estimate:
        return lots.by_maker(self.of_lot, scale) if self.by_maker else lots.each()

    def _proportional(self, lots: Lots) -> Estimate:
        total = np.bincount(self.of_lot, lots.count * lots.mean)
        return self._estimate(lots, total / np.maximum(np.bincount(self.of_lot, lots.count), 1))

    def _shifts(self, slopes: Array | None) -> Array:
        units = len(self.net.bench.covariance)
        cells = np.bincount(self.of_meter * units + self.net.unit, slopes, self.size * units)
        return cells.reshape(self.size, units) / np.maximum(self.meters, 1)[:, None]

    def _bench_variance(self, shifts: Array) -> Array:
        return np.maximum(((shifts @ self.net.bench.covariance) * shifts).sum(axis=1), 0)

    def _capability(self, mean: Array, sd: Array, deviations: Array) -> tuple[Array, ...]:
        """Return Cpk, (limit − |mean|) / 3 SD, at the load point where it is lowest."""
        room = self.sums.cohort.points["limit"].to_numpy()[:, None] - np.abs(mean)
        indices = room / (3 * np.where(sd > 1e-6, sd, np.nan))
        if np.isnan(indices).all():
            return (np.full(self.size, np.nan),) * 3
        worst = np.nan_to_num(indices, nan=np.inf).argmin(axis=0), np.arange(self.size)
        index = indices[worst]
        sound = index > 0
        by_shift = np.divide(np.sign(mean[worst]), room[worst], np.zeros(self.size), where=sound)
        by_square = np.divide(0.5, sd[worst] ** 2, np.zeros(self.size), where=sound)
        # How each meter moves the logarithm of its subject's index.
        own = np.take_along_axis(deviations, worst[0][self.of_meter][None], axis=0)[0]
        influence = own * (by_shift[self.of_meter] + own * by_square[self.of_meter])
        bench = self._bench_variance(self._shifts(None)) * by_shift**2
        margin = self._estimate(self.sums.of(influence)).plus(bench).margin()
        return _times(index, np.where(sound, margin, np.nan))

    def _failure_rate(self) -> tuple[Array, ...]:
        meters, failed, unjudged = (
            self.sums.cohort.lots["meters", "failed", "unjudged"].to_numpy().T
        )
        rates = failed / meters
        rate = self._proportional(Lots(meters, rates, rates * (1 - rates)))
        judged = np.bincount(self.of_lot, meters - unjudged) > 0
        ends = rate_interval(rate, np.bincount(self.of_lot, meters))
        return tuple(np.where(judged, values, np.nan) for values in (rate.value, *ends))


def _around(estimate: Estimate) -> tuple[Array, ...]:
    return estimate.value, estimate.value - estimate.margin(), estimate.value + estimate.margin()


def _times(value: Array, log_margin: Array) -> tuple[Array, ...]:
    factor = np.exp(np.minimum(log_margin, 10))
    return value, value / factor, value * factor
