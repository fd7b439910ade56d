"""Loads, and the voltages and losses that they cause along an area's lines."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from meterlens.simulate.topology.plan import STEPS_A_DAY, Plan

Array = NDArray[np.floating]

NOMINAL = 231.0
TAP = 0.025 * NOMINAL
ALL_PHASES = 3
CUSTOMERS_A_LINE = 28
NEUTRAL_RETURN = -0.2  # a drop on one phase lifts the others, through the neutral
HOUR = np.arange(STEPS_A_DAY) * 24 / STEPS_A_DAY


@dataclass(frozen=True)
class Sites:
    """Where on an area's lines its customers are connected."""

    line: NDArray[np.integer]
    ohms: Array
    """Along the line from the transformer."""
    phase: NDArray[np.integer]


def wander(random: Generator, shape: tuple[int, ...], memory: float) -> Array:
    """Return unit noise along the last axis that forgets its past in about `memory` steps."""
    length = shape[-1]
    response = 1 / (1 - np.exp(-1 / memory - 2j * np.pi * np.fft.rfftfreq(length)))
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(shape)) * response, length)
    return noise * np.sqrt(1 - np.exp(-2 / memory))


def _peak(hour: Array | float, width: float) -> Array:
    return np.exp(-0.5 * (((HOUR - hour + 12) % 24 - 12) / width) ** 2)


def medium_voltage(random: Generator, days: int) -> Array:
    """Return what a substation's transformers all see, in volts on their low side."""
    daily = -3.5 * _peak(10.5, 2.5) - 2.5 * _peak(19, 2)
    drift = 1.9 * wander(random, (days * STEPS_A_DAY,), 20)
    return NOMINAL + 2 + np.tile(daily, days) + drift


def sunshine(random: Generator, days: int) -> Array:
    return np.outer(random.uniform(0.15, 1, days), _peak(12.5, 2.3)).ravel()


def place_customers(random: Generator, count: int, plan: Plan) -> Sites:
    line = random.integers(1 + count // CUSTOMERS_A_LINE, size=count)
    length = random.lognormal(np.log(0.16), 0.55, line.max() + 1)
    three = random.random(count) < plan.three_phase
    phase = np.where(three, ALL_PHASES, random.integers(3, size=count))
    return Sites(line, length[line] * random.uniform(0.05, 1, count), phase)


def demand(random: Generator, large: NDArray[np.bool_], weather: Array) -> Array:
    """Return kW, customers × quarter hours: homes with morning and evening peaks, and shops."""
    count, days = len(large), len(weather)
    early, late = random.normal((7.5, 19), 1.2, (count, 2)).T[:, :, None]
    homes = 0.35 + 0.6 * _peak(early, 1.3) + 0.4 * _peak(12.5, 2) + _peak(late, 2.2)
    shape = np.where(large[:, None], 0.3 + _peak(early + 5, 3.5), homes)
    bursts = np.where(large, 0.35, 0.85)[:, None] * wander(random, (count, days * STEPS_A_DAY), 4)
    kw = np.exp(bursts).reshape(count, days, -1) * shape[:, None]
    sensitivity = random.uniform(0, 2, (count, 1))
    kw *= np.exp(random.normal(0, 0.24, (count, days)) + sensitivity * weather)[:, :, None]
    kwh = random.lognormal(np.where(large, np.log(18), np.log(5.7)), np.where(large, 1, 0.55))
    return kw.reshape(count, -1) * (kwh / 24 / kw.mean((1, 2)))[:, None]


def channels(phase: NDArray[np.integer]) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """Return the customer and the phase of each channel."""
    single = phase[:, None] == np.arange(3)
    customer, on_phase = np.nonzero(single | (phase == ALL_PHASES)[:, None])
    return customer, on_phase


def flow(random: Generator, sites: Sites, kw: Array) -> tuple[Array, Array, Array]:
    """Return the drops at the transformer's phases and at every channel, and the loss in kW.

    The drop is linear in current, which holds well for the few percent of a low-voltage line.
    """
    customer, phase = channels(sites.phase)
    share = random.uniform(0.8, 1.2, len(customer))
    amperes = (
        kw[customer] * (1000 / NOMINAL * share / np.bincount(customer, share)[customer])[:, None]
    )
    line, ohms = sites.line[customer], sites.ohms[customer]
    shared = np.minimum(ohms[:, None], ohms) * (line[:, None] == line)
    resistance = shared * np.where(phase[:, None] == phase, 1, NEUTRAL_RETURN)
    resistance += np.diag(random.uniform(0.02, 0.15, len(customer)))
    winding = random.uniform(0.7, 1.4) * 0.015 * (60 / (len(customer) + 10)) ** 0.5
    at_bus = winding * (np.arange(3)[:, None] == phase) @ amperes
    along = resistance @ amperes
    return at_bus, at_bus[phase] + along, (along * amperes).sum(0) / 1000
