"""Where uploaded files are put."""

import re
import shutil
import uuid
from collections.abc import Iterable
from typing import BinaryIO

from meterlens.store import runs, uploads
from meterlens.store.schema import Record
from meterlens.workbench.workspace import Workspace

# Short enough for Windows' 260 characters in a path, and for 255 bytes of Chinese in a name.
LONGEST_STEM = 60
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|com\d|lpt\d)\s*(\.|$)", re.IGNORECASE)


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
