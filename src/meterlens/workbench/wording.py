"""Text kept in every language, so that each reader of the store gets their own."""

from typing import Any

from meterlens.core.language import LANGUAGES, catalogue, say
from meterlens.core.message import Message, Text


def in_both(text: Text) -> dict[str, str]:
    return {lang: say(text, lang) for lang in LANGUAGES}


def for_browser(problem: Message) -> Message:
    """Return a problem with advice that can be followed in the pages."""
    key = f"workbench.instead.{problem.key}"
    return Message(key, **problem.values) if key in catalogue("workbench") else problem


def in_language(document: Any, lang: str) -> Any:
    """Return stored JSON with each of its wordings in one language."""
    if isinstance(document, list):
        return [in_language(item, lang) for item in document]
    if not isinstance(document, dict):
        return document
    if document.keys() == set(LANGUAGES):
        return document[lang]
    return {name: in_language(value, lang) for name, value in document.items()}
