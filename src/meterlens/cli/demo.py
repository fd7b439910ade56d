"""`meterlens demo`: all five analyses on a made-up utility."""

import argparse
from pathlib import Path
from typing import Any

from meterlens.cli.arguments import add_command, help_text
from meterlens.cli.progress import progress_line
from meterlens.core.language import say, template
from meterlens.core.message import Message


def add_commands(commands: Any, lang: str) -> None:
    parser = add_command(commands, "demo", template("cli.command.demo", lang), lang)
    out = help_text("cli.help.out", lang) + say(
        Message("cli.default", value="meterlens-demo"), lang
    )
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("meterlens-demo"), help=out)
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help=help_text("cli.help.seed", lang)
    )
    parser.set_defaults(handler=_demo)


def _demo(parsed: argparse.Namespace) -> int:
    from meterlens.demo.tour import run_demo

    with progress_line(parsed.language) as progress:
        index, outcomes = run_demo(parsed.out, parsed.seed, parsed.language, progress)
    for outcome in outcomes:
        print(say(outcome, parsed.language))
    print(say(Message("cli.report", path=index.resolve()), parsed.language))
    return 0
