"""The `meterlens` command: its parser, language and exit status. Nothing heavy loads here."""

import argparse
import io
import sys
from collections.abc import Sequence

from meterlens import __version__
from meterlens.cli import analyses, demo, inspecting, workbench
from meterlens.cli.arguments import help_text
from meterlens.core.language import LANGUAGES, system_language
from meterlens.core.problems import InputError

BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a pipe's encoding may lack Chinese
    lang = _language(arguments)
    parsed = _parser(lang).parse_args(arguments)
    try:
        return parsed.handler(parsed)
    except InputError as error:
        error.lang = lang
        print(error, file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _language(arguments: Sequence[str] | None) -> str:
    """Read `--lang` ahead of the rest, because the help is worded in it."""
    early = argparse.ArgumentParser("meterlens", add_help=False, allow_abbrev=False)
    early.add_argument("--lang", choices=LANGUAGES)
    return early.parse_known_args(arguments)[0].lang or system_language()


def _parser(lang: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("meterlens", description=help_text("cli.about", lang))
    parser.add_argument("--version", action="version", version=f"meterlens {__version__}")
    parser.add_argument("--lang", choices=LANGUAGES, help=help_text("cli.help.lang", lang))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (demo, analyses, inspecting, workbench):
        module.add_commands(commands, lang)
    return parser
