"""Tests that share a test scheme and a spread, and their residuals on a common scale."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures.covariance import fill, ordinary_covariance, squares
from meterlens.bench.signatures.part import Part
from meterlens.bench.signatures.residuals import cells, rounding_step
from meterlens.bench.signatures.shapes import Shapes

OWN_SPREAD = 300  # tests from which a batch has a covariance of its own
MOST_BATCHES = 40
FEWEST_TESTS = 12
MOST_SCHEMES = 8
SAMPLE = 8000
FARTHEST = 150  # standard deviations; wilder tests are drawn in, so single precision holds


@dataclass(frozen=True)
class Cohort:
    rows: Array
    columns: Array
    shapes: Shapes
    whiten: Array
    """`residuals @ whiten` has unit covariance. Its first `smooth` columns span the meter shapes;
    the rest are roughness, which no difference between meters explains."""
    smooth: int
    scores: Array
    """Rows × columns: the whitened residuals."""


def form_cohorts(
    part: Part, residuals: Array, compared: Array, trusted: Array, apart: Array
) -> list[Cohort]:
    """Group by batch, except the tests `compared` with themselves and the units set `apart`."""
    cohorts, rng = [], np.random.default_rng(part.seed)
    for rows, columns in _groups(part, ~np.isnan(residuals), compared, apart):
        shapes = part.shapes.at(columns)
        # Rounded errors sit on a lattice; as much noise again smooths it over.
        step = rounding_step(part.errors[rows[:: len(rows) // 200 + 1]])
        floor = np.eye(len(columns)) * (step**2 / 12 + part.least_noise**2)
        if compared[rows].all():
            floor += part.smallest**2 * shapes.meters.T @ shapes.meters
        values = residuals.take(rows, axis=0)
        values = values if len(columns) == values.shape[1] else values[:, columns]
        values = fill(values, shapes, floor, rng)
        sample = values[trusted[rows]] if trusted[rows].sum() >= FEWEST_TESTS else values
        covariance = ordinary_covariance(sample[:: len(sample) // SAMPLE + 1], shapes, floor)
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        _, strengths, turn = np.linalg.svd(shapes.meters @ whiten)
        whiten = whiten @ turn.T
        scores = values @ whiten.astype(np.float32)
        scores /= np.maximum(np.sqrt(squares(scores)) / FARTHEST, 1)[:, None]
        smooth = int(np.sum(strengths > 1e-6 * strengths[0]))
        cohorts.append(Cohort(rows, columns, shapes, whiten, smooth, scores))
    return cohorts


def _groups(
    part: Part, known: Array, compared: Array, apart: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield the rows and columns of each cohort. A test with under half its readings is in none."""
    schemes, scheme = _schemes(known)
    sizes = np.bincount(part.batch)
    large = (sizes >= OWN_SPREAD) & (sizes >= np.sort(sizes)[-MOST_BATCHES:][0])
    group = np.where(large[part.batch], part.batch, len(sizes) + 2 * part.family)
    if compared.sum() >= OWN_SPREAD // 3:
        group = np.where(compared, len(sizes) + 2 * part.family + 1, group)
    if apart.any():
        group = np.where(apart, group.max() + 1 + cells(part.family, part.unit)[0], group)
    keys = np.where(scheme < 0, 0, 1 + group * len(schemes) + scheme)
    for key in np.flatnonzero(np.bincount(keys)[1:] >= FEWEST_TESTS):
        yield np.flatnonzero(keys == key + 1), np.flatnonzero(schemes[key % len(schemes)])


def _schemes(known: Array) -> tuple[Array, Array]:
    """Return the sets of load points in use, and each test's set, or -1."""
    if known.all():
        return known[:1], np.zeros(len(known), np.intp)
    sample = known[:: len(known) // SAMPLE + 1]
    sample = sample[sample.any(axis=1)]
    patterns, counts = np.unique(sample, axis=0, return_counts=True)
    found = [sample.sum(axis=0) >= 0.4 * max(len(sample), 1)]
    for number in np.argsort(-counts, kind="stable"):
        if counts[number] < max(FEWEST_TESTS, 0.02 * len(sample)) or len(found) == MOST_SCHEMES:
            break
        pattern = patterns[number]
        if all((pattern & other).sum() < 0.75 * (pattern | other).sum() for other in found):
            found.append(pattern)
    schemes = np.array(found)
    present = known.astype(np.float32)
    shared, sizes = present @ schemes.T.astype(np.float32), schemes.sum(axis=1)
    likeness = shared / np.maximum(sizes + present.sum(axis=1, keepdims=True) - shared, 1)
    likeness[2 * shared < sizes] = 0
    return schemes, np.where(likeness.any(axis=1), likeness.argmax(axis=1), -1)
