"""Progress on standard error: a live line in a terminal, and occasional lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from meterlens.core.language import say
from meterlens.core.message import Message

if TYPE_CHECKING:
    from meterlens.core.context import Progress

SECONDS_BETWEEN_LINES = 3


@contextmanager
def progress_line(lang: str) -> Iterator["Progress"]:
    if not sys.stderr.isatty():
        yield _log_lines(lang)
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)

        def show(step: Message, share: float | None) -> None:
            bar.tasks[0].total = None if share is None else 1.001  # at 1 the clock would stop
            bar.update(task, description=say(step, lang), completed=share or 0)

        yield show


def _log_lines(lang: str) -> "Progress":
    last = time.monotonic()

    def show(step: Message, share: float | None) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(say(step, lang) + ("" if share is None else f" {share:.0%}"), file=sys.stderr)

    return show
