"""Messages in Chinese or English, from each package's `messages.toml`."""

import locale
import os
import sys
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from meterlens.core.message import Message, Text

LANGUAGES = ("en", "zh")
COMMA = {"en": ", ", "zh": "、"}
SENTENCE_GAP = {"en": " ", "zh": ""}


def system_language() -> str:
    names = [os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG")]
    if sys.platform == "win32":
        import ctypes

        names.append(locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage()))
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith("zh") else "en"


@cache
def catalogue(package: str) -> dict[str, dict[str, str]]:
    """Return a package's messages as {key: {language: template}}."""
    path = Path(__file__).parents[1] / package / "messages.toml"
    if not path.is_file():
        return {}
    return dict(_entries(package, tomllib.loads(path.read_text(encoding="utf-8"))))


def _entries(prefix: str, node: dict[str, Any]) -> Iterator[tuple[str, dict[str, str]]]:
    if wordings := {name: value for name, value in node.items() if isinstance(value, str)}:
        yield prefix, wordings
    for name, value in node.items():
        if isinstance(value, dict):
            yield from _entries(f"{prefix}.{name}", value)


def template(key: str, lang: str) -> str:
    return catalogue(key.partition(".")[0])[key][lang]


def label(package: str, name: str, lang: str, default: str) -> str:
    """Return the package's own wording of `name`, else the shared one, else the default."""
    for owner in (package, "core"):
        if entry := catalogue(owner).get(f"{owner}.{name}"):
            return entry[lang]
    return default


def say(text: Text, lang: str) -> str:
    if isinstance(text, str):
        return text
    values = {name: _worded(value, lang) for name, value in text.values.items()}
    return template(text.key, lang).format(**values)


def _worded(value: Any, lang: str) -> Any:
    if isinstance(value, Message):
        return say(value, lang)
    if isinstance(value, list | tuple):
        return COMMA[lang].join(str(_worded(item, lang)) for item in value)
    return value
