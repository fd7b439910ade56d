"""The covariance of ordinary tests, and the filling of the gaps in their readings."""

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures.shapes import Shapes

BLOCK = 1 << 18  # numbers in the systems that are solved at a time
FILLING_SAMPLE = 1500


def squares(values: Array) -> Array:
    return np.einsum("ij,ij->i", values, values)


def far_out(dimensions: int) -> float:
    """Return five deviations above the mean of a chi-square."""
    return dimensions + 5 * np.sqrt(2 * dimensions)


def distances(values: Array, covariance: Array) -> Array:
    """Return the rows' squared Mahalanobis distances from zero."""
    return np.einsum("ij,ij->i", values @ np.linalg.inv(covariance), values)


def ordinary_covariance(sample: Array, shapes: Shapes, floor: Array) -> Array:
    """Return the covariance of the ordinary rows, drawn toward meter shapes plus white noise."""
    sample = sample.astype(np.float64)
    points = sample.shape[1]
    smooth = np.linalg.pinv(shapes.meters) @ shapes.meters
    rough = np.eye(points) - smooth
    sizes = squares(sample)
    kept = sample[sizes <= np.quantile(sizes, 0.9)]
    for _ in range(3):
        seen = kept.T @ kept / max(len(kept), 1)
        plain = smooth @ seen @ smooth + rough * np.trace(rough @ seen) / max(np.trace(rough), 1)
        covariance = seen + (plain - seen) * 3 * points / (len(kept) + 3 * points) + floor
        kept = sample[distances(sample, covariance) < far_out(points)]
    return covariance


def fill(values: Array, shapes: Shapes, floor: Array, rng: np.random.Generator) -> Array:
    """Fill each gap with what a sound position might have read, given the test's other readings.

    The best guess would make such tests smoother than the rest, and so make the rest look rough.
    """
    if not np.isnan(values).any():
        return values
    sample = values[:: len(values) // FILLING_SAMPLE + 1]
    typical = np.median(np.nanmean(sample**2, axis=1))
    covariance = typical * (shapes.meters.T @ shapes.meters / 2 + np.eye(len(floor)) / 8) + floor
    for _ in range(4):
        covariance = ordinary_covariance(_draw(sample, covariance, shapes, rng), shapes, floor)
    return _draw(values, covariance, shapes, rng)


def _draw(values: Array, covariance: Array, shapes: Shapes, rng: np.random.Generator) -> Array:
    """Draw a whole test, then move it to agree with the readings (Matheron's rule)."""
    filled, eye = values.copy(), np.eye(len(covariance))
    defects = shapes.meters.T @ shapes.meters + 0.002 * eye
    root = np.linalg.cholesky(covariance).T
    gappy = np.flatnonzero(np.isnan(values).any(axis=1))
    for rows in np.array_split(gappy, len(gappy) * eye.size // BLOCK + 1):
        known = ~np.isnan(values[rows])
        drawn = rng.standard_normal(known.shape) @ root
        apart = np.where(known, values[rows] - drawn, 0)
        # A meter that is far out is likely to be so at the missing points too.
        excess = np.maximum(np.nanmean(values[rows] ** 2, axis=1) - 4 * covariance.max(), 0)
        own = covariance + excess[:, None, None] * defects
        system = np.where(known[:, None] & known[:, :, None], own, eye)
        moved = drawn + (own @ np.linalg.solve(system, apart[..., None]))[..., 0]
        filled[rows] = np.where(known, values[rows], moved)
    return filled
