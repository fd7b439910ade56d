"""Uploaded files: where they are put, and what they are taken for."""

import hashlib
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from meterlens.core.message import Message
from meterlens.store import runs, uploads
from meterlens.store.schema import Record
from meterlens.tables.inspection import Inspection, inspect
from meterlens.tables.reading import Reading
from meterlens.workbench.wording import in_both
from meterlens.workbench.workspace import Workspace

# Short enough for Windows' 260 characters in a path, and for 255 bytes of Chinese in a name.
LONGEST_STEM = 60
# The workbench asks what these words mean, in place of the note's advice on mapping files.
UNKNOWN_WORDS = "tables.note.unknown_words"
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|com\d|lpt\d)\s*(\.|$)", re.IGNORECASE)
_DATE = re.compile(r"20\d\d\D?\d{1,2}\D?\d{1,2}")


def safe_name(given: str) -> str:
    """Return the last part of a name, as a plain file's name on any system."""
    last = re.split(r"[/\\]", given)[-1]
    name = "".join(c if c.isprintable() and c not in '<>:"|?*' else "_" for c in last)
    stem, suffix = re.findall(r"(.*?)((?:\.\w{1,8})?)$", name.strip(" ."))[0]
    name = (stem[:LONGEST_STEM].rstrip(" .") or "file") + suffix
    return f"_{name}" if _DEVICE.match(name) else name


def receive(
    workspace: Workspace, given: Iterable[tuple[str, BinaryIO]], by: str, demo: bool = False
) -> list[int]:
    """Put each (name, content) in a new folder of its own, and return the files' numbers."""
    placed = []
    for name, content in given:
        path = workspace.folder / "uploads" / uuid.uuid4().hex[:16] / safe_name(name)
        path.parent.mkdir(parents=True)
        with path.open("wb") as target:
            shutil.copyfileobj(content, target)
        placed.append((path.name, path.parent.name, path.stat().st_size))
    return uploads.add(workspace.store, placed, by, demo)


def remove(workspace: Workspace, upload: Record) -> None:
    uploads.remove(workspace.store, upload.id)
    shutil.rmtree(workspace.upload_path(upload).parent, ignore_errors=True)


def remove_demo(workspace: Workspace) -> None:
    numbers, folders = runs.remove_demo(workspace.store)
    paths = [workspace.folder / "uploads" / folder for folder in folders]
    for path in [*paths, *map(workspace.run_folder, numbers)]:
        shutil.rmtree(path, ignore_errors=True)


def examine(workspace: Workspace, upload: Record) -> None:
    """Read a file, with the correction that its layout has, and keep what it was taken for."""
    path = workspace.upload_path(upload)
    layout, correction = upload.layout, upload.correction
    seen = _inspect(path, correction)
    if upload.revision == 0 and (layout := _layout(seen)):
        correction = uploads.remembered(workspace.store, layout)
        seen = _inspect(path, correction) if correction else seen
    uploads.describe(
        workspace.store,
        upload,
        kind=seen.kind,
        layout=layout,
        correction=correction,
        inspection=workspace.without_folders(_document(seen)),
    )


def give_up(workspace: Workspace, upload: Record, problem: Message) -> None:
    """Mark a file that broke its reader, which would otherwise be tried for ever."""
    uploads.describe(workspace.store, upload, inspection={"problems": [in_both(problem)]})


def reading_of(correction: Mapping[str, Any] | None) -> Reading:
    return Reading(**{name: value for name, value in (correction or {}).items() if name != "kind"})


def _inspect(path: Path, correction: Mapping[str, Any] | None) -> Inspection:
    return inspect(path, reading_of(correction), (correction or {}).get("kind"))


def _columns(seen: Inspection) -> dict[str, str | None]:
    return {header: name for source in seen.sources for header, name in source.columns.items()}


def _layout(seen: Inspection) -> str | None:
    # Next month's export has the same layout, though its headers may be other dates.
    headers = sorted({_DATE.sub("date", header) for header in _columns(seen)})
    return hashlib.sha256("\n".join(headers).encode()).hexdigest() if headers else None


def _document(seen: Inspection) -> dict[str, Any]:
    return {
        "rows": seen.rows,
        "meters": seen.meters,
        "first": seen.first and f"{seen.first:%Y-%m-%d}",
        "last": seen.last and f"{seen.last:%Y-%m-%d}",
        "encoding": next((source.encoding for source in seen.sources), None),
        "columns": [{"header": header, "name": name} for header, name in _columns(seen).items()],
        "left_out": [{"reason": in_both(out.reason), "rows": out.count} for out in seen.left_out],
        "unknown_words": [
            {"column": note.values["name"], "word": word}
            for note in seen.notes
            if note.key == UNKNOWN_WORDS
            for word in note.values["words"]
        ],
        "notes": [in_both(note) for note in seen.notes if note.key != UNKNOWN_WORDS],
        "problems": [in_both(problem) for problem in seen.problems],
    }
