"""What every simulator returns."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Scenario:
    inputs: dict[str, pl.DataFrame]
    """Canonical input tables by name, such as `ledger` or `errors`."""
    truth: dict[str, pl.DataFrame]
    """What was planted, under `truth` and any further names."""
