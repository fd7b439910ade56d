"""Faults of positions, and what they add to the readings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from meterlens.simulate.bench.plan import CURRENT, LAGGING, POINTS, Plan

KIND_SHARES = {"offset": 0.38, "drift": 0.22, "scatter": 0.19, "intermittent": 0.21}
KIND_SCALES = {"offset": 1.0, "drift": 1.45, "scatter": 0.72, "intermittent": 2.55}
PULSE_SHARE = 0.25  # of scatter and intermittent faults: a pulse pick-up, which spoils any reading

Array = NDArray[Any]


@dataclass(frozen=True)
class Fault:
    kind: str
    size: float
    first: int
    """The first of the position's tests that it touches."""
    effect: Array
    """Tests × points."""


def plant(rng: Generator, plan: Plan, tests: int) -> Fault:
    shares = np.array([KIND_SHARES[kind] for kind in plan.kinds])
    kind = str(rng.choice(plan.kinds, p=shares / shares.sum()))
    size = log_uniform(rng, *plan.sizes) * KIND_SCALES[kind]
    first = int(rng.uniform(0.1, 0.75) * tests) if rng.random() < plan.late else 0
    pulse = kind in ("scatter", "intermittent") and rng.random() < PULSE_SHARE
    shape = np.ones(len(POINTS)) if pulse else _shape(rng)
    effect = np.zeros((tests, len(POINTS)))
    effect[first:] = rng.choice([-size, size]) * shape * _course(rng, kind, tests - first, pulse)
    return Fault(kind, float(size), first, effect)


def log_uniform(rng: Generator, low: float, high: float, size: Any = None) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _shape(rng: Generator) -> Array:
    """Return a current contact's error or a voltage contact's phase error, with a peak of 1."""
    if rng.random() < 0.55:
        shape = CURRENT ** rng.uniform(0.7, 2.0) * (1 + rng.uniform(0, 0.3) * LAGGING)
    else:
        shape = LAGGING * CURRENT ** rng.uniform(-0.05, 0.12)
    shape = shape / shape.max() + rng.uniform(0, 0.22)
    shape = rng.normal(shape, 0.04)
    return shape / shape.max()


def _course(rng: Generator, kind: str, tests: int, pulse: bool) -> Array:
    """Return the fault's strength in each test, or in each reading."""
    readings = (tests, len(POINTS))
    if kind == "scatter":
        shared = 0 if pulse else rng.random()
        common, own = rng.standard_normal((tests, 1)), rng.standard_normal(readings)
        return np.sqrt(shared) * common + np.sqrt(1 - shared) * own
    if kind == "intermittent":
        hit = rng.random(tests) < rng.uniform(0.08, 0.35)
        hit[rng.permutation(tests)[: max(0, 2 - hit.sum())]] = True  # once is no pattern
        strength = (hit * rng.lognormal(0, 0.4, tests))[:, None]
        if pulse:
            return strength * rng.choice([0, 1, -1], readings, p=[0.55, 0.3, 0.15])
        return strength * rng.choice([1, -1], (tests, 1), p=[0.95, 0.05])
    growth = (np.arange(1, tests + 1) / tests) ** (rng.uniform(0.8, 1.8) if kind == "drift" else 0)
    return (growth * rng.lognormal(0, 0.15, tests))[:, None]
