"""Runs and verdicts in a line each."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from meterlens.store import changes, facts, findings, runs, verdicts


def day(number):
    return datetime(2026, 5, number)


def flag(subject, claim="offset", onset=None):
    return changes.Flag(subject, subject, "line", claim, onset and day(onset), 1, 0, "{}")


def start_with_facts(store, terms=(), within="area", analysis="bench", demo=False, method="m"):
    run_id = runs.add(store, analysis, method, {}, owner="test", demo=demo)
    rows = pl.DataFrame({"term": terms}, {"term": pl.String}).with_row_index("rank")
    named = rows.with_columns(term=pl.lit(within))
    rows = rows.with_columns(cells=pl.lit("{}"))
    return run_id, facts.add(store, run_id, "rows", "meter", {}, rows, named)


def finish(store, run_id, state="done", **outcome):
    with store.writing() as connection:
        return runs.end(connection, run_id, state, outcome)


def survey(store, *flags, cleared=(), undecided=(), days=(1, 10), digest="a", **keywords):
    """Record a run, and return how many findings it found new, still there, gone and so on."""
    run_id, sheet_id = start_with_facts(store, **keywords)
    period = days and (day(days[0]), day(days[1]))
    flags = [replace(each, sheet_id=sheet_id) for each in flags]
    demo = keywords.get("demo", False)
    seen = changes.Survey("bench", demo, flags, cleared, undecided, period, digest)
    with store.writing() as connection:
        runs.end(connection, run_id, "done", {})
        changes.apply(connection, run_id, seen)
    return findings.changes_in(store, run_id)


def judge(store, subject, verdict, on=12, name="王工"):
    latest = findings.about(store, subject, 1)[0]
    verdicts.record(store, [verdicts.Verdict(latest.id, verdict, name, day(on))])
    return latest.id


def subjects(store, listed):
    return sorted(row.subject for row in findings.listed(store, findings.Selection(listed=listed)))
