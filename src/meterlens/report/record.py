"""What a run read, what it left out and how it was set, as tables."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from meterlens.core.findings import Table
from meterlens.core.language import COMMA, label, say
from meterlens.core.message import Message
from meterlens.core.run import Run, Source
from meterlens.report.wording import word

PACKAGE = "report"
MOST_HEADERS_LISTED = 4
LISTED = {"row": pl.Int64, "meter_id": pl.String, "column": pl.String, "value": pl.String}


def title(run: Run) -> str:
    name = run.analysis.name
    return label(run.analysis.package, f"command.{name}.title", run.lang, name)


def question(run: Run) -> str:
    return label(run.analysis.package, f"command.{run.analysis.name}.question", run.lang, "")


def sources(run: Run) -> Table:
    rows = [
        (
            source.name,
            label("core", f"kind.{source.kind}", run.lang, source.kind),
            source.rows,
            source.encoding,
            _understood(source, run.lang),
            source.sha256,
        )
        for source in run.sources
    ]
    names = ["source", "content", "rows", "encoding", "columns", "sha256"]
    schema = dict.fromkeys(names, pl.String()) | {"rows": pl.Int64()}
    frame = pl.DataFrame(rows, schema, orient="row")
    return Table("sources", Message("report.sources"), frame, formats={"rows": ",d"})


def reasons_left_out(run: Run) -> Table:
    rows = [(say(entry.reason, run.lang), entry.source, entry.count) for entry in run.left_out]
    frame = pl.DataFrame(
        rows, {"reason": pl.String, "source": pl.String, "count": pl.Int64}, orient="row"
    )
    note = Message("report.left_out_note")
    return Table("reasons", Message("report.left_out"), frame, formats={"count": ",d"}, note=note)


def rows_left_out(run: Run) -> Table:
    """List the rows left out. A line with no row stands for `count` rows that are not listed."""
    said = {"reason": pl.String, "reason_code": pl.String, "count": pl.Int64}
    parts = [pl.DataFrame(schema={"source": pl.String, **LISTED, **said})]
    for entry in run.left_out:
        listed = pl.DataFrame() if entry.rows is None else entry.rows
        known = [pl.col(name).cast(kind) for name, kind in LISTED.items() if name in listed]
        lines = [listed.select(*known, count=pl.lit(1, pl.Int64))] if known else []
        if (rest := entry.count - sum(line.height for line in lines)) > 0:
            lines.append(pl.DataFrame({"count": [rest]}))
        shared = {
            "source": pl.lit(entry.source or None, pl.String),
            "reason": pl.lit(say(entry.reason, run.lang)),
            "reason_code": pl.lit(entry.reason.key),
        }
        parts += [line.with_columns(**shared) for line in lines]
    return Table("left_out", Message("report.rows_left_out"), pl.concat(parts, how="diagonal"))


def settings(run: Run) -> Table:
    package, lang = run.analysis.package, run.lang
    rows = [("meterlens", run.version, word("version", lang))]
    for name, value in _flattened(run.settings):
        if name == "method":
            meaning = label(package, f"method.{value}", lang, "")
        else:
            meaning = label(package, f"option.{name}", lang, label(PACKAGE, name, lang, ""))
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        rows.append(
            (name.replace("_", "-"), word("unset", lang) if value is None else text, meaning)
        )
    frame = pl.DataFrame(rows, ["setting", "value", "meaning"], orient="row")
    return Table("settings", Message("report.settings"), frame)


def _flattened(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value)
        else:
            yield name, value


def _understood(source: Source, lang: str) -> str:
    by_meaning: dict[str | None, list[str]] = {}
    for name, meaning in source.columns.items():
        by_meaning.setdefault(meaning, []).append(name)
    unused = by_meaning.pop(None, [])
    parts = [
        names[0] if names == [meaning] else f"{_listed(names, lang)} → {meaning}"
        for meaning, names in by_meaning.items()
    ]
    if unused:
        parts.append(word("unused", lang, names=COMMA[lang].join(unused)))
    return " · ".join(parts)


def _listed(names: list[str], lang: str) -> str:
    if len(names) <= MOST_HEADERS_LISTED:
        return COMMA[lang].join(names)
    return word("headers", lang, first=names[0], last=names[-1], count=len(names))
