"""One part of the lab, from its arrays to its results."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.bench.signatures.describe import SCHEMA, Effects, describe, survey
from meterlens.bench.signatures.part import Part
from meterlens.bench.signatures.positions import Judged, judge_positions
from meterlens.bench.signatures.residuals import number_runs
from meterlens.bench.signatures.sizes import Z
from meterlens.bench.signatures.units import Units, judge_units

DOUBTFUL = 0.2  # the probability from which a position is not called sound
FOUND_AT = 4.5  # standard errors at which an offset is usually found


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
    line = survey(part, judged)
    signatures, tests, typical = line.means, line.tests, line.typical
    margins = np.where(
        tests > 0.5, Z * np.hypot(typical.meter / np.sqrt(tests + 1e-6), typical.position), np.nan
    )
    focus = np.argmax(tests > 0.5 * tests.max(axis=1, keepdims=True), axis=1)

    spells = part.spells.hstack(judged.spells).with_row_index("spell").cast({"spell": pl.Int64})
    doubted = (pl.col("score") >= min(DOUBTFUL, part.threshold)) | (pl.col("known") == "faulty")
    sizes, effects = [], {}
    for spell in spells.filter(doubted).iter_rows(named=True):
        number = spell["spell"]
        row, effects[number], size = describe(part, judged, line, spell)
        sizes.append(row)
        signatures[number], margins[number], focus[number] = size.signature, size.margin, size.peak
    spells = spells.join(pl.DataFrame(sizes, SCHEMA), "spell", "left", maintain_order="left")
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
    at = np.arange(len(run)) * part.errors.shape[1] + focus[part.spell]
    expected = part.errors.take(at) - fit.residuals.take(at)
    weights, spreads = (
        fit.ordinary * judged.trusted[part.spell],
        np.sqrt(line.by_batch.mean(axis=1)),
    )
    units = judge_units(part, run, weights, spreads, fit.noise)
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


def _detectable(judged: Judged, count: int) -> Array:
    """Return the smallest steady offset of a current contact that would usually be found."""
    if judged.sound is None:
        return np.full(count, np.nan)
    information = np.where(
        judged.sound.information[:, 0] > 0, judged.sound.information[:, 0], np.nan
    )
    return FOUND_AT * np.sqrt(1 / information + judged.sound.level_variance[0])
