"""Sentences as codes with their numbers, so that only the last step needs a language."""

from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(init=False)
class Message:
    """An entry of a package's `messages.toml`, and the values for its `{fields}`.

    A value may be another message, or a list, which is joined with the language's comma.
    """

    key: str
    values: dict[str, Any]

    def __init__(self, key: str, /, **values: Any) -> None:
        self.key = key
        self.values = values


# A plain string is the user's own text, such as an identifier, and is shown as it is.
Text: TypeAlias = Message | str
