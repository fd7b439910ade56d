"""Running the demo, and its index page."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from meterlens import runner
from meterlens.catalog import ANALYSES
from meterlens.core.context import Progress
from meterlens.core.findings import Page, Section, Table
from meterlens.core.message import Message
from meterlens.demo.inputs import simulate_utility, write_utility
from meterlens.demo.outcomes import Outcome, compare
from meterlens.library import Result
from meterlens.report.page import render_page

RESULT_FOLDERS = {name: name.replace("_", "-") for name in ANALYSES}


def run_demo(folder: Path, seed: int, lang: str, progress: Progress) -> tuple[Path, list[Message]]:
    """Write inputs, reports and the index. Return the index's path and a line for each outcome."""
    progress(Message("demo.simulating"), 0)
    utility = simulate_utility(seed)
    files: dict[str, dict[str, Any]] = write_utility(utility, folder / "inputs")
    files["faults_predict"]["model"] = folder / RESULT_FOLDERS["faults_train"]
    results: dict[str, Result] = {}
    for name, inputs in files.items():
        progress(_title(name), len(results) / len(files))
        results[name] = Result(runner.run(ANALYSES[name], inputs, seed=seed, lang=lang))
        results[name].save(folder / RESULT_FOLDERS[name])
    outcomes = compare(utility, {name: result.tables for name, result in results.items()})
    links = [(_title(name), f"{RESULT_FOLDERS[name]}/report.html") for name in results]
    index = folder / "index.html"
    index.write_text(render_page(_page(outcomes, results), "demo", lang, links), encoding="utf-8")
    return index, [_line(outcome) for outcome in outcomes]


def _title(name: str) -> Message:
    return Message(f"{ANALYSES[name].package}.command.{name}.title")


def _line(outcome: Outcome) -> Message:
    key = "demo.line.flags" if outcome.by_guessing is None else "demo.line.ranks"
    return Message(key, **asdict(outcome) | {"subject": Message(f"demo.subject.{outcome.subject}")})


def _page(outcomes: list[Outcome], results: dict[str, Result]) -> Page:
    table = Table(
        "outcomes", "", pl.DataFrame(outcomes), coded=["subject"], note=Message("demo.note")
    )
    answers = [
        Section(
            Message(f"{ANALYSES[name].package}.command.{name}.question"), result.run.findings.answer
        )
        for name, result in results.items()
    ]
    return Page(
        Message("demo.title"),
        [Message("demo.answer")],
        sections=[
            Section(Message("demo.outcomes"), [table]),
            *answers,
            Section(Message("demo.own_data"), [Message("demo.own_data_text")]),
        ],
    )
