"""Dates and times in their usual spellings. A time is the wall clock's, whatever its zone."""

import re
from datetime import date, datetime, timedelta

import polars as pl

from meterlens.tables.cells.text import as_text, each_distinct
from meterlens.tables.reading import DATE_ORDERS

TIME = pl.Datetime("us")
# Excel's day for a time that has no date.
NO_DAY = datetime(1899, 12, 31)
PLAUSIBLE = datetime(1901, 1, 1), datetime(2200, 1, 1)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PARTS = (
    r"^(?P<day>.*?)[\st,]*(?P<before>上午|下午)?\s*(?P<hour>\d{1,2})[:时点](?P<minute>\d{1,2})?分?"
    r"(?::?(?P<second>\d{1,2}(?:\.\d+)?)秒?)?\s*(?P<after>[ap]m|上午|下午)?"
    r"\s*(?:z|utc|[+-]\d\d(?::?\d\d)?)?$"
)
_SERIALS = (10_000, 80_000)  # Excel's day numbers from 1927 to 2119


def as_times(cells: pl.Series, order: str | None = None) -> pl.Series:
    """Return datetimes, null where unreadable. A time alone falls on `NO_DAY`."""
    if isinstance(cells.dtype, pl.Datetime):
        return cells.dt.replace_time_zone(None).cast(TIME)
    if cells.dtype == pl.Date or not cells.count():
        return cells.cast(TIME)
    return each_distinct(cells, lambda values: _parse(as_text(values), order))


def possible_orders(cells: pl.Series) -> tuple[list[str], str | None]:
    """Return the orders of day and month that read the most cells, and a cell they disagree on."""
    if cells.dtype.is_temporal() or not cells.count():
        return [], None
    days = _split(as_text(cells.unique(maintain_order=True)))["day"].unique(maintain_order=True)
    read = {text: {order: _day(text, order) for order in DATE_ORDERS} for text in days.drop_nulls()}
    open_ = {text: ways for text, ways in read.items() if len(set(ways.values())) > 1}
    counts = {
        order: sum(ways[order] is not None for ways in open_.values()) for order in DATE_ORDERS
    }
    best = [order for order in DATE_ORDERS if counts[order] == max(counts.values()) > 0]
    disputed = (text for text, ways in open_.items() if len({ways[order] for order in best}) > 1)
    return best, next(disputed, None)


def _split(text: pl.Series) -> pl.DataFrame:
    text = (
        text.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace(r"^((?:19|20)\d{6})[ t]?([0-2]\d)([0-5]\d)([0-5]\d)?$", "$1 $2:$3:0$4")
        .str.replace(r":0(\d\d)$", ":$1")
        .str.replace(r" (\d\d)\.(\d\d)\.(\d\d)", " $1:$2:$3")  # Oracle's default
    )
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    return parts.with_columns(day=parts["day"].fill_null(text))


def _parse(text: pl.Series, order: str | None) -> pl.Series:
    parts = _split(text)
    days = each_distinct(
        parts["day"],
        lambda days: pl.Series(
            [None if day is None else _day(day, order) for day in days], dtype=TIME
        ),
    )
    hour, minute, second = (
        pl.col(name).cast(pl.Float64).fill_null(0) for name in ("hour", "minute", "second")
    )
    half = pl.coalesce("before", "after")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.is_in(["pm", "下午"]))
    seconds = hour * 3600 + minute * 60 + second
    valid = (minute < 60) & (second < 61) & (seconds <= 86_400)
    clock = pl.when(valid).then(pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64)))
    return days + parts.select(clock).to_series()


def _day(text: str, order: str | None) -> datetime | None:
    if not text:
        return NO_DAY
    if re.fullmatch(r"\d+([.,]\d+)?", text) and not re.fullmatch(
        r"(19|20)\d\d(\d{4}|\.\d\d?)", text
    ):
        return _counted(float(text.replace(",", ".")))
    try:
        year, month, day = _year_month_day(text, order)
        if year < 100:
            year += 2000 if year < 70 else 1900
        return (
            datetime.combine(date(year, month, day), datetime.min.time()) if year > 1898 else None
        )
    except (ValueError, OverflowError):
        return None


def _counted(number: float) -> datetime | None:
    """Read Excel's day number or share of a day, or Unix time in seconds or milliseconds."""
    if number < 1:
        return NO_DAY + timedelta(seconds=round(number * 86_400))
    if _SERIALS[0] < number < _SERIALS[1]:
        return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))
    seconds = number / 1000 if number > 1e12 else number
    return datetime(1970, 1, 1) + timedelta(seconds=seconds) if 1e9 < seconds < 2e9 else None


def _year_month_day(text: str, order: str | None) -> tuple[int, int, int]:
    if re.fullmatch(r"\d{8}", text):
        return int(text[:4]), int(text[4:6]), int(text[6:])
    if oracle := re.fullmatch(r"(\d\d?)-(\d\d?)月\s*-(\d+)", text):
        return int(oracle[3]), int(oracle[2]), int(oracle[1])
    if not re.fullmatch(r"[\da-z\s,./年月日号-]+", text):
        raise ValueError(text)
    digits, words = re.findall(r"\d+", text), re.findall(r"[a-z]{3,}", text)
    numbers = [int(part) for part in digits]
    if months := [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]:
        day, year = numbers[::-1] if numbers[:1] > [31] else numbers
        return year, months[0], day
    if re.search("[a-z]", text) or not digits:
        raise ValueError(text)
    if len(digits[0]) == 4 or "年" in text:
        year, month, day = [*numbers, 1] if len(numbers) == 2 else numbers
        return year, month, day
    if len(digits[-1]) == 4 and "." in text:
        order = "dmy"  # nobody writes the month first with dots
    if order is None or (order == "ymd" and len(digits[-1]) == 4):
        raise ValueError(text)
    parts = dict(zip(order, numbers, strict=True))
    return parts["y"], parts["m"], parts["d"]
