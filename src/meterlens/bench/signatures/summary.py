"""The answer, what to do next, and the headline numbers."""

from typing import Any

import polars as pl

from meterlens.bench.overview import STATES, place_name
from meterlens.bench.signatures.retest import DIRECTIONS
from meterlens.core.findings import Figure
from meterlens.core.message import Message

NAMED = 3


def _count(table: pl.DataFrame, **equal: str) -> int:
    return table.filter(**equal).height


def answer(positions: pl.DataFrame, units: pl.DataFrame, retest: pl.DataFrame) -> list[Message]:
    suspect, sound = (_count(positions, status=status) for status in ("suspect", "sound"))
    key = "suspects" if suspect else "none" if sound else "nothing_judged"
    sentences = [Message(f"bench.answer.{key}", count=suspect, total=positions.height, sound=sound)]
    if moving := _count(units, status="suspect"):
        sentences.append(Message("bench.answer.units", count=moving, total=units.height))
    if retest.height:
        sentences.append(Message("bench.answer.retest", count=retest.height))
    return sentences


def actions(
    positions: pl.DataFrame,
    units: pl.DataFrame,
    retest: pl.DataFrame,
    tests: pl.DataFrame,
    has_limits: bool,
) -> list[Message]:
    def about(key: str, rows: pl.DataFrame) -> list[Message]:
        places = [place_name(row) for row in rows.head(NAMED).iter_rows(named=True)]
        return [Message(f"bench.action.{key}", count=rows.height, places=places)] if places else []

    found, moving = positions.filter(case="found"), units.filter(status="suspect")
    steps = about("standard", moving) + about("inspect", found)
    steps += about("repair", positions.filter(case="confirmed"))
    if retest.height:
        counts = {name: _count(retest, direction=name) for name in DIRECTIONS}
        steps.append(Message("bench.action.retest", **counts))
    if steps and not has_limits:
        steps.append(Message("bench.action.no_class"))
    if found.height:
        steps.append(Message("bench.action.feed_back"))
    steps += about("watch", positions.filter(case="doubtful"))
    if few := _count(positions, case="too_few"):
        steps.append(Message("bench.action.more_data", count=few))
    if not tests["tested_at"].count():
        steps.append(Message("bench.action.no_time"))
    elif not tests["batch"].count():
        steps.append(Message("bench.action.no_batch"))
    return steps or [Message("bench.action.nothing")]


def figures(units: pl.DataFrame, retest: pl.DataFrame) -> list[Figure]:
    counts = {"units": _count(units, status="suspect"), "retest": retest.height}
    return [
        Figure(Message(f"bench.figure.{name}"), f"{count:,}", "bad" if count else None)
        for name, count in counts.items()
    ]


def numbers(positions: pl.DataFrame, units: pl.DataFrame, retest: pl.DataFrame) -> dict[str, Any]:
    doubts = 1 - positions.filter(case="found")["score"].to_numpy()
    return {
        "positions": {status: _count(positions, status=status) for status in STATES},
        "units": {status: _count(units, status=status) for status in STATES},
        "retest": {name: _count(retest, direction=name) for name in DIRECTIONS},
        "expected_false_alarms": round(float(doubts.sum()), 2),
    }
