"""Guarding against rows that only look like repeats, because a column is not understood."""

import re

import polars as pl

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables.rows import Rows
from meterlens.tables.schema import SCHEMAS
from meterlens.tables.vocabulary import plain

MOST_KINDS = 12  # a column with more values is no list of kinds of measurement
SUSPECT_SHARE = 0.05

# These count true repeats.
_COUNTER = re.compile(r"序号|次|index|seq|repe|reading|run|\bno\b|#")


def refuse_hidden_kinds(rows: Rows) -> None:
    """Refuse to average or drop rows that an unknown column, such as a direction, tells apart."""
    layout = rows.part.layout
    names = list(filter(rows.has, SCHEMAS[layout.kind].record))
    unknown = [c for c in layout.further if not _COUNTER.search(plain(layout.headers[c]))]
    if not (names and unknown):
        return
    record = pl.DataFrame({name: rows.cells(name) for name in names}).hash_rows()
    distinct = record.n_unique()
    for column in unknown if distinct < len(rows) else ():
        cells = rows.cells(column)
        apart = pl.DataFrame({"record": record, "cell": cells}).n_unique() - distinct
        if apart > SUSPECT_SHARE * distinct and cells.n_unique() <= MOST_KINDS:
            raise InputError(
                Message(
                    "tables.problem.hidden_kinds",
                    file=rows.part.sheet.name,
                    column=layout.headers[column],
                    words=cells.drop_nulls().unique(maintain_order=True).to_list(),
                )
            )
