"""A verdict as a person gives it, checked and completed for the store."""

import json
from datetime import date, datetime, time
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict, StringConstraints

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store import facts, findings, verdicts
from meterlens.store.database import Store
from meterlens.store.schema import Record
from meterlens.workbench.queues import QUEUES, Queue, flags_of
from meterlens.workbench.terms import term

Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class Judgement(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: Literal["open", "confirmed", "rejected", "repaired"]
    name: Line = ""
    """Who checked; by default the account."""
    note: Note = ""
    checked_on: date | None = None
    """By default today."""
    found: Line = ""
    """The area in which a meter was found; by default the suggested one."""
    seen: int | None = None
    """The last verdict that the user knew of, or 0, so that they can be told of later ones."""


def verdict_of(
    finding: Record, earlier: list[Record], given: Judgement, account: str
) -> verdicts.Verdict:
    if not (given.name or account):
        raise InputError(Message("workbench.problem.no_name"))
    moment = datetime.now().replace(microsecond=0)
    if given.checked_on and given.checked_on > moment.date():
        raise InputError(Message("workbench.problem.future", day=given.checked_on))
    if given.checked_on and given.checked_on < moment.date():
        # The end of the day, so that none of that day's readings counts as after a repair.
        moment = datetime.combine(given.checked_on, time(23, 59, 59))
    return verdicts.Verdict(
        finding_id=finding.id,
        verdict=given.verdict,
        name=given.name or account,
        checked_at=moment,
        note=given.note,
        found=_found(finding, earlier, given),
        recorded_by=account,
    )


def finding_for(store: Store, queue: Queue, wanted: str, demo: bool | None = None) -> Record:
    """Return a subject's latest finding, or start one for a subject that was never flagged."""
    rows = [
        (known.sheet, row)
        for known in facts.about(store, wanted, 2)
        if (known.sheet.analysis, known.sheet.name) == (queue.name, queue.statuses)
        and known.direct
        and demo in (None, known.sheet.demo)
        for row in known.rows
    ]
    rows = [(sheet, row) for sheet, row in rows if not sheet.demo] or rows
    subjects = {
        flag.subject: (sheet, flag)
        for sheet, row in rows
        for flag in flags_of(queue, sheet.id, _frame(queue, row))
    }
    if len(subjects) != 1:
        raise InputError(Message(f"workbench.problem.{'ambiguous' if subjects else 'no_subject'}"))
    [(sheet, flag)] = subjects.values()
    return findings.get(store, findings.adopt(store, queue.name, sheet.demo, flag))


def is_same(typed: str, known: str | None) -> bool:
    return bool(typed and known and term(typed) == term(known))


def _frame(queue: Queue, fact: Record) -> pl.DataFrame:
    cells = json.loads(fact.cells)
    own = {name: [cells.get(name)] for name in {*queue.keys, *queue.place, *queue.claim}}
    return pl.DataFrame({**own, "_term": [fact.term], "_rank": [fact.rank], "_cells": [fact.cells]})


def _found(finding: Record, earlier: list[Record], given: Judgement) -> str | None:
    columns = QUEUES[finding.queue].found_by_verdict
    if columns is None or given.verdict == "open":
        return None
    suggested, recorded = (json.loads(finding.cells).get(name) for name in columns)
    if given.verdict == "rejected":
        if given.found and not is_same(given.found, recorded):
            raise InputError(Message("workbench.problem.found_elsewhere", area=given.found))
        return recorded
    if given.verdict == "confirmed" and is_same(given.found, recorded):
        raise InputError(Message("workbench.problem.found_as_recorded", area=given.found))
    if given.found:
        return suggested if is_same(given.found, suggested) else given.found
    was_confirmed = earlier and earlier[-1].verdict in ("confirmed", "repaired")
    return earlier[-1].found if was_confirmed else suggested
