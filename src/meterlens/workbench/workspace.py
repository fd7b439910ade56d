"""A data folder: its store, uploaded files and results."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store import facts, runs
from meterlens.store.database import Store
from meterlens.store.schema import Record
from meterlens.workbench import presence
from meterlens.workbench.wording import in_both

DATABASE = "meterlens.db"
STORE_URL = "store-url.txt"


class NotFoundError(InputError):
    def __init__(self) -> None:
        super().__init__(Message("workbench.problem.not_found"))


def found(record: Record | None) -> Record:
    if record is None:
        raise NotFoundError
    return record


def unforeseen(error: Exception) -> Message:
    # Its text may hold anything, a password included, so that stays on the console.
    return Message("workbench.problem.unforeseen", kind=type(error).__name__)


@dataclass(frozen=True)
class Workspace:
    folder: Path
    store: Store
    owner: str
    """Stands for this process on the runs that it starts."""

    def upload_path(self, upload: Record) -> Path:
        return self.folder / "uploads" / upload.folder / upload.name

    def run_folder(self, run_id: int) -> Path:
        return self.folder / "runs" / str(run_id)

    def results(self, run_id: int, lang: str) -> dict[str, Path]:
        """Return a run's files by name. No other path is ever sent to a browser."""
        folder = self.run_folder(run_id) / lang
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path for path in files}

    def without_folders(self, document: Any) -> Any:
        """Return JSON in which uploads go by their names, as users know them."""
        if isinstance(document, list):
            return [self.without_folders(item) for item in document]
        if isinstance(document, dict):
            return {name: self.without_folders(value) for name, value in document.items()}
        prefix = re.escape(str(self.folder)) + r"[/\\](uploads|runs)[/\\]\w+[/\\]"
        return re.sub(prefix, "", document) if isinstance(document, str) else document

    def fail(self, run_id: int, *problems: Message) -> None:
        """End a run as failed, unless it has ended already; clear up if it did not finish."""
        outcome = self.without_folders({"problems": [in_both(problem) for problem in problems]})
        with self.store.writing() as connection:
            runs.end(connection, run_id, "failed", outcome)
        run = runs.get(self.store, run_id)
        if run is None or run.state != "done":
            facts.drop_abandoned(self.store)
            shutil.rmtree(self.run_folder(run_id), ignore_errors=True)

    def fail_interrupted(self) -> None:
        for run in runs.unfinished(self.store):
            if not presence.is_alive(self.folder / "locks", run.owner):
                self.fail(run.id, Message("workbench.problem.interrupted"))


@contextmanager
def open_workspace(
    data: str | Path, url: str | None = None, create: bool = True
) -> Iterator[Workspace]:
    """Open or create a data folder. It remembers `url`, so that every command finds its store."""
    if "://" in str(data):
        raise InputError(Message("workbench.problem.data_is_url"))
    folder = Path(data).expanduser().resolve()
    note = folder / STORE_URL
    if not (create or note.exists() or (folder / DATABASE).exists()):
        raise InputError(Message("workbench.problem.no_store", path=str(folder)))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        problem = Message("workbench.problem.bad_path", path=str(folder), cause=error.strerror)
        raise InputError(problem) from None
    if url and (folder / DATABASE).exists():
        raise InputError(Message("workbench.problem.has_store", path=str(folder)))
    remembered = note.read_text(encoding="utf-8-sig").strip() if note.exists() else None
    with (
        closing(Store(url or remembered or folder / DATABASE)) as store,
        presence.present(folder / "locks") as owner,
    ):
        if url:
            note.touch(mode=0o600)
            note.write_text(url, encoding="utf-8")
        workspace = Workspace(folder, store, owner)
        workspace.fail_interrupted()
        yield workspace
