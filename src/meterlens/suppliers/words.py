"""This analysis's messages."""

from collections.abc import Sequence
from typing import Any

from meterlens.core.message import Message, Text

MOST_NAMED = 4


def text(name: str, /, **values: Any) -> Message:
    return Message(f"suppliers.{name}", **values)


def some(names: Sequence[str]) -> Text | list[str]:
    """Name a few, and count the rest."""
    if len(names) <= MOST_NAMED:
        return list(names)
    return text("and_more", names=list(names[:MOST_NAMED]), count=len(names))


def of_class(sentence: Message, accuracy_class: str | None, several: bool) -> Message:
    """Say which class a sentence or a title is about, if there are several."""
    if not several:
        return sentence
    if accuracy_class is None:
        return text("of_no_class", text=sentence)
    return text("of_class", text=sentence, name=accuracy_class)
