"""The latest rows that each analysis gave for each meter, batch, area or position."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, FromClause, Table, and_, delete, exists, func, insert, select

from meterlens.store.database import Store
from meterlens.store.runs import UNFINISHED
from meterlens.store.schema import Record, facts, mentions, runs, sheets

# Rows for each transaction: few enough that a verdict never waits long for its turn.
STEP = 5_000
ENDING_LENGTH = 3  # part of the stored format


@dataclass(frozen=True)
class Known:
    """The rows of one result table that are about a term, or that name it."""

    sheet: Record
    rows: list[Record]
    total: int
    direct: bool


def add(
    store: Store,
    run_id: int,
    name: str,
    subject_kind: str,
    description: Mapping[str, Any],
    rows: pl.DataFrame,
    named: pl.DataFrame,
) -> int:
    """Keep a table's `rows` (rank, term, cells) and what else they have `named` (rank, term).

    They stay out of sight until their run is done.
    """
    statement = insert(sheets).values(
        run_id=run_id, name=name, subject_kind=subject_kind, description=description
    )
    with store.writing() as connection:
        sheet_id = connection.execute(statement.returning(sheets.c.id)).scalar_one()
    rows = rows.with_columns(ending=pl.col("term").str.tail(ENDING_LENGTH))
    for table, frame in ((facts, rows), (mentions, named)):
        for part in frame.with_columns(sheet_id=sheet_id).iter_slices(STEP):
            values = part.to_dicts()
            with store.writing() as connection:
                connection.execute(insert(table), values)
    return sheet_id


def drop_superseded(store: Store, run: Record) -> None:
    """Drop what the analysis said earlier of this run's subjects, or from the same files."""
    earlier = (
        select(sheets.c.id)
        .join_from(sheets, runs)
        .filter_by(analysis=run.analysis, demo=run.demo, state="done")
        .where(
            runs.c.id < run.id, exists().where(facts.c.sheet_id == sheets.c.id).correlate(sheets)
        )
    )
    if digest := run.outcome.get("digest"):
        for sheet in store.rows(earlier.where(runs.c.outcome["digest"].as_string() == digest)):
            for step in _steps(store, sheet.id, facts):
                store.change(delete(facts).where(step))
    if not (remaining := [sheet.id for sheet in store.rows(earlier)]):
        return
    newer = facts.alias()
    for sheet in store.rows(select(sheets.c.id).filter_by(run_id=run.id)):
        for step in _steps(store, sheet.id, newer):
            covered = facts.c.term.in_(select(newer.c.term).where(step))
            # Adding nought keeps the planner on the terms' index, and off whole sheets.
            store.change(delete(facts).where(covered, (facts.c.sheet_id + 0).in_(remaining)))


def drop_abandoned(store: Store) -> None:
    """Drop the rows of runs that failed or were cancelled half way."""
    ended_badly = select(runs.c.id).where(runs.c.state.not_in((*UNFINISHED, "done")))
    store.change(delete(sheets).where(sheets.c.run_id.in_(ended_badly)))


def about(store: Store, term: str, limit: int) -> list[Known]:
    """Return at most `limit` rows of each table, newest run first."""
    known = []
    with store.reading() as connection:
        for index in (facts, mentions):
            for sheet in connection.execute(_sheets_with(index, term)).all():
                ranks = select(index.c.rank).filter_by(term=term, sheet_id=sheet.id)
                first = ranks.order_by(index.c.rank).limit(limit).correlate(None)
                rows = select(facts).where(facts.c.sheet_id == sheet.id, facts.c.rank.in_(first))
                found = list(connection.execute(rows.order_by(facts.c.rank)))
                known.append(Known(sheet, found, sheet.total, index is facts))
    return known


def ending_in(store: Store, part: str, limit: int) -> list[Record]:
    """Return rows whose subject ends in `part`, such as the last digits of a barcode."""
    return store.rows(
        select(facts, sheets.c.subject_kind)
        .join_from(facts, sheets)
        .join(runs)
        .where(
            facts.c.ending == part[-ENDING_LENGTH:],
            facts.c.term.endswith(part, autoescape=True),
            runs.c.state == "done",
        )
        .order_by(facts.c.term)
        .limit(limit)
    )


def _sheets_with(index: Table, term: str) -> Any:
    counted = select(index.c.sheet_id, func.count().label("total")).filter_by(term=term)
    totals = counted.group_by(index.c.sheet_id).subquery()
    return (
        select(sheets, totals.c.total, runs.c.analysis, runs.c.demo, runs.c.finished_at)
        .join_from(totals, sheets, totals.c.sheet_id == sheets.c.id)
        .join(runs)
        .where(runs.c.state == "done")
        .order_by(runs.c.id.desc(), sheets.c.id)
    )


def _steps(store: Store, sheet_id: int, table: FromClause) -> Iterator[ColumnElement[bool]]:
    """Yield conditions that between them select a sheet's rows."""
    [(last,)] = store.rows(select(func.max(facts.c.rank)).filter_by(sheet_id=sheet_id))
    for first in range(0, (last or 0) + 1, STEP):
        yield and_(table.c.sheet_id == sheet_id, table.c.rank.between(first, first + STEP - 1))
