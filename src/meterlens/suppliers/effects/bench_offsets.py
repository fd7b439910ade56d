"""Each bench unit's offset, told apart from the meters that it happened to test.

A meter's error is its manufacturer's level + its batch's + its unit's + its own. Batches and units
are random effects, whose variances are learnt; manufacturers are free. A meter's own part is
Student's t with its manufacturer's scale, so tight manufacturers and ordinary meters say most.
"""

from dataclasses import dataclass

import numpy as np

from meterlens.stats.robust import Array

USUAL_UNIT_SD = 0.035  # %: real units differ by 0.03 to 0.04. It counts as two units' evidence.
TAIL_DEGREES = 5
SMALLEST_SD = 1e-3  # %: finer than benches repeat
FREE = 1e-2  # the precision of a manufacturer's level before any data: ±10%
ROUNDS = 5
MOST_CELLS = 4_000_000  # of the table of batches × units


@dataclass(frozen=True)
class BenchOffsets:
    offsets: Array
    """Points × units. The average unit is zero."""
    covariance: Array
    """Of the units' levels."""


class MixedModel:
    """Henderson's equations for manufacturers and units, with the batches eliminated."""

    def __init__(self, cells: Array, maker_of_lot: Array, lot_var: float, unit_var: float) -> None:
        self.maker_of_lot, self.makers = maker_of_lot, int(maker_of_lot.max()) + 1
        weight = cells.sum(axis=1)
        by_maker = np.eye(self.makers)[maker_of_lot]
        self.design = np.hstack([by_maker * weight[:, None], cells])
        self.pivot = weight + 1 / lot_var
        normal = np.diag(self.design.sum(axis=0))
        normal[: self.makers, self.makers :] = by_maker.T @ cells
        normal[self.makers :, : self.makers] = cells.T @ by_maker
        normal -= self.design.T @ (self.design / self.pivot[:, None])
        prior = np.r_[np.full(self.makers, FREE), np.full(cells.shape[1], 1 / unit_var)]
        self.covariance = np.linalg.inv(normal + np.diag(prior))

    def solve(self, lot_sums: Array, unit_sums: Array) -> tuple[Array, Array, Array]:
        """Return the effects of manufacturers, lots and units, from weighted sums of errors."""
        sums = np.r_[np.bincount(self.maker_of_lot, lot_sums), unit_sums]
        effects = self.covariance @ (sums - self.design.T @ (lot_sums / self.pivot))
        lots = (lot_sums - self.design @ effects) / self.pivot
        return effects[: self.makers], lots, effects[self.makers :]

    def lot_variances(self) -> Array:
        shares = self.design / self.pivot[:, None]
        return 1 / self.pivot + ((shares @ self.covariance) * shares).sum(axis=1)

    def unit_covariance(self) -> Array:
        return self.covariance[self.makers :, self.makers :]


def fit_offsets(curves: Array, lot: Array, maker_of_lot: Array, unit: Array) -> BenchOffsets:
    """Fit offsets to `curves`, which are points × meters with no gaps."""
    units = int(unit.max(initial=0)) + 1
    if units == 1:
        return BenchOffsets(np.zeros((len(curves), 1)), np.zeros((1, 1)))
    lot, maker_of_lot = _with_smallest_merged(lot, maker_of_lot, MOST_CELLS // units)
    lots, maker = len(maker_of_lot), maker_of_lot[lot]
    cell = lot * units + unit
    level = curves.mean(axis=0, dtype=np.float64)
    scales = np.full(maker_of_lot.max() + 1, max(level.var(), SMALLEST_SD**2))
    lot_var, unit_var = scales[0] / 10, USUAL_UNIT_SD**2
    squares = np.zeros(len(level))

    def solve(values: Array) -> tuple[Array, Array, Array]:
        sums = np.bincount(cell, weights * values, lots * units).reshape(lots, units)
        return model.solve(sums.sum(axis=1), sums.sum(axis=0))

    for _ in range(ROUNDS):
        scale = scales[maker]
        trust = (TAIL_DEGREES + 1) / (TAIL_DEGREES + squares / scale)
        # The last factor makes a sum of weights the Fisher information.
        weights = trust / scale * ((TAIL_DEGREES + 1) / (TAIL_DEGREES + 3))
        cells = np.bincount(cell, weights, lots * units).reshape(lots, units)
        model = MixedModel(cells, maker_of_lot, lot_var, unit_var)
        of_maker, of_lot, of_unit = solve(level)
        squares = np.square(level - (of_maker[maker_of_lot] + of_lot)[lot] - of_unit[unit])
        scales = _scales(squares, trust, maker, len(scales))
        lot_var = _variance(of_lot, model.lot_variances(), lot_var, scales.mean() / 10, 1)
        unit_var = _variance(
            of_unit, model.unit_covariance().diagonal(), unit_var, USUAL_UNIT_SD**2, 2
        )

    offsets = np.array([solve(errors)[2] for errors in curves])
    centring = np.eye(units) - 1 / units
    return BenchOffsets(offsets @ centring, centring @ model.unit_covariance() @ centring)


def islands(maker: Array, unit: Array, makers: int) -> Array:
    """Label manufacturers so that those linked by shared units, however indirectly, are alike."""
    met = np.zeros((makers, unit.max(initial=0) + 1), bool)
    met[maker, unit] = True
    labels = np.arange(makers)
    while True:
        of_unit = np.where(met, labels[:, None], makers).min(axis=0)
        linked = np.minimum(labels, np.where(met, of_unit, makers).min(axis=1))
        if (linked == labels).all():
            return labels
        labels = linked


def _scales(squares: Array, trust: Array, maker: Array, makers: int) -> Array:
    # A manufacturer's scale starts from ten meters like everyone's.
    sums, weights = np.bincount(maker, trust * squares, makers), np.bincount(maker, trust, makers)
    overall = sums.sum() / weights.sum()
    return np.maximum((sums + 10 * overall) / (weights + 10), SMALLEST_SD**2)


def _variance(effects: Array, unsure: Array, before: float, usual: float, weight: float) -> float:
    """Update a random effect's variance by MacKay's rule, with a weak pull to a usual value."""
    determined = np.clip(1 - unsure / before, 0, 1).sum()
    return float((np.square(effects).sum() + weight * usual) / (determined + weight))


def _with_smallest_merged(lot: Array, maker_of_lot: Array, most: int) -> tuple[Array, Array]:
    """Keep the largest lots apart and merge the rest by manufacturer, to bound the memory."""
    if len(maker_of_lot) <= most:
        return lot, maker_of_lot
    largest = np.argsort(-np.bincount(lot, minlength=len(maker_of_lot)), kind="stable")[:most]
    merged = maker_of_lot + most
    merged[largest] = np.arange(most)
    return merged[lot], np.r_[maker_of_lot[largest], np.arange(maker_of_lot.max() + 1)]
