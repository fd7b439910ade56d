"""What to simulate. Rates are shares of customers, meters or readings."""

from dataclasses import dataclass
from datetime import date
from typing import Any

START = date(2026, 4, 1)
STEPS_A_DAY = 96


@dataclass(frozen=True)
class Plan:
    areas: tuple[int, ...] = (2, 6, 18, 35, 50, 60, 75, 90)
    """The customers of each area of a substation."""
    substations: int = 1
    one_supply: bool = False
    """Whether all substations share one medium voltage, which makes areas harder to tell apart."""
    days: int = 21
    voltage_days: int | None = None
    """The first days that have voltage: all by default."""

    neighbours: int = 6
    """Customers recorded in the area next door, for each substation; likewise below."""
    far: int = 1
    blocks: int = 1
    """Meter boxes recorded next door as a whole."""
    outside: int = 1
    """Customers recorded here, but fed by a transformer that is not in the data."""
    unlisted: int = 2
    recuts: int = 1
    """Ends of a line that were switched to the area next door during the period."""

    vacant: float = 0.05
    three_phase: float = 0.1
    solar_areas: float = 0.25
    """Of areas. Their export is not metered."""
    theft_areas: float = 0.12
    weather: float = 0.04
    """The day-to-day swing that all customers share."""
    extra_loss: float = 0.0
    """Of supply, and growing with its square: what long, thin lines add."""
    loss_noise: float = 0.0003

    no_voltage: float = 0.1
    no_transformer_voltage: float = 0.0
    voltage_gaps: float = 0.04
    voltage_noise: float = 0.14
    voltage_bias: float = 0.6
    clock_sd: float = 1.7
    """Minutes."""
    wrong_clocks: float = 0.02
    missed_days: float = 0.03
    catch_up: float = 0.65
    """Of missed days: the next reading holds their energy."""


_CLEAN: dict[str, Any] = {"neighbours": 0, "far": 0, "blocks": 0, "recuts": 0, "theft_areas": 0}

FIELD: dict[str, Any] = {
    "areas": (
        *(2, 2, 6, 6, 17, 22, 27, 33, 43, 48, 53, 58),
        *(63, 68, 74, 84, 89, 94, 104, 109, 115, 120, 125, 130),
    ),
    "days": 30,
    "neighbours": 28,
    "far": 4,
    "blocks": 2,
    "outside": 4,
    "unlisted": 9,
    "recuts": 0,
    "theft_areas": 0,
    "no_voltage": 0.12,
}
HARSH: dict[str, Any] = FIELD | {
    "days": 7,
    "solar_areas": 0.4,
    "theft_areas": 0.3,
    "no_voltage": 0.35,
    "no_transformer_voltage": 0.25,
    "voltage_gaps": 0.1,
    "voltage_noise": 0.24,
    "voltage_bias": 1.0,
    "clock_sd": 3.0,
    "wrong_clocks": 0.08,
    "missed_days": 0.06,
}
PAPER: dict[str, Any] = _CLEAN | {
    "areas": (2, 6, *[103] * 6),
    "days": 11,
    "voltage_days": 2,
    "outside": 23,
    "unlisted": 0,
    "solar_areas": 0,
    "no_voltage": 0,
    "voltage_gaps": 0,
    "wrong_clocks": 0,
    "missed_days": 0,
}
# After a real area, in which strangers stood out at log likelihood ratios of 12 to 33.
ENERGY_ONLY: dict[str, Any] = _CLEAN | {
    "areas": (81,),
    "days": 39,
    "voltage_days": 0,
    "outside": 3,
    "unlisted": 1,
    "vacant": 0.2,
    "three_phase": 0,
    "solar_areas": 0,
    "weather": 0.15,
    "extra_loss": 0.03,
    "loss_noise": 0.004,
    "missed_days": 0.002,
}
