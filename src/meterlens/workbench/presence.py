"""Which processes are still alive, told by locks that the system frees however one dies.

SQLite supplies the locks, because it takes them the same way on every system.
"""

import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

# A file younger than this may be about to be locked.
SETTLED_SECONDS = 60


@contextmanager
def present(folder: Path) -> Iterator[str]:
    """Yield a name that `is_alive` vouches for until the block or the process ends."""
    folder.mkdir(exist_ok=True)
    for other in folder.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > SETTLED_SECONDS:
                is_alive(folder, other.name)
    path = folder / uuid.uuid4().hex
    try:
        with closing(_lock(path)):
            yield path.name
    finally:
        _discard(path)


def is_alive(folder: Path, name: str) -> bool:
    """Tell whether a name's process lives, and clear its lock away if not."""
    path = folder / name
    if not path.exists():
        return False
    try:
        _lock(path).close()
    except sqlite3.OperationalError:
        return True
    _discard(path)
    return False


def _lock(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        connection.close()
        raise
    return connection


def _discard(path: Path) -> None:
    with suppress(OSError):  # Windows refuses while another process is looking at it
        path.unlink()
