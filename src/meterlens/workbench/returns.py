"""A work list that came back filled in, or a plain table of verdicts."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl
from pydantic import ValidationError

from meterlens.core.language import LANGUAGES
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store import findings, verdicts
from meterlens.store.database import Store
from meterlens.store.schema import LARGEST_ID, Record
from meterlens.tables.cells.text import as_text
from meterlens.tables.cells.times import as_times
from meterlens.tables.containers.opening import open_sheets
from meterlens.tables.containers.sheet import Sheet
from meterlens.tables.vocabulary import fold, header_ranks, meanings
from meterlens.workbench import judging, worklist
from meterlens.workbench.files import safe_name
from meterlens.workbench.queues import Queue
from meterlens.workbench.terms import term_of
from meterlens.workbench.workspace import Workspace

MOST_ROWS = 20_000
# The canonical verdict tables' names for the work list's columns and words.
CANONICAL = {"found": "area_id", "checked_on": "checked_at"}
FROM_CANONICAL = {"faulty": "confirmed", "sound": "rejected", "repaired": "repaired"}


@dataclass
class Taken:
    recorded: int = 0
    repeated: int = 0
    blank: int = 0
    refused: list[tuple[int, Message]] = field(default_factory=list)
    """Each row's number in the file, and why."""


def take_back(
    workspace: Workspace, queue: Queue, file_name: str, content: BinaryIO, name: str, account: str
) -> Taken:
    """Record every row that holds a new verdict, in one transaction."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, safe_name(file_name))
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        try:
            rows = _rows(path, queue)
        except InputError as error:
            raise InputError(*(_by_name(problem, path) for problem in error.problems)) from None
    store, taken = workspace.store, Taken()
    new: dict[tuple[Any, ...], verdicts.Verdict] = {}
    for row in rows:
        if not (row.get("verdict") or row.get("found")):
            taken.blank += 1
            continue
        try:
            finding = _finding(store, queue, row)
            earlier = verdicts.history(store, [finding.id])
            given = _judgement(queue, finding, row, name)
            verdict = judging.verdict_of(finding, earlier, given, account)
        except InputError as error:
            taken.refused.append((row["row"], error.problems[0]))
            continue
        # Lists come back again and again as they fill up. An old row must not undo a later verdict.
        dated = given.checked_on is not None
        if (gist := _gist(verdict, dated)) in new or gist in (_gist(v, dated) for v in earlier):
            taken.repeated += 1
        elif finding.state != "open" and verdict.checked_at.date() < finding.checked_at.date():
            outdated = Message("workbench.problem.outdated", day=finding.checked_at)
            taken.refused.append((row["row"], outdated))
        else:
            new[gist] = verdict
    taken.recorded = len(verdicts.record(store, sorted(new.values(), key=lambda v: v.checked_at)))
    return taken


def _by_name(problem: Message, path: Path) -> Message:
    return Message(problem.key, **problem.values | {"file": path.name})


def _gist(verdict: Any, dated: bool) -> tuple[Any, ...]:
    day = verdict.checked_at.date() if dated else None
    return verdict.finding_id, verdict.verdict, verdict.found, verdict.note, day


def _rows(path: Path, queue: Queue) -> list[dict[str, Any]]:
    for sheet in open_sheets(path, path.name, None):
        for index, cells in enumerate(sheet.head):
            columns = dict(_columns(queue, [fold(cell) for cell in cells]))
            if queue.keys[-1] in columns and columns.keys() & {"verdict", "found"}:
                return _below(sheet, index, columns, queue)
    needed = [Message(f"core.column.{queue.keys[-1]}"), Message("workbench.field.verdict")]
    raise InputError(Message("workbench.problem.no_worklist", columns=needed))


def _columns(queue: Queue, headers: list[str]) -> Iterator[tuple[str, int]]:
    """Find our own headings in either language, or else the canonical table's."""
    for name in ("number", *queue.keys, *worklist.answer_columns(queue)):
        spellings = [fold(worklist.heading(name, lang)) for lang in LANGUAGES] + [fold(name)]
        if name in (*queue.keys, "verdict", "checked_on"):
            spellings += header_ranks(CANONICAL.get(name, name))
        elif name in CANONICAL:
            # Its other spellings more often head the area on record.
            spellings.append(fold(CANONICAL[name]))
        if match := next((spelling for spelling in spellings if spelling in headers), None):
            yield name, headers.index(match)


def _below(
    sheet: Sheet, header: int, columns: dict[str, int], queue: Queue
) -> list[dict[str, Any]]:
    parts: list[pl.DataFrame] = []
    for chunk in sheet.chunks():
        parts.append(pl.DataFrame({name: as_text(chunk[str(at)]) for name, at in columns.items()}))
        if sum(map(len, parts)) > MOST_ROWS:
            raise InputError(Message("workbench.problem.long_worklist", most=MOST_ROWS))
    if not parts:
        return []
    table = pl.concat(parts).with_row_index("row", 1 + sheet.has_names)
    table = table.filter(
        pl.col("row") > header + 1, pl.any_horizontal(pl.col(columns).is_not_null())
    )
    if "checked_on" in columns:
        table = table.with_columns(day=as_times(table["checked_on"]).dt.date())
    keys = tuple(key for key in queue.keys if key in columns)
    return table.with_columns(term=term_of(keys)).to_dicts()


def _finding(store: Store, queue: Queue, row: dict[str, Any]) -> Record:
    number = row.get("number") or ""
    if number.isdecimal() and len(number) < len(str(LARGEST_ID)):
        finding = findings.get(store, int(number))
        # The number alone is not trusted: the list may come from another store.
        if finding and (finding.queue, finding.term) == (queue.name, row["term"]):
            return finding
    return judging.finding_for(store, queue, row["term"])


def _judgement(queue: Queue, finding: Record, row: dict[str, Any], name: str) -> judging.Judgement:
    if row.get("checked_on") and row["day"] is None:
        raise InputError(Message("workbench.problem.bad_day", value=row["checked_on"]))
    if word := row.get("verdict"):
        if (verdict := _words(queue).get(fold(word))) is None:
            known = [Message(f"workbench.queue.{queue.name}.{v}") for v in worklist.VERDICTS]
            raise InputError(Message("workbench.problem.bad_verdict", value=word, known=known))
    else:
        recorded = json.loads(finding.cells).get(queue.place[0])
        verdict = "rejected" if judging.is_same(row["found"], recorded) else "confirmed"
    said = {"name": row.get("name") or name, "note": row.get("note"), "found": row.get("found")}
    try:
        return judging.Judgement.model_validate(
            {"verdict": verdict, "checked_on": row.get("day")}
            | {k: v or "" for k, v in said.items()}
        )
    except ValidationError as error:
        heading = Message(f"workbench.field.{error.errors()[0]['loc'][0]}")
        raise InputError(Message("workbench.problem.field", name=heading)) from None


def _words(queue: Queue) -> dict[str, str]:
    words = {word: FROM_CANONICAL[code] for word, code in meanings("verdict").items()}
    if queue.found_by_verdict:
        # Of a customer, "confirmed" could as well mean the ledger as the finding.
        words = {word: verdict for word, verdict in words.items() if verdict == "repaired"}
    else:
        words |= {verdict: verdict for verdict in worklist.VERDICTS}
    return words | {
        fold(worklist.verdict_word(queue, verdict, lang)): verdict
        for verdict in worklist.VERDICTS
        for lang in LANGUAGES
    }
