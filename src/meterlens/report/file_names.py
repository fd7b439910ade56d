"""File names made from users' text, safe on Windows too."""

import re
import unicodedata
from collections.abc import Iterable

HANDOUTS = "handouts"
LONGEST_STEM = 60  # characters; even in UTF-8 that stays under 255 bytes

_UNSAFE = re.compile(r"[^\w\-() ]+")
_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def handout_paths(keys: Iterable[str]) -> dict[str, str]:
    """Give each key a relative path of its own."""
    paths, taken = {}, set()
    for key in keys:
        stem = _UNSAFE.sub("_", unicodedata.normalize("NFKC", key))[:LONGEST_STEM].strip() or "_"
        if _DEVICE.fullmatch(stem):
            stem += "_"
        name, number = stem, 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem} ({number})"
        taken.add(name.casefold())
        paths[key] = f"{HANDOUTS}/{name}.html"
    return paths
