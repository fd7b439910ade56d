"""What people found on site or at the bench, and a bench analysis's own result."""

import polars as pl

from meterlens.core.data import Data
from meterlens.tables.kinds.reader import Reader
from meterlens.tables.rows import Rows

POSITION = ("line", "unit", "position")


class VerdictsReader(Reader):
    def read(self, rows: Rows) -> pl.DataFrame:
        checked_at = rows.time("checked_at")
        if rows.part.layout.kind == "bench_verdicts":
            verdict = rows.code("verdict").cast(pl.String)
            rows.leave_out(verdict.is_null(), "empty", "verdict")
            return rows.table(**_position(rows), verdict=verdict, checked_at=checked_at)
        if rows.has("found_area"):  # then `area_id` is the area on record
            area = rows.identifier("found_area")
            rows.leave_out(area.is_null(), "empty", "found_area")
        else:
            area = rows.identifier("area_id")
            if checked_at.count():  # among dated visits, a row with neither was not visited
                rows.leave_out(area.is_null() & checked_at.is_null(), "empty", "area_id")
        return rows.table(meter_id=rows.identifier("meter_id"), area_id=area, checked_at=checked_at)

    def finish(self, frame: pl.DataFrame, earlier: Data) -> pl.DataFrame:
        return self.once_across_sheets(frame).sort("checked_at", maintain_order=True)


class PositionsReader(Reader):
    def read(self, rows: Rows) -> pl.DataFrame:
        return rows.table(**_position(rows), status=rows.text("status"), since=rows.time("since"))

    def finish(self, frame: pl.DataFrame, earlier: Data) -> pl.DataFrame:
        return self.once_across_sheets(frame)


def _position(rows: Rows) -> dict[str, pl.Series]:
    return {name: rows.identifier(name) for name in POSITION}
