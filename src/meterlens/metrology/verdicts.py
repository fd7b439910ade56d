"""Each reading's limit, and each test's verdict on basic error.

The error is rounded to its class's step, ties to the even multiple, and the rounded value decides.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from meterlens.core.data import Errors
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.metrology.classes import AccuracyClass, parse_class
from meterlens.metrology.load_points import parse_load_point
from meterlens.metrology.regulation import Regulation, Rule, read_regulation

VERDICTS = ("pass", "fail", "cannot_tell")
PASS, FAIL, CANNOT_TELL = range(3)

# Errors count to six decimals: finer than any bench, and coarse enough to undo binary floats.
GRAINS = 10**6
SLICE = 1 << 17  # readings judged at a time; they stay in the processor's cache

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Limits:
    """The legal limits of a set of tests. Tests of one class and edition share a regime."""

    regime: NDArray[np.intp]
    """For each test, its row of `rules`."""
    rules: Sequence[Sequence[Rule]]
    """Regimes × points."""
    classes: Sequence[str | None]
    editions: Sequence[str]
    """The accuracy class and the edition's name, for each regime."""

    def limit(self) -> Floats:
        """Return the ± limit (%) as regimes × points, NaN where there is none.

        Readings' limits are `limits.limit()[limits.regime[tests], points]`.
        """
        return self._table([[rule.limit for rule in rules] for rules in self.rules])

    def step(self) -> Floats:
        """Return the rounding step (%), shaped like `limit`."""
        return self._table([[rule.step for rule in rules] for rules in self.rules])

    def threshold(self, share: float = 1.0) -> Floats:
        """Return the unrounded size above which an error fails, shaped like `limit`."""
        exact = Fraction(str(share))
        return self._table([[_threshold(rule, exact) for rule in rules] for rules in self.rules])

    @staticmethod
    def _table(rows: list[list[Fraction | None]]) -> Floats:
        return np.array([[np.nan if x is None else float(x) for x in row] for row in rows], ndmin=2)


@dataclass(frozen=True)
class Verdicts:
    codes: NDArray[np.int8]
    """For each test, its index in `VERDICTS`: `PASS`, `FAIL` or `CANNOT_TELL`."""
    failing: NDArray[np.intp]
    """The rows of `Errors.readings` that fail."""

    def names(self) -> pl.Series:
        return pl.Series("verdict", VERDICTS, pl.Enum(VERDICTS)).gather(self.codes)


def legal_limits(errors: Errors, options: Mapping[str, Any]) -> Limits:
    """Find the limits that apply, given the options `accuracy_class` and `limits`."""
    regulation = read_regulation(options.get("limits"))
    default = _given_class(options.get("accuracy_class"))
    column = errors.tests["accuracy_class"]
    names = column.drop_nulls().unique().cast(pl.String).sort().to_list()
    codes = column.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(len(names))
    classes = [_completed(parse_class(name), default) for name in names] + [default]

    # With no date, the newest edition applies. Before the oldest one, none does.
    editions = np.zeros(errors.tests.height, np.intp)
    for edition in regulation.editions:
        in_force = errors.tests["tested_at"].cast(pl.Date) >= edition.since
        editions += in_force.fill_null(True).to_numpy()
    titles = ["", *(edition.name for edition in regulation.editions)]

    regimes = list(product(classes, range(len(titles))))
    return Limits(
        regime=codes.to_numpy() * len(titles) + editions,
        rules=[_rules(regulation, number - 1, kind, errors.points) for kind, number in regimes],
        classes=[str(kind) if kind else None for kind, _ in regimes],
        editions=[titles[number] for _, number in regimes],
    )


def judge(errors: Errors, limits: Limits, share: float = 1.0, own_limits: bool = False) -> Verdicts:
    """Give each test its verdict: the legal one, unless a purchase rule is named.

    A purchase rule allows a `share` of the legal limit, or, with `own_limits`, the export's
    `limit_low` to `limit_high` for readings that have them. Superseded readings decide nothing.
    """
    thresholds, steps = limits.threshold(share).ravel(), limits.step().ravel()
    first_cell = limits.regime * errors.points.height
    own_limits = own_limits and {"limit_low", "limit_high"} <= set(errors.readings.columns)
    codes = np.full(errors.tests.height, CANNOT_TELL, np.int8)
    doubtful, failing = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for number, part in enumerate(errors.readings.iter_slices(SLICE)):
        tests = part["test"].to_numpy().astype(np.intp)
        cells = first_cell.take(tests) + part["point"].to_numpy()
        values = part["error"].to_numpy()
        margins = thresholds.take(cells) - np.abs(values)
        if own_limits:
            own = _own_margins(part, rounded(values, steps.take(cells)))
            margins = np.where(np.isnan(own), margins, own)
        deciding = ~part["superseded"].to_numpy()
        codes[tests[deciding]] = PASS
        doubtful.append(tests[deciding & np.isnan(margins)])
        failing.append(np.flatnonzero(deciding & (margins < 0)) + number * SLICE)
    rows = np.concatenate(failing)
    codes[np.concatenate(doubtful)] = CANNOT_TELL
    codes[errors.readings["test"].gather(rows).to_numpy()] = FAIL
    return Verdicts(codes, rows)


def rounded(errors: ArrayLike, steps: ArrayLike) -> Floats:
    """Round errors to their steps, ties to the even multiple. A NaN step rounds nothing."""
    grains = np.rint(np.asarray(errors, np.float64) * GRAINS)
    size = np.nan_to_num(np.rint(np.asarray(steps, np.float64) * GRAINS), nan=1.0)
    # The quotient of two whole numbers is exact at a tie.
    return np.rint(grains / size) * size / GRAINS


def _threshold(rule: Rule, share: Fraction) -> Fraction | None:
    if rule.limit is None:
        return None
    step = rule.step or Fraction(1, GRAINS)
    multiples = math.floor(rule.limit * share / step)
    tie = (multiples + Fraction(1, 2)) * step * GRAINS
    last_to_pass = math.floor(tie) if multiples % 2 == 0 else math.ceil(tie) - 1
    return (last_to_pass + Fraction(1, 2)) / GRAINS


def _own_margins(part: pl.DataFrame, values: Floats) -> Floats:
    low, high = (part[name].cast(pl.Float64).to_numpy() for name in ("limit_low", "limit_high"))
    low, high = np.where(np.isnan(low), -high, low), np.where(np.isnan(high), -low, high)
    # Exports write the lower limit with or without its sign, and some swap the two.
    low = np.where(low == high, -high, low)
    inside = np.minimum(values - np.minimum(low, high), np.maximum(low, high) - values)
    return np.where(low == high, np.nan, inside + 0.5 / GRAINS)


def _given_class(text: str | None) -> AccuracyClass | None:
    accuracy = parse_class(text) if text else None
    if text and accuracy is None:
        raise InputError(Message("metrology.problem.accuracy_class", text=text))
    return accuracy


def _completed(found: AccuracyClass | None, given: AccuracyClass | None) -> AccuracyClass | None:
    """Take the reactive class from the option when the data names only the same active one."""
    if found and given and found.active == given.active and not found.reactive:
        return given
    return found


def _rules(
    regulation: Regulation, edition: int, accuracy: AccuracyClass | None, points: pl.DataFrame
) -> list[Rule]:
    rules = []
    for text, quantity, element in points.select("load_point", "quantity", "element").iter_rows():
        point = parse_load_point(text) if accuracy and edition >= 0 else None
        if accuracy and point:
            rules.append(regulation.rule(edition, accuracy, point, quantity, element))
        else:
            rules.append(Rule(None, None))
    return rules
