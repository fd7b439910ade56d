"""Verification lines with planted faults on their positions and units."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from meterlens.simulate.bench.line import simulate_line
from meterlens.simulate.bench.plan import MONTH, PAPER, SOUND, Plan
from meterlens.simulate.scenario import Scenario

__all__ = ["MONTH", "PAPER", "SOUND", "Plan", "simulate", "simulate_lines"]


def simulate(seed: int = 0, **sizes: Any) -> Scenario:
    """Return the `errors` table, and the `truth` and `truth_units` behind it.

    Keywords are the fields of `Plan`; `PAPER`, `MONTH` and `SOUND` are ready sets of them.
    """
    lines = list(simulate_lines(seed, **sizes))
    return Scenario(
        {"errors": pl.concat(line.inputs["errors"] for line in lines)},
        {name: pl.concat(line.truth[name] for line in lines) for name in lines[0].truth},
    )


def simulate_lines(seed: int = 0, **sizes: Any) -> Iterator[Scenario]:
    """Yield the same line by line, for sizes that do not fit in memory."""
    plan = Plan(**sizes)
    for line in range(plan.lines):
        yield simulate_line(np.random.default_rng([seed, line]), plan, line)
