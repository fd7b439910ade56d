"""Accuracy classes, under their present letters and their old numbers."""

import re
import unicodedata
from dataclasses import dataclass

OLD_NAMES = {"2": "A", "1": "B", "0.5": "C", "0.5S": "C", "0.2S": "D"}

_WORDS = re.compile(r"CLASS|CL\.?|(?:RE)?ACTIVE|[有无]功|等?级|精度|准确度")
_CLASS = re.compile(r"(?P<letter>[A-E])|(?P<number>\d+(?:\.\d+)?)\s*(?P<special>S?)")


@dataclass(frozen=True)
class AccuracyClass:
    active: str
    """A letter, or the number of a class that JJG 596 has no letter for."""
    reactive: str | None = None

    def __str__(self) -> str:
        return f"{self.active}({self.reactive})" if self.reactive else self.active


def parse_class(text: str) -> AccuracyClass | None:
    """Read `B(2)`, `1级` or `0.5S级/2级`: active first, then reactive."""
    text = _WORDS.sub(" ", unicodedata.normalize("NFKC", text).upper())
    text = re.sub(r"(?<=\b0),(?=\d)", ".", text)
    if _CLASS.sub("", text).strip(" /(),;:.、-"):
        return None
    names = [
        match["letter"] or f"{float(match['number']):g}{match['special']}"
        for match in _CLASS.finditer(text)
    ]
    if not 1 <= len(names) <= 2:
        return None
    return AccuracyClass(OLD_NAMES.get(names[0], names[0]), *names[1:])
