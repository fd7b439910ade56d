"""Arguments that several commands share."""

import argparse
from pathlib import Path
from typing import Any

from meterlens.core.language import LANGUAGES, template
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables.reading import DATE_ORDERS, DECIMAL_MARKS, Reading


def help_text(key: str, lang: str) -> str:
    return template(key, lang).replace("%", "%%")


def add_command(commands: Any, name: str, about: str, lang: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=about.replace("%", "%%"), description=about)
    parser.add_argument("--lang", choices=LANGUAGES, help=help_text("cli.help.lang", lang))
    parser.set_defaults(language=lang)
    return parser


def add_reading(parser: argparse.ArgumentParser, lang: str) -> None:
    group = parser.add_argument_group(template("cli.group.reading", lang))
    arguments: dict[str, dict[str, Any]] = {
        "column": {"metavar": "HEADER=NAME", "action": "append", "default": []},
        "mapping": {"metavar": "FILE", "type": Path},
        "encoding": {"metavar": "NAME"},
        "date-order": {"choices": DATE_ORDERS},
        "decimal": {"choices": DECIMAL_MARKS, "metavar": "MARK"},
    }
    for name, settings in arguments.items():
        group.add_argument(f"--{name}", help=help_text(f"cli.help.{name}", lang), **settings)


def reading_of(parsed: argparse.Namespace) -> Reading:
    if wrong := [pair for pair in parsed.column if "=" not in pair]:
        raise InputError(*(Message("cli.problem.column", value=pair) for pair in wrong))
    columns = dict(pair.rsplit("=", 1) for pair in parsed.column)
    reading = Reading(parsed.encoding, columns, parsed.date_order, parsed.decimal)
    return reading.with_mapping(parsed.mapping) if parsed.mapping else reading
