"""HTML and XML spreadsheets, which web systems save under the name of an Excel file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lxml import html

from meterlens.tables import limits
from meterlens.tables.containers.sheet import Sheet, grid, head_of
from meterlens.tables.containers.text import read_text


def open_markup(path: Path, encoding: str) -> Iterator[Sheet]:
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    page = html.document_fromstring(f"<html>{read_text(path, encoding)}".encode(), parser)
    tables = [table for table in page.iter("table") if table.find(".//table") is None]
    for number, table in enumerate(tables, 1):
        rows = _rows(table, path.name)
        frame = grid(rows, max(map(len, rows), default=0))
        name = f"{path.name} [{number}]" if len(tables) > 1 else path.name
        yield Sheet(name, head_of(frame), partial(iter, [frame]), encoding=encoding)


def _rows(table: Any, source: str) -> list[list[str | None]]:
    """Return a table's cells; one that spans several rows stands in each of them."""
    rows = []
    spanning: dict[int, tuple[int, str | None]] = {}  # column: rows still to cover, text
    for line in table.iter("tr", "row"):
        cells = {column: text for column, (_, text) in spanning.items()}
        spanning = {
            column: (left - 1, text) for column, (left, text) in spanning.items() if left > 1
        }
        column = 0
        for cell in line.iter("td", "th", "cell"):
            column = _count(cell, "ss:index", column + 1) - 1
            while column in cells:
                column += 1
            across = _count(cell, "colspan", 1) + _count(cell, "ss:mergeacross", 0)
            down = _count(cell, "rowspan", 1) + _count(cell, "ss:mergedown", 0)
            limits.check("columns", column + across, source)
            for covered in range(column, column + across):
                cells[covered] = (
                    (cell.text_content().strip() or None) if covered == column else None
                )
                if down > 1:
                    spanning[covered] = (down - 1, cells[covered])
            column += across
        rows.append([cells.get(column) for column in range(max(cells, default=-1) + 1)])
    return rows


def _count(cell: Any, attribute: str, default: int) -> int:
    value = cell.get(attribute, "")
    return int(value) if value.isdecimal() and int(value) > 0 else default
