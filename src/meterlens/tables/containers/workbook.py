"""Excel workbooks, new and old, a sheet at a time."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import fastexcel
import polars as pl

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables import limits
from meterlens.tables.containers.sheet import Merge, Sheet, head_of, numbered

NO_DAY = "1899-12-31 "  # how a time of day comes out
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_PERCENT_FORMAT = re.compile(rb'<xf [^>]*numFmtId="(?:9|10)"|formatCode="[^"&\\]*0%')


def open_workbook(path: Path) -> Iterator[Sheet]:
    try:
        has_percent_format = zipfile.is_zipfile(path) and _check_archive(path)
        # From bytes, so that the content and not the extension says which format it is.
        book = fastexcel.read_excel(path.read_bytes())
        for name in book.sheet_names:
            frame = _cells(book, name)
            limits.check("columns", frame.width, path.name)
            yield Sheet(
                f"{path.name} [{name}]",
                [[cell.removeprefix(NO_DAY) for cell in row] for row in head_of(frame)],
                partial(iter, [frame]),
                merges=partial(_merges, path, name),
                title="" if re.fullmatch(r"(?i)(sheet|工作表)\s*\d*", name) else name,
                has_percent_format=has_percent_format,
            )
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(Message("tables.problem.workbook", file=path, cause=cause)) from None


def _check_archive(path: Path) -> bool:
    """Refuse what would not fit in memory. Return whether any cell is formatted in per cent."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        limits.check("unpacked_bytes", sum(part.file_size for part in parts), path.name)
        for part in parts:
            if "worksheets/" in part.filename and part.filename.endswith(".xml"):
                with archive.open(part) as sheet:
                    if last := _LAST_CELL.search(sheet.read(4096)):
                        width = sum((c - 64) * 26**i for i, c in enumerate(reversed(last[1])))
                        limits.check("workbook_cells", width * int(last[2]), path.name)
        styles = [part for part in parts if part.filename.endswith("styles.xml")]
        return any(_PERCENT_FORMAT.search(archive.read(part)) for part in styles)


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
    frame = numbered(load(dtypes="string").to_polars())
    if not any(map(_may_be_long_number, frame)):
        return frame
    # Excel keeps 15 digits of a number. Show longer ones as it does, so that they are seen to be
    # ruined. Read as booleans, number cells have a value and text cells have none.
    is_number = numbered(load(dtypes="boolean").to_polars())
    return pl.DataFrame(
        cells.zip_with(
            ~(is_number[cells.name].is_not_null() & cells.str.contains(r"^\d{16,}$")).fill_null(
                False
            ),
            cells.str.head(1)
            + "."
            + cells.str.slice(1, 5)
            + "E+"
            + (cells.str.len_bytes().cast(pl.Int32) - 1).cast(pl.String),
        )
        for cells in frame
    )


def _may_be_long_number(cells: pl.Series) -> bool:
    long = cells.filter(cells.str.contains(r"^[1-9]\d{15,37}$")).cast(pl.Int128)
    return bool((long.cast(pl.Float64).cast(pl.Int128) == long).any())


def _merges(path: Path, name: str) -> list[Merge]:
    import python_calamine as calamine

    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return []
    left = sheet.start[1] if sheet.start else 0  # empty columns on the left are not loaded
    ranges = sheet.merged_cell_ranges or []
    return [(top, first - left, bottom, last - left) for (top, first), (bottom, last) in ranges]
