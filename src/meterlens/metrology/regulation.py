"""A regulation's limits of error, read from TOML and looked up in exact arithmetic."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from pathlib import Path
from typing import Any

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.metrology.classes import AccuracyClass, parse_class
from meterlens.metrology.load_points import LoadPoint, parse_load_point

BUILT_IN = Path(__file__).with_name("limits.toml")
SINGLE_ELEMENTS = ("A", "B", "C")
LOADS = ("balanced", "one element")
FAR_ABOVE_RATED = Fraction(1000)  # stands for the largest Imax that a meter could have

_CURRENT = re.compile(r"(\d*\.?\d+)?\s*(Ib|In|Itr|Imin)")

Current = tuple[Fraction, str]


@dataclass(frozen=True)
class Rule:
    """The limit of one reading and the step that it is rounded to, both in %."""

    limit: Fraction | None
    step: Fraction | None


@dataclass(frozen=True)
class Row:
    power_factors: frozenset[str]
    limits: Mapping[str, Fraction | None]
    load: str | None
    lowest: Current | None
    above: Current | None
    widens_below: Current | None


@dataclass(frozen=True)
class LimitTable:
    steps: Mapping[str, Fraction | None]
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Edition:
    name: str
    since: date
    tables: Mapping[str, LimitTable]
    """For `active` and, if the edition covers it, `reactive` energy."""


@dataclass(frozen=True)
class Regulation:
    editions: tuple[Edition, ...]
    """Oldest first."""
    currents: Mapping[str, Mapping[str, Fraction | Mapping[str, Fraction]]]

    def rule(
        self, edition: int, accuracy: AccuracyClass, point: LoadPoint, quantity: str, element: str
    ) -> Rule:
        reactive = quantity.endswith("reactive")
        name = accuracy.reactive if reactive else accuracy.active
        table = self.editions[edition].tables.get("reactive" if reactive else "active")
        if table is None or name is None or name not in table.steps:
            return Rule(None, None)
        load = LOADS[element in SINGLE_ELEMENTS]
        rows = [
            row
            for row in table.rows
            if point.power_factor in row.power_factors and row.load in (None, load)
        ]
        # A point may leave the connection or Imax open. Its limit stands if they do not matter.
        limits = {
            _limit(rows, name, current, shares)
            for shares in self._shares(point, accuracy.active)
            for current in _currents(point, shares)
        }
        return Rule(limits.pop() if len(limits) == 1 else None, table.steps[name])

    def _shares(self, point: LoadPoint, active: str) -> Iterable[dict[str, Fraction]]:
        """Yield the named currents, as shares of the rated one, for each possible connection."""
        for rated in ("Ib", "In"):
            if point.base in ("Ib", "In") and point.base != rated:
                continue
            shares = {"Ib": Fraction(1), "In": Fraction(1)}
            for name, share in self.currents.get(rated, {}).items():
                if known := (share if isinstance(share, Fraction) else share.get(active)):
                    shares[name] = known
            yield shares


def _currents(point: LoadPoint, shares: Mapping[str, Fraction]) -> list[Fraction]:
    if point.base == "Imax":
        return [point.multiple, point.multiple * FAR_ABOVE_RATED]
    return [point.multiple * shares[point.base]] if point.base in shares else []


def _limit(
    rows: Iterable[Row], name: str, current: Fraction, shares: Mapping[str, Fraction]
) -> Fraction | None:
    for row in rows:
        bounds = (row.lowest, row.above, row.widens_below)
        if any(bound and bound[1] not in shares for bound in bounds):
            return None
        lowest, above, knee = (bound[0] * shares[bound[1]] if bound else 0 for bound in bounds)
        if current >= lowest and current > above:
            limit = row.limits[name]
            return limit and limit * max(Fraction(1), knee / current)
    return None


def read_regulation(text: str | None = None) -> Regulation:
    """Read the text of a limits file, or JJG 596 if there is none."""
    try:
        source = BUILT_IN.read_text(encoding="utf-8") if text is None else text
        document = tomllib.loads(source.removeprefix("\ufeff"))
        _only(document, "currents", "edition")
        editions = sorted(map(_edition, document["edition"]), key=lambda edition: edition.since)
        currents = {
            rated: {name: _share(share) for name, share in shares.items()}
            for rated, shares in document.get("currents", {}).items()
        }
        if not editions:
            raise KeyError("edition")
    except KeyError as error:
        raise InputError(Message("metrology.problem.limits_lack", key=error.args[0])) from error
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(Message("metrology.problem.limits", cause=str(error))) from error
    return Regulation(tuple(editions), currents)


def _edition(entry: dict[str, Any]) -> Edition:
    _only(entry, "name", "since", "active", "reactive")
    tables = {"active": _table(entry["active"], active=True)}
    if "reactive" in entry:
        tables["reactive"] = _table(entry["reactive"], active=False)
    since = date.fromisoformat(str(entry.get("since", date.min)))
    return Edition(str(entry["name"]), since, tables)


def _table(entry: dict[str, Any], active: bool) -> LimitTable:
    _only(entry, "classes", "steps", "rows")
    classes = [_class_name(str(name), active) for name in entry["classes"]]

    def by_class(key: str, numbers: list[float]) -> dict[str, Fraction | None]:
        if len(numbers) != len(classes):
            raise ValueError(f"{key} = {numbers} ≠ classes = {entry['classes']}")
        return dict(zip(classes, map(_number, numbers), strict=True))

    rows = []
    for row in entry["rows"]:
        _only(row, "power_factors", "limits", "load", "from", "above", "widens_below")
        if row.get("load") not in (None, *LOADS):
            raise ValueError(f"load = {row['load']!r} ∉ {LOADS}")
        factors = frozenset(_power_factor(str(factor)) for factor in row["power_factors"])
        bounds = (_current(row.get(key)) for key in ("from", "above", "widens_below"))
        rows.append(Row(factors, by_class("limits", row["limits"]), row.get("load"), *bounds))
    return LimitTable(by_class("steps", entry["steps"]), tuple(rows))


def _only(entry: dict[str, Any], *keys: str) -> None:
    # A misspelt key would silently change verdicts.
    if unknown := sorted(entry.keys() - set(keys)):
        raise ValueError(f"{unknown[0]!r} ∉ {keys}")


def _number(value: float) -> Fraction | None:
    if math.isnan(value):
        return None
    if not 0 < value < math.inf:
        raise ValueError(f"{value} ∉ (0, ∞)")
    return Fraction(str(value))


def _share(value: float | dict[str, float]) -> Fraction | dict[str, Fraction]:
    if isinstance(value, dict):
        return {_class_name(name, True): Fraction(str(share)) for name, share in value.items()}
    return Fraction(str(value))


def _class_name(text: str, active: bool) -> str:
    accuracy = parse_class(text if active else f"B({text})")
    name = accuracy and (accuracy.active if active else accuracy.reactive)
    if not name:
        raise ValueError(f"classes: {text!r}")
    return name


def _power_factor(text: str) -> str:
    point = parse_load_point(f"Ib {text}")
    if point is None:
        raise ValueError(f"power_factors: {text!r}")
    return point.power_factor


def _current(text: str | None) -> Current | None:
    if text is None:
        return None
    match = _CURRENT.fullmatch(text.strip())
    if match is None:
        raise ValueError(f"{text!r} ∉ (Ib, In, Itr, Imin)")
    return Fraction(match[1] or 1), match[2]
