"""The analyses whose findings are worked on site, and how verdicts go back to each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from meterlens.store import changes, verdicts
from meterlens.store.database import Store
from meterlens.store.schema import Record
from meterlens.workbench.terms import POSITION, term_of

JOINT = "\x1f"  # between the keys of a subject


@dataclass(frozen=True)
class Queue:
    name: str
    """The analysis's name."""
    keys: tuple[str, ...]
    statuses: str
    """The result table that has every subject's `status`."""
    flagged: str
    cleared: str
    details: str
    """The result table that says more of the flagged subjects, most urgent first."""
    place: tuple[str, ...]
    """What a crew visits as one."""
    claim: tuple[str, ...]
    onset: str
    columns: tuple[str, ...]
    """Those that the queue and the work sheet show, where the result has them."""
    feedback: Callable[[Record], dict[str, Any]]
    """A verdict as the analysis takes it, without its subject and time."""
    whereabouts: tuple[str, ...] = ()
    """Further columns, by which a crew finds the subject."""
    found_by_verdict: tuple[str, str] | None = None
    """The columns that say where the subject is if the finding is confirmed, and if rejected."""

    def subject(self) -> pl.Expr:
        return joined(self.keys)


def joined(columns: Sequence[str]) -> pl.Expr:
    return pl.concat_str(pl.col(columns).cast(pl.String).fill_null(""), separator=JOINT)


_ON_POSITION = {"confirmed": "faulty", "rejected": "sound", "repaired": "repaired"}

QUEUES = {
    queue.name: queue
    for queue in (
        Queue(
            name="topology",
            keys=("meter_id",),
            statuses="customers",
            flagged="misplaced",
            cleared="confirmed",
            details="worklist",
            place=("recorded_area",),
            claim=("recorded_area", "suggested_area"),
            onset="moved_on",
            columns=("recorded_area", "suggested_area", "score"),
            whereabouts=("customer_no", "customer_name", "address", "meter_box"),
            feedback=lambda verdict: {"area_id": verdict.found},
            found_by_verdict=("suggested_area", "recorded_area"),
        ),
        Queue(
            name="bench",
            keys=POSITION,
            statuses="positions",
            flagged="suspect",
            cleared="sound",
            details="inspect",
            place=POSITION[:2],
            claim=("kind",),
            onset="since",
            columns=("kind", "since", "score", "advice"),
            feedback=lambda verdict: {"verdict": _ON_POSITION[verdict.verdict]},
        ),
    )
}


def flags_of(queue: Queue, sheet_id: int, rows: pl.DataFrame) -> list[changes.Flag]:
    """Return rows of a `Sheet` as the store's flags."""
    absent = {*queue.place, *queue.claim, queue.onset} - set(rows.columns)
    fields = rows.with_columns(**dict.fromkeys(absent, pl.lit(None))).select(
        subject=queue.subject(),
        term="_term",
        place=term_of(queue.place),
        claim=joined(queue.claim),
        onset=pl.col(queue.onset).cast(pl.Datetime),
        rank="_rank",
        cells="_cells",
    )
    return [changes.Flag(sheet_id=sheet_id, **row) for row in fields.iter_rows(named=True)]


def standing_verdicts(store: Store, queue: Queue, demo: bool) -> pl.DataFrame | None:
    """Return the queue's verdicts as the canonical table that its analysis reads."""
    rows = [
        {
            **dict(zip(queue.keys, (key or None for key in row.subject.split(JOINT)), strict=True)),
            **queue.feedback(row),
            "checked_at": row.checked_at,
        }
        for row in verdicts.standing(store, queue.name, demo)
    ]
    if not rows:
        return None
    return pl.DataFrame(rows, {**dict.fromkeys(rows[0], pl.String), "checked_at": pl.Datetime})
