"""Sheets as an Excel file, through xlsxturbo: XlsxWriter takes longer than most analyses do."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import polars as pl
import xlsxturbo

LONGEST_TEXT = 32_767
LONGEST_NAME = 31
HEADER = {"bold": True, "bg_color": "#24567F", "font_color": "#FFFFFF"}
TO_FILL = {"num_format": "@", "bg_color": "#FFF8E1", "border": True}
NOTE = {"bold": True, "font_color": "#B4412F"}


@dataclass(frozen=True)
class Sheet:
    name: str
    headers: Sequence[str]
    columns: Sequence[pl.Series]
    """Of text, numbers, dates or times. Text is never a formula."""
    widths: Sequence[float]
    formats: dict[int, str] = field(default_factory=dict)
    """Excel's number format, by column."""
    note: str = ""
    """A line above the headers."""
    prose: bool = False
    """Whether it is for reading, with wrapped text and no filter."""
    to_fill: dict[int, Sequence[str]] = field(default_factory=dict)
    """Columns for people to fill in, each with the choices of its drop-down list, if any."""


def write_xlsx(sheets: Sequence[Sheet], file: BinaryIO) -> None:
    names = _distinct(
        re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", sheet.name).strip() for sheet in sheets
    )
    content: list[Any] = [
        (_frame(sheet), name, _options(sheet)) for sheet, name in zip(sheets, names, strict=True)
    ]
    xlsxturbo.dfs_to_xlsx(content, file, compression_level=1)


def _frame(sheet: Sheet) -> pl.DataFrame:
    frame = pl.DataFrame(column.alias(str(index)) for index, column in enumerate(sheet.columns))
    # The library would write text that is wrapped in <r> as the XML of rich text.
    text = pl.col(pl.String).str.replace(r"(?s)^<r>.*</r>$", " $0")
    return frame.with_columns(text.str.head(LONGEST_TEXT))


def _options(sheet: Sheet) -> dict[str, Any]:
    top = int(bool(sheet.note))
    text = {"wrap_text": True, "align_vertical": "top"} if sheet.prose else {"num_format": "@"}
    columns = range(len(sheet.columns))
    # Headers are written as cells, because two may read the same and a frame's may not.
    cells = {
        f"{_letters(n)}{top + 1}": {"value": sheet.headers[n], "format": HEADER} for n in columns
    }
    return {
        "startrow": top,
        "freeze_panes": True,
        "autofilter": not sheet.prose,
        "column_widths": dict(enumerate(sheet.widths)),
        "column_formats": {
            str(n): {"num_format": sheet.formats[n]} if n in sheet.formats else text
            for n in columns
        }
        | {str(n): TO_FILL for n in sheet.to_fill},
        "validations": {
            str(n): {"type": "list", "values": list(choices)}
            for n, choices in sheet.to_fill.items()
            if choices
        },
        "cells": cells | ({"A1": {"value": sheet.note, "format": NOTE}} if sheet.note else {}),
    }


def _distinct(names: Iterable[str]) -> list[str]:
    taken: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        if not name or name[:LONGEST_NAME].casefold() in taken:
            name = f"{name[: LONGEST_NAME - 4]} {number}".strip()
        taken[name[:LONGEST_NAME].casefold()] = name[:LONGEST_NAME]
    return list(taken.values())


def _letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
