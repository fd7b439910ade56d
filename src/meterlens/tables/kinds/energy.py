"""Daily energy, from kWh, from start and end registers, or from frozen registers."""

from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterlens.core.data import Data, Energy
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables import limits
from meterlens.tables.kinds import multipliers, registers
from meterlens.tables.kinds.energy_rows import FORWARD, REVERSE, SIDES, read_figures
from meterlens.tables.kinds.period import EPOCH, main_period
from meterlens.tables.kinds.reader import Reader
from meterlens.tables.rows import Rows


class EnergyReader(Reader):
    def read(self, rows: Rows) -> pl.DataFrame:
        return read_figures(rows)

    def finish(self, frame: pl.DataFrame, earlier: Data) -> Energy:
        counts = frame["day"].value_counts().sort("day")
        in_period = frame["day"].is_between(*main_period(*(cells.to_numpy() for cells in counts)))
        self._leave_out_days("stray_date", frame.filter(~in_period))
        frame = _with_ledger(frame.filter(in_period), earlier.ledger)
        if multipliers.daily_figures_need_them(frame):
            self.log.note("kwh_multiplied", file=self.source)
            daily = pl.col(name for name in ("kwh", "kwh_reverse") if name in frame)
            frame = frame.with_columns((daily * pl.col("multiplier").fill_null(1)).round(6))
        meter_ids = frame["meter_id"].unique().sort()
        frame = frame.with_columns(
            meter=pl.col("meter_id").cast(pl.Enum(meter_ids)).to_physical().cast(pl.Int32)
        )
        # Of a day's several reads the earliest is the frozen one; of copies, the later file's.
        frame = frame.sort("meter", "day", -pl.col("clock"), maintain_order=True)
        forward, reverse = (self._use(frame, names, meter_ids) for names in (FORWARD, REVERSE))
        if earlier.ledger is not None:
            forward = self._without_unmultiplied(forward, meter_ids, earlier.ledger)
        if forward.is_empty():
            raise InputError(Message("tables.problem.no_use", file=self.source))
        spans = pl.concat([forward, reverse]).select(
            first=(pl.col("day") - pl.col("days") + 1).min(), last=pl.col("day").max()
        )
        first, last = spans.row(0)
        shape = meter_ids.len(), last - first + 1
        limits.check("matrix_cells", shape[0] * shape[1], self.source)
        return Energy(
            meter_ids,
            EPOCH + timedelta(days=first),
            _by_day(forward, first, shape),
            _by_day(reverse, first, shape) if reverse.height else None,
            ~np.isnan(_by_day(forward.filter(pl.col("days") > 1), first, shape)),
        )

    def _use(
        self, frame: pl.DataFrame, names: tuple[str, ...], meter_ids: pl.Series
    ) -> pl.DataFrame:
        """Return one direction's kWh as `meter`, `day`, and the number of `days` it covers."""
        has_registers = any(name in frame for name in names[1:])
        # Columns, not literals: a filter on literals alone can raise ShapeError in polars 2.2.
        frame = frame.with_columns(
            pl.lit(None, pl.Float64).alias(n) for n in names if n not in frame
        )
        kwh, start, end, frozen = map(pl.col, names)
        multiplier = pl.col("multiplier")
        frame = frame.filter(pl.coalesce(kwh, start, end, frozen).is_not_null())
        is_last = pl.col("meter").diff(-1).ne_missing(0) | (pl.col("day").diff(-1) != 0)
        if names == FORWARD:
            self._leave_out_days("repeated", frame.filter(~is_last))
        frame = frame.filter(is_last)
        # An exported figure is trusted over registers only when their multiplier is not known.
        is_daily = kwh.is_not_null() & (multiplier.is_null() | pl.coalesce(start, end).is_null())
        use = frame.filter(is_daily).select(
            "meter", "day", days=pl.lit(1, pl.Int32), from_zero=False, kwh=kwh
        )
        if has_registers:
            reads = (
                frame.filter(~is_daily)
                .select(
                    "meter",
                    # A register frozen on a day was read at 00:00, the end of the day before.
                    day=pl.col("day") - (frozen.is_not_null() & end.is_null()).cast(pl.Int32),
                    start=start,
                    end=pl.coalesce(end, frozen),
                    multiplier=multiplier.fill_null(1),
                )
                .unique(["meter", "day"], keep="first", maintain_order=True)
            )
            advances = registers.intervals(reads).join(
                reads, ["meter", "day"], maintain_order="left"
            )
            advances = advances.select(
                "meter", "day", "days", "from_zero", kwh=(pl.col("used") * multiplier).round(6)
            )
            use = pl.concat([use, advances], how="vertical_relaxed").sort("meter", "day")
        use = use.drop_nans("kwh")  # of a multiplier that cannot be read
        impossible = registers.is_impossible(use)
        bad = use.filter(impossible)
        self._leave_out_days(
            "impossible_use", bad.with_columns(meter_id=meter_ids.gather(bad["meter"]))
        )
        return use.filter(~impossible)

    def _without_unmultiplied(
        self, use: pl.DataFrame, meter_ids: pl.Series, ledger: pl.DataFrame
    ) -> pl.DataFrame:
        means = use.group_by("meter").agg(daily=pl.col("kwh").sum() / pl.col("days").sum())
        means = means.with_columns(meter_id=meter_ids.gather(means["meter"]))
        wrong = multipliers.unmultiplied_transformers(means, ledger).sort()
        if wrong.is_empty():
            return use
        self.log.note("unmultiplied", count=wrong.len(), example=wrong[0])
        named = use.with_columns(meter_id=meter_ids.gather(use["meter"]))
        is_wrong = named["meter_id"].is_in(wrong.implode())
        self._leave_out_days("unmultiplied", named.filter(is_wrong))
        return use.filter(~is_wrong)

    def _leave_out_days(self, code: str, rows: pl.DataFrame) -> None:
        self.leave_out(code, rows.with_columns(pl.col("day").cast(pl.Date)), "day")


def _with_ledger(frame: pl.DataFrame, ledger: pl.DataFrame | None) -> pl.DataFrame:
    """Take multipliers from the ledger, and tell forward from reverse in a line-loss export."""
    has_sides = any(name in frame for name in SIDES)
    is_transformer = pl.lit(False)
    if ledger is not None and (
        has_sides or ledger["_multiplier"].count() or frame["multiplier"].count()
    ):
        known = ledger.select("meter_id", "role", "_multiplier")
        frame = frame.join(known, "meter_id", "left", maintain_order="left")
        frame = frame.with_columns(pl.coalesce("multiplier", "_multiplier"))
        is_transformer = pl.col("role").eq_missing("transformer")
    if not has_sides:
        return frame
    # Energy "into the area" is forward for its transformer and reverse for its customers, but
    # some systems speak of the meter instead. Forward is the side on which such meters mostly run.
    frame = frame.with_columns(_head=is_transformer)
    into, out_of, kwh, reverse = (
        pl.col(name) if name in frame else pl.lit(None, pl.Float64)
        for name in (*SIDES, "kwh", "kwh_reverse")
    )
    runs_in = (into.fill_null(0) > out_of.fill_null(0)).cast(pl.Int32) - (
        into.fill_null(0) < out_of.fill_null(0)
    )
    runs_in = runs_in.sum().over("_head") > 0
    return frame.with_columns(
        kwh=pl.coalesce(kwh, pl.when(runs_in).then(into).otherwise(out_of)),
        kwh_reverse=pl.coalesce(reverse, pl.when(runs_in).then(out_of).otherwise(into)),
    )


def _by_day(use: pl.DataFrame, first: int, shape: tuple[int, int]) -> NDArray[np.float64]:
    meter, day, days, kwh = (use[name].to_numpy() for name in ("meter", "day", "days", "kwh"))
    row = np.repeat(np.arange(use.height), days)
    days_back = np.arange(len(row)) - (np.cumsum(days) - days)[row]
    matrix = np.full(shape, np.nan)
    matrix[meter[row], day[row] - days_back - first] = (kwh / days)[row]
    return matrix
