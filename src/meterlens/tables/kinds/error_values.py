"""The error in a cell: one reading or several, a code for no result, or per cent registration."""

import polars as pl

from meterlens.tables.rows import Rows

NO_RESULT = 999  # 999.99 and -999 are the usual codes
DECIMALS = 10  # arithmetic must not turn a tie such as 1.05 into 1.0500000000000003
REGISTRATION = (90, 110)
# Errors in per cent are seldom typically this small; the same errors as fractions always are.
FRACTION = 0.004

_JOINED = r"[|;；、]|\d +[+\d-]"


def long_errors(rows: Rows) -> pl.Series:
    """Return the mean of the row's readings, else the lab's own mean, else its rounded value."""
    layout = rows.part.layout
    columns = [_readings(rows, column) for column in layout.columns.get("error", ())]
    stated = [
        _readings(rows, name)[0] for name in ("mean_error", "rounded_error") if rows.has(name)
    ]
    if len(columns) == 1 and not stated:
        return in_per_cent(rows, columns[0][0])
    if columns:
        mean = pl.select(
            pl.mean_horizontal(values for values, _ in columns).round(DECIMALS)
        ).to_series()
        is_whole = pl.select(pl.all_horizontal(whole for _, whole in columns)).to_series()
        stated = [mean.set(~is_whole, None), *stated[: rows.has("mean_error")], mean, *stated]
    return in_per_cent(rows, pl.select(pl.coalesce(stated)).to_series())


def wide_errors(rows: Rows) -> list[pl.Series]:
    columns = [_readings(rows, column)[0] for column in rows.part.layout.wide]
    in_per_cent(rows, pl.concat(columns))
    return [in_per_cent(rows, values) for values in columns]


def in_per_cent(rows: Rows, values: pl.Series) -> pl.Series:
    """Turn registration, or cells that Excel only shows as per cent, into errors in per cent."""
    part = rows.part
    if "error_scale" not in part.learnt and values.count():
        typical = float(values.abs().median())  # type: ignore[arg-type]
        is_fraction = part.sheet.has_percent_format and (
            typical < FRACTION or REGISTRATION[0] < 100 * typical < REGISTRATION[1]
        )
        scale = 100 if is_fraction else 1
        offset = 100 if REGISTRATION[0] < typical * scale < REGISTRATION[1] else 0
        part.learnt["error_scale"] = scale, offset
        if is_fraction:
            part.log.note("percent_format", file=part.sheet.name)
        if offset:
            part.log.note("registration", file=part.sheet.name)
    scale, offset = part.learnt.get("error_scale", (1, 0))
    return values if (scale, offset) == (1, 0) else (values * scale - offset).round(DECIMALS)


def _readings(rows: Rows, name: str | int) -> tuple[pl.Series, pl.Series]:
    """Return the mean of each cell's readings, and whether all of them gave a result."""
    cells = rows.cells(name)
    if cells.dtype == pl.String and cells.str.contains(_JOINED).any():
        pieces = (
            cells.str.replace_all(r"[;；、]|([.,]\d+) +([+\d-])", "$1|$2")
            .str.strip_chars("| ")
            .str.split("|")
        )
        count = int(pieces.list.len().max())  # type: ignore[arg-type]
        each = pl.DataFrame(
            rows.read_numbers(pieces.list.get(index, null_on_oob=True), name).alias(str(index))
            for index in range(min(count, 20))
        )
        rows.account(name, each.select(pl.coalesce(pl.all())).to_series(), "number", required=False)
        each = each.select(pl.when(pl.all().abs() < NO_RESULT).then(pl.all()))
        is_whole = (
            each.select(pl.sum_horizontal(pl.all().is_not_null())).to_series() == pieces.list.len()
        )
        return each.mean_horizontal().round(DECIMALS), is_whole.fill_null(False)
    values = rows.number(name)
    no_result = (values.abs() >= NO_RESULT).fill_null(False)
    values = values.set(no_result, None) if no_result.any() else values
    return values, values.is_not_null()
