"""Each position's and each unit's status, with the reason for it."""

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
CONFIRMED, CLEARED = 1.0, 0.0


def _first(*cases: tuple[pl.Expr, str | pl.Expr], otherwise: str | None) -> pl.Expr:
    """Return the word of the first case that holds."""
    words = [
        pl.when(test).then(pl.lit(word) if isinstance(word, str) else word) for test, word in cases
    ]
    return pl.coalesce(*words, pl.lit(otherwise, pl.String))


def _time(name: str) -> pl.Expr:
    return (pl.col(name) * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))


def position_statuses(
    spells: pl.DataFrame, layout: Layout, names: pl.Series, threshold: float
) -> pl.DataFrame:
    """Return a row for each position, from its latest spell, most urgent first."""
    score, used, verdict = pl.col("score"), pl.col("used"), pl.col("verdict")
    inspected = pl.col("known") == "faulty"
    counted = pl.col("cause").is_in(EVENTS)
    case = _first(
        (inspected & (verdict == "faulty"), "confirmed"),
        (inspected & (verdict == "repaired"), "untested"),
        (inspected | (pl.col("cleared") == pl.col("tests")), "cleared"),
        (pl.len().over("unit_no") < FEWEST_POSITIONS, "no_peers"),
        ((score >= threshold) & (counted | (used >= FEWEST_TO_ACCUSE)), "found"),
        (used < FEWEST_TO_CLEAR, "too_few"),
        (score >= DOUBTFUL, "doubtful"),
        otherwise="sound",
    )
    statuses = {"confirmed": "suspect", "found": "suspect", "cleared": "sound", "sound": "sound"}
    case_is = pl.col("case").is_in
    # A confirmed fault is described only if it shows in the data.
    seen = case_is(["found", "doubtful"]) | (case_is(["confirmed"]) & (score >= DOUBTFUL))
    size, margin = pl.col("size"), pl.col("margin")
    latest = spells.with_row_index("spell").filter("current")
    table = (
        latest.hstack(layout.positions.drop("unit_no")[latest["position_no"]])
        .with_columns(case=case)
        .with_columns(
            pl.when(seen).then(pl.col("cause", "size", "hits", "shows")),
            kind=pl.when(seen).then(pl.col("kind").replace_strict(dict(enumerate(grids.KINDS)))),
            since=pl.when(seen).then(_time("since")),
            status=pl.col("case").replace_strict(statuses, default="cannot_tell"),
        )
    )
    named = pl.col("shows").list.len()
    reason = [
        _first((~case_is(["found"]), pl.col("case")), otherwise=None),
        _first((counted, pl.col("cause")), otherwise=None).fill_null(pl.col("kind")),
        _first((named <= MOST_NAMED, "at_points"), (named > MOST_NAMED, "at_many"), otherwise=None),
        _first((pl.col("since").is_not_null(), "since"), otherwise=None),
        _first(
            (pl.col("repaired_at").is_not_null() & ~inspected.fill_null(False), "afresh"),
            otherwise=None,
        ),
    ]
    shows = pl.col("shows").list.eval(pl.element().replace_strict(dict(enumerate(names))))
    return table.with_columns(
        score=pl.when(case_is(["confirmed"]))
        .then(CONFIRMED)
        .when(case_is(["cleared", "untested"]))
        .then(CLEARED)
        .otherwise(score),
        reason=pl.concat_str(reason, separator="+", ignore_nulls=True),
        size_low=pl.when(pl.col("kind") == "scatter")
        .then((size - margin).clip(0))
        .otherwise(size - margin),
        size_high=size + margin,
        load_points=shows.cast(pl.List(pl.String)).list.join(", "),
        meters="tests",
        _detail=pl.format("p{}", "position_no"),
    ).sort(_urgency(), -score.round(2), -size.abs().fill_null(0), -score, "position_no")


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
            reason=pl.concat_str(
                "case",
                pl.when(pl.col("since").is_not_null()).then(pl.lit("since")),
                pl.when(pl.col("noise") > NOISY).then(pl.lit("unit_noisy")),
                separator="+",
                ignore_nulls=True,
            ),
            _detail=pl.format("u{}", "unit_no"),
        )
        .sort(_urgency(), -score.round(2), -change.abs().fill_null(0), "unit_no")
    )


def _urgency() -> pl.Expr:
    return pl.col("status").replace_strict({"suspect": 0, "cannot_tell": 1, "sound": 2})
