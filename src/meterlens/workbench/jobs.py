"""Long work, each piece in a process of its own: pages stay quick, and a cancel is a kill."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from meterlens.core.message import Message
from meterlens.store import runs, uploads
from meterlens.workbench import examining, tasks
from meterlens.workbench.workspace import Workspace, open_workspace

IDLE_SECONDS = 2
DEMO_SEED = 0
log = logging.getLogger(__name__)


class Lane:
    """A thread that does one job at a time, for as long as `step` says that it found one."""

    def __init__(self, workspace: Workspace, step: Callable[[], bool]) -> None:
        self._folder = workspace.folder
        self._step = step
        self._wake = threading.Event()
        self._guard = threading.Lock()
        self.closed = False
        self._working: tuple[int, int] | None = None  # the job's number and its process's
        self.thread = threading.Thread(target=self._work, daemon=True)

    def wake(self) -> None:
        self._wake.set()

    def perform(self, task: Callable[[Workspace, int], None], number: int) -> bool:
        """Do a task in a new process. Wait until that ends, and return whether it ended well."""
        process = multiprocessing.get_context("spawn").Process(
            target=_in_own_process, args=(task, self._folder, number)
        )
        with self._guard:
            if self.closed:
                return False
            process.start()
            self._working = number, process.pid or 0
        process.join()
        with self._guard:
            self._working = None
        return process.exitcode == 0

    def kill(self, number: int | None = None) -> None:
        with self._guard:
            if self._working and number in (None, self._working[0]):
                _kill_tree(self._working[1])

    def close(self) -> None:
        self.closed = True
        self.kill()
        self.wake()
        self.thread.join()

    def _work(self) -> None:
        while not self.closed:
            self._wake.clear()
            try:
                busy = self._step()
            except Exception:
                log.exception("A background job could not be started")
                busy = False
            if not busy:
                self._wake.wait(IDLE_SECONDS)


class Jobs:
    """Analyses take turns, as each may need most of the memory. Files are read beside them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.analyses = Lane(workspace, self._run_next)
        self.files = Lane(workspace, self._read_next)
        self.demo = "idle"
        for lane in (self.analyses, self.files):
            lane.thread.start()

    def cancel(self, run_id: int) -> None:
        # The store first: a process that starts from here on finds nothing to do.
        with self._workspace.store.writing() as connection:
            cancelled = runs.end(connection, run_id, "cancelled", {})
        if cancelled:
            self.analyses.kill(run_id)

    def load_demo(self) -> None:
        self.demo = "loading"
        self.files.wake()

    def close(self) -> None:
        self.analyses.close()
        self.files.close()

    def _run_next(self) -> bool:
        workspace = self._workspace
        workspace.fail_interrupted()
        own = [run for run in runs.unfinished(workspace.store) if run.owner == workspace.owner]
        if not own:
            return False
        self.analyses.perform(tasks.run_analysis, own[0].id)
        cause = "interrupted" if self.analyses.closed else "died"
        workspace.fail(own[0].id, Message(f"workbench.problem.{cause}"))
        return True

    def _read_next(self) -> bool:
        store = self._workspace.store
        if self.demo == "loading":
            self.demo = "idle" if self.files.perform(tasks.load_demo, DEMO_SEED) else "failed"
            return True
        first = uploads.next_unread(store)
        if first is None:
            return False
        died = not self.files.perform(tasks.read_uploads, first.id) and not self.files.closed
        # Files are read in order, so the first unread one is the one that killed its reader.
        if died and (fatal := uploads.next_unread(store)):
            examining.give_up(self._workspace, fatal, Message("workbench.problem.died"))
        return True


def _in_own_process(task: Callable[[Workspace, int], None], folder: Path, number: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides what Ctrl+C means
    threading.Thread(target=_die_with_parent, daemon=True).start()
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)
    with open_workspace(folder) as workspace:
        task(workspace, number)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_tree(os.getpid())


def _kill_tree(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        family = root.children(recursive=True)
        # The root goes first, so that it cannot replace its workers, unless it is the killer.
        for process in [*family, root] if pid == os.getpid() else [root, *family]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
