"""The published methods over a whole lab, with the paper's test on split readings."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.bench.layout import KEY, Array, Layout
from meterlens.bench.overview import STATES, line_grids, place_name, position_figures
from meterlens.bench.published import figures, tsvm
from meterlens.bench.published.screening import Screened, Unit, fences, screen
from meterlens.core.context import Context
from meterlens.core.data import Errors
from meterlens.core.findings import Findings, Section, Table
from meterlens.core.message import Message

NAMED = 3
MOST_DETAILS = 100  # units
OVERRULED = {"faulty": "confirmed", "sound": "cleared", "repaired": "repaired"}
STATUS = dict.fromkeys(["above_fence", "faulty_side", "confirmed"], "suspect")
STATUS |= dict.fromkeys(["below_fence", "sound_side", "cleared"], "sound")


@dataclass(frozen=True)
class Screening:
    units: list[Screened]
    fences: Array
    """For each unit."""

    @property
    def scores(self) -> Array:
        return np.concatenate([unit.scores for unit in self.units])

    @property
    def limits(self) -> Array:
        return np.repeat(self.fences, [len(unit.scores) for unit in self.units])

    @property
    def distances(self) -> Array:
        """How far each statistic is from its unit's mean: a fault can lie on either side, which
        no straight boundary could tell from the middle."""
        return np.abs(np.vstack([unit.features for unit in self.units]))


def find(errors: Errors, layout: Layout, context: Context) -> Findings:
    values = errors.matrix(dtype=np.float32)
    screening = _screen(values, layout, layout.position_of, context)
    score, names = screening.scores, errors.points["name"].to_list()
    reason = np.where(score > screening.limits, "above_fence", "below_fence")
    labels = (
        layout.positions["verdict"].replace_strict({"sound": -1, None: 0}, default=1).to_numpy()
    )
    actions, learnt, summary = [], [], {}
    if context.method == "lof-tsvm" and {1, -1} <= set(labels):
        trained = tsvm.train(
            screening.distances, labels, context.options["verdict_error"], context.seed
        )
        score = np.where(np.isnan(score), np.nan, trained.boundary.margin(screening.distances))
        reason = np.where(score > 0, "faulty_side", "sound_side")
        comparison = _split_test(values, layout, labels, trained.costs, context)
        learnt = [figures.learning(trained, comparison)]
        summary = {"costs": trained.costs, "split_test": comparison.to_dicts()}
    elif context.method == "lof-tsvm":
        actions.append(Message("bench.action.needs_verdicts"))

    positions = _positions(layout, score, reason, screening.limits)
    flagged = positions.filter(pl.col("status") == "suspect", pl.col("verdict").is_null())
    if places := [place_name(row) for row in flagged.head(NAMED).iter_rows(named=True)]:
        inspect = Message("bench.action.flagged", count=flagged.height, places=places)
        actions = [inspect, Message("bench.action.feed_back"), *actions]
    details = {
        f"u{number}": figures.unit_detail(layout, number, unit, screening.fences[number])
        for number, unit in enumerate(screening.units[:MOST_DETAILS])
        if not np.isnan(unit.scores).all()
    }
    work, everything = _table("inspect", flagged), _table("positions", positions)
    counts = {status: positions.filter(status=status).height for status in STATES}
    about = {"method": context.method, "count": counts["suspect"], "total": positions.height}
    return Findings(
        answer=[Message("bench.answer.flagged", **about)]
        + ([] if learnt else [Message("bench.answer.many_false")]),
        actions=actions,
        tables=[work, everything, *_unjudged(layout)],
        sections=[
            *([Section(work.title, [work])] if flagged.height else []),
            line_grids(positions, details),
            *figures.steps(layout, screening.units, screening.fences, names),
            *learnt,
            Section(everything.title, [everything]),
        ],
        figures=position_figures(positions),
        summary={"positions": counts} | summary,
        details=details,
        left_out=layout.left_out,
    )


def _screen(values: Array, layout: Layout, position_of: Array, context: Context) -> Screening:
    order = np.argsort(position_of, kind="stable")
    firsts = np.append(0, np.cumsum(np.bincount(layout.positions["unit_no"])))
    bounds = np.searchsorted(position_of[order], firsts)

    def units() -> Iterator[Unit]:
        for number, size in enumerate(np.diff(firsts)):
            rows = order[bounds[number] : bounds[number + 1]]
            yield Unit(
                values[rows], position_of[rows] - firsts[number], size, context.method, context.seed
            )

    screened = list(context.map(screen, units()))
    whisker, share = context.options["whisker"], context.options["faulty_share"]
    return Screening(screened, fences([unit.scores for unit in screened], whisker, share))


def _split_test(
    values: Array, layout: Layout, labels: Array, costs: tuple[float, float], context: Context
) -> pl.DataFrame:
    """Step 5: train on a random half of each position's meters, and test on the other."""
    shuffled = np.random.default_rng(context.seed).permutation(len(values))
    order = shuffled[np.argsort(layout.position_of[shuffled], kind="stable")]
    in_first = np.empty(len(values), bool)
    in_first[order] = np.arange(len(values)) % 2 == 0
    first, second = (
        _screen(values, layout, np.where(half, layout.position_of, -1), context)
        for half in (in_first, ~in_first)
    )
    boundary = tsvm.transduce(first.distances, labels, *costs)
    flags = {"TSVM": boundary.margin(second.distances) > 0, "LOF": second.scores > second.limits}
    known = labels != 0
    return pl.DataFrame(
        [
            {"method": name} | tsvm.scores(flag[known], labels[known] > 0)
            for name, flag in flags.items()
        ]
    )


def _positions(layout: Layout, scores: Array, reasons: Array, limits: Array) -> pl.DataFrame:
    """Verdicts overrule the method, and rank beyond all its scores."""
    score, verdict = pl.col("score"), pl.col("verdict")
    return (
        layout.positions.with_row_index("position_no")
        .with_columns(score=scores, reason=reasons, fence=limits)
        .fill_nan(None)
        .with_columns(
            reason=pl.coalesce(
                verdict.replace_strict(OVERRULED, default=None),
                pl.when(score.is_not_null()).then("reason"),
                pl.when(pl.col("fence").is_null())
                .then(pl.lit("no_peers"))
                .otherwise(pl.lit("too_few")),
            ),
            score=pl.when(verdict == "faulty")
            .then(score.max() + 1)
            .when(verdict.is_not_null())
            .then(score.min() - 1)
            .otherwise(score),
            kind=pl.lit(None, pl.String),
            since=pl.lit(None, pl.Datetime("ms")),
            _detail=pl.format("u{}", "unit_no"),
        )
        .with_columns(status=pl.col("reason").replace_strict(STATUS, default="cannot_tell"))
        .sort(pl.col("status") != "suspect", -score, "position_no", nulls_last=True)
    )


def _table(name: str, positions: pl.DataFrame) -> Table:
    columns = [*KEY, "status", "score", "kind", "since", "reason", "fence", "verdict", "_detail"]
    return Table(
        name,
        Message(f"bench.table.{name}"),
        positions.select(columns),
        coded=["status", "verdict"],
        worded=["reason"],
        shown=[*KEY, "status", "score", "reason"],
        formats={"score": ".2f", "fence": ".2f"},
    )


def _unjudged(layout: Layout) -> list[Table]:
    """Return the tables that scripts expect, of which these methods say nothing."""
    nothing = pl.lit(None, pl.Float64)
    units = layout.units.with_columns(
        status=pl.lit("cannot_tell"), score=nothing, offset=nothing, reason=pl.lit("unit_unseen")
    )
    retest = pl.DataFrame(schema={"meter_id": pl.String, "reason": pl.String})
    return [
        Table("units", Message("bench.table.units"), units, ["status"], ["reason"]),
        Table("retest", Message("bench.table.retest"), retest, worded=["reason"]),
    ]
