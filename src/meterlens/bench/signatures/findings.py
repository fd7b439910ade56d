"""The default method over a whole lab: split it, solve the parts, and set out the results."""

import numpy as np
import polars as pl

from meterlens.bench.layout import KEY, UNIT, Layout, left_out_tests
from meterlens.bench.overview import line_grids, position_figures
from meterlens.bench.signatures import summary
from meterlens.bench.signatures.details import Readings, position_detail, unit_detail
from meterlens.bench.signatures.outcomes import Outcomes, outcomes_of
from meterlens.bench.signatures.part import split
from meterlens.bench.signatures.retest import to_retest, unit_effects
from meterlens.bench.signatures.solve import Solved, solve
from meterlens.bench.signatures.statuses import position_statuses, unit_statuses
from meterlens.core.context import Context
from meterlens.core.data import Errors
from meterlens.core.findings import Findings, Section, Table
from meterlens.core.message import Message
from meterlens.metrology.verdicts import Limits, legal_limits

ALL_DETAILS = 2000  # positions up to which the sound ones get charts too
MOST_DETAILS = 600  # otherwise
MOST_UNIT_DETAILS = 60

FAULT = ["kind", "since", "reason", "cause", "size", "size_low", "size_high", "load_points"]
FORMATS = dict.fromkeys(["size", "size_low", "size_high", "offset"], "+.3f")
FORMATS |= dict.fromkeys(["change", "change_low", "change_high"], "+.3f")
FORMATS |= dict.fromkeys(["error", "corrected_low", "corrected_high"], "+.3f")
FORMATS |= {"score": ".0%", "detectable": ".3f", "noise": ".2f"}


def find(errors: Errors, layout: Layout, context: Context) -> Findings:
    limits = legal_limits(errors, context.options)
    outcomes = outcomes_of(errors, limits, layout.position_of)
    parts: list[Solved] = []
    for solved in context.map(solve, split(errors, layout, outcomes, context)):
        parts.append(solved)
        done = sum(len(part.rows) for part in parts) / errors.tests.height
        context.progress(Message("bench.progress"), done)

    threshold, has_batches = context.options["threshold"], bool(errors.tests["batch"].count())
    spells = pl.concat(
        part.spells.with_row_index("local").with_columns(
            part=number, start=pl.col("first").min().over("position_no")
        )
        for number, part in enumerate(parts)
    )
    positions = position_statuses(spells, layout, errors.points["name"], threshold)
    units = pl.concat(
        part.units.units.with_columns(part=number) for number, part in enumerate(parts)
    )
    units = unit_statuses(units, layout, has_batches, threshold)
    retest = _retest(errors, layout, limits, outcomes, parts, spells, positions, units)
    where = pl.Series(layout.position_of[retest["_row"]])
    listed = np.bincount(where, minlength=layout.positions.height)
    positions = positions.with_columns(to_retest=listed[positions["position_no"]])
    details = _details(errors, outcomes, parts, positions, units)

    work, *tables = _tables(
        positions, units, retest.with_columns(_detail="p" + where.cast(pl.String))
    )
    unused = np.zeros(errors.tests.height, bool)
    unused[np.concatenate([part.unused for part in parts])] = True
    has_limits = bool(np.isfinite(limits.limit()[np.bincount(limits.regime).nonzero()]).any())
    by_name = {table.name: table for table in tables}
    return Findings(
        answer=summary.answer(positions, units, retest),
        actions=summary.actions(positions, units, retest, errors.tests, has_limits),
        tables=[work, *tables],
        sections=[
            *([Section(work.title, [work])] if work.frame.height else []),
            line_grids(positions, details),
            *(
                Section(by_name[name].title, [by_name[name]])
                for name in ("retest", "units", "positions")
                if by_name[name].frame.height
            ),
        ],
        figures=position_figures(positions) + summary.figures(units, retest),
        summary=summary.numbers(positions, units, retest),
        details=details,
        left_out=[
            *layout.left_out,
            *left_out_tests(errors.tests, unused & (outcomes.meter < 0), "unusable"),
            *left_out_tests(errors.tests, unused & (outcomes.meter >= 0), "repeat"),
        ],
    )


def _retest(
    errors: Errors,
    layout: Layout,
    limits: Limits,
    outcomes: Outcomes,
    parts: list[Solved],
    spells: pl.DataFrame,
    positions: pl.DataFrame,
    units: pl.DataFrame,
) -> pl.DataFrame:
    """A repair does not put right the meters that were tested before it."""
    suspects = positions.filter(status="suspect")["spell"].implode()
    faulty = spells.filter(
        pl.int_range(pl.len(), dtype=pl.UInt32).is_in(suspects) | (pl.col("known") == "faulty")
    )
    on_positions = [parts[part].effects[spell] for part, spell in faulty["part", "local"].rows()]
    moving = units.filter(status="suspect").iter_rows(named=True)
    on_units = [unit_effects(parts[unit["part"]], unit, layout, errors) for unit in moving]
    return to_retest(errors, limits, outcomes, on_positions, on_units)


def _details(
    errors: Errors,
    outcomes: Outcomes,
    parts: list[Solved],
    positions: pl.DataFrame,
    units: pl.DataFrame,
) -> dict[str, Section]:
    details = {}
    for unit in (
        units.filter("timed", pl.col("runs") > 0).head(MOST_UNIT_DETAILS).iter_rows(named=True)
    ):
        levels = parts[unit["part"]].units.levels.filter(unit_no=unit["unit_no"])
        details[unit["_detail"]] = unit_detail(unit, levels)
    times = errors.tests["tested_at"]
    timed = bool(units["timed"].all())
    readings = Readings(
        outcomes.errors, times.to_numpy() if timed else None, errors.points["name"].to_list()
    )
    if positions.height > ALL_DETAILS:
        positions = positions.filter(pl.col("status") != "sound").head(MOST_DETAILS)
    for position in positions.iter_rows(named=True):
        details[position["_detail"]] = position_detail(position, parts[position["part"]], readings)
    return details


def _tables(positions: pl.DataFrame, units: pl.DataFrame, retest: pl.DataFrame) -> list[Table]:
    counts = ["meters", "hits", "failed", "mishaps", "to_retest", "detectable"]
    of_positions = positions.select(
        *KEY, "status", "score", *FAULT, *counts, "verdict", "checked_at", "_detail"
    )
    change = ["kind", "since", "change", "change_low", "change_high"]
    of_units = units.select(
        *UNIT, "status", "score", "offset", "reason", *change, "noise", "runs", "_detail"
    )
    # What an inspector has already seen needs a repair, not another inspection.
    waiting = positions.filter(pl.col("case").is_in(["found", "doubtful"])).select(
        of_positions.columns
    )
    work = pl.concat(
        [
            of_units.filter(status="suspect").with_columns(advice=pl.lit("standard")),
            waiting.with_columns(advice=pl.col("cause")),
        ],
        how="diagonal",
    )
    leading = [*KEY, "status", "score", "kind", "reason", "advice"]
    hidden = [
        "since",
        "size",
        "size_low",
        "size_high",
        "load_points",
        "change",
        "change_low",
        "change_high",
    ]
    work = work.select(*leading, *hidden, *counts[:-1], "_detail").with_row_index("order", 1)
    named = [name for name in UNIT if positions[name].count()]

    def table(name: str, frame: pl.DataFrame, *shown: str) -> Table:
        coded = ["status", "kind", "cause", "verdict", "direction", "advice"]
        return Table(
            name,
            Message(f"bench.table.{name}"),
            frame,
            coded=[column for column in coded if column in frame.columns],
            worded=["reason"],
            shown=[c for c in frame.columns if c in shown or c in named],
            formats=FORMATS,
            note=Message(f"bench.note.{name}"),
        )

    return [
        table("inspect", work, "order", *leading[2:]),
        table(
            "positions", of_positions, "position", "status", "score", "reason", "meters", "failed"
        ),
        table("units", of_units, "status", "score", "offset", "reason"),
        table("retest", retest, "meter_id", "direction", "position", "tested_at", "reason"),
    ]
