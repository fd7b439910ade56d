"""Transformer areas with their voltage and energy, and a ledger with planted errors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from meterlens.simulate.scenario import Scenario
from meterlens.simulate.topology.plan import ENERGY_ONLY, FIELD, HARSH, PAPER, Plan
from meterlens.simulate.topology.substation import simulate_substation

__all__ = ["ENERGY_ONLY", "FIELD", "HARSH", "PAPER", "Plan", "simulate", "simulate_substations"]


def simulate(seed: int = 0, **sizes: Any) -> Scenario:
    """Return the `ledger`, `energy` and `voltage` tables, and the `truth` behind them.

    Keywords are the fields of `Plan`; `FIELD`, `HARSH`, `PAPER` and `ENERGY_ONLY` are ready sets
    of them. A substation of `FIELD` has about 1,470 customers.
    """
    parts = list(simulate_substations(seed, **sizes))
    return Scenario(
        {name: pl.concat(part.inputs[name] for part in parts) for name in parts[0].inputs},
        {"truth": pl.concat(part.truth["truth"] for part in parts)},
    )


def simulate_substations(seed: int = 0, **sizes: Any) -> Iterator[Scenario]:
    """Yield the same substation by substation, for sizes that do not fit in memory."""
    plan = Plan(**sizes)
    for number in range(plan.substations):
        supply = np.random.default_rng([seed, 0 if plan.one_supply else number, 1])
        yield simulate_substation(np.random.default_rng([seed, number, 0]), supply, plan, number)
