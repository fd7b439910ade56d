"""What to simulate, and the test scheme that every simulated meter goes through."""

from dataclasses import dataclass
from typing import Any

import numpy as np

KINDS = ("offset", "drift", "scatter", "intermittent")

POINTS = (
    "Imax 1.0",
    "Imax 0.5L",
    "0.5Imax 1.0",
    "0.5Imax 0.5L",
    "Ib 1.0",
    "Ib 0.5L",
    "0.2Ib 0.5L",
    "0.1Ib 1.0",
    "0.1Ib 0.5L",
    "0.05Ib 1.0",
)
# As shares of Imax, for a 5(60) A meter.
CURRENT = np.array([12, 12, 6, 6, 1, 1, 0.2, 0.1, 0.1, 0.05]) / 12
LAGGING = np.array([point.endswith("L") for point in POINTS], float)
# Meters differ in gain, phase, heating at high current and offset at low current.
METER_SHAPES = np.stack([np.ones(len(POINTS)), LAGGING, CURRENT, np.sqrt(CURRENT.min() / CURRENT)])


@dataclass(frozen=True)
class Plan:
    lines: int = 1
    units: int = 8
    positions: int = 24
    runs: int = 60
    """Loads of each unit. About one position in eleven is empty in a run."""
    days: int = 15
    batches: int = 5
    faulty: float = 0.05
    """The share of faulty positions."""
    kinds: tuple[str, ...] = KINDS
    sizes: tuple[float, float] = (0.05, 0.7)
    """The range of an offset (%) at its worst load point. Other kinds scale from it."""
    late: float = 0.5
    """The share of faults that begin within the period."""
    drifting: int = 1
    jumping: int = 0
    """Units of each line whose reference standard drifts, or jumps."""
    bad_meters: float = 0.012
    missing: float = 0.0
    """The share of readings that the export lacks."""
    no_results: float = 0.0
    """The share of readings with no result; an intermittent position then has many more."""
    retests: bool = False
    """Whether meters that fail are tested again on the next position."""
    check_meters: int = 0
    """Meters that go round each unit, one position further in every run."""
    mixed_classes: bool = False
    """Whether batches are of classes 1, 2 and 0.5S in turn, with spreads to match."""
    rounded: bool = False
    without: tuple[str, ...] = ()
    """Columns that the export lacks."""


_LINE: dict[str, Any] = {"units": 30, "positions": 60, "drifting": 2}
# The size of the study by Zhuang et al.: one batch, and about 11 meters a position.
PAPER = _LINE | {"runs": 12, "days": 4, "batches": 1, "faulty": 0.08, "sizes": (0.045, 0.8)}
# About 100 meters a position, with fewer and smaller faults.
MONTH = _LINE | {"runs": 110, "days": 30, "batches": 10, "faulty": 0.03, "sizes": (0.014, 0.18)}
SOUND = MONTH | {"faulty": 0.0, "drifting": 0}
