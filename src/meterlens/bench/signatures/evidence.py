"""Bayes factors of each kind, shape, size and onset of fault, against a sound position."""

from dataclasses import dataclass

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures import grids
from meterlens.bench.signatures.gaussians import log_sum
from meterlens.bench.signatures.grids import BANDS, Resolution
from meterlens.bench.signatures.likelihood import NOISE_STEPS, SMALLEST_SPIKE, Tables, tabulate
from meterlens.bench.signatures.meters import Meters
from meterlens.bench.signatures.part import Part
from meterlens.bench.signatures.sound import Sound

# A sound position may meet one meter whose defect looks just like a fault. With this weight,
# shared among its tests, no single test can make a position suspect.
LOOKALIKE = 0.001
# Sound positions' levels have heavy tails: these shares of them have so many times the variance.
WIDER_SHARES, WIDER = np.array([0.915, 0.08, 0.005]), np.array([0.9, 2.2, 6.0])
LEVELS = np.linspace(-9, 9, 73)  # deviations, at which they are summed
IMPOSSIBLE = -1e6
CHUNK = 250  # spells at a time


@dataclass(frozen=True)
class Evidence:
    spells: Array
    factors: Array
    """Log Bayes factors: spells × kinds × shapes × bands of size × onsets."""
    bin_of: Array
    """For each test of the part, the stretch of its spell that it is in."""


def weigh(
    part: Part,
    explained: list[Meters],
    faults: Array,
    sound: Sound,
    resolution: Resolution,
    spells: Array,
) -> Evidence:
    counts = part.counts
    bins = min(resolution.bins, int(counts[spells].max())) if part.timed else 1
    bin_of = (np.arange(len(part.spell)) - part.starts[part.spell]) * bins // counts[part.spell]
    number = np.full(len(counts), -1)
    number[spells] = np.arange(len(spells))
    cell = np.where(number[part.spell] < 0, -1, number[part.spell] * bins + bin_of)
    tables = tabulate(explained, faults, sound.spread, resolution, cell, bins)
    factors = np.empty((len(spells), len(grids.KINDS), len(faults), BANDS, bins), np.float32)
    for start in range(0, len(spells), CHUNK):
        some = slice(start, start + CHUNK)
        factors[some] = _factors(tables, some, sound, sound.information[spells[some]], resolution)
    lookalike = np.logaddexp(0, tables.strongest + np.log(LOOKALIKE / counts[spells]))
    factors -= lookalike.reshape(-1, 1, 1, 1, 1).astype(np.float32)
    if bins == 1:
        factors[:, grids.DRIFT] = IMPOSSIBLE
    return Evidence(spells, factors, bin_of)


def _factors(
    tables: Tables, some: slice, sound: Sound, information: Array, resolution: Resolution
) -> Array:
    steady = tables.steady[some]
    count, bins, shapes, nodes = steady.shape
    # A sound position has a level of its own. Integrating it out adds slope² × `freedom`.
    variance = sound.level_variance / sound.spread**2
    precision = information * sound.spread**2
    freedom = (0.5 / (precision + 1 / variance)).astype(np.float32)
    own_level = _own_level(steady.sum(axis=1), variance, resolution)
    cost = (own_level + 0.5 * np.log1p(precision * variance)).astype(np.float32)

    table = np.ascontiguousarray(steady.transpose(1, 3, 0, 2)).reshape(bins * nodes, -1)
    sizes, kinds = grids.steady_sizes(resolution), []
    for kind in (grids.OFFSET, grids.DRIFT):
        fit, slopes = (matrix @ table for matrix in grids.steady_design(resolution, kind, bins))
        fit += np.square(slopes, out=slopes) * freedom.ravel() - cost.ravel()
        kinds.append(_by_band(fit.reshape(len(sizes), bins, count, shapes), sizes))

    # These kinds have no level of their own, so they must beat a sound position's best.
    excuse = (np.maximum(own_level, 0) + _own_noise(tables.noise[some], sound)[:, None]).astype(
        np.float32
    )
    scatter = _from_onset(tables.scatter[some]).transpose(3, 4, 1, 0, 2)
    spikes = _from_onset(tables.spikes[some]).transpose(2, 4, 5, 1, 0, 3)
    for logs, sizes in (
        (scatter, grids.ladder(resolution.scatter_ratio)),
        (spikes, grids.ladder(resolution.spike_ratio, SMALLEST_SPIKE)),
    ):
        logs = logs.reshape(-1, bins, count, shapes)
        kinds.append(_by_band(logs, np.resize(sizes, len(logs))) - excuse)
    return np.stack(kinds).transpose(3, 0, 4, 1, 2)


def _own_level(sums: Array, variance: Array, resolution: Resolution) -> Array:
    """Return the log-likelihood of a sound position, over the levels that it may have."""
    prior = (WIDER_SHARES / np.sqrt(WIDER)) @ np.exp(-0.5 * LEVELS**2 / WIDER[:, None])
    logs = []
    for shape, deviation in enumerate(np.sqrt(variance)):
        three, values, _ = grids.parabolas(resolution, deviation * LEVELS)
        weights = np.zeros((len(LEVELS), sums.shape[-1]), np.float32)
        np.put_along_axis(weights, three, values, axis=1)
        logs.append(log_sum(weights @ sums[:, shape].T, prior / prior.sum()))
    return np.column_stack(logs)


def _own_noise(table: Array, sound: Sound) -> Array:
    """Return what a sound position gains by being a little noisier than the rest."""
    steps = np.append(0, NOISE_STEPS)
    prior = np.exp(-0.5 * steps**2 / sound.noise_variance) * np.gradient(steps)
    logs = np.vstack([np.zeros(len(table)), table.sum(axis=1).T])
    return np.maximum(np.logaddexp.reduce(logs + np.log(prior / prior.sum() + 1e-300)[:, None]), 0)


def _from_onset(table: Array) -> Array:
    sums = table.copy()
    for onset in range(table.shape[1] - 2, -1, -1):  # far quicker than `cumsum` on an outer axis
        sums[:, onset] += sums[:, onset + 1]
    return sums


def _by_band(logs: Array, sizes: Array) -> Array:
    """Average the likelihoods within each band of size; an empty band takes the nearest sizes."""
    bands, result = grids.band_of(sizes), np.empty((BANDS, *logs.shape[1:]), np.float32)
    for band in range(BANDS):
        gaps = np.abs(bands - band)
        members = logs[gaps == gaps.min()]
        result[band] = log_sum(members) - np.log(len(members))
    return result
