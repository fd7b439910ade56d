"""Each position's and each unit's status, with the reason for it."""

import numpy as np
import polars as pl

from meterlens.bench.layout import Layout
from meterlens.bench.signatures import grids
from meterlens.bench.signatures.events import EVENTS
from meterlens.bench.signatures.solve import DOUBTFUL

FEWEST_TO_ACCUSE = 3
FEWEST_TO_CLEAR = 5
FEWEST_POSITIONS = 3  # of two that disagree, either may be the faulty one
NOISY = 1.5  # times the noise of the other units
MOST_NAMED = 6  # load points in a sentence
INSPECTED_SCORES = {"confirmed": 1.0, "cleared": 0.0, "untested": 0.0}

UNTESTED = pl.col("known").eq_missing("faulty")  # since it was found faulty, or repaired
COUNTED = pl.col("cause").is_in(EVENTS)


def _first(*cases: tuple[pl.Expr, str | pl.Expr], otherwise: str | None = None) -> pl.Expr:
    """Return the word of the first case that holds."""
    words = [
        pl.when(test).then(pl.lit(word) if isinstance(word, str) else word) for test, word in cases
    ]
    return pl.coalesce(*words, pl.lit(otherwise, pl.String))


def _time(name: str) -> pl.Expr:
    return (pl.col(name) * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))


def _joined(*words: pl.Expr) -> pl.Expr:
    return pl.concat_str(words, separator="+", ignore_nulls=True)


def position_statuses(
    spells: pl.DataFrame, layout: Layout, names: pl.Series, threshold: float
) -> pl.DataFrame:
    """Return a row for each position, from its latest spell, most urgent first."""
    score, case, size, margin = (pl.col(name) for name in ("score", "case", "size", "margin"))
    statuses = {"confirmed": "suspect", "found": "suspect", "cleared": "sound", "sound": "sound"}
    # A confirmed fault is described only if it shows in the data.
    seen = case.is_in(["found", "doubtful"]) | ((case == "confirmed") & (score >= DOUBTFUL))
    shows = pl.col("shows").list.eval(pl.element().replace_strict(dict(enumerate(names))))
    least = pl.when(pl.col("kind") == "scatter").then(0).otherwise(-np.inf)
    latest = spells.with_row_index("spell").filter("current")
    return (
        latest.hstack(layout.positions.drop("unit_no")[latest["position_no"]])
        .with_columns(case=_position_case(threshold))
        .with_columns(
            pl.when(seen).then(pl.col("cause", "size", "hits", "shows")),
            kind=pl.when(seen).then(pl.col("kind").replace_strict(dict(enumerate(grids.KINDS)))),
            since=pl.when(seen).then(_time("since")),
            status=case.replace_strict(statuses, default="cannot_tell"),
        )
        .with_columns(
            score=case.replace_strict(INSPECTED_SCORES, default=score),
            reason=_position_reason(),
            size_low=(size - margin).clip(least),
            size_high=size + margin,
            load_points=shows.cast(pl.List(pl.String)).list.join(", "),
            meters="tests",
            _detail=pl.format("p{}", "position_no"),
        )
        .sort(_urgency(), -score.round(2), -size.abs().fill_null(0), -score, "position_no")
    )


def _position_case(threshold: float) -> pl.Expr:
    score, used, verdict = pl.col("score"), pl.col("used"), pl.col("verdict")
    return _first(
        (UNTESTED & (verdict == "faulty"), "confirmed"),
        (UNTESTED & (verdict == "repaired"), "untested"),
        (UNTESTED | (pl.col("cleared") == pl.col("tests")), "cleared"),
        (pl.len().over("unit_no") < FEWEST_POSITIONS, "no_peers"),
        ((score >= threshold) & (COUNTED | (used >= FEWEST_TO_ACCUSE)), "found"),
        (used < FEWEST_TO_CLEAR, "too_few"),
        (score >= DOUBTFUL, "doubtful"),
        otherwise="sound",
    )


def _position_reason() -> pl.Expr:
    case, named = pl.col("case"), pl.col("shows").list.len()
    return _joined(
        _first((case != "found", case)),
        _first((COUNTED, pl.col("cause"))).fill_null(pl.col("kind")),
        _first((named <= MOST_NAMED, "at_points"), (named > MOST_NAMED, "at_many")),
        _first((pl.col("since").is_not_null(), "since")),
        _first((pl.col("repaired_at").is_not_null() & ~UNTESTED, "afresh")),
    )


def unit_statuses(
    units: pl.DataFrame, layout: Layout, has_batches: bool, threshold: float
) -> pl.DataFrame:
    score, moved = pl.col("score"), pl.col("score") >= threshold
    # Without batches, a change of level may be only a change of the meters.
    blind = pl.lit(not has_batches) & ((pl.col("kind") == "jump") | pl.col("alone"))
    case = _first(
        (score.is_null() & pl.col("timed"), "unit_few_runs"),
        (score.is_null(), "unit_no_time"),
        (moved & blind, "unit_no_batch"),
        (moved, "unit_" + pl.col("kind")),
        (score >= DOUBTFUL, "unit_doubtful"),
        otherwise="unit_steady",
    )
    statuses = {"unit_drift": "suspect", "unit_jump": "suspect", "unit_steady": "sound"}
    seen, change = score >= min(DOUBTFUL, threshold), pl.col("change")
    return (
        units.hstack(layout.units[units["unit_no"]])
        .with_columns(case=case)
        .with_columns(
            pl.when(seen).then(pl.col("kind", "change")),
            status=pl.col("case").replace_strict(statuses, default="cannot_tell"),
            since=pl.when(seen).then(_time("since")),
            offset=pl.col("offset") - pl.when(moved).then("before").otherwise(0),
        )
        .with_columns(
            change_low=change - pl.col("margin"),
            change_high=change + pl.col("margin"),
            reason=_joined(
                pl.col("case"),
                _first((pl.col("since").is_not_null(), "since")),
                _first((pl.col("noise") > NOISY, "unit_noisy")),
            ),
            _detail=pl.format("u{}", "unit_no"),
        )
        .sort(_urgency(), -score.round(2), -change.abs().fill_null(0), "unit_no")
    )


def _urgency() -> pl.Expr:
    return pl.col("status").replace_strict({"suspect": 0, "cannot_tell": 1, "sound": 2})
