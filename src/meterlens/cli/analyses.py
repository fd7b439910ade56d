"""A command for each analysis in the catalog."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from meterlens.catalog import ANALYSES
from meterlens.cli.arguments import add_command, add_reading, help_text, reading_of
from meterlens.cli.progress import progress_line
from meterlens.core.language import label, say, template
from meterlens.core.message import Message
from meterlens.core.spec import Analysis, Input, Option

FOLDER_KINDS = ("model", "positions")


def add_commands(commands: Any, lang: str) -> None:
    groups: dict[str, Any] = {}
    for analysis in ANALYSES.values():
        first, _, second = analysis.name.partition("_")
        if second and first not in groups:
            group = add_command(commands, first, template(f"cli.command.{first}", lang), lang)
            groups[first] = group.add_subparsers(required=True, metavar="COMMAND")
        question = label(analysis.package, f"command.{analysis.name}.question", lang, "")
        parser = add_command(groups.get(first, commands), second or first, question, lang)
        _add_arguments(parser, analysis, lang)
        parser.set_defaults(handler=partial(_run, analysis))


def _add_arguments(parser: argparse.ArgumentParser, analysis: Analysis, lang: str) -> None:
    for wanted in analysis.inputs:
        _add_input(parser, wanted, lang)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help=help_text("cli.help.out", lang)
    )
    if analysis.methods:
        methods = [
            f"{name}: {_own_help(analysis, f'method.{name}', lang)}" for name in analysis.methods
        ]
        default = say(Message("cli.default", value=analysis.methods[0]), lang)
        parser.add_argument(
            "--method", choices=analysis.methods, metavar="M", help=" | ".join(methods) + default
        )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help=help_text("cli.help.seed", lang)
    )
    parser.add_argument("--data", metavar="DIR", help=help_text("cli.help.data", lang))
    if analysis.splits:
        parser.add_argument(
            "--cluster", metavar="ADDRESS", help=help_text("cli.help.cluster", lang)
        )
    advanced = parser.add_argument_group(template("cli.group.advanced", lang))
    for option in analysis.options:
        text = _own_help(analysis, f"option.{option.name}", lang)
        _add_option(advanced if option.advanced else parser, option, text, lang)
    add_reading(parser, lang)


def _own_help(analysis: Analysis, name: str, lang: str) -> str:
    return label(analysis.package, name, lang, "").replace("%", "%%")


def _add_input(parser: argparse.ArgumentParser, wanted: Input, lang: str) -> None:
    text = help_text(f"core.kind.{wanted.kind}", lang)
    if wanted.kind in FOLDER_KINDS:
        parser.add_argument(f"--{wanted.name}", metavar="DIR", required=wanted.required, help=text)
    elif wanted.positional:
        text += help_text("cli.help.sources", lang)
        parser.add_argument(wanted.name, nargs="+", metavar=wanted.name.upper(), help=text)
    else:
        # Beside positional files, an option takes one file each time it is given.
        alone = not any(not action.option_strings for action in parser._actions)
        many: dict[str, Any] = {"nargs": "+", "action": "extend"} if alone else {"action": "append"}
        parser.add_argument(
            f"--{wanted.name}", metavar="FILE", required=wanted.required, help=text, **many
        )


def _add_option(group: Any, option: Option, text: str, lang: str) -> None:
    flag = f"--{option.name.replace('_', '-')}"
    if option.default is not None:
        text += say(Message("cli.default", value=option.default), lang).replace("%", "%%")
    if option.type is bool:
        group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
    else:
        metavar = {int: "N", float: "X", Path: "FILE"}.get(option.type, "TEXT")
        group.add_argument(
            flag,
            choices=option.choices or None,
            metavar=None if option.choices else metavar,
            help=text,
        )


def _run(analysis: Analysis, parsed: argparse.Namespace) -> int:
    from meterlens import runner
    from meterlens.report import terminal
    from meterlens.report.save import save

    given, lang = vars(parsed), parsed.language
    inputs = {wanted.name: given[wanted.name] for wanted in analysis.inputs}
    with progress_line(lang) as progress:
        keywords = {
            "method": given.get("method"),
            "seed": parsed.seed,
            "lang": lang,
            "options": {option.name: given[option.name] for option in analysis.options},
            "reading": reading_of(parsed),
            "progress": progress,
            "cluster": given.get("cluster"),
        }
        if parsed.data:
            from meterlens.workbench.recording import run_recorded

            run = run_recorded(parsed.data, analysis, inputs, parsed.out, **keywords)
        else:
            run = runner.run(analysis, inputs, **keywords)
            progress(Message("core.saving"), None)
            save(run, parsed.out)
    print(terminal.summary(run))
    print(say(Message("cli.report", path=(parsed.out / "report.html").resolve()), lang))
    return 0
