"""Runs, from the request to the outcome."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from meterlens.store.database import Store
from meterlens.store.schema import Record, findings, now, runs, uploads

UNFINISHED = ("queued", "running")


def add(
    store: Store,
    analysis: str,
    method: str,
    request: Mapping[str, Any],
    *,
    owner: str,
    origin: str = "workbench",
    by: str = "",
    demo: bool = False,
    trial: bool = False,
) -> int:
    statement = insert(runs).values(
        analysis=analysis,
        method=method,
        state="queued",
        origin=origin,
        owner=owner,
        demo=demo,
        trial=trial,
        request=request,
        requested_by=by,
        requested_at=now(),
    )
    with store.writing() as connection:
        return connection.execute(statement.returning(runs.c.id)).scalar_one()


def get(store: Store, run_id: int) -> Record | None:
    return store.row(select(runs).where(runs.c.id == run_id))


def newest(store: Store, limit: int, offset: int = 0, **equal: Any) -> list[Record]:
    query = select(runs).filter_by(**equal).order_by(runs.c.id.desc())
    return store.rows(query.limit(limit).offset(offset))


def unfinished(store: Store) -> list[Record]:
    return store.rows(select(runs).where(runs.c.state.in_(UNFINISHED)).order_by(runs.c.id))


def start(store: Store, run_id: int) -> bool:
    """Return whether the run was still waiting: it may have been cancelled."""
    waiting = update(runs).where(runs.c.id == run_id, runs.c.state == "queued")
    return bool(store.change(waiting.values(state="running")))


def report_progress(store: Store, run_id: int, progress: Mapping[str, Any]) -> None:
    store.change(update(runs).where(runs.c.id == run_id).values(progress=progress))


def end(connection: Connection, run_id: int, state: str, outcome: Mapping[str, Any]) -> bool:
    """Return whether this ended the run: only its first ending counts."""
    statement = update(runs).where(runs.c.id == run_id, runs.c.state.in_(UNFINISHED))
    ending = statement.values(state=state, outcome=outcome, progress=None, finished_at=now())
    return bool(connection.execute(ending).rowcount)


def remove_demo(store: Store) -> tuple[list[int], list[str]]:
    """Forget all that came from the demo. Return its runs' numbers and its uploads' folders."""
    with store.writing() as connection:
        connection.execute(delete(findings).where(findings.c.demo))
        numbers = list(connection.scalars(delete(runs).where(runs.c.demo).returning(runs.c.id)))
        folders = connection.scalars(
            delete(uploads).where(uploads.c.demo).returning(uploads.c.folder)
        )
        return numbers, list(folders)
