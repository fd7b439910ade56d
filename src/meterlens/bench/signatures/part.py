"""The independent parts of a lab: a line each, as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from meterlens.bench.layout import Array, Layout, number_groups, renumber
from meterlens.bench.signatures.outcomes import Outcomes
from meterlens.bench.signatures.shapes import Shapes, shapes_of
from meterlens.core.context import Context
from meterlens.core.data import Errors

FEWEST_UNITS = 3  # smaller lines are solved together, so that their units have peers
MOST_UNITS = 64  # larger lines are cut, to bound the memory
FEWEST_IN_BATCH = 10  # smaller batches share one mean


@dataclass(frozen=True)
class Part:
    """Tests in order of spell and time. A spell is a position up to, or since, its last repair."""

    rows: Array
    """The tests' rows in the whole export."""
    errors: Array
    spell: Array
    unit: Array
    batch: Array
    """Batch, class and stage together."""
    family: Array
    """Class and stage alone."""
    meter: Array
    """A number for each meter that was tested more than once, otherwise -1."""
    seconds: Array
    """NaN where the time is not known."""
    failed: Array
    mishap: Array
    spells: pl.DataFrame
    """`position_no`, `unit_no`, `current`, `known` (`faulty`, `sound` or null), `tests`, and
    `cleared`: how many of the tests came before a verdict of sound."""
    shapes: Shapes
    has_batches: bool
    smallest: float
    """The smallest fault that matters (%)."""
    threshold: float
    seed: int

    @property
    def least_noise(self) -> float:
        """No meter is believed to read more evenly than this (%)."""
        return self.smallest / 5

    @cached_property
    def timed(self) -> bool:
        known = self.seconds[np.isfinite(self.seconds)]
        return bool(2 * len(known) > len(self.seconds) and known.min() < known.max())

    @cached_property
    def counts(self) -> Array:
        return self.spells["tests"].to_numpy()

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts


def split(errors: Errors, layout: Layout, outcomes: Outcomes, context: Context) -> Iterator[Part]:
    tests = errors.tests
    named = tests["batch"] if tests["batch"].count() else tests["manufacturer"]
    family = number_groups(tests.select("accuracy_class", "stage"))
    batch = number_groups(named.to_frame()) * (family.max() + 1) + family
    shapes = shapes_of(errors.points)
    part_of = np.append(_parts_of_units(layout.units)[layout.positions["unit_no"]], -1)
    part_of = part_of.astype(np.int16)[layout.position_of]
    for number in range(part_of.max() + 1):
        rows = np.flatnonzero(part_of == number)
        ordered, spells = _spells(layout, rows, tests["tested_at"].gather(rows))
        rows, spell = ordered["row"].to_numpy(), ordered["spell"].to_numpy()
        units = spells["unit_no"].to_numpy().astype(np.int32)
        yield Part(
            rows=rows,
            errors=outcomes.errors.take(rows, axis=0),
            spell=spell,
            unit=renumber(units)[1][spell],
            batch=_pool_small(batch[rows], family[rows]),
            family=family[rows],
            meter=outcomes.meter[rows],
            seconds=ordered["time"].dt.epoch("s").cast(pl.Float64).to_numpy(),
            failed=outcomes.failed[rows],
            mishap=outcomes.mishap[rows],
            spells=spells,
            shapes=shapes,
            has_batches=bool(tests["batch"].count()),
            smallest=context.options["smallest_fault"],
            threshold=context.options["threshold"],
            seed=context.seed,
        )


def _parts_of_units(units: pl.DataFrame) -> Array:
    lines = units.select(pl.col("line").rle_id()).to_series().to_numpy()
    sizes = np.bincount(lines)[lines]
    place = np.arange(len(lines)) - np.searchsorted(lines, lines)
    small = sizes < FEWEST_UNITS
    lines = np.where(small, -1, lines.astype(np.int64))
    sizes[small], place[small] = small.sum(), np.arange(small.sum())
    piece = place * np.ceil(sizes / MOST_UNITS) // sizes
    return np.unique(lines * len(lines) + piece, return_inverse=True)[1]


def _spells(layout: Layout, rows: Array, times: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    position = layout.position_of[rows]
    # A check with only a date may have come after any test of that day.
    at = pl.col("repaired_at", "checked_at")
    end_of_day = at + pl.duration(days=1, microseconds=-1)
    checks = layout.positions.select(
        pl.when(at == at.dt.truncate("1d")).then(end_of_day).otherwise(at), "verdict"
    )
    time, sound = pl.col("time"), pl.col("verdict") == "sound"
    ordered = (
        checks[position]
        .with_columns(row=rows, position_no=position, time=times.cast(pl.Datetime("us")))
        .select(
            "row",
            "position_no",
            "time",
            before=(time <= pl.col("repaired_at")).fill_null(pl.col("repaired_at").is_not_null()),
            cleared=(sound & (time <= pl.col("checked_at")).fill_null(True)).fill_null(False),
        )
        .sort("position_no", "time", "row")
        .with_columns(spell=(pl.col("position_no") * 2 - pl.col("before")).rle_id().cast(pl.Int32))
    )
    spells = ordered.group_by("spell", maintain_order=True).agg(
        pl.col("position_no", "before").first(),
        tests=pl.len().cast(pl.Int64),
        cleared=pl.col("cleared").sum().cast(pl.Int64),
    )
    # A repair with no date could have come after any of the tests.
    undated = pl.col("checked_at").is_null() & pl.col("verdict").is_in(["faulty", "repaired"])
    spells = spells.hstack(layout.positions[spells["position_no"]]).select(
        "position_no",
        "unit_no",
        "tests",
        current=pl.col("position_no").is_last_distinct(),
        known=pl.when(pl.col("before") | undated)
        .then(pl.lit("faulty"))
        .when(sound)
        .then(pl.lit("sound")),
        cleared=pl.when("before").then(0).otherwise("cleared"),
    )
    return ordered, spells


def _pool_small(batch: Array, family: Array) -> Array:
    pooled = np.where(np.bincount(batch)[batch] < FEWEST_IN_BATCH, batch.max() + 1 + family, batch)
    return renumber(pooled)[1]
