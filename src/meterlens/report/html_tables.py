"""A table as HTML. Its first rows are there without scripts; the rest wait as inert text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape

import polars as pl

from meterlens.core.findings import Table
from meterlens.core.language import say
from meterlens.report.wording import for_people, formatted, header, number_format, visible, word

PAGE_ROWS = 15
SPARE_ROWS = 5  # so few rows do not get a page of their own
PROSE_BYTES = 36  # longer text wraps; an identifier stays on one line

TONES = {
    **dict.fromkeys(("fail", "misplaced", "suspect", "faulty", "rejected"), "bad"),
    **dict.fromkeys(("pass", "confirmed", "sound", "accepted"), "good"),
    "departs": "warning",
    "cannot_tell": "muted",
}


@dataclass(frozen=True)
class TableWriter:
    package: str
    lang: str
    most_rows: int
    most_bytes: int
    page_rows: int = PAGE_ROWS
    details: Mapping[str, int] = field(default_factory=dict)
    """The number of each detail that the page holds."""
    saved: frozenset[str] = frozenset()
    """The names of the tables that have a CSV."""

    def html(self, table: Table, titled: bool = True) -> str:
        title = f"<h3>{escape(say(table.title, self.lang))}</h3>" if titled and table.title else ""
        if table.frame.is_empty():
            return f'<figure>{title}<p class="note">{word("no_rows", self.lang)}</p></figure>'
        part = replace(table, frame=table.frame.head(self.most_rows))
        columns = for_people(part, table.shown or visible(table), self.package, self.lang)
        rows = self._fitting(self._rows(part, columns))
        shown = len(rows) if len(rows) <= self.page_rows + SPARE_ROWS else self.page_rows
        first, rest = "".join(rows[:shown]), "".join(rows[shown:])
        heads = "".join(self._head(table, column) for column in columns)
        notes = [say(table.note, self.lang), self._cut_note(table, len(rows))]
        return (
            f'<figure class="table" data-rows="{len(rows)}"><header>{title}</header>'
            f'<div class="scroll"><table><thead><tr>{heads}</tr></thead><tbody>{first}</tbody>'
            "</table></div>"
            + (f'<script type="text/html">{rest}</script>' if rest else "")
            + "".join(f'<p class="note">{escape(note)}</p>' for note in notes if note)
            + "</figure>"
        )

    def _head(self, table: Table, column: pl.Series) -> str:
        kind = ' class="n"' if column.dtype.is_numeric() else ""
        if column.name in table.coded and 1 < len(words := column.unique().drop_nulls()) <= 30:
            kind = f' data-choices="{escape(chr(10).join(words.sort()))}"'
        return f"<th{kind}>{escape(header(column.name, self.package, self.lang))}</th>"

    def _rows(self, table: Table, columns: list[pl.Series]) -> list[str]:
        starts = ["<tr>"] * table.frame.height
        if "_detail" in table.frame.columns:
            starts = [
                f'<tr data-detail="{self.details[key]}">' if key in self.details else "<tr>"
                for key in table.frame["_detail"]
            ]
        cells = [_cells(table, column) for column in columns]
        return ["".join(row) for row in zip(starts, *cells, strict=True)]

    def _fitting(self, rows: list[str]) -> list[str]:
        room = self.most_bytes
        for count, row in enumerate(rows):
            room -= len(row.encode())
            if room < 0:
                return rows[:count]
        return rows

    def _cut_note(self, table: Table, shown: int) -> str:
        if shown == table.frame.height:
            return ""
        name = "cut_saved" if table.name in self.saved else "cut"
        return word(name, self.lang, shown=shown, rows=table.frame.height, name=table.name)


def _cells(table: Table, column: pl.Series) -> list[str]:
    if column.dtype.is_temporal():
        layout = "%F" if column.dtype == pl.Date else "%F %R"
        column = column.dt.to_string(table.formats.get(column.name, layout))
    values = column.to_list()
    distinct = set(values) - {None}
    if column.dtype.is_numeric():
        spec = number_format(table, column)
        cells = {value: f'<td class="n">{formatted(value, spec)}' for value in distinct}
    elif column.name in table.coded:
        codes = dict(zip(values, table.frame[column.name].to_list(), strict=True))
        cells = {value: _badge(value, TONES.get(codes[value])) for value in distinct}
    else:
        prose = any(len(str(value).encode()) > PROSE_BYTES for value in distinct)
        start = '<td class="prose">' if prose else "<td>"
        cells = {value: start + escape(str(value), quote=False) for value in distinct}
    return [cells.get(value, "<td>") for value in values]


def _badge(text: str, tone: str | None) -> str:
    return f'<td><b class="{tone}">{escape(text)}</b>' if tone else f"<td>{escape(text)}"
