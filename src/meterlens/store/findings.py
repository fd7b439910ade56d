"""The queue of findings, as people and scripts read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, and_, case, func, insert, or_, select

from meterlens.store.changes import Flag
from meterlens.store.database import Store
from meterlens.store.schema import Record, findings, runs, sheets, sightings

STATES = ("open", "confirmed", "rejected", "repaired")
# An open finding that a later run cleared needs no visit, so it is listed apart.
LISTS = (*STATES, "gone")
LIST = case(
    (and_(findings.c.state == "open", findings.c.raised_in.is_(None)), "unlisted"),
    (and_(findings.c.state == "open", findings.c.change == "gone"), "gone"),
    else_=findings.c.state,
)
_ORDER = (findings.c.sheet_id.desc(), findings.c.rank, findings.c.id)
_DESCRIBED = select(findings, LIST.label("list"), sheets.c.description, sheets.c.run_id).join_from(
    findings, sheets
)


@dataclass(frozen=True)
class Selection:
    queue: str | None = None
    listed: str | None = None
    term: str | None = None
    """A subject or its place, or the start of either."""
    run_id: int | None = None
    change: str | None = None
    """With `run_id`, what that run made of the finding."""
    numbers: Sequence[int] = ()

    def conditions(self) -> list[ColumnElement[bool]]:
        chosen: list[ColumnElement[bool]] = []
        if self.queue:
            chosen.append(findings.c.queue == self.queue)
        if self.listed:
            chosen.append(LIST.in_([self.listed]))
        if self.term:
            columns = (findings.c.term, findings.c.place)
            chosen.append(or_(*(c.startswith(self.term, autoescape=True) for c in columns)))
        if self.run_id:
            seen = select(sightings.c.finding_id).filter_by(run_id=self.run_id)
            seen = seen.filter_by(change=self.change) if self.change else seen
            chosen.append(findings.c.id.in_(seen))
        if self.numbers:
            chosen.append(findings.c.id.in_(self.numbers))
        return chosen


def get(store: Store, finding_id: int) -> Record | None:
    return store.row(_DESCRIBED.where(findings.c.id == finding_id))


def listed(
    store: Store, selection: Selection, limit: int | None = None, offset: int = 0
) -> list[Record]:
    """Return the latest run's findings first, and each run's in its order of urgency."""
    page = select(findings.c.id).where(*selection.conditions()).order_by(*_ORDER)
    page = page.limit(limit).offset(offset)
    return store.rows(_DESCRIBED.where(findings.c.id.in_(page)).order_by(*_ORDER))


def open_after(store: Store, finding: Record) -> int | None:
    """Return the next open finding in the queue's order, going round at its end."""
    later = or_(
        findings.c.sheet_id < finding.sheet_id,
        and_(findings.c.sheet_id == finding.sheet_id, findings.c.rank > finding.rank),
    )
    others = select(findings.c.id).where(
        *Selection(finding.queue, "open").conditions(), findings.c.id != finding.id
    )
    row = store.row(others.order_by(later.desc(), *_ORDER).limit(1))
    return row.id if row else None


def count(store: Store, selection: Selection) -> dict[str, int]:
    """Return how many findings each list has."""
    lists = select(LIST.label("name")).where(*selection.conditions()).subquery()
    counted = store.rows(select(lists.c.name, func.count()).group_by(lists.c.name))
    return {name: dict(counted).get(name, 0) for name in LISTS}


def about(store: Store, term: str, limit: int) -> list[Record]:
    """Return the findings on a subject or in a place, newest first."""
    named = or_(findings.c.term == term, findings.c.place == term)
    return store.rows(_DESCRIBED.where(named).order_by(findings.c.id.desc()).limit(limit))


def changes_in(store: Store, run_id: int) -> dict[str, int]:
    counted = select(sightings.c.change, func.count()).filter_by(run_id=run_id)
    return dict(store.rows(counted.group_by(sightings.c.change)))


def sightings_of(store: Store, finding_id: int, limit: int) -> list[Record]:
    seen = select(sightings, runs.c.finished_at).join_from(sightings, runs)
    own = seen.where(sightings.c.finding_id == finding_id)
    return store.rows(own.order_by(runs.c.id.desc()).limit(limit))


def outcomes(store: Store, queue: str) -> list[Record]:
    """Count, for each method, its findings that were `visited`, and those `confirmed` there."""
    borne_out = case((findings.c.state == "rejected", 0), else_=1)
    counts = (func.count().label("visited"), func.sum(borne_out).label("confirmed"))
    return store.rows(
        select(runs.c.demo, runs.c.method, *counts)
        .join_from(findings, runs)
        .where(findings.c.queue == queue, findings.c.state != "open")
        .group_by(runs.c.demo, runs.c.method)
        .order_by(runs.c.demo, runs.c.method)
    )


def adopt(store: Store, queue: str, demo: bool, row: Flag) -> int:
    """Return a subject's latest finding. If no run flagged it, make one to hold its verdicts."""
    identity: dict[str, Any] = {"queue": queue, "demo": demo, "subject": row.subject}
    with store.writing() as connection:
        if known := connection.scalar(select(func.max(findings.c.id)).filter_by(**identity)):
            return known
        statement = insert(findings).values(
            **identity,
            episode=1,
            term=row.term,
            place=row.place,
            state="open",
            change="gone",
            claim=row.claim,
            digest="",
            sheet_id=row.sheet_id,
            rank=row.rank,
            cells=row.cells,
        )
        return connection.execute(statement.returning(findings.c.id)).scalar_one()
