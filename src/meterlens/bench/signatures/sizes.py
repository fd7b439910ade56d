"""How large a faulty position's error is, where it shows, and what it did to each test."""

from dataclasses import dataclass

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures import grids
from meterlens.bench.signatures.shapes import Shapes

Z = 1.96
STRAY = 0.35  # two deviations of a steady fault from one test to the next, as a share of it
SHOWS = 0.4  # of the peak, from which a fault is said to show at a load point


@dataclass(frozen=True)
class Typical:
    """Standard deviations (%) at each load point."""

    meter: Array
    position: Array
    covariance: Array
    """Of the meters."""
    shapes: Shapes


@dataclass(frozen=True)
class Size:
    signature: Array
    """At each load point: the offset, the drift so far, the added deviation or the typical hit."""
    margin: Array
    """Half the 95% interval."""
    peak: int
    hits: Array | None = None
    """Which tests an intermittent fault touched."""

    @property
    def shows(self) -> Array:
        size = np.abs(self.signature)
        clear = (size > SHOWS * size[self.peak]) & (size > self.margin)
        return clear | (np.arange(len(size)) == self.peak)


def measure(kind: int, residuals: Array, ordinary: Array, shape: Array, typical: Typical) -> Size:
    """Measure a fault on the tests since its onset; `shape` is where it is expected to peak."""
    known = ~np.isnan(residuals)
    values = np.where(known, residuals, 0).astype(np.float64)
    hits = None
    if kind == grids.SCATTER:
        signature, margin = _scatter(values, known, typical)
    elif kind == grids.INTERMITTENT:
        # It takes two hits to suspect a position, however slight they were.
        ordinary = np.where(known.any(axis=1), ordinary, np.inf)
        hits = (ordinary <= max(0.3, np.sort(ordinary)[:2].max())) & known.any(axis=1)
        signature, margin = _hits(values[hits], known[hits], shape, typical)
    else:
        signature, margin = _steady(
            values, known, grids.course(kind, len(values), 0), shape, typical
        )
    return Size(signature, margin, int(np.abs(signature * shape).argmax()), hits)


def sharpen(residuals: Array, size: Size, typical: Typical, first: int, last: int) -> int:
    """Return the test from `first` to `last` at which an offset most likely set in."""
    weights = np.linalg.solve(typical.covariance, size.signature)
    along = np.nan_to_num(residuals[first : last + 1]) @ weights
    shares = np.clip(along / (weights @ size.signature + 1e-12), -0.5, 1.5)
    return first + int(np.cumsum((shares - 0.5)[::-1])[::-1].argmax())


def effect_range(
    kind: int, size: Size, tests: int, earliest: int, latest: int
) -> tuple[Array, Array]:
    """Return the least and most that the fault added to each reading of a spell."""
    most, least = (grids.course(kind, tests, onset)[:, None] for onset in (earliest, latest))
    if kind == grids.SCATTER:
        reach = 3 * (size.signature + size.margin) * most
        return -reach, reach
    ends = np.stack([least * size.signature, most * size.signature])
    slack = most * (size.margin + STRAY * np.abs(size.signature))
    return ends.min(axis=0) - slack, ends.max(axis=0) + slack


def _steady(
    values: Array, known: Array, course: Array, shape: Array, typical: Typical
) -> tuple[Array, Array]:
    """Regress on the course, then let the shape take out what the meters share at all points."""
    strong = course > 0.5
    guess = np.median(values[strong] / course[strong, None], axis=0)
    weights = (known & _near(values - course[:, None] * guess)[:, None]) * course[:, None]
    mass = np.maximum(course @ weights, 1e-6)
    seen = (weights * values).sum(axis=0) / mass
    doubt = np.sqrt(1 / mass + (typical.position / (typical.meter + 1e-9)) ** 2)
    noise = typical.covariance * np.outer(doubt, doubt)
    along = np.linalg.solve(noise, shape)
    size = max(abs(along @ seen), np.sqrt(along @ shape)) / (along @ shape)
    prior = size**2 * typical.shapes.variation(shape, 10)
    prior += (
        np.eye(len(shape)) * np.mean((seen - shape * (shape @ seen) / (shape @ shape)) ** 2) / 4
    )
    gain = np.linalg.solve(prior + noise, prior).T
    signature = gain @ seen
    variance = np.diag(prior - gain @ prior) + (STRAY / 2 * signature) ** 2 / mass
    read = weights.any(axis=0)
    return signature * read, np.where(read, Z * np.sqrt(np.maximum(variance, 0)), 0)


def _scatter(values: Array, known: Array, typical: Typical) -> tuple[Array, Array]:
    known = known & _near(values)[:, None]
    count = np.maximum(known.sum(axis=0), 1)
    variance = (known * values**2).sum(axis=0) / count
    added = np.maximum(variance - typical.meter**2, 0)
    return np.sqrt(added), np.sqrt(added + Z * variance * np.sqrt(2 / count)) - np.sqrt(added)


def _hits(values: Array, known: Array, shape: Array, typical: Typical) -> tuple[Array, Array]:
    if not len(values):
        return np.zeros(len(shape)), typical.meter * Z
    # Hits can go either way; the commoner way gives the sign. Some are merely bad meters.
    signs = np.where(values @ shape < 0, -1, 1)
    turned = np.abs(values) if np.ptp(shape) == 0 else values * signs[:, None]
    middle = np.quantile(turned, 0.75 if np.ptp(shape) == 0 else 0.5, axis=0)
    spread = np.hypot(0.5 * middle, typical.meter)
    margin = Z * 1.25 * spread / np.sqrt(np.maximum(known.sum(axis=0), 1))
    return middle * (np.sign(signs.sum()) or 1), np.minimum(margin, np.abs(middle))


def _near(left: Array) -> Array:
    """Return which tests are not bad meters."""
    distance = np.sqrt((left**2).sum(axis=1))
    return distance <= 4 * np.median(distance[distance > 0]) if distance.any() else distance == 0
