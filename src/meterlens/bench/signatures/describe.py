"""Each doubtful spell's fault in numbers: its size, its onset, and what it did to each test."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.bench.signatures import grids
from meterlens.bench.signatures.part import Part
from meterlens.bench.signatures.positions import Judged
from meterlens.bench.signatures.sizes import Size, Typical, effect_range, measure, sharpen
from meterlens.stats.robust import group_sums

SAMPLE = 20_000
SCHEMA: dict[str, Any] = {
    "spell": pl.Int64,
    "onset": pl.Int64,
    "size": pl.Float64,
    "margin": pl.Float64,
    "shows": pl.List(pl.Int64),
    "hits": pl.Int64,
}


@dataclass(frozen=True)
class Effects:
    """The least and the most that a fault added to the readings of some tests."""

    rows: Array
    low: Array
    high: Array
    flaky: bool = False
    """Whether it may also have spoilt a reading altogether."""


@dataclass(frozen=True)
class Survey:
    typical: Typical
    by_batch: Array
    """Batches × points: the variance of the meters."""
    means: Array
    tests: Array
    """Spells × points: the mean residual of the ordinary meters, and their number."""


def survey(part: Part, judged: Judged) -> Survey:
    fit, count, batches = judged.fit, part.spells.height, part.batch.max() + 1
    known = (~np.isnan(fit.residuals)).astype(np.float32)
    values = fit.residuals if known.all() else np.nan_to_num(fit.residuals)
    tests = group_sums(known, part.spell, count, fit.ordinary)
    means = group_sums(values, part.spell, count, fit.ordinary) / (tests + 1e-6)
    weights = fit.ordinary * judged.trusted[part.spell]
    sums, counts = (group_sums(terms, part.batch, batches, weights) for terms in (values**2, known))
    meter = sums.sum(axis=0) / (counts.sum(axis=0) + 1e-6)
    excess = (tests * means**2 - meter * (tests > 0.5))[judged.trusted].sum(axis=0)
    between = np.maximum(excess, 0) / (tests[judged.trusted].sum(axis=0) + 1e-6)
    some = slice(None, None, len(values) // SAMPLE + 1)
    products = (values[some].T * weights[some]) @ values[some] / (weights[some].sum() + 1e-6)
    covariance = products + np.diag(0.02 * meter + 1e-8)
    typical = Typical(np.sqrt(meter), np.sqrt(between), covariance, part.shapes)
    return Survey(typical, (sums + 3 * meter) / (counts + 3), means, tests)


def describe(
    part: Part, judged: Judged, line: Survey, spell: dict[str, Any]
) -> tuple[dict[str, Any], Effects, Size]:
    """Return a row of `SCHEMA`, and the effects and size behind it."""
    count, kind, onset = spell["tests"], spell["kind"], spell["onset"]
    rows = slice(part.starts[spell["spell"]], part.starts[spell["spell"]] + count)
    residuals, ordinary = judged.fit.residuals[rows], judged.fit.ordinary[rows]
    typical = replace(line.typical, meter=np.sqrt(line.by_batch[part.batch[rows]].mean(axis=0)))
    shaped = spell["shape"] >= 0
    shape = judged.faults[spell["shape"]] if shaped else np.ones(residuals.shape[1])
    size = measure(kind, residuals[onset:], ordinary[onset:], shape, typical)

    # Onsets were weighed by stretches of tests.
    stretch = -(-count // grids.CLOSE.bins)
    earliest = max(spell["earliest"] - stretch, 0)
    latest = min(spell["latest"] + stretch, count - 1) if spell["latest"] else 0
    if kind == grids.OFFSET and onset:
        bounds = max(onset - stretch, 1), min(onset + stretch, count - 1)
        onset = sharpen(residuals, size, typical, *bounds)
    if flaky := kind == grids.INTERMITTENT:
        # A meter that reads like the rest of its batch was not hit; any other may be sound.
        own = np.nan_to_num(residuals) * (ordinary < 0.5)[:, None]
        # One that is off the other way may be further off, and have been hit as well.
        hidden = np.outer((own @ size.signature < 0) & shaped, 1.5 * size.signature)
        ends = np.stack([own, hidden, np.zeros_like(own)])
        low, high = ends.min(axis=0), ends.max(axis=0)
    else:
        low, high = effect_range(kind, size, count, earliest, latest)
    row = {"spell": spell["spell"], "onset": onset}
    if shaped:
        row |= {
            "size": size.signature[size.peak],
            "margin": size.margin[size.peak],
            "shows": np.flatnonzero(size.shows).tolist(),
            "hits": None if size.hits is None else size.hits.sum(),
        }
    return row, Effects(part.rows[rows][earliest:], low[earliest:], high[earliest:], flaky), size
