"""Consumption from registers, through rollovers, swapped meters, zero reads and missed days."""

import polars as pl

# A day is a misreading, not consumption, above both this much and a multiple of the meter's own
# high days (its 90th percentile). The first spares a vacant home that comes back into use.
SPIKE_KWH = 100
SPIKE_TIMES = 10
STEADY_SPIKE_TIMES = 3  # for a load as steady as a transformer's, known for a week or more
FROM_ZERO_TIMES = 2  # a first read of zero is more often a failed read than a new meter
NEARLY_FULL = 0.9
SMALLEST_CAPACITY = 1_000


def intervals(reads: pl.DataFrame) -> pl.DataFrame:
    """Return `meter`, `day`, `days`, `from_zero` and `used`: an advance over days up to `day`.

    `reads` has `meter`, `day`, and the register at the day's `start` and `end`, either of which
    may be null; it is sorted by meter and day. `used` is negative where the meter was swapped.
    """
    meter, day, start, end = (pl.col(name) for name in ("meter", "day", "start", "end"))
    reads = reads.with_columns(pl.when(pl.col(name) >= 0).then(name) for name in ("start", "end"))
    if (reads["start"] == 0).any() or (reads["end"] == 0).any():
        reads = _without_zero_reads(reads)
    last_read = pl.coalesce(end, start).forward_fill().shift()
    last_day = pl.when(end.is_not_null()).then(day).when(start.is_not_null()).then(day - 1)
    last_meter = pl.when(pl.coalesce(end, start).is_not_null()).then(meter).forward_fill().shift()
    reads = reads.with_columns(
        start=pl.coalesce(start, pl.when(last_meter == meter).then(last_read)),
        days=pl.when(start.is_null()).then(day - last_day.forward_fill().shift()).otherwise(1),
    ).drop_nulls(["start", "end"])
    used = end - start + _rolled_over(start, end)
    return reads.select("meter", "day", "days", from_zero=start == 0, used=used.round(6))


def _rolled_over(earlier: pl.Expr, later: pl.Expr) -> pl.Expr:
    """Return the register's capacity where it went from nearly full to nearly empty, else 0."""
    capacity = 10.0 ** (earlier.clip(1).log10().floor() + 1)
    wrapped = (earlier >= NEARLY_FULL * capacity) & (later <= (1 - NEARLY_FULL) * capacity)
    return pl.when(wrapped & (capacity >= SMALLEST_CAPACITY)).then(capacity).otherwise(0)


def _without_zero_reads(reads: pl.DataFrame) -> pl.DataFrame:
    """A zero is a failed read unless the register goes on from there, as a new meter's does."""
    start, end = (pl.when(pl.col(name) > 0).then(name) for name in ("start", "end"))
    before = pl.coalesce(end, start).forward_fill().shift().over("meter")
    after = pl.coalesce(start, end).backward_fill().shift(-1).over("meter")
    around = {
        "start": (before, pl.coalesce(end, after)),
        "end": (pl.coalesce(start, before), after),
    }
    return reads.with_columns(
        pl.when(
            (pl.col(name) == 0)
            & (earlier <= later.fill_null(float("inf")) + _rolled_over(earlier, later))
        )
        .then(None)
        .otherwise(name)
        .alias(name)
        for name, (earlier, later) in around.items()
    )


def is_impossible(use: pl.DataFrame) -> pl.Series:
    """Mark the rows of `meter`, `day`, `days`, `from_zero` and `kwh` that cannot be consumption."""
    kwh, day = pl.col("kwh"), pl.col("day")
    daily = kwh / pl.col("days")
    # After missed or zero days the figure may be their catch-up.
    last_used = pl.when(kwh > 0).then(day).forward_fill().shift().over("meter")
    covered = pl.max_horizontal(day - last_used, "days")
    low, high = (daily.clip(0).quantile(share, "lower").over("meter") for share in (0.1, 0.9))
    steady = pl.max_horizontal(STEADY_SPIKE_TIMES * high, high + SPIKE_TIMES * (high - low))
    most = pl.min_horizontal(SPIKE_TIMES * high, pl.when(pl.len().over("meter") >= 7).then(steady))
    most = pl.when("from_zero").then(FROM_ZERO_TIMES * high).otherwise(most)
    spike = (daily > SPIKE_KWH) & (kwh / covered > most)
    return use.select((kwh < 0) | spike).to_series()
