"""`meterlens inspect`: what each file is, before any analysis."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from meterlens.catalog import ANALYSES
from meterlens.cli.arguments import add_command, add_reading, help_text, reading_of
from meterlens.core.language import say, template
from meterlens.core.message import Message

if TYPE_CHECKING:
    from meterlens.core.run import Source
    from meterlens.tables.inspection import Inspection

MOST_NAMED = 6


def add_commands(commands: Any, lang: str) -> None:
    parser = add_command(commands, "inspect", template("cli.command.inspect", lang), lang)
    parser.add_argument("files", nargs="+", metavar="FILE", help=help_text("cli.help.files", lang))
    add_reading(parser, lang)
    parser.set_defaults(handler=_inspect)


def _inspect(parsed: argparse.Namespace) -> int:
    from meterlens.tables.inspection import inspect_each_kind

    reading, status = reading_of(parsed), 0
    for file in parsed.files:
        for inspection in inspect_each_kind(file, reading):
            for line in _lines(inspection):
                print(say(line, parsed.language))
            for problem in inspection.problems:
                print(say(problem, parsed.language), file=sys.stderr)
                status = 2
            print()
    return status


def _lines(found: "Inspection") -> Iterator[Message]:
    kind = Message(f"core.kind.{found.kind}" if found.kind else "cli.inspect.unknown")
    yield Message("cli.inspect.title", file=found.name, kind=kind)
    for source in found.sources:
        yield from _source_lines(source)
    if found.problems:
        return
    yield Message("cli.inspect.size", rows=found.rows, meters=found.meters)
    if found.first:
        yield Message("cli.inspect.period", first=found.first, last=found.last)
    for left in found.left_out:
        rows = (
            left.rows["row"].head(MOST_NAMED).to_list()
            if left.rows is not None and "row" in left.rows
            else []
        )
        key = "cli.inspect.left_out_rows" if rows else "cli.inspect.left_out"
        rows += ["…"] * (left.count > len(rows))
        yield Message(key, count=left.count, reason=left.reason, file=left.source, rows=rows)
    if not found.left_out:
        yield Message("cli.inspect.nothing_left_out")
    for note in found.notes:
        yield Message("cli.inspect.note", note=note)
    yield Message("cli.inspect.feeds", commands=list(_uses(found)))


def _source_lines(source: "Source") -> Iterator[Message]:
    name = f"{source.name} ({source.encoding})" if source.encoding else source.name
    yield Message("cli.inspect.source", name=name)
    headers = defaultdict(list)
    for header, column in source.columns.items():
        headers[column].append(header)
    unused = headers.pop(None, [])
    for column, names in headers.items():
        shown = names if len(names) <= MOST_NAMED else [*names[:2], "…", names[-1]]
        yield Message("cli.inspect.column", headers=shown, name=column)
    if unused:
        yield Message("cli.inspect.other_columns", headers=unused)


def _uses(found: "Inspection") -> Iterator[Message | str]:
    """Yield each command that takes this kind of table, with what else it would need."""
    for analysis in ANALYSES.values():
        for wanted in analysis.inputs:
            if wanted.kind != found.kind:
                continue
            use = analysis.name.replace("_", " ") + (
                "" if wanted.positional else f" --{wanted.name}"
            )
            lacking = [name for name in wanted.needs if name not in found.columns]
            if lacking == ["manufacturer"]:
                yield Message("cli.inspect.with_meters", command=use)
            elif lacking == ["stage"]:
                yield Message("cli.inspect.with_other_stage", command=use)
            elif not lacking:
                yield use
