"""What a user can tell the reader when a file does not speak for itself."""

import codecs
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from meterlens.core.message import Message
from meterlens.core.problems import InputError

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = (".", ",")


@dataclass(frozen=True)
class Reading:
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Each header's canonical name, or "" to ignore the column."""
    date_order: str | None = None
    decimal: str | None = None
    values: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a coded column such as `role`, what each of the user's own words means."""
    files: Mapping[Path, "Reading"] = field(default_factory=dict)
    """Sources that are read otherwise."""

    def __post_init__(self) -> None:
        try:
            codecs.getincrementaldecoder(self.encoding or "utf-8")
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(Message("tables.problem.no_encoding", name=self.encoding)) from None
        for name, choices in (("date_order", DATE_ORDERS), ("decimal", DECIMAL_MARKS)):
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(
                    Message("core.problem.not_a_choice", name=name, value=value, choices=choices)
                )

    def with_mapping(self, path: Path) -> "Reading":
        """Add a mapping file's `[columns]` and `[values.<column>]`; what is set already wins."""
        from meterlens.tables.containers.text import read_text

        try:
            mapping = tomllib.loads(read_text(path))
            columns = {header: name.strip() for header, name in mapping.pop("columns", {}).items()}
            values = {
                name: {word: code.strip() for word, code in words.items()}
                for name, words in mapping.pop("values", {}).items()
            }
        except (tomllib.TOMLDecodeError, AttributeError) as error:
            raise InputError(Message("tables.problem.mapping", file=path, cause=error)) from None
        if mapping:
            raise InputError(Message("tables.problem.mapping", file=path, cause=list(mapping)))
        return replace(self, columns=columns | {**self.columns}, values=values | {**self.values})
