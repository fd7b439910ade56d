"""Voltage curves: long, a day to a row, or a column for each phase, at any mix of rates."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterlens.core.data import Curves, Data, Voltage
from meterlens.tables import limits
from meterlens.tables.kinds.period import EPOCH, main_period
from meterlens.tables.kinds.reader import Reader
from meterlens.tables.rows import Rows

DAY = 1440
# Systems write 0 or a row of nines for no reading, and an unwired phase floats at a few volts.
LOWEST, HIGHEST = 30, 900
PHASES = pl.Enum(["A", "B", "C"])
CHANNEL = pl.Schema({"meter_id": pl.String(), "phase": PHASES})
PHASE_COLUMNS = {"volts_a": "A", "volts_b": "B", "volts_c": "C"}
RARE = 0.05  # a meter's rate is that of nearly all its readings


@dataclass(frozen=True)
class Block:
    """Readings in runs of one channel, which is far smaller than naming the channel for each."""

    channels: NDArray[np.uint32]
    lengths: NDArray[np.int32]
    minutes: NDArray[np.int32]
    volts: NDArray[np.float32]


class VoltageReader(Reader):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._blocks: list[Block] = []
        self._channels = pl.DataFrame(schema=CHANNEL).with_row_index("label")
        self._days: Counter[int] = Counter()

    def read(self, rows: Rows) -> pl.DataFrame:
        layout = rows.part.layout
        phases = rows.code("phase") if rows.has("phase") else None
        times = rows.time("date", clock="time", required=True)
        minutes = ((times.dt.epoch("s") + 30) // 60).cast(pl.Int32, strict=False)
        index = pl.int_range(len(rows), dtype=pl.UInt32, eager=True)
        if layout.wide:
            volts = {str(column): rows.number(column) for column in layout.wide}
            table = rows.table(index=index, minutes=minutes // DAY * DAY, **volts)
            grid = table.drop("index", "minutes").cast(pl.Float32).to_numpy()
            offsets = _offsets(rows, table["index"], grid)
            return self._keep(
                rows, table, phases, table["minutes"].to_numpy()[:, None] + offsets, grid
            )
        frames = []
        for name in filter(rows.has, ("volts",) if rows.has("volts") else PHASE_COLUMNS):
            values = rows.number(name, required=name == "volts").cast(pl.Float32)
            table = rows.table(index=index, minutes=minutes, volts=values)
            if name in PHASE_COLUMNS:
                phases = pl.repeat(PHASE_COLUMNS[name], len(rows), dtype=PHASES, eager=True)
            frames.append(
                self._keep(
                    rows,
                    table,
                    phases,
                    *(table[c].to_numpy()[:, None] for c in ("minutes", "volts")),
                )
            )
        return pl.concat(frames)

    def _keep(
        self,
        rows: Rows,
        table: pl.DataFrame,
        phases: pl.Series | None,
        minutes: NDArray[np.int32],
        volts: NDArray[np.float32],
    ) -> pl.DataFrame:
        """Store rows × times of readings. Return the channels that are new."""
        valid = (volts > LOWEST) & (volts < HIGHEST)
        count = int(np.count_nonzero(valid))
        self.log.leave_out(
            rows.part.sheet.name, "no_voltage", int(np.count_nonzero(~np.isnan(volts))) - count
        )
        heads, lengths = rows.runs(["meter_id", "phase"])
        starts = np.cumsum(lengths) - lengths
        per_row = np.zeros(len(rows), np.int32)
        per_row[table["index"].to_numpy()] = valid.sum(axis=1)
        lengths = np.add.reduceat(per_row, starts)
        channels = pl.DataFrame({"meter_id": heads.identifier("meter_id")}).with_columns(
            phase=pl.lit(None, PHASES)
            if phases is None
            else phases.gather(starts).cast(pl.String).cast(PHASES, strict=False)
        )
        channels, lengths = channels.filter(lengths > 0), lengths[lengths > 0]
        names = list(CHANNEL)
        new = channels.unique().join(self._channels, names, "anti", nulls_equal=True)
        new = new.with_row_index("label", self._channels.height)
        self._channels = pl.concat([self._channels, new], rechunk=True)
        if count:
            labelled = channels.join(
                self._channels, names, "left", nulls_equal=True, maintain_order="left"
            )
            block = Block(labelled["label"].to_numpy(), lengths, minutes[valid], volts[valid])
            self._blocks.append(block)
            self._days.update(
                dict(pl.Series((block.minutes + 7) // DAY).value_counts().iter_rows())
            )
        return new

    def finish(self, frame: pl.DataFrame, earlier: Data) -> Voltage:
        days = np.array(sorted(self._days.items()))
        first, last = main_period(days[:, 0], days[:, 1])
        length = last - first + 1
        labels = _with_true_phases(frame).join(self._quarters(), "label")
        labels = labels.with_columns(minutes=_interval())
        size = self._channels.height
        starts, steps, groups, cells = np.zeros(size, np.int64), np.ones(size, np.int32), [], 0
        for (minutes,), group in sorted(labels.partition_by("minutes", as_dict=True).items()):
            channels = group.select("meter_id", "phase").unique().sort("meter_id", "phase")
            rows = group.join(
                channels.with_row_index("row"), ["meter_id", "phase"], nulls_equal=True
            )
            width = length * DAY // minutes
            starts[rows["label"].to_numpy()] = (
                cells + rows["row"].to_numpy().astype(np.int64) * width
            )
            steps[rows["label"].to_numpy()] = minutes
            groups.append((channels.cast({"phase": pl.String}), minutes, cells, width))
            cells += channels.height * width
        limits.check("matrix_cells", cells, self.source)
        volts = self._fill(cells, starts, steps, first * DAY, length * DAY)
        curves = tuple(
            Curves(
                channels, minutes, volts[start : start + channels.height * width].reshape(-1, width)
            )
            for channels, minutes, start, width in groups
        )
        return Voltage(EPOCH + timedelta(days=first), length, curves)

    def _quarters(self) -> pl.DataFrame:
        """Count each channel's readings, and those nearest to a half or a quarter past."""
        size = self._channels.height
        counts = np.zeros((3, size))
        for block in self._blocks:
            quarter = (block.minutes + 7) // 15
            starts = np.cumsum(block.lengths) - block.lengths
            half, odd = (
                np.add.reduceat(mask, starts, dtype=np.int32)
                for mask in (quarter & 3 == 2, quarter & 1)
            )
            for row, weights in enumerate((block.lengths, half, odd)):
                counts[row] += np.bincount(block.channels, weights, size)
        return pl.DataFrame(counts, ["readings", "half", "odd"], orient="col").with_row_index(
            "label"
        )

    def _fill(
        self,
        cells: int,
        starts: NDArray[np.int64],
        steps: NDArray[np.int32],
        first: int,
        length: int,
    ) -> NDArray[np.float32]:
        """Put each reading at its nearest time; one taken on the dot outranks the others."""
        volts = np.full(cells, np.nan, np.float32)
        placed = strays = 0
        self._blocks.reverse()
        while self._blocks:
            block = self._blocks.pop()
            step = np.repeat(steps[block.channels], block.lengths)
            column = (block.minutes - first + step // 2) // step
            cell, nearest = np.repeat(starts[block.channels], block.lengths) + column, column * step
            inside = (column >= 0) & (nearest < length)
            exact = inside & (nearest == block.minutes - first)
            if exact.all():
                volts[cell] = block.volts
            else:
                near = np.flatnonzero(inside & ~exact)
                near = near[np.isnan(volts[cell[near]])]
                volts[cell[near]] = block.volts[near]
                volts[cell[exact]] = block.volts[exact]
            placed += int(np.count_nonzero(inside))
            strays += int(np.count_nonzero(~inside))
        self.log.leave_out(self.source, "stray_date", strays)
        self.log.leave_out(
            self.source, "repeated_voltage", placed - int(np.count_nonzero(~np.isnan(volts)))
        )
        return volts


def _offsets(rows: Rows, index: pl.Series, grid: NDArray[np.floating]) -> NDArray[np.int32]:
    """Return each cell's minutes after midnight. An hourly meter may fill U1 to U24 of 96."""
    layout = rows.part.layout
    offsets = np.array(list(layout.wide.values()), np.int32)
    if len(offsets) != 96 or ":" in layout.headers[min(layout.wide)]:
        return offsets
    latest = np.where(grid > 0, offsets, 0).max(axis=1, initial=0)
    days = pl.DataFrame({"meter": rows.cells("meter_id").gather(index), "latest": latest})
    last = pl.col("latest").max().over("meter")
    always = (pl.col("latest") == last).sum().over("meter") > 1
    stretch = days.select(
        pl.when(always).then(last.replace_strict({23 * 15: 4, 47 * 15: 2}, default=1)).otherwise(1)
    ).to_numpy()
    if (stretch > 1).any():
        rows.part.log.note("packed_curves", file=rows.part.sheet.name)
    return (offsets * stretch).astype(np.int32)


def _with_true_phases(labels: pl.DataFrame) -> pl.DataFrame:
    """Systems label every single-phase meter "A": a label means a phase only beside another."""
    phase = pl.col("phase").fill_null("A")
    return labels.with_columns(phase=pl.when(phase.n_unique().over("meter_id") > 1).then(phase))


def _interval() -> pl.Expr:
    readings, half, odd = (
        pl.col(name).sum().over("meter_id") for name in ("readings", "half", "odd")
    )
    return (
        pl.when(odd > RARE * readings).then(15).when(half > RARE * readings).then(30).otherwise(60)
    )
