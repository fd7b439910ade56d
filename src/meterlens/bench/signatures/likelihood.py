"""How much likelier each stretch of a position's tests is under each fault than under none.

A fault of shape s and size m makes an ordinary meter read N(m·s, Σ + m²·V). An odd meter reads as
it would anywhere.
"""

from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from math import prod

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures.cohorts import Cohort
from meterlens.bench.signatures.gaussians import FAINTEST, Family, log_densities, shifted, widened
from meterlens.bench.signatures.grids import Resolution, ladder
from meterlens.bench.signatures.meters import UNEVEN, Meters
from meterlens.stats.robust import group_sums

NOISE_STEPS = np.array([0.1, 0.2, 0.35, 0.55, 0.8, 1.2])  # log variances of a sound position
SMALLEST_SPIKE = 1.0
SPIKE_SPREAD = 0.4  # of the log size, from one hit to the next
OTHER_WAY = 0.06  # the share of hits with the opposite sign
STRONGEST = 60.0  # keeps ratios within single precision
BLOCK = 1 << 18  # numbers at a time, which stay in the processor's cache


@dataclass(frozen=True)
class Tables:
    """Log-likelihood ratios, summed over each bin of each spell: spells × bins × ..."""

    steady: Array
    """... shapes × nodes."""
    scatter: Array
    """... shapes × shared parts × sizes."""
    spikes: Array
    """... rates × shapes × patterns (up, down, erratic) × sizes."""
    noise: Array
    """... `NOISE_STEPS`."""
    strongest: Array
    """For each spell, the most that any one test favours any fault."""


def tabulate(
    explained: list[Meters],
    faults: Array,
    spread: float,
    resolution: Resolution,
    cell: Array,
    bins: int,
) -> Tables:
    """Tabulate the tests whose `cell` (spell × bins + bin, in rising order) is not negative."""
    count = cell.max() // bins + 1
    ends = np.cumsum([np.prod(shape) for shape in _shapes(resolution, len(faults))])
    total, strongest = np.zeros((count * bins, ends[-1]), np.float32), np.zeros(count, np.float32)
    for meters in explained:
        cells = cell[meters.cohort.rows]
        chosen = np.flatnonzero(cells >= 0)
        if not len(chosen):
            continue
        families = _families(meters.cohort, faults, spread, resolution)
        for rows in np.array_split(chosen, len(chosen) * ends[-1] // BLOCK + 1):
            logs = _log_ratios(meters, rows, families, resolution, len(faults))
            heads = np.diff(cells[rows], prepend=-1) > 0
            total[cells[rows[heads]]] += group_sums(logs.T, np.cumsum(heads) - 1, heads.sum())
            np.maximum.at(strongest, cells[rows] // bins, logs[: ends[1]].max(axis=0))
    tables = zip(np.split(total, ends[:-1], axis=1), _shapes(resolution, len(faults)), strict=True)
    steady, scatter, noise, spikes = (table.reshape(count, bins, *shape) for table, shape in tables)
    return Tables(steady, scatter, spikes, noise, strongest)


@cache
def _shapes(resolution: Resolution, shapes: int) -> list[tuple[int, ...]]:
    """Return the dimensions of one test's steady, scatter, noise and spike tables."""
    spikes = len(ladder(resolution.spike_ratio, SMALLEST_SPIKE))
    return [
        (shapes, len(resolution.nodes)),
        (shapes, len(resolution.shared), len(ladder(resolution.scatter_ratio))),
        (len(NOISE_STEPS),),
        (len(resolution.rates), shapes, 3, spikes),
    ]


def _log_ratios(
    meters: Meters, rows: Array, families: list[Family], resolution: Resolution, shapes: int
) -> Array:
    """Return faults × tests."""
    dimensions = _shapes(resolution, shapes)
    steady, scatter, direct, every = accumulate(map(prod, dimensions))
    scores = meters.cohort.scores.take(rows, axis=0)
    ratios = log_densities(families, scores, meters.log_scale[rows])
    np.exp(np.clip(ratios, FAINTEST, STRONGEST, out=ratios), out=ratios)
    ratios, twins = ratios[:direct], ratios[direct:]
    ratios[: len(twins)] += np.float32(resolution.twins) * (twins - ratios[: len(twins)])
    ratios += meters.odd[rows]

    one_way, erratic = _spike_kernels(resolution)
    ordered = one_way @ ratios[:steady].reshape(*dimensions[0], -1)
    unordered = erratic @ ratios[steady:scatter].reshape(*dimensions[1], -1)[:, 0]
    hits = np.concatenate([ordered, unordered], axis=1).reshape(-1, len(rows))
    logs = np.empty((every, len(rows)), np.float32)
    np.log(ratios, out=logs[:direct])
    for part, rate in zip(logs[direct:].reshape(-1, *hits.shape), resolution.rates, strict=True):
        np.multiply(hits, rate, out=part)
        part += 1 - rate
        np.log(part, out=part)
    return logs


def _families(cohort: Cohort, faults: Array, spread: float, resolution: Resolution) -> list[Family]:
    whiten, shapes = cohort.whiten * spread, faults[:, cohort.columns]
    families = []
    for shape in shapes:
        variation = whiten.T @ cohort.shapes.variation(shape, resolution.strength) @ whiten
        families.append(shifted(shape @ whiten, variation, resolution.nodes))
    for shape in shapes:
        for shared in resolution.shared:
            variation = shared * np.outer(shape, shape) + np.diag((1 - shared) * shape**2 + 0.05**2)
            families.append(
                widened(whiten.T @ variation @ whiten, ladder(resolution.scatter_ratio))
            )
    rough = np.diag(np.arange(len(whiten)) >= cohort.smooth).astype(float)
    families.append(widened(rough, np.sqrt(np.expm1(NOISE_STEPS))))
    # Without these, any number of bad meters would explain such a fault better than it does.
    for shape in cohort.shapes.twins() if resolution.twins else ():
        variation = resolution.strength**2 * np.outer(shape, shape) + UNEVEN**2 * np.eye(len(shape))
        families.append(shifted(shape @ whiten, whiten.T @ variation @ whiten, resolution.nodes))
    return families


@cache
def _spike_kernels(resolution: Resolution) -> tuple[Array, Array]:
    """Return one hit as a mixture of steady faults (up, then down), and of scattered ones."""
    spikes = ladder(resolution.spike_ratio, SMALLEST_SPIKE)[:, None]
    width = max(SPIKE_SPREAD, 0.45 * np.log(resolution.spike_ratio))

    def near(sizes: Array) -> Array:
        weights = np.exp(-0.5 * (np.log(np.maximum(sizes, 1e-9) / spikes) / width) ** 2)
        weights[weights < 1e-4] = 0
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    up = (1 - OTHER_WAY) * near(resolution.nodes) + OTHER_WAY * near(-resolution.nodes)
    # An erratic hit spoils about half the readings, so its size is √2 times its deviation.
    return np.vstack([up, up[:, ::-1]]), near(np.sqrt(2) * ladder(resolution.scatter_ratio))
