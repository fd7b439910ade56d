"""Verdicts from site. None is ever changed or removed: a later one takes over."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import groupby

from sqlalchemy import Connection, insert, select, update

from meterlens.store.database import Store
from meterlens.store.schema import Record, findings, now, verdicts


@dataclass(frozen=True)
class Verdict:
    finding_id: int
    verdict: str
    """The state that the finding takes; `open` withdraws the verdicts before it."""
    name: str
    checked_at: datetime
    note: str = ""
    found: str | None = None
    """Where the subject really is, such as a meter's area."""
    recorded_by: str = ""


def record(store: Store, given: Sequence[Verdict]) -> list[int]:
    """Keep all of the verdicts or none, and return their numbers once they are on disk."""
    with store.writing() as connection:
        return [_add(connection, verdict) for verdict in given]


def history(store: Store, finding_ids: Sequence[int]) -> list[Record]:
    """Return the findings' verdicts, oldest first."""
    chosen = select(verdicts).where(verdicts.c.finding_id.in_(finding_ids))
    return store.rows(chosen.order_by(verdicts.c.id))


def standing(store: Store, queue: str, demo: bool) -> Iterator[Record]:
    """Yield the verdicts that no later one corrected, each with its finding's `subject`.

    A repair does not correct a confirmation: the fault was there until then.
    """
    rows = store.rows(
        select(verdicts, findings.c.subject)
        .join_from(verdicts, findings)
        .where(findings.c.queue == queue, findings.c.demo == demo, findings.c.state != "open")
        .order_by(findings.c.id, verdicts.c.id)
    )
    for _, group in groupby(rows, lambda row: row.finding_id):
        *earlier, last = group
        before_repair = [row for row in earlier if row.verdict != "repaired"][-1:]
        if last.verdict == "repaired":
            yield from (row for row in before_repair if row.verdict == "confirmed")
        yield last


def _add(connection: Connection, verdict: Verdict) -> int:
    finding = update(findings).where(findings.c.id == verdict.finding_id)
    connection.execute(finding.values(state=verdict.verdict, checked_at=verdict.checked_at))
    statement = insert(verdicts).values(**asdict(verdict), recorded_at=now())
    return connection.execute(statement.returning(verdicts.c.id)).scalar_one()
