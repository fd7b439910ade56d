"""An analysis run with the store's verdicts, and its result kept there."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from meterlens import runner
from meterlens.core.context import Progress, silent
from meterlens.core.language import LANGUAGES
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.core.run import Run
from meterlens.core.spec import Analysis
from meterlens.report.save import save
from meterlens.store import changes, facts, runs
from meterlens.store.schema import Record
from meterlens.workbench.queues import QUEUES, Queue, flags_of, standing_verdicts
from meterlens.workbench.sheets import Sheet, sheet_of
from meterlens.workbench.wording import for_browser, in_both
from meterlens.workbench.workspace import Workspace, found, open_workspace, unforeseen

SECONDS_BETWEEN_REPORTS = 0.5


def run_recorded(
    data: str, analysis: Analysis, inputs: Mapping[str, Any], out: Path, **keywords: Any
) -> Run:
    """Run as `runner.run` does, with the verdicts in `data`; save to `out`, and record it there."""
    method = keywords.get("method") or next(iter(analysis.methods), "")
    with open_workspace(data) as workspace:
        store = workspace.store
        run_id = runs.add(store, analysis.name, method, {}, owner=workspace.owner, origin="command")
        runs.start(store, run_id)
        record = found(runs.get(store, run_id))
        with failure_recorded(workspace, record):
            run = analyse(workspace, record, analysis, inputs, **keywords)
            save(run, out)
            keep(workspace, record, run)
        return run


@contextmanager
def failure_recorded(workspace: Workspace, record: Record) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        in_pages = record.origin == "workbench"
        workspace.fail(record.id, *(for_browser(p) if in_pages else p for p in error.problems))
        raise
    except Exception as error:
        workspace.fail(record.id, unforeseen(error))
        raise


def analyse(
    workspace: Workspace,
    record: Record,
    analysis: Analysis,
    inputs: Mapping[str, Any],
    progress: Progress = silent,
    **keywords: Any,
) -> Run:
    queue = QUEUES.get(analysis.name)
    known = standing_verdicts(workspace.store, queue, record.demo) if queue else None
    if known is not None:
        given = inputs.get("verdicts")
        own = [] if given is None else given if isinstance(given, list) else [given]
        inputs = {**inputs, "verdicts": [*own, known]}
    reported = -SECONDS_BETWEEN_REPORTS
    last_key = ""

    def report(step: Message, share: float | None) -> None:
        nonlocal reported, last_key
        progress(step, share)
        if step.key != last_key or time.monotonic() - reported >= SECONDS_BETWEEN_REPORTS:
            reported, last_key = time.monotonic(), step.key
            _report(workspace, record, step, share)

    return runner.run(analysis, inputs, progress=report, **keywords)


def keep(workspace: Workspace, record: Record, run: Run) -> None:
    """Save the results, then show them all at once: a run that dies on the way leaves nothing."""
    store = workspace.store
    _report(workspace, record, Message("workbench.step.saving"))
    for lang in LANGUAGES:
        save(replace(run, lang=lang), workspace.run_folder(record.id) / lang)
    survey = None
    if not record.trial:
        _report(workspace, record, Message("workbench.step.indexing"))
        kept = _keep_tables(workspace, record, run)
        if queue := QUEUES.get(record.analysis):
            survey = _survey(queue, record, run, kept)
    outcome = workspace.without_folders(_outcome(run))
    with store.writing() as connection:
        done = runs.end(connection, record.id, "done", outcome)
        if done and survey:
            changes.apply(connection, record.id, survey)
    if done and not record.trial:
        facts.drop_superseded(store, found(runs.get(store, record.id)))


def _report(
    workspace: Workspace, record: Record, step: Message, share: float | None = None
) -> None:
    runs.report_progress(workspace.store, record.id, {"step": in_both(step), "share": share})


def _keep_tables(workspace: Workspace, record: Record, run: Run) -> dict[str, tuple[int, Sheet]]:
    kept = {}
    for table in run.findings.tables:
        if sheet := sheet_of(table, run.analysis.package, list(run.findings.details)):
            described = (table.name, sheet.subject_kind, sheet.description)
            number = facts.add(
                workspace.store, record.id, *described, sheet.facts(), sheet.mentions()
            )
            kept[table.name] = number, sheet
    return kept


def _survey(
    queue: Queue, record: Record, run: Run, kept: Mapping[str, tuple[int, Sheet]]
) -> changes.Survey:
    statuses = kept[queue.statuses][1].rows.select("status", subject=queue.subject())

    def subjects(status: str) -> set[str]:
        return set(statuses.filter(pl.col("status") == status)["subject"])

    flagged = queue.subject().is_in(subjects(queue.flagged))
    flags = {
        flag.subject: flag
        for sheet_id, sheet in (kept[queue.statuses], kept[queue.details])
        for flag in flags_of(queue, sheet_id, sheet.rows.filter(flagged))
    }
    return changes.Survey(
        queue=queue.name,
        demo=record.demo,
        flags=sorted(flags.values(), key=lambda flag: flag.rank),
        cleared=subjects(queue.cleared),
        undecided=subjects("cannot_tell"),
        period=run.period,
        digest=_digest(run) or "",
    )


def _digest(run: Run) -> str | None:
    """Return the same text for runs on the same files, whatever their verdicts."""
    hashes = [source.sha256 for source in run.sources if not source.kind.endswith("verdicts")]
    if not all(hashes):
        return None  # a database may have changed
    return hashlib.sha256("".join(sorted(map(str, hashes))).encode()).hexdigest()


def _outcome(run: Run) -> dict[str, Any]:
    findings = run.findings
    return {
        "answer": [in_both(sentence) for sentence in findings.answer],
        "actions": [in_both(action) for action in findings.actions],
        "figures": [
            {"label": in_both(figure.label), "value": in_both(figure.value), "tone": figure.tone}
            for figure in findings.figures
        ],
        "tables": [
            {"file": f"{table.name}.csv", "title": in_both(table.title), "rows": len(table.frame)}
            for table in findings.tables
        ],
        "sources": [{"name": source.name, "kind": source.kind} for source in run.sources],
        "left_out": sum(item.count for item in run.left_out),
        "version": run.version,
        "digest": _digest(run),
    }
