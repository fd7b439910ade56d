"""Uploaded files, what each was taken for, and the corrections remembered for each layout."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete, insert, select, update

from meterlens.store.database import Store
from meterlens.store.schema import Record, layouts, now, uploads


def add(store: Store, files: Sequence[tuple[str, str, int]], by: str, demo: bool) -> list[int]:
    """Register each (name, folder, size). Files that came together share their time."""
    shared = {"demo": demo, "uploaded_by": by, "uploaded_at": now(), "revision": 0, "kinds": ""}
    statement = insert(uploads).values(shared).returning(uploads.c.id)
    with store.writing() as connection:
        return [
            connection.execute(statement.values(name=name, folder=folder, size=size)).scalar_one()
            for name, folder, size in files
        ]


def get(store: Store, upload_id: int) -> Record | None:
    return store.row(select(uploads).where(uploads.c.id == upload_id))


def newest(store: Store, limit: int, offset: int = 0, **equal: Any) -> list[Record]:
    query = select(uploads).filter_by(**equal).order_by(uploads.c.id.desc())
    return store.rows(query.limit(limit).offset(offset))


def holding(store: Store, kind: str, limit: int) -> list[Record]:
    holds = (" " + uploads.c.kinds + " ").contains(f" {kind} ", autoescape=True)
    return store.rows(select(uploads).where(holds).order_by(uploads.c.id.desc()).limit(limit))


def next_unread(store: Store) -> Record | None:
    unread = select(uploads).where(uploads.c.inspection.is_(None))
    return store.row(unread.order_by(uploads.c.id).limit(1))


def describe(store: Store, upload: Record, **values: Any) -> None:
    """Keep what reading a file showed, unless it was corrected meanwhile."""
    unchanged = update(uploads).filter_by(id=upload.id, revision=upload.revision)
    store.change(unchanged.values(**values))


def correct(store: Store, upload: Record, correction: Mapping[str, Any] | None) -> None:
    """Set the correction, or with None drop it, for every file of this layout, now and later."""
    with store.writing() as connection:
        alike = uploads.c.id == upload.id
        if upload.layout:
            alike |= uploads.c.layout == upload.layout
            connection.execute(delete(layouts).filter_by(layout=upload.layout))
        if upload.layout and correction:
            connection.execute(insert(layouts).values(layout=upload.layout, correction=correction))
        connection.execute(
            update(uploads)
            .where(alike)
            .values(correction=correction, inspection=None, revision=uploads.c.revision + 1)
        )


def remembered(store: Store, layout: str) -> dict[str, Any] | None:
    found = store.row(select(layouts).filter_by(layout=layout))
    return found.correction if found else None


def remove(store: Store, upload_id: int) -> None:
    store.change(delete(uploads).where(uploads.c.id == upload_id))
