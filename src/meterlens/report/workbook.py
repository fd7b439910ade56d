"""A run as a workbook: the answer, then each table, then the record."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from meterlens.core.findings import Table
from meterlens.core.language import say
from meterlens.core.run import Run
from meterlens.report import record
from meterlens.report.wording import for_people, header, number_format, paragraph, visible, word
from meterlens.report.xlsx import Sheet, write_xlsx

MOST_CELLS = 400_000  # of one sheet; more would slow every command, and Excel
URGENT_CELLS = 200_000  # what is kept of a larger table
ROWS_LEFT_OUT = 5_000
NARROWEST, WIDEST = 9, 80  # characters
ROWS_MEASURED = 50

_SPEC = re.compile(r"(?P<sign>\+?)z?(?P<group>,?)(?:\.(?P<places>\d+))?(?P<kind>[dfe%]?)")


def write_workbook(run: Run, path: Path) -> None:
    package, lang = run.analysis.package, run.lang
    tables = run.findings.tables
    sheets = [_sheet(table, package, lang, _rows_kept(table)) for table in tables]
    sheets.insert(0, _summary(run, sheets))
    if run.left_out:
        rows = record.rows_left_out(run)
        rows = replace(rows, frame=rows.frame.drop("reason_code"))
        sheets.append(_sheet(rows, record.PACKAGE, lang, ROWS_LEFT_OUT))
    for table in (record.sources(run), record.settings(run)):
        sheets.append(_sheet(table, record.PACKAGE, lang, table.frame.height))
    with path.open("wb") as file:
        write_xlsx(sheets, file)


def _rows_kept(table: Table) -> int:
    rows, columns = table.frame.height, len(visible(table))
    return rows if rows * columns <= MOST_CELLS else URGENT_CELLS // columns


def _summary(run: Run, sheets: list[Sheet]) -> Sheet:
    findings, lang = run.findings, run.lang
    lines = [(word("answer", lang), paragraph(findings.answer, lang))]
    lines += [(word("actions", lang), say(action, lang)) for action in findings.actions]
    lines += [(say(figure.label, lang), say(figure.value, lang)) for figure in findings.figures]
    for table, sheet in zip(findings.tables, sheets, strict=True):
        whole = word("whole", lang, rows=table.frame.height, name=table.name)
        lines.append((sheet.name, paragraph([sheet.note or whole, table.note], lang).strip()))
    lines += [(word("notes", lang), say(note, lang)) for note in run.notes]
    columns = [pl.Series(column) for column in zip(*lines, strict=True)]
    headers = [record.title(run), record.question(run)]
    return Sheet(word("answer", lang), headers, columns, (32, 110), prose=True)


def _sheet(table: Table, package: str, lang: str, most_rows: int) -> Sheet:
    part = replace(table, frame=table.frame.head(most_rows))
    columns = for_people(part, visible(table), package, lang)
    headers = [header(column.name, package, lang) for column in columns]
    formats = {n: code for n, column in enumerate(columns) if (code := _format(table, column))}
    widths = [_width(name, column) for name, column in zip(headers, columns, strict=True)]
    note = ""
    if (rows := table.frame.height) > most_rows:
        note = word("cut_saved", lang, shown=most_rows, rows=rows, name=table.name)
    return Sheet(say(table.title, lang), headers, columns, widths, formats, note)


def _format(table: Table, column: pl.Series) -> str | None:
    if column.dtype in (pl.Date, pl.Datetime):
        return "yyyy-mm-dd" if column.dtype == pl.Date else "yyyy-mm-dd hh:mm"
    if not column.dtype.is_numeric():
        return None
    spec = _SPEC.fullmatch(number_format(table, column))
    if spec is None:
        return "General"
    code = ("#,##0" if spec["group"] else "0") + ("." + "0" * int(spec["places"] or 0)).rstrip(".")
    code += {"%": "%", "e": "E+00"}.get(spec["kind"], "")
    return f"+{code};-{code};{code}" if spec["sign"] else code


def _width(name: str, column: pl.Series) -> float:
    # A Chinese character has three bytes and the width of two letters; the filter takes three.
    texts = [f"{name}   ", *(str(value) for value in column.head(ROWS_MEASURED).to_list())]
    longest = max((len(text) + len(text.encode())) / 2 for text in texts)
    return min(max(longest + 2, NARROWEST), WIDEST)
