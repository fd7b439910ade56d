"""Each test's errors less what its batch and its run explain."""

import numpy as np
import polars as pl

from meterlens.bench.layout import Array, renumber
from meterlens.bench.signatures.part import Part
from meterlens.stats.robust import MAD_TO_SD, group_medians, group_sums

RUN_GAP = 600  # seconds; meters of one load may be stamped a little apart
LONGEST_RUN = 3600
RUN_TESTS = 24  # smaller runs are joined, so that no meter is its own yardstick
ROUNDING_STEPS = (0.2, 0.1, 0.05, 0.02, 0.01)
SAMPLE = 20_000
FEWEST_CHECKS = 6


def number_runs(part: Part) -> Array:
    """Number the groups of tests that a unit made together."""
    if not part.timed:
        return cells(part.batch, part.unit)[0]
    seconds = np.nan_to_num(part.seconds - np.nanmin(part.seconds) + LONGEST_RUN).astype(np.int64)
    stamps = pl.Series((part.unit.astype(np.int64) << 40) + seconds)
    distinct = stamps.rename("stamp").value_counts().sort("stamp")
    stamp, count = pl.col("stamp"), pl.col("count").cast(pl.Int64)
    unit, block = stamp // (1 << 40), (stamp.diff() > RUN_GAP).fill_null(True).cum_sum()
    before = (count.cum_sum() - count).over("unit")
    # A group starts once the tests before it pass a multiple of the size, unless few are left.
    groups = (
        distinct.with_columns(unit=unit, block=block)
        .with_columns(hour=(stamp - stamp.first().over("block")) // LONGEST_RUN)
        .with_columns(run=pl.struct("block", "hour").rle_id(), before=before)
        .with_columns(slot=pl.col("before").first().over("run"), total=count.sum().over("unit"))
        .with_columns(slot=pl.min_horizontal("slot", pl.col("total") - RUN_TESTS // 2) // RUN_TESTS)
        .select(pl.struct("unit", "slot").rle_id())
    )
    return stamps.replace_strict(distinct["stamp"], groups.to_series()).to_numpy().astype(np.int32)


def rounding_step(errors: Array) -> float:
    """Return the step that the export rounded these errors to, or 0."""
    values = errors[:200].ravel()
    values = values[np.isfinite(values)]
    for step in ROUNDING_STEPS:
        if values.size and np.mean(np.abs(values / step - np.rint(values / step)) < 1e-3) > 0.9:
            return step
    return 0.0


def plain_tests(part: Part, run: Array) -> Array:
    """Return which tests lie near the medians of their batch and run, as a first trusted set."""
    batches = part.batch.max() + 1
    some = slice(None, None, max(1, len(run) // max(SAMPLE, 50 * batches)))
    centres = np.nan_to_num(group_medians(part.errors[some], part.batch[some], batches))
    left = part.errors - centres.take(part.batch, axis=0)
    left -= group_medians(left, run, run.max() + 1).take(run, axis=0)
    np.abs(left, out=left)
    spread = MAD_TO_SD * group_medians(left[some], part.batch[some], batches)
    bound = np.fmax(4.5 * spread, max(2.5 * rounding_step(part.errors[some]), part.smallest))
    plain = np.ones(len(run), bool)
    plain[np.flatnonzero(left > bound.take(part.batch, axis=0)) // left.shape[1]] = False
    return plain


def centre(part: Part, run: Array, weights: Array) -> Array:
    """Return the errors less the weighted means of their batch and run."""
    known = ~np.isnan(part.errors)
    complete = bool(known.all())
    values = part.errors if complete else np.where(known, part.errors, np.float32(0))
    # Effects are fitted on the sums of each batch in each run, which are far fewer than the tests.
    batches, runs = part.batch.max() + 1, run.max() + 1
    cell, batch_of, run_of = cells(part.batch, run)
    sums = group_sums(values, cell, len(run_of), weights).astype(np.float64)
    present = np.ones((len(run), 1), np.float32) if complete else known.astype(np.float32)
    counts = group_sums(present, cell, len(run_of), weights).astype(np.float64)
    in_batch, in_run = group_sums(counts, batch_of, batches), group_sums(counts, run_of, runs)
    by_run = np.zeros((runs, values.shape[1]))
    for _ in range(6):
        by_batch = group_sums(sums - counts * by_run[run_of], batch_of, batches) / (in_batch + 1e-6)
        by_run = group_sums(sums - counts * by_batch[batch_of], run_of, runs) / (in_run + 1e-6)
    # A run with nobody to trust, such as one that a disturbance spoilt, says nothing of positions.
    expected = np.where(in_run[run_of] > 0.5, by_batch[batch_of] + by_run[run_of], np.nan)
    return part.errors - expected.astype(np.float32).take(cell, axis=0)


def cells(batch: Array, run: Array) -> tuple[Array, Array, Array]:
    """Number the pairs of batch and run; return each test's pair, and each pair's batch and run."""
    batches = int(batch.max()) + 1
    distinct, cell = renumber(run.astype(np.int64) * batches + batch)
    run_of, batch_of = np.divmod(distinct, batches)
    return cell, batch_of, run_of


def compare_repeats(part: Part, residuals: Array) -> Array:
    """Compare each repeated meter with itself, in place; return which tests now are differences.

    The reference is the median of its positions. Of two positions, the one where it read more
    like its batch is the reference. On one position it is its first readings, if it has many.
    Other repeats would only count one meter twice, and are blanked.
    """
    compared = np.zeros(len(residuals), bool)
    rows = np.flatnonzero(part.meter >= 0)
    rows = rows[~np.isnan(residuals[rows]).all(axis=1)]
    if not len(rows):
        return compared
    own, meter = residuals[rows], np.unique(part.meter[rows], return_inverse=True)[1]
    places, tests, turn = pl.col("places"), pl.len().over("meter"), pl.int_range(pl.len())
    roles = (
        pl.DataFrame({"meter": meter, "at": part.spell[rows], "far": np.nanmean(own**2, axis=1)})
        .with_columns(
            places=pl.col("at").n_unique().over("meter"),
            turn=turn.over("meter", "at"),
            home=pl.col("at") == pl.col("at").get(pl.col("far").arg_min()).over("meter"),
            checks=tests >= FEWEST_CHECKS,
            early=turn.over("meter") < tests // 3,
        )
        .with_columns(
            reference=pl.when(places > 2)
            .then(pl.col("turn") == 0)
            .when(places == 2)
            .then("home")
            .otherwise(pl.col("early") | (pl.col("turn") == 0))
        )
        .select(
            "reference",
            plain=(places <= 2) & pl.col("reference") & (pl.col("turn") == 0),
            compared=((places > 2) | ~pl.col("reference"))
            & (pl.col("checks") | ((places > 1) & (pl.col("turn") == 0))),
        )
    )
    reference, plain, compared[rows] = (column.to_numpy() for column in roles)
    medians = group_medians(own[reference], meter[reference], meter.max() + 1)
    changed = np.where(compared[rows, None], own - medians[meter], np.nan)
    residuals[rows] = np.where(plain[:, None], own, changed)
    return compared
