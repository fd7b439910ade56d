"""One part of the lab, from its arrays to its results."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.bench.signatures import grids
from meterlens.bench.signatures.part import Part
from meterlens.bench.signatures.positions import Judged, judge_positions
from meterlens.bench.signatures.residuals import number_runs
from meterlens.bench.signatures.sizes import Size, Typical, Z, effect_range, measure, sharpen
from meterlens.bench.signatures.units import Units, judge_units
from meterlens.stats.robust import group_sums

DOUBTFUL = 0.2  # the probability from which a position is not called sound
FOUND_AT = 4.5  # standard errors at which an offset is usually found
SAMPLE = 20_000
SIZE_SCHEMA = {
    "spell": pl.Int64,
    "onset": pl.Int64,
    "size": pl.Float64,
    "margin": pl.Float64,
    "shows": pl.List(pl.Int64),
    "hits": pl.Int64,
}


@dataclass(frozen=True)
class Effects:
    """The least and the most that a fault added to the readings of a spell's tests."""

    rows: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Solved:
    spells: pl.DataFrame
    signatures: Array
    margins: Array
    """Spells × points."""
    focus: Array
    """For each spell, the load point that shows its position best."""
    meter_sd: Array
    rows: Array
    expected: Array
    """For each of `rows`, what a sound neighbour would have read at the focus."""
    unused: Array
    effects: dict[int, Effects]
    """By spell."""
    units: Units


def solve(part: Part) -> Solved:
    run = number_runs(part)
    judged = judge_positions(part, run)
    fit, count = judged.fit, part.spells.height
    weights = fit.ordinary * judged.trusted[part.spell]
    known = ~np.isnan(fit.residuals)
    values = fit.residuals if known.all() else np.nan_to_num(fit.residuals)
    tests = group_sums(known.astype(np.float32), part.spell, count, fit.ordinary)
    signatures = group_sums(values, part.spell, count, fit.ordinary) / (tests + 1e-6)
    typical = _typical(values, known, weights, signatures[judged.trusted], tests[judged.trusted])
    margins = np.where(tests > 0.5, Z * typical.meter / np.sqrt(tests + 1e-6), np.nan)
    focus = np.argmax(tests > 0.5 * tests.max(axis=1, keepdims=True), axis=1)

    spells = part.spells.hstack(judged.spells).with_row_index("spell").cast({"spell": pl.Int64})
    doubted = (pl.col("score") >= min(DOUBTFUL, part.threshold)) | (pl.col("known") == "faulty")
    sizes, effects = [], {}
    for spell in spells.filter(doubted).iter_rows(named=True):
        number = spell["spell"]
        row, effects[number], size = _describe(part, judged, typical, spell)
        sizes.append(row)
        signatures[number], margins[number], focus[number] = size.signature, size.margin, size.peak
    spells = spells.join(pl.DataFrame(sizes, SIZE_SCHEMA), "spell", "left", maintain_order="left")
    onset = part.starts + spells["onset_right"].fill_null(spells["onset"]).to_numpy()
    spells = spells.drop("onset_right", "spell").with_columns(
        since=pl.Series(
            np.where(onset > part.starts, part.seconds[onset], np.nan), nan_to_null=True
        ),
        first=part.starts,
        used=np.bincount(part.spell, fit.used, count).astype(np.int64),
        failed=np.bincount(part.spell[part.failed], minlength=count),
        mishaps=np.bincount(part.spell[part.mishap], minlength=count),
        detectable=pl.Series(_detectable(judged, count), nan_to_null=True),
    )
    # A position is shown at one load point throughout: that of its latest spell.
    current = np.flatnonzero(spells["current"])
    focus = focus[current[np.searchsorted(current, np.arange(count))]]
    at = np.arange(len(run)) * known.shape[1] + focus[part.spell]
    expected = part.errors.take(at) - fit.residuals.take(at)
    units = judge_units(part, run, weights)
    return Solved(
        spells,
        signatures,
        margins,
        focus,
        typical.meter,
        part.rows,
        expected,
        part.rows[~fit.used],
        effects,
        units,
    )


def _typical(values: Array, known: Array, weights: Array, means: Array, tests: Array) -> Typical:
    some = slice(None, None, len(values) // SAMPLE + 1)
    meter = weights[some] @ values[some] ** 2 / (weights[some] @ known[some] + 1e-6)
    between = (tests * means**2 - meter * (tests > 0.5)).sum(axis=0) / (tests.sum(axis=0) + 1e-6)
    products = (values[some].T * weights[some]) @ values[some] / (weights[some].sum() + 1e-6)
    precision = np.linalg.inv(products + np.diag(0.05 * meter + 1e-8))
    return Typical(np.sqrt(meter), np.sqrt(np.maximum(between, 0)), precision)


def _describe(
    part: Part, judged: Judged, typical: Typical, spell: dict[str, Any]
) -> tuple[dict[str, Any], Effects, Size]:
    start, count, kind, onset = (
        part.starts[spell["spell"]],
        spell["tests"],
        spell["kind"],
        spell["onset"],
    )
    rows = slice(start, start + count)
    residuals, ordinary = judged.fit.residuals[rows], judged.fit.ordinary[rows]
    shape = judged.faults[spell["shape"]] if spell["shape"] >= 0 else np.ones(residuals.shape[1])
    size = measure(kind, residuals[onset:], ordinary[onset:], shape, typical)
    stretch = -(-count // grids.CLOSE.bins)
    earliest, latest = (
        max(spell["earliest"] - stretch, 0),
        min(spell["latest"] + stretch, count - 1),
    )
    if kind == grids.OFFSET and onset:
        onset = sharpen(
            residuals, size, typical, max(onset - stretch, 1), min(onset + stretch, count - 1)
        )
    if not spell["late"]:
        latest = spell["latest"]
    low, high = effect_range(kind, size, count, earliest, latest)
    if kind == grids.INTERMITTENT:
        # A meter that reads like the rest of its batch was not hit; any other may be sound.
        own = np.nan_to_num(residuals) * (ordinary < 0.5)[:, None]
        reach = np.where(own != 0, 2 * np.abs(size.signature), 0)
        low, high = np.minimum(own, -reach), np.maximum(own, reach)
    row = {
        "spell": spell["spell"],
        "onset": onset,
        "size": size.signature[size.peak] if spell["shape"] >= 0 else None,
        "margin": size.margin[size.peak],
        "shows": np.flatnonzero(size.shows).tolist() if spell["shape"] >= 0 else None,
        "hits": None if size.hits is None else size.hits.sum(),
    }
    touched = slice(earliest, None)
    return row, Effects(part.rows[rows][touched], low[touched], high[touched]), size


def _detectable(judged: Judged, count: int) -> Array:
    """Return the smallest steady offset of a current contact that would usually be found."""
    if judged.sound is None:
        return np.full(count, np.nan)
    information = np.where(
        judged.sound.information[:, 0] > 0, judged.sound.information[:, 0], np.nan
    )
    return FOUND_AT * np.sqrt(1 / information + judged.sound.level_variance[0])
