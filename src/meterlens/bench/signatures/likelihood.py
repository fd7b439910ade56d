"""How much likelier each stretch of a position's tests is under each fault than under none.

A fault of shape s and size m makes an ordinary meter read N(m·s, Σ + m²·V). An odd meter reads as
it would anywhere.
"""

from dataclasses import dataclass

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
    """Tabulate the tests whose `cell` (spell × bins + bin) is not negative."""
    count = cell.max() // bins + 1
    sizes, spikes = ladder(resolution.scatter_ratio), ladder(resolution.spike_ratio, SMALLEST_SPIKE)
    shapes = [
        (len(faults), len(resolution.nodes)),
        (len(faults), len(resolution.shared), len(sizes)),
        (len(NOISE_STEPS),),
        (len(resolution.rates), len(faults), 3, len(spikes)),
    ]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    kernel = _spike_kernel(resolution, len(faults), ends[2])
    total, strongest = np.zeros((count * bins, ends[3]), np.float32), np.zeros(count, np.float32)
    for meters in explained:
        cells = cell[meters.cohort.rows]
        chosen = np.flatnonzero(cells >= 0)
        if not len(chosen):
            continue
        families = _families(meters.cohort, faults, spread, resolution)
        for rows in np.array_split(chosen, len(chosen) * ends[3] // BLOCK + 1):
            logs = _log_ratios(meters, rows, families, kernel, resolution)
            distinct, number = np.unique(cells[rows], return_inverse=True)
            total[distinct] += group_sums(logs, number, len(distinct))
            np.maximum.at(strongest, cells[rows] // bins, logs.max(axis=1, initial=0))
    steady, scatter, noise, hits = (
        table.reshape(count, bins, *shape)
        for table, shape in zip(np.split(total, ends[:3], axis=1), shapes, strict=True)
    )
    return Tables(steady, scatter, hits, noise, strongest)


def _log_ratios(
    meters: Meters, rows: Array, families: list[Family], kernel: Array, resolution: Resolution
) -> Array:
    """Return tests × faults."""
    ratios = log_densities(
        families, meters.cohort.scores.take(rows, axis=0), meters.log_scale[rows]
    )
    np.exp(np.clip(ratios, FAINTEST, STRONGEST, out=ratios), out=ratios)
    (direct, spikes), rates = kernel.shape, resolution.rates
    ratios, twins = ratios[:direct], ratios[direct:]
    ratios[: len(twins)] += np.float32(resolution.twins) * (twins - ratios[: len(twins)])
    ratios += meters.odd[rows]
    hits = kernel.T @ ratios
    logs = np.empty((direct + len(rates) * spikes, len(rows)), np.float32)
    np.log(ratios, out=logs[:direct])
    for part, rate in zip(logs[direct:].reshape(len(rates), spikes, -1), rates, strict=True):
        np.multiply(hits, rate, out=part)
        part += 1 - rate
        np.log(part, out=part)
    return logs.T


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


def _spike_kernel(resolution: Resolution, shapes: int, columns: int) -> Array:
    """Return the mixtures of steady and scattered faults that one hit may be."""
    nodes, sizes = resolution.nodes, ladder(resolution.scatter_ratio)
    spikes = ladder(resolution.spike_ratio, SMALLEST_SPIKE)
    width = max(SPIKE_SPREAD, 0.45 * np.log(resolution.spike_ratio))

    def near(values: Array) -> Array:
        weights = np.exp(-0.5 * (np.log(np.maximum(values, 1e-9)[:, None] / spikes) / width) ** 2)
        weights[weights < 1e-4] = 0
        return weights / weights.sum(axis=0)

    up = (1 - OTHER_WAY) * near(nodes) + OTHER_WAY * near(-nodes)
    kernel = np.zeros((columns, shapes, 3, len(spikes)), np.float32)
    for shape in range(shapes):
        steady = slice(shape * len(nodes), (shape + 1) * len(nodes))
        kernel[steady, shape, 0], kernel[steady, shape, 1] = up, up[::-1]
        start = shapes * len(nodes) + shape * len(resolution.shared) * len(sizes)
        kernel[start : start + len(sizes), shape, 2] = near(sizes * 1.4)
    return kernel.reshape(columns, -1)
