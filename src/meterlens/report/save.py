"""A run as files: the page, the workbook, the tables, the handouts and the summary."""

import json
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from meterlens.core.language import say
from meterlens.core.message import Message
from meterlens.core.run import Run
from meterlens.core.written import SUMMARY
from meterlens.report import record
from meterlens.report.file_names import HANDOUTS, handout_paths
from meterlens.report.folder import our_files, put_in_place, refuse_inputs, staging
from meterlens.report.page import render, render_page
from meterlens.report.wording import for_scripts
from meterlens.report.workbook import write_workbook

REPORT, WORKBOOK = "report.html", "report.xlsx"

# What a spreadsheet would run, and what it would only read as a number.
_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_HARMLESS = r"^[+-]+$|^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?$"


def save(run: Run, folder: Path | str) -> Path:
    """Write the run's files, all or none, and return the path of the report."""
    folder = Path(folder)
    findings, analysis = run.findings, run.analysis.name
    tables = [f"{table.name}.csv" for table in findings.tables]
    handouts = handout_paths(findings.handouts).values()
    names = [REPORT, WORKBOOK, *tables, "left_out.csv", *handouts, *findings.files, SUMMARY]
    with staging(folder) as stage:
        refuse_inputs(folder, names, run.sources)
        # Another analysis's files stay: a model is still needed after predicting into its folder.
        before = our_files(folder)
        others = {
            other: kept
            for other, files in before.items()
            if other != analysis and (kept := [name for name in files if name not in names])
        }
        with ThreadPoolExecutor(1) as pool:
            sheets = pool.submit(_write_sheets, run, stage)
            _write_pages(run, stage)
            sheets.result()
        for name, content in findings.files.items():
            (stage / name).write_bytes(content)
        summary = _jsonable(_summary(run) | {"files": others | {analysis: names}}, run.lang)
        _write_text(stage / SUMMARY, json.dumps(summary, ensure_ascii=False, indent=2) + "\n")
        ours = {name for files in before.values() for name in files}
        put_in_place(stage, folder, names, ours, stale=set(before.get(analysis, ())) - set(names))
    return folder / REPORT


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write UTF-8 with a byte-order mark. Text that a spreadsheet would run gets a leading `'`."""
    headers = _disarmed(pl.Series(frame.columns, dtype=pl.String))
    columns = [_disarmed(column) if column.dtype == pl.String else column for column in frame]
    safe = pl.DataFrame([column.alias(name) for column, name in zip(columns, headers, strict=True)])
    # An open file, because polars would take some folders' names for URLs.
    with path.open("wb") as file:
        safe.write_csv(file, include_bom=True, datetime_format="%Y-%m-%dT%H:%M:%S")


def _disarmed(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_FORMULA).fill_null(False)
    if not risky.any():
        return text
    return ("'" + text).zip_with(risky & ~text.str.contains(_HARMLESS), text)


def _write_sheets(run: Run, stage: Path) -> None:
    write_workbook(run, stage / WORKBOOK)
    for table in (*run.findings.tables, record.rows_left_out(run)):
        write_csv(for_scripts(table, run.analysis.package, run.lang), stage / f"{table.name}.csv")


def _write_pages(run: Run, stage: Path) -> None:
    _write_text(stage / REPORT, render(run))
    (stage / HANDOUTS).mkdir()
    for key, name in handout_paths(run.findings.handouts).items():
        page = run.findings.handouts[key]
        _write_text(stage / name, render_page(page, run.analysis.package, run.lang))


def _write_text(path: Path, text: str) -> None:
    # A file's name may hold bytes that are no text.
    path.write_bytes(text.encode("utf-8", errors="replace"))


def _summary(run: Run) -> dict[str, Any]:
    findings = run.findings
    return {
        "analysis": run.analysis.name,
        "version": run.version,
        "lang": run.lang,
        "answer": findings.answer,
        "actions": findings.actions,
        "summary": findings.summary,
        "rows": {table.name: table.frame.height for table in findings.tables},
        "period": run.period,
        "settings": run.settings,
        "sources": [vars(source) for source in run.sources],
        "notes": run.notes,
        "left_out": [
            {"code": out.reason.key, "reason": out.reason, "source": out.source, "count": out.count}
            for out in run.left_out
        ],
    }


def _jsonable(value: Any, lang: str) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Message):
        return say(value, lang)
    if isinstance(value, Mapping):
        return {str(key): _jsonable(item, lang) for key, item in value.items()}
    if isinstance(value, list | tuple | pl.Series):
        return [_jsonable(item, lang) for item in value]
    if isinstance(value, float):
        return float(f"{value:.10g}") if math.isfinite(value) else None
    return value.isoformat() if isinstance(value, date) else value
