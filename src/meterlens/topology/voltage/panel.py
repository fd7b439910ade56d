"""Voltage channels of any sampling rate, read on one grid of times with their clocks put right."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from meterlens.core.data import Voltage
from meterlens.topology.arrays import Flags, Floats, Ints, slices
from meterlens.topology.network import PHASES, Network, numbered

MINUTES_A_DAY = 1440
FEWEST_READINGS = 12
MOST_SAMPLES = 1500  # a longer curve is thinned, down to one reading an hour


@dataclass(frozen=True)
class Panel:
    sources: tuple[tuple[int, Floats], ...]
    """Minutes between readings, and the readings, for each sampling rate."""
    step: int
    """Minutes between the times of the grid."""
    first_day: int
    days: int
    source: Ints
    row: Ints
    meter: Ints
    phase: Ints
    clock: Ints
    """How many minutes later than the grid each channel is read."""
    cut: Ints
    """0 for a whole curve; d for its side from day d on; −d for its side before day d."""

    @property
    def size(self) -> int:
        return len(self.row)

    @property
    def samples(self) -> int:
        return self.days * MINUTES_A_DAY // self.step

    def pick(self, channels: Ints | Flags) -> "Panel":
        columns = ("source", "row", "meter", "phase", "clock", "cut")
        return replace(self, **{name: getattr(self, name)[channels] for name in columns})

    def packed(self) -> "Panel":
        """Keep only these channels' readings, so that they can travel to a worker."""
        row, sources = self.row.copy(), []
        for number, (minutes, volts) in enumerate(self.sources):
            mine = self.source == number
            sources.append((minutes, volts[self.row[mine]]))
            row[mine] = np.arange(mine.sum())
        return replace(self, sources=tuple(sources), row=row)

    def read(self) -> Floats:
        """Return channels × times, NaN where there is no reading."""
        curves = np.empty((self.size, self.samples), np.float32)
        for number, (minutes, volts) in enumerate(self.sources):
            stride = self.step // minutes
            for clock in np.unique(self.clock[self.source == number]):
                mine = np.flatnonzero((self.source == number) & (self.clock == clock))
                first = clock // minutes
                skipped = max(0, -(first // stride))
                values = volts[self.row[mine], first + skipped * stride :: stride]
                end = min(self.samples, skipped + values.shape[1])
                curves[mine, skipped:end] = values[:, : end - skipped]
                curves[mine, :skipped] = curves[mine, end:] = np.nan
        for row in np.flatnonzero(self.cut):
            edge = abs(self.cut[row]) * MINUTES_A_DAY // self.step
            curves[row, slice(edge) if self.cut[row] > 0 else slice(edge, None)] = np.nan
        return curves

    def with_sides(self, day: Ints) -> tuple["Panel", Ints]:
        """Add both sides of each channel that has a day; also return every channel's origin."""
        split = np.flatnonzero(day)
        origin = np.concatenate([np.arange(self.size), split, split])
        cut = np.concatenate([self.cut, -day[split], day[split]])
        order = np.lexsort((self.phase[origin], cut, self.meter[origin]))
        return replace(self.pick(origin[order]), cut=cut[order]), origin[order]


def build_panel(network: Network, voltage: Voltage) -> Panel:
    """Gather the channels that say something: a stuck or all but empty curve does not."""
    sources = tuple((group.minutes, group.volts) for group in voltage.groups)
    step = max(15, *(minutes for minutes, _ in sources))
    while step < 60 and voltage.days * MINUTES_A_DAY // step > MOST_SAMPLES:
        step *= 2
    channels = pl.concat([group.channels for group in voltage.groups])
    sizes = [len(volts) for _, volts in sources]
    meter = network.number(channels["meter_id"])
    phase = numbered(channels["phase"].cast(pl.String), pl.Series(PHASES))
    source = np.repeat(np.arange(len(sizes)), sizes)
    row = np.concatenate([np.arange(size) for size in sizes])
    period = network.day(voltage.start), voltage.days
    panel = Panel(sources, step, *period, source, row, meter, phase, 0 * row, 0 * row)
    lively = [
        _lively(volts[part], step // minutes)
        for minutes, volts in sources
        for part in slices(len(volts), 512)
    ]
    order = np.lexsort((phase, meter))
    return panel.pick(order[(np.concatenate(lively) & (meter >= 0))[order]])


def _lively(volts: Floats, stride: int) -> Flags:
    readings = np.count_nonzero(volts == volts, axis=1)
    varies = np.fmax.reduce(volts, axis=1) > np.fmin.reduce(volts, axis=1)
    return (readings >= FEWEST_READINGS * stride) & varies
