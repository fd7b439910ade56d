"""The files of a saved model, as bytes. The analysis that wrote them knows their format."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.core.run import Source


def read_model(source: Any) -> tuple[Mapping[str, bytes], list[Source]]:
    """Read the folder that training wrote, or take the files of a result still in memory."""
    if isinstance(source, Mapping):
        files = dict(source)
    else:
        folder = Path(source).parent if Path(source).name == "model.json" else Path(source)
        try:
            files = {
                path.name: path.read_bytes()
                for path in sorted(folder.glob("model*"))
                if path.is_file()
            }
        except OSError as error:
            raise InputError(
                Message("tables.problem.unreadable", file=source, cause=error.strerror)
            ) from None
        if "model.json" not in files:
            raise InputError(Message("tables.problem.no_model", file=source))
    return files, [
        Source(name, "model", 0, {}, hashlib.sha256(content).hexdigest())
        for name, content in files.items()
    ]
