"""What a run does to the queue: which findings are new, still there, or gone."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from meterlens.store.schema import Record, findings, sightings

CHANGES = ("new", "returned", "still", "gone", "unclear", "held")
CLOSED = ("rejected", "repaired")


@dataclass(frozen=True)
class Flag:
    """A subject that a run calls faulty, and its row of the result."""

    subject: str
    term: str
    place: str
    claim: str
    """What is said to be wrong, such as the kind of fault."""
    onset: datetime | None
    sheet_id: int
    rank: int
    cells: str


@dataclass(frozen=True)
class Survey:
    """All that one run says of a queue's subjects. It leaves alone those it did not see."""

    queue: str
    demo: bool
    flags: Sequence[Flag]
    cleared: Container[str]
    undecided: Container[str]
    period: tuple[datetime, datetime] | None
    digest: str
    """Tells one set of input files from another."""


def apply(connection: Connection, run_id: int, survey: Survey) -> None:
    latest = _latest_episodes(connection, survey)
    raised: list[dict[str, Any]] = []
    refreshed: list[dict[str, Any]] = []
    succeeded: list[int] = []
    changes: dict[int, str] = {}
    for flag in survey.flags:
        known = latest.pop(flag.subject, None)
        if known is None or _starts_afresh(known, flag, survey):
            raised.append(_episode(run_id, flag, survey, known))
            succeeded += [known.id] if known else []
        elif known.state in CLOSED:
            changes[known.id] = "held"
        else:
            changes[known.id] = (
                "returned" if known.change == "gone" and known.raised_in else "still"
            )
            refreshed.append({"number": known.id, **_evidence(flag, survey)})
    for known in latest.values():
        if change := _without_flag(known, survey):
            changes[known.id] = change

    one = update(findings).where(findings.c.id == bindparam("number"))
    if refreshed:
        connection.execute(one, refreshed)
    if marks := dict.fromkeys(succeeded, "gone") | changes:
        connection.execute(one, [{"number": n, "change": change} for n, change in marks.items()])
    if raised:
        added = connection.execute(
            insert(findings).returning(findings.c.id, findings.c.change), raised
        )
        changes |= {row.id: row.change for row in added}
    if changes:
        seen = [{"run_id": run_id, "finding_id": n, "change": c} for n, c in changes.items()]
        connection.execute(insert(sightings), seen)


def _starts_afresh(known: Record, flag: Flag, survey: Survey) -> bool:
    if known.state in CLOSED:
        return _is_new_evidence(known, flag, survey)
    return known.state == "open" and known.raised_in is None


def _is_new_evidence(closed: Record, flag: Flag, survey: Survey) -> bool:
    """Tell whether a flag rests on something that the crew's visit could not have settled."""
    different = flag.claim != closed.claim
    if survey.period is None:
        return different and survey.digest != closed.digest
    first, last = survey.period
    if last <= closed.checked_at:
        return False
    began_later = flag.onset is not None and flag.onset > closed.checked_at
    mostly_later = first + (last - first) / 2 > closed.checked_at
    return different or began_later or mostly_later


def _without_flag(known: Record, survey: Survey) -> str | None:
    if known.change == "gone":
        return None
    if known.subject in survey.cleared:
        return "gone"
    if known.subject in survey.undecided:
        # Too little data clears nobody, but a closed finding needs no clearing.
        return "gone" if known.state in CLOSED else "unclear"
    return None


def _latest_episodes(connection: Connection, survey: Survey) -> dict[str, Record]:
    brief = [column for column in findings.c if column.name != "cells"]
    query = select(*brief).filter_by(queue=survey.queue, demo=survey.demo)
    return {row.subject: row for row in connection.execute(query.order_by(findings.c.episode))}


def _evidence(flag: Flag, survey: Survey) -> dict[str, Any]:
    return {
        "place": flag.place,
        "claim": flag.claim,
        "digest": survey.digest,
        "sheet_id": flag.sheet_id,
        "rank": flag.rank,
        "cells": flag.cells,
    }


def _episode(run_id: int, flag: Flag, survey: Survey, last: Record | None) -> dict[str, Any]:
    return {
        "queue": survey.queue,
        "demo": survey.demo,
        "subject": flag.subject,
        "term": flag.term,
        "episode": last.episode + 1 if last else 1,
        "state": "open",
        "change": "returned" if last and last.state in CLOSED else "new",
        "raised_in": run_id,
        **_evidence(flag, survey),
    }
