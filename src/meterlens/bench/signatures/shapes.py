"""How errors vary over the load points: between meters, and under each fault of a position."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.metrology.load_points import parse_load_point

# As shares of Imax, for the commonest ratings: 5(60) A direct and 1.5(6) A through transformers.
# Another rating only bends the shapes a little.
BASES = {"Imax": 1, "Ib": 1 / 12, "In": 1 / 4, "Itr": 1 / 120, "Imin": 1 / 240, "Ist": 1 / 3000}
FAULT_SHAPES = ("current", "phase", "flat", "light")
SHARED = 0.1  # a bad contact moves every load point a little


@dataclass(frozen=True)
class Shapes:
    current: Array
    """Each load point's current as a share of the highest."""
    meters: Array
    """Shapes × points: the ways in which one meter differs from the next."""
    faults: Array
    """Shapes × points, each with a peak of 1: `FAULT_SHAPES`, then any that the line showed."""

    def at(self, columns: Array) -> "Shapes":
        return Shapes(self.current[columns], self.meters[:, columns], self.faults[:, columns])

    def twins(self) -> Array:
        """Return the meter shape that each of `FAULT_SHAPES` resembles."""
        return self.meters[[2, 1, 0, 3]]

    def variation(self, shape: Array, strength: float) -> Array:
        """Return the covariance of a unit fault round its textbook shape, from test to test."""
        tilt = to_peak((shape - shape.min()) * np.log(self.current))
        smooth = np.vstack(
            [strength * shape, 0.14 * tilt, 0.1 * shape * self.meters[1], 0.07 * self.meters]
        )
        return smooth.T @ smooth + np.diag((0.05 * shape) ** 2 + 0.035**2)


def shapes_of(points: pl.DataFrame) -> Shapes:
    current, tangent = np.array([_load(text) for text in points["load_point"]]).T
    current = current / current.max()
    lagging, light, flat = to_peak(tangent), np.sqrt(current.min() / current), np.ones_like(current)
    groups = [
        (points[name] == value).to_numpy()
        for name in ("quantity", "element")
        for value in points[name].unique().sort()[1:]
    ]
    # A current contact heats with the current; a voltage contact shifts the phase, by tan φ.
    heating = current**1.25 * (1 + 0.15 * np.abs(lagging))
    faults = [to_peak(heating) + SHARED, lagging * current**0.04 + SHARED, flat, light]
    meters = np.array([flat, lagging, current, light, *groups], float)
    return Shapes(current, meters, np.array([to_peak(shape) for shape in faults]))


def to_peak(shape: Array) -> Array:
    return shape / (shape[np.abs(shape).argmax()] or 1)


def _load(text: str) -> tuple[float, float]:
    """Return a load point's current and tan φ. One that is not understood counts as Ib 1.0."""
    point = parse_load_point(text)
    if point is None:
        return BASES["Ib"], 0.0
    tangent = np.tan(np.arccos(float(point.power_factor.rstrip("LC"))))
    sign = -1 if point.power_factor.endswith("C") else 1
    return float(point.multiple) * BASES[point.base], sign * tangent
