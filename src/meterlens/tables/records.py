"""Telling a sheet's records from the rest: empty rows, totals, footers and repeated headers."""

import re
from collections.abc import Generator

import numpy as np
import polars as pl

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables.cells.text import as_text
from meterlens.tables.repeats import refuse_hidden_kinds
from meterlens.tables.rows import Part, Rows
from meterlens.tables.schema import SCHEMAS
from meterlens.tables.vocabulary import WORDS

_TOTAL_WORDS = "|".join(
    r"\s*".join(map(re.escape, word.replace(" ", ""))) for word in WORDS["totals"]
)
_TOTAL = rf"(?i)^\s*(?:(?:{_TOTAL_WORDS})\s*(?:$|[:：(（]|\s\d)|共\s*\d+\s*[条只户行])"
_FOOTER = r"^#|^\W+$|：|: |^\(?\d+ rows?\b"
MERGED_DOWN = ("meter_id", "area_id", "area_name", "date", "manufacturer", "batch", "line", "unit")
FEWEST_TO_SUSPECT_ZEROS = 30


def records(part: Part) -> Generator[Rows, None, None]:
    """Yield the part's rows that are records, chunk by chunk, and account for the others."""
    layout = part.layout
    key = SCHEMAS[layout.kind].key
    key = key if key in layout.columns else "batch"
    for number, rows in enumerate(part.chunks()):
        rows = _with_merged_cells(rows)
        heads, lengths = rows.runs([key])
        keys = heads.text(key)
        if keys.has_nulls():
            rows = _without_empty_rows(rows)
            heads, lengths = rows.runs([key])
            keys = heads.text(key)
        part.rows_read += len(rows)
        if not len(rows):
            continue
        _refuse_zeroed_identifiers(rows, keys, key)
        header = layout.headers[layout.columns[key][0]]
        first_cells = heads.cells(0).cast(pl.String, strict=False)
        for code, mask in {
            "total": keys.str.contains(_TOTAL) | first_cells.str.contains(_TOTAL),
            "not_a_record": (keys == header) | keys.str.contains(_FOOTER),
            "empty": keys.is_null(),
        }.items():
            if mask.any():
                rows.leave_out(
                    pl.Series(np.repeat(mask.fill_null(False).to_numpy(), lengths)), code, key
                )
        if part.sheet.separator:
            for column in range(len(layout.headers), rows.frame.width - 1):
                rows.leave_out(rows.text(column).is_not_null(), "too_many_cells", column)
        if len(rows := rows.remaining()):
            if not number:
                refuse_hidden_kinds(rows)
            yield rows


def _without_empty_rows(rows: Rows) -> Rows:
    filled = [as_text(cells).is_not_null() for cells in rows.frame.drop("row")]
    return Rows(rows.part, rows.frame.filter(pl.any_horizontal(filled)))


def _with_merged_cells(rows: Rows) -> Rows:
    """Repeat a cell that is merged downwards in each row that it covers."""
    frame, first = rows.frame, rows.frame["row"][0] - 1
    if rows.part.sheet.merges is None:
        return rows
    gappy = [name for name in filter(rows.has, MERGED_DOWN) if rows.cells(name).has_nulls()]
    # Asking for the merges reads the workbook again, which a stray empty row is not worth.
    is_filled = frame.select(pl.sum_horizontal(pl.exclude("row").is_not_null()) > 1).to_series()
    if all((is_filled & rows.cells(name).is_null()).sum() < 2 for name in gappy):
        return rows
    sources: dict[int, np.ndarray] = {}
    for top, column, bottom, _ in rows.part.sheet.merges():
        if top >= first and 0 <= column < frame.width - 1:
            source = sources.setdefault(column, np.arange(frame.height))
            source[top - first : bottom - first + 1] = top - first
    return Rows(rows.part, frame.with_columns(frame[str(c)].gather(s) for c, s in sources.items()))


def _refuse_zeroed_identifiers(rows: Rows, keys: pl.Series, key: str) -> None:
    """Excel writes a long number out in full with zeros after its fifteenth digit."""
    zeroed = keys.head(1000).str.contains(r"^[1-9]\d{14}0{3,}$")
    if len(rows) >= FEWEST_TO_SUSPECT_ZEROS and zeroed.any() and zeroed.all():
        layout = rows.part.layout
        raise InputError(
            Message(
                "tables.problem.ruined",
                file=rows.part.sheet.name,
                row=rows.frame["row"][0],
                column=layout.headers[layout.columns[key][0]],
                name=key,
                value=keys[0],
            )
        )
