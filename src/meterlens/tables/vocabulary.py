"""Look-ups in `vocabulary.toml` that ignore case, width, spacing and punctuation."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

_BRACKETED = re.compile(r"[(\[【]([^)\]】]*)[)\]】]")


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def fold(text: str) -> str:
    """Return the letters and digits that tell one word from another; `P+` keeps its sign."""
    text = plain(text)
    if re.fullmatch(r"[pq][+-]|[+-][pq]", text):
        return text
    if number := re.fullmatch(r"0*(\d+)(\.0*)?", text):
        return number[1]
    return re.sub(r"[\W_]+", "", text)


def spellings(header: str) -> list[str]:
    """Return a header whole, then without its brackets or unit, then the bracketed parts alone."""
    header = plain(header)
    bare = _BRACKETED.sub("", header).partition("/")[0]
    inner = [part for part in _BRACKETED.findall(header) if fold(part) not in WORDS["units"]]
    return [name for name in map(fold, (header, bare, *inner)) if name]


def scale(header: str) -> float:
    """Return what the unit in a header, as in `电量(万kWh)`, multiplies its numbers by."""
    header = plain(header)
    units = [*_BRACKETED.findall(header), header.partition("/")[2]]
    return next((WORDS["units"][unit] for unit in map(fold, units) if unit in WORDS["units"]), 1)


@cache
def header_ranks(field: str) -> dict[str, int]:
    """Return each name of a canonical column, with 0 for the preferred one."""
    names = [field, *WORDS["headers"][field]]
    return {fold(name): rank for rank, name in reversed(list(enumerate(names)))}


@cache
def is_header(cell: str) -> bool:
    return any(
        name in header_ranks(field) for name in spellings(cell) for field in WORDS["headers"]
    )


@cache
def meanings(column: str, *own: tuple[str, str]) -> dict[str, str]:
    """Return the code for each folded word of a coded column, the user's own words included."""
    known = WORDS["values"][column]
    words = {fold(word): code for code in known for word in (code, *known[code])}
    return words | {fold(word): code for word, code in own}


def stage_named_in(text: str) -> str | None:
    words = set(re.findall("[a-z]+", plain(text))) - {"new", "removed"}  # too common in names
    stages = [
        stage
        for stage, names in WORDS["values"]["stage"].items()
        if any(name in words if name.isascii() else name in text for name in (stage, *names))
    ]
    return stages[0] if len(stages) == 1 else None
