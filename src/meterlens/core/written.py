"""Which files in a folder are our own results."""

import json
from pathlib import Path

SUMMARY = "summary.json"


def written_before(folder: Path) -> dict[str, list[str]]:
    """Return the files that earlier runs wrote here, by analysis, as their summary lists them."""
    try:
        listed = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))["files"]
        return {analysis: list(names) for analysis, names in listed.items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
