"""A result table in the form that the store keeps: each row as JSON, in every language."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import polars.selectors as cs

from meterlens.core.findings import Table
from meterlens.core.language import LANGUAGES
from meterlens.report.wording import for_people, for_scripts, header, number_format, visible
from meterlens.workbench.terms import MENTIONS, SUBJECTS, term_of
from meterlens.workbench.wording import in_both


@dataclass(frozen=True)
class Sheet:
    subject_kind: str
    description: dict[str, Any]
    rows: pl.DataFrame
    """The table's own columns, with `_rank`, `_term` and `_cells`."""

    def facts(self) -> pl.DataFrame:
        return self.rows.select(rank="_rank", term="_term", cells="_cells")

    def mentions(self) -> pl.DataFrame:
        groups = [group for group in MENTIONS if set(group) <= set(self.rows.columns)]
        if self.subject_kind == "position":
            groups.append(SUBJECTS["unit"])
        own = SUBJECTS[self.subject_kind]
        terms = [
            self.rows.select(rank="_rank", term=term_of(group)) for group in groups if group != own
        ]
        none = self.facts().select("rank", "term").clear()
        return pl.concat([none, *terms]).filter(pl.col("term") != "").unique().sort("rank", "term")


def sheet_of(table: Table, package: str, details: Sequence[str]) -> Sheet | None:
    """Return None for a table that is about nothing one can look up.

    `details` are the keys of the report's details, to which rows link by number.
    """
    columns = visible(table)
    kind = next((kind for kind, keys in SUBJECTS.items() if set(keys) <= set(columns)), None)
    if kind is None:
        return None
    rows = table.frame.select(columns).with_columns(
        _rank=pl.int_range(pl.len()),
        _term=term_of(SUBJECTS[kind]),
        _cells=_cells(table, package, details),
    )
    description = {
        "title": in_both(table.title),
        "columns": [_column(table, table.frame[name], package) for name in columns],
    }
    return Sheet(kind, description, rows.filter(pl.col("_term") != ""))


def _cells(table: Table, package: str, details: Sequence[str]) -> pl.Series:
    cells = for_scripts(replace(table, worded=()), package, LANGUAGES[0]).with_columns(
        cs.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S"),
        *(_in_each_language(table, name, package) for name in table.worded),
    )
    if details and "_detail" in table.frame:
        keys = table.frame["_detail"].cast(pl.String)
        cells = cells.with_columns(keys.replace_strict(details, range(len(details)), default=None))
    return cells.to_struct().struct.json_encode()


def _in_each_language(table: Table, name: str, package: str) -> pl.Series:
    said = {lang: for_people(table, [name], package, lang)[0] for lang in LANGUAGES}
    return pl.DataFrame(said).to_struct(name)


def _column(table: Table, column: pl.Series, package: str) -> dict[str, Any]:
    codes = None
    if column.name in table.coded or column.dtype == pl.Boolean:
        present = column.drop_nulls().unique(maintain_order=True)
        words = _in_each_language(replace(table, frame=present.to_frame()), column.name, package)
        codes = dict(zip(present.cast(pl.String), words, strict=True))
    return {
        "name": column.name,
        "label": {lang: header(column.name, package, lang) for lang in LANGUAGES},
        "shown": not table.shown or column.name in table.shown,
        "format": number_format(table, column) if column.dtype.is_numeric() else None,
        "codes": codes,
        "is_time": column.dtype == pl.Datetime,
    }
