"""What the readers of every kind have in common."""

from abc import ABC, abstractmethod
from typing import Any

import polars as pl

from meterlens.core.data import Data
from meterlens.tables.log import Log
from meterlens.tables.rows import Part, Rows


class Reader(ABC):
    """Takes chunks of rows, then makes the canonical table of them all.

    Between the two steps the identifiers in `gathered()` are made to agree with the other inputs.
    """

    def __init__(self, log: Log, source: str, needs: tuple[str, ...] = ()) -> None:
        self.log = log
        self.source = source
        self.needs = needs
        self.frames: list[pl.DataFrame] = []
        self.parts: list[Part] = []
        """In the order of the column `_sheet`."""

    @abstractmethod
    def read(self, rows: Rows) -> pl.DataFrame:
        """Return what a chunk adds to `gathered()`."""

    @abstractmethod
    def finish(self, frame: pl.DataFrame, earlier: Data) -> Any:
        """Return the canonical table. `earlier` has the ledger or the asset file, if given."""

    def add(self, rows: Rows) -> None:
        if not self.parts or self.parts[-1] is not rows.part:
            self.parts.append(rows.part)
        if (frame := self.read(rows)).height:
            self.frames.append(frame.with_columns(_sheet=pl.lit(len(self.parts) - 1, pl.UInt32)))

    def gathered(self) -> pl.DataFrame:
        frames, self.frames = self.frames, []
        return pl.concat(frames, how="diagonal_relaxed") if frames else pl.DataFrame()

    def leave_out(self, code: str, rows: pl.DataFrame, value: str | None = None) -> None:
        listed = rows.select(
            *(["meter_id"] if "meter_id" in rows else []),
            **({"value": pl.col(value).cast(pl.String)} if value else {}),
        )
        self.log.leave_out(self.source, code, listed if listed.width else rows.height)

    def once_across_sheets(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Drop the rows that an overlapping export has given already, keeping the order."""
        if len(self.parts) < 2:
            return frame.drop("_sheet")
        content = [name for name in frame.columns if name != "_sheet"]
        nth = pl.int_range(pl.len()).over([*content, "_sheet"])
        is_new = frame.select(pl.struct(*content, _nth=nth).is_first_distinct()).to_series()
        self.leave_out("repeated", frame.filter(~is_new))
        return frame.filter(is_new).drop("_sheet")
