"""How far each meter's clock is out, in whole readings."""

from dataclasses import replace

import numpy as np

from meterlens.topology.arrays import Floats, Ints, power
from meterlens.topology.voltage.panel import Panel

LARGEST_ERROR = 120  # minutes
SURELY_RIGHT = 0.93  # a correlation of changes that no shifted curve reaches
CLEARLY_BETTER = 2.0  # standard errors by which a shift must beat the clock as it stands
LEAST_MATCH = 0.4  # below it, the curve is not this supply's at any shift


def clock_errors(panel: Panel, curves: Floats, reference: Floats) -> Ints:
    """Return the minutes by which to read each channel later, to match the reference.

    All the channels of a meter share a clock. `curves` are the panel's as it stands.
    """
    steps = np.diff(reference)
    meter = np.unique(panel.meter, return_inverse=True)[1]
    standing = _by_meter(_match(curves, steps), meter)
    margin = CLEARLY_BETTER * (1 - standing**2) / np.sqrt(len(steps))
    best, clock = np.maximum(standing + margin, LEAST_MATCH), np.zeros(panel.size, int)
    for number, (minutes, _) in enumerate(panel.sources):
        mine = np.flatnonzero((panel.source == number) & (standing < SURELY_RIGHT))
        doubtful = panel.pick(mine)
        for shift in range(-LARGEST_ERROR, LARGEST_ERROR + 1, minutes) if len(mine) else ():
            moved = replace(doubtful, clock=np.full(len(mine), shift)).read()
            match = _by_meter(_match(moved, steps), meter[mine])
            better = match > best[mine]
            best[mine[better]], clock[mine[better]] = match[better], shift
    return clock


def _match(curves: Floats, steps: Floats) -> Floats:
    own = np.diff(curves)
    gaps = np.isnan(own)
    own[gaps] = 0
    return own @ steps / np.sqrt(power(own) * (~gaps @ steps**2) + 1e-9)


def _by_meter(values: Floats, meter: Ints) -> Floats:
    return np.bincount(meter, values)[meter] / np.bincount(meter)[meter]
