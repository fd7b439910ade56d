"""Putting a run's files in a folder that may hold others: all of them, or none."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.core.run import Source
from meterlens.core.written import written_before
from meterlens.report.file_names import HANDOUTS


def our_files(folder: Path) -> dict[str, list[str]]:
    """Return the files that earlier runs list, except any at a path that no run would write."""
    listed = written_before(folder)
    return {analysis: list(filter(_is_ours, names)) for analysis, names in listed.items()}


def refuse_inputs(folder: Path, names: Iterable[str], sources: Iterable[Source]) -> None:
    """Refuse to write over a file that the run has read, such as an asset file `meters.csv`."""
    for name in names:
        path = folder / name
        hashes = {source.sha256 for source in sources if name.lower() in source.name.lower()}
        if hashes and path.is_file():
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() in hashes:
                    raise InputError(Message("report.problem.is_input", path=str(path)))


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Yield an empty directory on the folder's own disk, from which files move in one step."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Not `mkdtemp`: on Windows its files would stay private after the move.
        stage = folder / f".meterlens-{os.urandom(6).hex()}"
        stage.mkdir()
        try:
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(Message("report.problem.folder", path=str(folder), cause=cause)) from error


def put_in_place(
    stage: Path, folder: Path, names: list[str], ours: set[str], stale: set[str]
) -> None:
    """Move the staged files in and the stale ones out, and undo it all if one will not move.

    A file that has one of our names, but that no run of ours wrote, is kept as a backup.
    """
    bin_ = stage / ".replaced"
    bin_.mkdir()
    moves = []
    for number, name in enumerate([*names, *sorted(stale)]):
        path = folder / name
        if path.is_dir() and name in names:
            raise InputError(Message("report.problem.is_folder", path=str(path)))
        if path.is_file():
            moves.append((path, bin_ / str(number) if name in ours else _backup(path)))
    moves += [(stage / name, folder / name) for name in names]
    _move_all(moves)
    if any(name.startswith(HANDOUTS) for name in stale):
        with suppress(OSError):
            (folder / HANDOUTS).rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            try:
                source.replace(target)
            except PermissionError as error:
                raise InputError(Message("report.problem.held", path=str(source))) from error
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise


def _backup(path: Path) -> Path:
    number = 1
    while (backup := path.with_name(f"{path.stem}.backup-{number}{path.suffix}")).exists():
        number += 1
    return backup


def _is_ours(name: str) -> bool:
    # The list is read from a file, and must not reach outside the folder.
    last = name.removeprefix(f"{HANDOUTS}/")
    return bool(last.strip(".")) and not set(last) & set("/\\:\0")
