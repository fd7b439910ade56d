"""Sheets as an Excel file.

XlsxWriter makes a Python call for each cell, which would take longer than most analyses do. Here
polars writes whole columns of the file's XML at once. Text is never a formula.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
CONTENT = "application/vnd.openxmlformats-officedocument.spreadsheetml"
PROLOGUE = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'

LONGEST_TEXT = 32_767
LONGEST_NAME = 31
DAYS_BEFORE_1970 = 25_569
TEXT, HEADER, WRAPPED, NOTE = range(1, 5)  # the fixed styles; number formats follow

_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


@dataclass(frozen=True)
class Sheet:
    name: str
    headers: Sequence[str]
    columns: Sequence[pl.Series]
    """Of text, numbers, dates or times."""
    widths: Sequence[float]
    formats: dict[int, str] = field(default_factory=dict)
    """Excel's number format, by column."""
    note: str = ""
    """A line above the headers."""
    prose: bool = False
    """Whether it is for reading, with wrapped text and no filter."""

    @property
    def top(self) -> int:
        """The row of the headers."""
        return 1 + bool(self.note)

    def span(self, fixed: str = "") -> str:
        """Return the range of the headers and the data."""
        right, bottom = _letters(len(self.columns) - 1), self.top + len(self.columns[0])
        return f"{fixed}A{fixed}{self.top}:{fixed}{right}{fixed}{bottom}"


def write_xlsx(sheets: Sequence[Sheet], path: Path) -> None:
    formats = sorted({code for sheet in sheets for code in sheet.formats.values()})
    parts = {f"worksheets/sheet{n}.xml": "worksheet" for n in range(1, len(sheets) + 1)}
    parts["styles.xml"] = "styles"
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:

        def add(name: str, xml: str) -> None:
            archive.writestr(name, PROLOGUE + xml)

        add("[Content_Types].xml", _content_types({"workbook.xml": "sheet.main"} | parts))
        add("_rels/.rels", _relations({"xl/workbook.xml": "officeDocument"}))
        add("xl/workbook.xml", _workbook(sheets))
        add("xl/_rels/workbook.xml.rels", _relations(parts))
        add("xl/styles.xml", _styles(formats))
        for name, sheet in zip(parts, sheets, strict=False):
            add(f"xl/{name}", _worksheet(sheet, formats))


def _content_types(parts: dict[str, str]) -> str:
    overrides = "".join(
        f'<Override PartName="/xl/{name}" ContentType="{CONTENT}.{kind}+xml"/>'
        for name, kind in parts.items()
    )
    return (
        f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>'
    )


def _relations(parts: dict[str, str]) -> str:
    entries = "".join(
        f'<Relationship Id="rId{number}" Type="{RELATION}/{kind}" Target="{name}"/>'
        for number, (name, kind) in enumerate(parts.items(), 1)
    )
    return f'<Relationships xmlns="{PACKAGE}/relationships">{entries}</Relationships>'


def _workbook(sheets: Sequence[Sheet]) -> str:
    entries, defined, taken = "", "", set()
    for index, sheet in enumerate(sheets):
        name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", sheet.name)[:LONGEST_NAME].strip()
        if not name or name.casefold() in taken:
            name = f"{name[: LONGEST_NAME - 4]} {index + 1}".strip()
        taken.add(name.casefold())
        name, top = escape(name), sheet.top
        entries += f'<sheet name="{name}" sheetId="{index + 1}" r:id="rId{index + 1}"/>'
        ranges = {} if sheet.prose else {"_FilterDatabase": sheet.span("$")}
        for kind, cells in (ranges | {"Print_Titles": f"${top}:${top}"}).items():
            hidden = ' hidden="1"' * kind.startswith("_")
            defined += (
                f'<definedName name="_xlnm.{kind}" localSheetId="{index}"{hidden}>'
                f"'{name}'!{cells}</definedName>"
            )
    return (
        f'<workbook xmlns="{MAIN}" xmlns:r="{RELATION}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{entries}</sheets><definedNames>{defined}</definedNames></workbook>"
    )


def _styles(formats: Sequence[str]) -> str:
    def style(number: int, font: int = 0, fill: int = 0, wrap: int = 0) -> str:
        return (
            f'<xf numFmtId="{number}" fontId="{font}" fillId="{fill}" borderId="0" xfId="0" '
            'applyNumberFormat="1" applyFont="1" applyFill="1" applyAlignment="1">'
            f'<alignment vertical="center" wrapText="{wrap}"/></xf>'
        )

    def listed(tag: str, items: Sequence[str]) -> str:
        return f'<{tag} count="{len(items)}">{"".join(items)}</{tag}>' if items else ""

    # Format 49 is Excel's "text"; formats of one's own start at 164.
    codes = [f'<numFmt numFmtId="{n}" formatCode="{code}"/>' for n, code in enumerate(formats, 164)]
    styles = [style(0), style(49), style(0, 1, 2, 1), style(0, wrap=1), style(0, 2)]
    styles += [style(164 + index) for index in range(len(formats))]
    fonts = [
        f'<font>{bold}<sz val="11"/><color rgb="FF{colour}"/><name val="Calibri"/></font>'
        for bold, colour in (("", "000000"), ("<b/>", "FFFFFF"), ("<b/>", "B4412F"))
    ]
    fills = [f'<fill><patternFill patternType="{kind}"/></fill>' for kind in ("none", "gray125")]
    fills.append(
        '<fill><patternFill patternType="solid"><fgColor rgb="FF24567F"/></patternFill></fill>'
    )
    return (
        f'<styleSheet xmlns="{MAIN}">'
        + listed("numFmts", codes)
        + listed("fonts", fonts)
        + listed("fills", fills)
        + listed("borders", ["<border><left/><right/><top/><bottom/><diagonal/></border>"])
        + listed("cellStyleXfs", ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'])
        + listed("cellXfs", styles)
        + listed("cellStyles", ['<cellStyle name="Normal" xfId="0" builtinId="0"/>'])
        + "</styleSheet>"
    )


def _worksheet(sheet: Sheet, formats: Sequence[str]) -> str:
    top = sheet.top
    text = WRAPPED if sheet.prose else TEXT
    styles = [
        NOTE + 1 + formats.index(sheet.formats[index]) if index in sheet.formats else text
        for index in range(len(sheet.columns))
    ]
    rows = _rows([pl.Series([sheet.note])], [NOTE], 1) if sheet.note else ""
    rows += _rows([pl.Series([name]) for name in sheet.headers], [HEADER] * len(styles), top)
    rows += _rows(sheet.columns, styles, top + 1)
    corner = sheet.span().partition(":")[2]
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{width:.1f}" customWidth="1"/>'
        for n, width in enumerate(sheet.widths, 1)
    )
    return (
        f'<worksheet xmlns="{MAIN}"><sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>'
        f'<dimension ref="A1:{corner}"/><sheetViews><sheetView workbookViewId="0">'
        f'<pane ySplit="{top}" topLeftCell="A{top + 1}" activePane="bottomLeft" state="frozen"/>'
        f"</sheetView></sheetViews><cols>{widths}</cols><sheetData>{rows}</sheetData>"
        + ("" if sheet.prose else f'<autoFilter ref="{sheet.span()}"/>')
        + '<pageSetup paperSize="9" fitToHeight="0" orientation="landscape"/><ignoredErrors>'
        f'<ignoredError sqref="A1:{corner}" numberStoredAsText="1"/></ignoredErrors></worksheet>'
    )


def _rows(columns: Sequence[pl.Series], styles: Sequence[int], first: int) -> str:
    frame = pl.DataFrame([column.alias(_letters(n)) for n, column in enumerate(columns)])
    row = pl.col("row")
    cells = [
        pl.concat_str(pl.lit(f'<c r="{name}'), row, pl.lit(f'" s="{style}"'), *_content(column))
        for name, style, column in zip(frame.columns, styles, frame, strict=True)
    ]
    xml = pl.concat_str(
        pl.lit('<row r="'), row, pl.lit('">'), *cells, pl.lit("</row>"), ignore_nulls=True
    )
    numbered = frame.with_row_index("row", first).with_columns(row.cast(pl.String))
    return numbered.select(xml.str.join("")).item()


def _content(column: pl.Series) -> list[pl.Expr]:
    value = pl.col(column.name)
    if column.dtype in (pl.Date, pl.Datetime):
        days = value.cast(pl.Datetime("ms")).cast(pl.Int64) / 86_400_000 + DAYS_BEFORE_1970
        return [pl.lit("><v>"), days, pl.lit("</v></c>")]
    if column.dtype.is_numeric():
        return [pl.lit("><v>"), pl.when(value.is_finite()).then(value), pl.lit("</v></c>")]
    value, start = value.cast(pl.String), "<t>"
    if _needs_care(column.cast(pl.String)):
        start = '<t xml:space="preserve">'
        value = (
            value.str.slice(0, LONGEST_TEXT)
            .str.replace_all(_NOT_XML, "\ufffd")
            .str.replace_all(r"_(x[0-9A-Fa-f]{4}_)", "_x005F_${1}")
            .str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])
        )
    return [pl.lit(f' t="inlineStr"><is>{start}'), value, pl.lit("</t></is></c>")]


def _needs_care(text: pl.Series) -> bool:
    odd = text.str.contains(rf"{_NOT_XML}|[&<>\n]|_x|^\s|\s$").any()
    return odd or (text.str.len_bytes() > LONGEST_TEXT).any()


def _letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
