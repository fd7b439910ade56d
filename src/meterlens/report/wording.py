"""Tables in a language: codes become words and sentences, and numbers get their digits."""

import math
import re
from collections.abc import Iterable
from string import Formatter
from typing import Any

import polars as pl

from meterlens.core.findings import Table
from meterlens.core.language import COMMA, SENTENCE_GAP, label, say
from meterlens.core.message import Message, Text

MISSING = "–"
SIGNIFICANT_DIGITS = 6
CLAUSE_GAP = {"en": "; ", "zh": "；"}

_PLACES = re.compile(r"\.(\d+)([f%])")


def word(name: str, lang: str, /, **values: Any) -> str:
    """Say one of the report's own messages."""
    return say(Message(f"report.{name}", **values), lang)


def paragraph(sentences: Iterable[Text], lang: str) -> str:
    return SENTENCE_GAP[lang].join(say(sentence, lang) for sentence in sentences)


def header(column: str, package: str, lang: str) -> str:
    return label(package, f"column.{column}", lang, column)


def visible(table: Table) -> list[str]:
    return [name for name in table.frame.columns if not name.startswith("_")]


def for_scripts(table: Table, package: str, lang: str) -> pl.DataFrame:
    """Return the CSV's content: codes stay codes, and sentences come with their codes."""
    columns, codes = [], []
    for name in visible(table):
        column = table.frame[name]
        if name in table.worded:
            codes.append(column.cast(pl.String).alias(f"{name}_code"))
            column = _sentences(table, name, package, lang)
        columns.append(_plain(column, lang))
    return pl.DataFrame(columns + codes)


def for_people(table: Table, names: Iterable[str], package: str, lang: str) -> list[pl.Series]:
    """Return the named columns with words in place of every code."""
    columns = []
    for name in names:
        column = table.frame[name]
        if name in table.worded:
            column = _sentences(table, name, package, lang)
        elif name in table.coded or column.dtype == pl.Boolean:
            column = _words(column, package, lang)
        columns.append(_plain(column, lang))
    return columns


def number_format(table: Table, column: pl.Series) -> str:
    """Return the table's format for a column of numbers, or one that shows about three digits."""
    if column.name in table.formats:
        return table.formats[column.name]
    if not column.dtype.is_float():
        return "d"
    sizes = [abs(value) for value in column.head(200) if value and math.isfinite(value)]
    if all(size.is_integer() for size in sizes):
        return ".0f"
    return f".{min(max(2 - math.floor(math.log10(max(sizes))), 1), 6)}f"


def formatted(value: Any, spec: str) -> str:
    if isinstance(value, float):
        # `z` turns "-0.00" into "0.00".
        spec = re.sub(r"^([+ ]?)(?=,?\.\d)", r"\1z", spec.replace("d", ".0f") or "g")
    return format(value, spec)


def _plain(column: pl.Series, lang: str) -> pl.Series:
    """Leave only text, numbers with sensible digits, truth values and times."""
    if column.dtype.is_float() or column.dtype.is_decimal():
        number = pl.first().cast(pl.Float64).fill_nan(None)
        short = number.round_sig_figs(SIGNIFICANT_DIGITS)
        digits = pl.when(number.abs() < 100).then(short).otherwise(number.round(4)) + 0.0
        return column.to_frame().select(digits).to_series()
    if isinstance(column.dtype, pl.List):
        return column.cast(pl.List(pl.String)).list.join(COMMA[lang])
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    return column


def _words(column: pl.Series, package: str, lang: str) -> pl.Series:
    codes = column.cast(pl.String)
    truths = {"true": word("yes", lang), "false": word("no", lang)}
    words = {
        code: label(package, f"{column.name}.{code}", lang, truths.get(code, code))
        for code in codes.unique().drop_nulls()
    }
    return codes.replace(words) if words else codes


def _sentences(table: Table, name: str, package: str, lang: str) -> pl.Series:
    codes = table.frame[name].cast(pl.String)
    # An empty code has no sentence.
    parts = (
        pl.DataFrame({"code": codes.str.split("+")})
        .with_row_index("row")
        .explode("code")
        .filter(pl.col("code") != "")
        .with_row_index("order")
    )
    said = []
    for (code,), rows in parts.partition_by("code", as_dict=True).items():
        template = label(package, f"{name}.{code}", lang, code)
        text = _filled(template, table, rows["row"], package, lang)
        said.append(rows.select("order", "row", text=text))
    sentences = pl.repeat(None, codes.len(), dtype=pl.String, eager=True).alias(name)
    if not said:
        return sentences
    joined = pl.concat(said).sort("order")
    if joined["row"].n_unique() < joined.height:
        text, last = pl.col("text"), pl.col("row").is_last_distinct()
        whole = text.str.contains(r"[.!?。！？;；]$")
        gap = pl.when(whole).then(pl.lit(SENTENCE_GAP[lang])).otherwise(pl.lit(CLAUSE_GAP[lang]))
        joined = joined.with_columns(text=pl.when(last).then(text).otherwise(text + gap))
        joined = joined.group_by("row", maintain_order=True).agg(text.str.join(""))
    return sentences.scatter(joined["row"], joined["text"])


def _filled(template: str, table: Table, rows: pl.Series, package: str, lang: str) -> pl.Expr:
    pieces = [pl.lit("")]
    for literal, field, spec, _ in Formatter().parse(template):
        pieces.append(pl.lit(literal))
        if field:
            values = table.frame[field].gather(rows)
            if field in table.coded:
                values = _words(values, package, lang)
            pieces.append(pl.lit(_as_text(values, spec or "", lang).fill_null(MISSING)))
    return pl.concat_str(pieces)


def _as_text(values: pl.Series, spec: str, lang: str) -> pl.Series:
    if values.dtype.is_temporal():
        return values.dt.to_string(spec or ("%F" if values.dtype == pl.Date else "%F %R"))
    if not values.dtype.is_numeric():
        return _plain(values, lang).cast(pl.String)
    if values.dtype.is_float():
        values = values.cast(pl.Float64).fill_nan(None)
        if places := _PLACES.search(spec):
            values = values.round(int(places[1]) + 2 * (places[2] == "%"))
    # Rounded numbers repeat, so Python formats each only once.
    distinct = values.unique().drop_nulls()
    texts = pl.Series([formatted(value, spec) for value in distinct], dtype=pl.String)
    if distinct.is_empty():
        return values.cast(pl.String)
    return values.replace_strict(distinct, texts, default=None)
