"""A request to run an analysis, on uploaded files and earlier runs' results and nothing else."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from meterlens.catalog import ANALYSES
from meterlens.core.language import LANGUAGES
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.core.spec import Analysis
from meterlens.store import runs, uploads
from meterlens.store.schema import LARGEST_ID, Record
from meterlens.tables.reading import Reading
from meterlens.workbench import examining
from meterlens.workbench.workspace import Workspace, found

Number = Annotated[int, Field(ge=1, le=LARGEST_ID)]

# Kinds of input that an earlier run supplies: its analysis, and the file or the whole folder.
PRODUCTS = {"model": ("faults_train", "."), "positions": ("bench", "positions.csv")}


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    analysis: str
    files: dict[str, list[Number]] = {}
    """For each input, the uploaded files' numbers."""
    runs: dict[str, Number] = {}
    """For an input that is an earlier result, that run's number."""
    method: str | None = None
    seed: int = Field(0, ge=0, le=LARGEST_ID)
    options: dict[str, bool | int | float | str] = {}
    """An option that is a file is given as the file's text."""
    trial: bool = False
    """Leave the queue and the look-up as they are."""


def place(workspace: Workspace, order: Order, by: str) -> int:
    """Queue a run, and return its number."""
    analysis = found(ANALYSES.get(order.analysis))
    sources = _sources(workspace, analysis, order)
    problems = _missing(analysis, order)
    if order.method and order.method not in analysis.methods:
        problems.append(Message("workbench.problem.unknown", name=order.method))
    known = {option.name for option in analysis.options}
    problems += [Message("workbench.problem.unknown", name=n) for n in order.options.keys() - known]
    if len(demo := {source.demo for source in sources}) > 1:
        problems.append(Message("workbench.problem.demo_mixed"))
    if problems:
        raise InputError(*problems)
    return runs.add(
        workspace.store,
        analysis.name,
        order.method or next(iter(analysis.methods), ""),
        order.model_dump(),
        owner=workspace.owner,
        by=by,
        demo=any(demo),
        trial=order.trial,
    )


def product(workspace: Workspace, kind: str, run_id: int) -> Path:
    return workspace.run_folder(run_id) / LANGUAGES[0] / PRODUCTS[kind][1]


def arguments(workspace: Workspace, run: Record) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the inputs and keywords for `runner.run`."""
    order = Order(**run.request)
    analysis = ANALYSES[order.analysis]
    _sources(workspace, analysis, order)  # a file may have been removed meanwhile
    inputs: dict[str, Any] = {}
    readings = {}
    for wanted in analysis.inputs:
        for number in order.files.get(wanted.name, ()):
            upload = _examined(workspace, number)
            path = workspace.upload_path(upload)
            inputs.setdefault(wanted.name, []).append(path)
            readings[path] = examining.reading_of(upload.correction)
        if wanted.name in order.runs:
            inputs[wanted.name] = product(workspace, wanted.kind, order.runs[wanted.name])
    return inputs, {
        "method": order.method,
        "seed": order.seed,
        "options": _options(analysis, order, workspace.run_folder(run.id)),
        "reading": Reading(files=readings),
    }


def _sources(workspace: Workspace, analysis: Analysis, order: Order) -> list[Record]:
    kinds = {wanted.name: wanted.kind for wanted in analysis.inputs}
    sources, problems = [], []
    for name, numbers in order.files.items():
        if name not in kinds or kinds[name] in PRODUCTS:
            problems.append(Message("workbench.problem.unknown", name=name))
        for number in numbers:
            sources.append(uploads.get(workspace.store, number))
            if sources[-1] is None:
                problems.append(Message("workbench.problem.no_file", number=number))
    for name, number in order.runs.items():
        sources.append(run := runs.get(workspace.store, number))
        if kinds.get(name) not in PRODUCTS:
            problems.append(Message("workbench.problem.unknown", name=name))
        elif not run or (run.analysis, run.state) != (PRODUCTS[kinds[name]][0], "done"):
            kind = Message(f"core.kind.{kinds[name]}")
            problems.append(Message("workbench.problem.no_product", number=number, kind=kind))
    if problems:
        raise InputError(*problems)
    return sources


def _missing(analysis: Analysis, order: Order) -> list[Message]:
    given = {name for name, numbers in order.files.items() if numbers} | order.runs.keys()
    kinds = {wanted.name: Message(f"core.kind.{wanted.kind}") for wanted in analysis.inputs}
    problems = [
        Message("workbench.problem.choose", kind=kinds[wanted.name])
        for wanted in analysis.inputs
        if wanted.required and wanted.name not in given
    ]
    if analysis.any_of and given.isdisjoint(analysis.any_of):
        either = [kinds[name] for name in analysis.any_of]
        problems.append(Message("workbench.problem.choose_one", kinds=either))
    return problems


def _examined(workspace: Workspace, number: int) -> Record:
    # A script may order a run at once; a remembered correction must still apply.
    if (upload := found(uploads.get(workspace.store, number))).inspection is None:
        examining.examine(workspace, upload)
    return found(uploads.get(workspace.store, number))


def _options(analysis: Analysis, order: Order, folder: Path) -> dict[str, Any]:
    options: dict[str, Any] = dict(order.options)
    for option in analysis.options:
        if option.type is Path and option.name in options:
            folder.mkdir(parents=True, exist_ok=True)
            options[option.name] = folder / option.name
            options[option.name].write_text(str(order.options[option.name]), encoding="utf-8")
    return options
