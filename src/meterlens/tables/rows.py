"""A sheet's data rows under canonical names: typed on request, each bad cell accounted for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables import limits, vocabulary
from meterlens.tables.cells import numbers, times
from meterlens.tables.cells.text import as_text, each_distinct, runs_of
from meterlens.tables.containers.sheet import Sheet
from meterlens.tables.headers import Layout
from meterlens.tables.log import Log
from meterlens.tables.reading import Reading

SAMPLE_ROWS = 2_000

_RUINED = r"^\d([.,]\d+)?[eE]\+\d+$"
_NUMERIC_FIELDS = [
    "error",
    "mean_error",
    "rounded_error",
    "limit_low",
    "limit_high",
    "volts",
    "volts_a",
    "volts_b",
    "volts_c",
    "kwh",
    "kwh_reverse",
    "kwh_in",
    "kwh_out",
    "register",
    "register_start",
    "register_end",
    "years_in_service",
]


@dataclass
class Part:
    """A sheet being read as one kind of table, and what its cells have shown so far."""

    sheet: Sheet
    layout: Layout
    reading: Reading
    log: Log
    rows_read: int = 0
    renamed: pl.DataFrame | None = None
    """Identifiers as this sheet has them (`key`), and as the other files do (`meter_id`)."""
    learnt: dict[str, Any] = field(default_factory=dict)

    def chunks(self) -> Iterator["Rows"]:
        start, first = 0, self.layout.first_row
        for frame in self.sheet.chunks():
            rows = pl.int_range(start + 1, start + frame.height + 1, dtype=pl.Int64).alias("row")
            body = frame.with_columns(rows).slice(max(0, first - start))
            start += frame.height
            limits.check("rows", start, self.sheet.name)
            if body.height:
                yield Rows(self, body.rechunk())


class Rows:
    def __init__(self, part: Part, frame: pl.DataFrame) -> None:
        self.part = part
        self.frame = frame
        self._kept: pl.Series | None = None

    def __len__(self) -> int:
        return self.frame.height

    @cached_property
    def _nothing(self) -> pl.Series:
        return pl.repeat(None, len(self), dtype=pl.String, eager=True)

    def has(self, name: str) -> bool:
        return name in self.part.layout.columns

    def cells(self, name: str | int) -> pl.Series:
        """Return a canonical or numbered column as it came; nulls if the sheet lacks it."""
        if (constant := self.part.layout.constants.get(str(name))) is not None:
            return pl.repeat(constant, len(self), eager=True)
        if (column := self._column(name)) is None:
            return self._nothing
        return self.frame.to_series(column)

    def text(self, name: str | int) -> pl.Series:
        return as_text(self.cells(name))

    def identifier(self, name: str) -> pl.Series:
        text = self.text(name)
        if text.str.contains(r"[.+]").any():
            self._refuse(text.str.contains(_RUINED), "ruined", name)
            text = text.str.replace(r"^(\d+)\.0$", "$1")
        if name == "meter_id" and (renamed := self.part.renamed) is not None:
            text = text.str.strip_chars_start("0").replace_strict(
                renamed["key"], renamed["meter_id"], default=text
            )
        return text

    def number(self, name: str | int, required: bool = False) -> pl.Series:
        values = self.read_numbers(self.cells(name), name)
        self.account(name, values, "number", required)
        return values

    def read_numbers(self, cells: pl.Series, name: str | int) -> pl.Series:
        mark = self._decimal_mark() if cells.dtype == pl.String else "."
        if mark is None:
            self._refuse(numbers.is_ambiguous(self.cells(name)), "ambiguous_number", name)
        values = numbers.as_numbers(cells, mark)
        scale = vocabulary.scale(self._header(name))
        return values if scale == 1 else values * scale

    def time(self, name: str, clock: str | None = None, required: bool = False) -> pl.Series:
        """Read a time that stands in one column, or as a date beside a time of day."""
        if clock and not self.has(name):
            name, clock = clock, None
        values = times.as_times(self.cells(name), self._date_order(name))
        if clock and self.has(clock):
            hours = times.as_times(self.cells(clock), self._date_order(clock))
            self.account(clock, hours, "date", required)
            day, hour = pl.col("day"), pl.col("hour")
            whole = pl.when(hour.dt.year() > 1900).then(hour)
            joined = pl.coalesce(whole, day.dt.truncate("1d") + (hour - times.NO_DAY), day)
            values = pl.DataFrame({"day": values, "hour": hours}).select(joined).to_series()
        # A time with no day, or a date such as 9999-12-31 that stands for none, is no moment.
        if not (plausible := values.is_between(*times.PLAUSIBLE, closed="none")).all():
            values = values.set(~plausible.fill_null(True), None)
        self.account(name, values, "date", required)
        return values

    def code(
        self, name: str, words: str | None = None, if_unknown: str | None = "unknown_word"
    ) -> pl.Series:
        """Read a coded column by the vocabulary. A word that it lacks is named, never guessed.

        `if_unknown` is the reason to list such rows under; only the default leaves them out.
        """
        words = words or name
        known = vocabulary.meanings(words, *self.part.reading.values.get(words, {}).items())
        dtype = pl.Enum(list(vocabulary.WORDS["values"][words]))

        def look_up(cells: pl.Series) -> pl.Series:
            codes = [known.get(vocabulary.fold(word)) if word else None for word in as_text(cells)]
            return pl.Series(codes, dtype=dtype)

        codes = each_distinct(self.cells(name), look_up)
        if (unknown := self._unread(name, codes)) is not None:
            listed = self.text(name).filter(unknown).unique(maintain_order=True).head(10).to_list()
            self.part.log.note(
                "unknown_words",
                file=self.part.sheet.name,
                column=self._header(name),
                words=listed,
                name=words,
                word=listed[0],
                codes=dtype.categories.to_list(),
            )
            if if_unknown:
                self.leave_out(unknown, if_unknown, name, drop=if_unknown == "unknown_word")
        return codes

    def account(self, name: str | int, values: pl.Series, what: str, required: bool) -> None:
        """List the cells that gave no value; their rows are left out if the value is required."""
        if (unread := self._unread(name, values)) is not None:
            self.leave_out(
                unread, f"bad_{what}" if required else f"bad_{what}_cell", name, required
            )
        if required and values.has_nulls():
            self.leave_out(values.is_null(), "empty", name)

    def leave_out(self, mask: pl.Series, code: str, name: str | int, drop: bool = True) -> None:
        mask = mask.fill_null(False) if self._kept is None else mask.fill_null(False) & self._kept
        if not mask.any():
            return
        if drop:
            self._kept = ~mask if self._kept is None else self._kept & ~mask
        bad = self.take(mask.arg_true().to_numpy())
        listed = bad.frame.select(
            "row",
            meter_id=bad.text("meter_id"),
            column=pl.lit(self._header(name)),
            value=bad.cells(name).cast(pl.String, strict=False).str.head(100),
        )
        self.part.log.leave_out(self.part.sheet.name, code, listed)

    def table(self, **columns: pl.Series) -> pl.DataFrame:
        """Return these columns for the rows that have not been left out."""
        frame = pl.DataFrame(columns)
        return frame if self._kept is None else frame.filter(self._kept)

    def remaining(self) -> "Rows":
        return self if self._kept is None else Rows(self.part, self.frame.filter(self._kept))

    def take(self, indices: NDArray[np.integer]) -> "Rows":
        return Rows(self.part, self.frame[pl.Series(indices, dtype=pl.UInt32)])

    def runs(self, names: Sequence[str]) -> tuple["Rows", NDArray[np.int32]]:
        """Return the first row of each run that agrees in these columns, and the runs' lengths."""
        starts, lengths = runs_of(*map(self.cells, filter(self.has, names)))
        return self.take(starts), lengths

    def _column(self, name: str | int) -> int | None:
        return (
            name
            if isinstance(name, int)
            else next(iter(self.part.layout.columns.get(name, ())), None)
        )

    def _header(self, name: str | int) -> str:
        column = self._column(name)
        return (
            str(name) if column is None else "".join(self.part.layout.headers[column : column + 1])
        )

    def _unread(self, name: str | int, values: pl.Series) -> pl.Series | None:
        if values.null_count() <= self.cells(name).null_count():
            return None
        unread = values.is_null() & self.text(name).is_not_null()
        return unread if unread.any() else None

    def _refuse(self, mask: pl.Series, code: str, name: str | int) -> None:
        if mask.any():
            index = mask.arg_true()[0]
            raise InputError(
                Message(
                    f"tables.problem.{code}",
                    file=self.part.sheet.name,
                    row=self.frame["row"][index],
                    column=self._header(name),
                    name=name,
                    value=self.text(name)[index],
                )
            )

    def _decimal_mark(self) -> str | None:
        part = self.part
        if not part.learnt.get("decimal"):
            columns: list[str | int] = [*filter(self.has, _NUMERIC_FIELDS), *part.layout.wide]
            sample = (self.cells(name).drop_nulls().head(SAMPLE_ROWS) for name in columns)
            part.learnt["decimal"] = part.reading.decimal or numbers.decimal_mark(sample)
        return part.learnt["decimal"]

    def _date_order(self, name: str) -> str | None:
        part = self.part
        if order := part.reading.date_order or part.learnt.get("date_order"):
            return order
        orders, disputed = times.possible_orders(self.cells(name))
        if disputed:
            mask = self.text(name).str.normalize("NFKC").str.starts_with(disputed)
            self._refuse(mask, "ambiguous_date", name)
        if len(orders) == 1:
            part.learnt["date_order"] = orders[0]
        return next(iter(orders), None)
