"""The account of a reading: what was left out, what was repaired, and what stops the run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

import polars as pl

from meterlens.core.findings import LeftOut
from meterlens.core.message import Message
from meterlens.core.problems import InputError

MOST_LISTED = 100_000  # rows for each source and reason; the count is always whole


class Log:
    def __init__(self) -> None:
        self.problems: list[Message] = []
        self.notes: list[Message] = []
        self._lock = Lock()  # rows are sifted on one thread and read on another
        self._reasons: dict[tuple[str, str], Message] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._rows: dict[tuple[str, str], list[pl.DataFrame]] = defaultdict(list)

    def note(self, code: str, /, **values: Any) -> None:
        if (note := Message(f"tables.note.{code}", **values)) not in self.notes:
            self.notes.append(note)

    def leave_out(self, source: str, code: str, rows: pl.DataFrame | int, /, **values: Any) -> None:
        """Record rows, or just their number, that take no part in the result."""
        count = rows if isinstance(rows, int) else rows.height
        if not count:
            return
        key = source, f"{code}{values}"
        with self._lock:
            self._reasons[key] = Message(f"tables.left_out.{code}", **values)
            if not isinstance(rows, int) and self._counts[key] < MOST_LISTED:
                self._rows[key].append(rows.head(MOST_LISTED - self._counts[key]))
            self._counts[key] += count

    @property
    def left_out(self) -> list[LeftOut]:
        return [
            LeftOut(self._reasons[key], self._counts[key], key[0], self._listed(key))
            for key in sorted(self._reasons)
        ]

    def _listed(self, key: tuple[str, str]) -> pl.DataFrame | None:
        if not self._rows[key]:
            return None
        rows = pl.concat(self._rows[key], how="diagonal")
        return rows.sort(rows.columns)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keep a problem for later, so that one run names them all."""
        try:
            yield
        except InputError as error:
            self.problems += [problem for problem in error.problems if problem not in self.problems]
