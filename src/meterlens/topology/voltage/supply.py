"""Groups of areas on one medium-voltage supply, and the part of their voltage that they share.

Transformers of one substation correlate at 0.99, so what tells them apart is only what is left
once the shared level, and the errors that clocks make of it, are taken out.
"""

from dataclasses import dataclass, replace

import numpy as np

from meterlens.topology.arrays import (
    Floats,
    Ints,
    bridged,
    known_mean,
    known_median,
    power,
    shifted,
    split_by,
    unit_rows,
)

SAME_SUPPLY = 0.9  # correlation of two areas' changes
RELATED_SUPPLY = 0.5  # enough for a few stray areas to join a group
MANY_AREAS = 4  # from here on, no one area shapes what a group shares
LARGEST_GROUP = 32
CLOCK_FACTORS = 3  # early clocks, late clocks, and the commonest gross error
SAMPLES_A_FACTOR = 50
QUIET = 0.3  # the share of channels with the least of their own
LARGEST_SLIP = 0.15  # of a step: a clock so far out cannot stand for its area
WRONG_CLOCK_FACTORS = 4  # a quarter and half an hour, early and late
AREAS_A_FACTOR = 3
LARGEST_SWING = 15.0  # volts; beyond it a reading is a sag or a fault, not a line's drop


@dataclass(frozen=True)
class Supply:
    curve: Floats
    """The shared voltage, about its mean."""
    basis: Floats
    """Orthonormal rows that span what any meter on this supply may show."""
    scale: float = 1.0
    """The usual size of what is left, in volts."""


@dataclass(frozen=True)
class Local:
    """Curves without what their supply explains."""

    curves: Floats
    """Zero where there is no reading. Spikes are compressed, so that none decides alone."""
    seen: Floats
    """The share of times with a reading."""
    level: Floats
    """Volts, near no load."""
    swing: Floats
    """The standard deviation of the local curve, in volts."""


@dataclass(frozen=True)
class Following:
    share: Floats
    """How much of the supply's changes each curve repeats: about 1 if it is fed from it."""
    error: Floats
    slip: Floats
    """The weight of the supply's earlier or later values: large for a wrong clock."""


def typical_curve(curves: Floats) -> Floats:
    """Return the curves' median shape, NaN where none was read."""
    return known_median(curves - known_mean(curves)[:, None])


def changes(curves: Floats, steps: int = 1) -> Floats:
    """Return changes as unit rows, with zero at gaps."""
    return unit_rows(np.nan_to_num(curves[..., steps:] - curves[..., :-steps]))


def group_areas(curves: Floats, per_hour: int) -> list[Ints]:
    """Split areas into groups of bounded size whose typical curves move together."""
    fast = changes(curves, per_hour)
    group = np.full(len(curves), -1)
    count = 0
    for leader in np.argsort(np.isnan(curves).mean(1), kind="stable"):
        if group[leader] < 0:
            free = np.flatnonzero(group < 0)
            group[free[(fast @ fast[leader])[free] > SAME_SUPPLY]] = count
            group[leader] = count
            count += 1
    _adopt_strays(group, changes(curves, 3 * per_hour), per_hour)
    groups = [areas for areas in split_by(group, count) if len(areas)]
    return [part for areas in groups for part in _bounded(areas)]


def _adopt_strays(group: Ints, slow: Floats, per_hour: int) -> None:
    """Join small groups to the most similar, allowing for a clock that is an hour out."""
    leaders = np.unique(group, return_index=True)[1]
    known = slow[leaders]
    for number in np.flatnonzero(np.bincount(group) < MANY_AREAS)[::-1]:
        lags = np.array([shifted(known[number], lag) for lag in (-per_hour, 0, per_hour)])
        likeness = (known @ lags.T).max(1)
        likeness[number] = -1
        if likeness.max() > RELATED_SUPPLY:
            group[group == number] = likeness.argmax()
            known[number] = 0


def _bounded(areas: Ints) -> list[Ints]:
    return np.array_split(areas, -(-len(areas) // LARGEST_GROUP))


def plain_supply(curve: Floats) -> Supply:
    curve = bridged(curve)
    curve = curve - curve.mean()
    return Supply(curve, _orthonormal(_neighbours(curve)))


def fitted_supply(curve: Floats, sample: Floats, areas: int) -> Supply:
    """Add the factors that meters of all areas share, learnt from a sample of their curves.

    A clock a few minutes out reads the supply between the grid's times, which no interpolation
    recovers; meters with like clocks then resemble each other across areas.
    """
    supply = plain_supply(curve)
    left = residuals(sample, supply)[0]
    count = min(CLOCK_FACTORS, len(curve) // SAMPLES_A_FACTOR) if areas >= 2 * MANY_AREAS else 0
    basis = supply.basis
    if count:
        # The shared curve holds the average line's drop, which quiet meters all lack alike.
        size = power(left)
        basis = _orthonormal(np.vstack([basis, left[size <= np.quantile(size, QUIET)].mean(0)]))
        left -= left @ basis[-1:].T @ basis[-1:]
        basis = _with_factors(basis, left, count)
    scale = float(np.sqrt(np.median(power(left)) / len(curve)))
    return Supply(supply.curve, basis, max(scale, 0.05))


def with_wrong_clocks(supply: Supply, curves: Floats, area: Ints) -> Supply:
    """Add the factors that curves with grossly wrong clocks share, if many areas have some."""
    room = len(supply.curve) // (SAMPLES_A_FACTOR // 2) - 1
    count = min(WRONG_CLOCK_FACTORS, len(np.unique(area)) // AREAS_A_FACTOR, room)
    if count < 2:
        return supply
    left = residuals(curves, supply)[0]
    return replace(supply, basis=_with_factors(supply.basis, left, count))


def _with_factors(basis: Floats, left: Floats, count: int) -> Floats:
    """Extend a basis by the curves behind the main components of the residuals' changes."""
    fast = changes(left)
    loadings = fast @ fast[:: max(1, len(fast) // 12)].T
    for _ in range(4):
        loadings = np.linalg.qr(fast @ (fast.T @ loadings))[0]
    strongest = np.linalg.eigh((fast.T @ loadings).T @ (fast.T @ loadings))[1][:, -count:]
    return _orthonormal(np.vstack([basis, (loadings @ strongest).T @ unit_rows(left)]))


def local_part(curves: Floats, supply: Supply) -> Local:
    left, level, seen = residuals(curves, supply)
    spread = np.sqrt(power(left) / np.maximum(seen * left.shape[1], 1))
    left *= np.float32(1 / supply.scale)
    return Local(np.arcsinh(left, out=left), seen, level + spread, spread)


def residuals(curves: Floats, supply: Supply) -> tuple[Floats, Floats, Floats]:
    """Return what the supply leaves of each curve in volts, its mean, and the share read."""
    left = curves - supply.curve
    gaps = np.flatnonzero(np.isnan(left))
    flat, rows = left.reshape(-1), gaps // left.shape[1]
    count = left.shape[1] - np.bincount(rows, minlength=len(left))
    flat[gaps] = 0
    level = (left.sum(1, dtype=np.float64) / np.maximum(count, 1)).astype(np.float32)
    left -= level[:, None]
    np.clip(left, -LARGEST_SWING, LARGEST_SWING, out=left)
    flat[gaps] = 0
    seen = (count / left.shape[1]).astype(np.float32)
    left -= (left @ supply.basis.T / np.maximum(seen, 0.5)[:, None]) @ supply.basis
    flat[gaps] = 0
    return left, level, seen


def following(curves: Floats, supply: Supply) -> Following:
    """Regress each curve's changes on the supply's, at the same time and a step either side."""
    steps = np.diff(_neighbours(supply.curve)[1:])
    extra = np.diff(curves) - steps[1]
    gaps = np.isnan(extra)
    extra[gaps] = 0
    seen = np.maximum(1 - np.count_nonzero(gaps, axis=1) / extra.shape[1], 0.01)
    inverse = np.linalg.inv(steps @ steps.T + 1e-3 * np.eye(3))
    weights = extra @ steps.T @ inverse / seen[:, None]
    noise = np.sqrt(power(extra) / extra.shape[1]) / seen
    beside = weights[:, [0, 2]] - noise[:, None] * np.sqrt(np.diag(inverse)[[0, 2]])
    return Following(1 + weights.sum(1), noise * np.sqrt(inverse.sum()), beside.max(1))


def _neighbours(curve: Floats) -> Floats:
    return np.array([np.ones_like(curve), shifted(curve, -1), curve, shifted(curve, 1)])


def _orthonormal(rows: Floats) -> Floats:
    return np.ascontiguousarray(np.linalg.qr(rows.T.astype(float))[0].T, np.float32)
