"""Evidence from counting: no-results, overturned failures, and failures, in all and in a row."""

import numpy as np

from meterlens.bench.layout import Array
from meterlens.bench.signatures.evidence import IMPOSSIBLE
from meterlens.bench.signatures.grids import onset_prior
from meterlens.bench.signatures.part import Part
from meterlens.stats.robust import group_sums

EVENTS = ("mishaps", "failures", "streak")
EVENT_SHARES = np.array([2e-3, 3e-4, 3e-4])  # of positions whose fault shows only in each
RATES = {"mishaps": np.array([0.04, 0.08, 0.2, 0.5]), "failures": np.array([0.2, 0.5])}
USUAL_RATE, LEAST_RATE = 0.005, 0.0005  # assumed until a batch shows its own; the least believed
AT_LEAST = 3  # times the usual rate; sound positions differ by less
BINS = 8
SHORTEST_STREAK = 3


def weigh_events(part: Part, run: Array, trusted: Array) -> tuple[Array, Array]:
    """Return log Bayes factors, and the first test that tells, as spells × `EVENTS`."""
    # A bad meter that is tried again and again fails once.
    failed = part.failed.copy()
    again = np.flatnonzero(failed & (part.meter >= 0))
    _, first, tries = np.unique(part.meter[again], return_index=True, return_counts=True)
    failed[again] = False
    failed[again[first[tries == 1]]] = True
    either = failed | part.mishap
    found = [
        _raised(part, part.mishap, _usual(part, run, part.mishap, trusted), RATES["mishaps"]),
        _raised(part, failed, _usual(part, run, failed, trusted), RATES["failures"]),
        _streaks(part, either, _usual(part, run, either, trusted)),
    ]
    return np.column_stack([logs for logs, _ in found]), np.column_stack([at for _, at in found])


def _usual(part: Part, run: Array, event: Array, trusted: Array) -> Array:
    """Return the chance of each event on a sound position: its batch's, or its run's if higher."""
    rows = np.flatnonzero(event)
    counted = trusted[part.spell]
    batches = part.batch.max() + 1
    seen = np.bincount(part.batch[rows], counted[rows], batches) + 100 * USUAL_RATE
    of_batch = seen / (np.bincount(part.batch, counted) + 100)
    others = np.bincount(run[rows], minlength=run.max() + 1)[run[rows]]
    others -= _repeats(run[rows].astype(np.int64) * part.spells.height + part.spell[rows])
    of_run = np.maximum(others - 2, 0) / np.bincount(run)[run[rows]]
    return np.clip(np.maximum(of_batch[part.batch[rows]], of_run), LEAST_RATE, 1)


def _repeats(keys: Array) -> Array:
    _, number, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[number]


def _raised(part: Part, event: Array, usual: Array, rates: Array) -> tuple[Array, Array]:
    """Weigh a contact that, from some test on, spoils a share of the tests."""
    counts, starts, rows = part.counts, part.starts, np.flatnonzero(event)
    spell, bins = part.spell[rows], BINS if part.timed else 1
    rates = np.maximum(rates, min(AT_LEAST * np.median(usual), 0.8) if len(rows) else 0)
    gains = np.log1p(rates / (1 - rates) / usual[:, None])
    cell = spell * bins + (rows - starts[spell]) * bins // counts[spell]
    table = group_sums(gains, cell, len(counts) * bins).reshape(len(counts), bins, -1)
    left = counts[:, None] - np.ceil(np.arange(bins) * counts[:, None] / bins)
    logs = np.cumsum(table[:, ::-1], axis=1)[:, ::-1] + left[..., None] * np.log1p(-rates)
    logs = np.logaddexp.reduce(logs, axis=2) + np.log(onset_prior(bins) / len(rates))
    repeated = np.bincount(spell, minlength=len(counts)) > 1
    onset = np.ceil(logs.argmax(axis=1) * counts / bins).astype(np.intp)
    return np.where(repeated, np.logaddexp.reduce(logs, axis=1), IMPOSSIBLE), onset


def _streaks(part: Part, event: Array, usual: Array) -> tuple[Array, Array]:
    """Weigh a spell's least likely run of failures, which might have begun at any test."""
    counts, rows = part.counts, np.flatnonzero(event)
    logs, onset = np.full(len(counts), IMPOSSIBLE), np.zeros(len(counts), np.intp)
    if part.timed and len(rows):
        spell = part.spell[rows]
        heads = np.flatnonzero((np.diff(rows, prepend=-2) > 1) | (np.diff(spell, prepend=-1) > 0))
        surprise = np.add.reduceat(np.log(0.6 / usual), heads) - np.log(counts[spell[heads]])
        order = np.argsort(surprise, kind="stable")
        order = order[np.diff(heads, append=len(rows))[order] >= SHORTEST_STREAK]
        # Of several assignments to one spell the last, which is the largest, stays.
        where = spell[heads[order]]
        logs[where], onset[where] = surprise[order], rows[heads[order]] - part.starts[where]
    return logs, onset
