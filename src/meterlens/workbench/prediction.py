"""The likely fault types of one typed-in report, by the latest model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from meterlens import runner
from meterlens.catalog import ANALYSES
from meterlens.core.language import say
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.core.written import SUMMARY
from meterlens.report.wording import for_scripts, paragraph
from meterlens.store import runs
from meterlens.store.schema import Record
from meterlens.workbench.orders import PRODUCTS, product
from meterlens.workbench.workspace import Workspace


@dataclass(frozen=True)
class Model:
    run: Record
    folder: Path
    fields: Mapping[str, list[str] | str]
    """Each column that the model reads: its known values, or `date` or `number`."""


def latest_model(workspace: Workspace) -> Model | None:
    """Prefer the user's own model to the demo's."""
    for demo in (False, True):
        wanted: dict[str, Any] = {
            "analysis": PRODUCTS["model"][0],
            "state": "done",
            "trial": False,
            "demo": demo,
        }
        for run in runs.newest(workspace.store, 1, **wanted):
            folder = product(workspace, "model", run.id)
            if (folder / SUMMARY).is_file():
                summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))["summary"]
                return Model(run, folder, summary["attributes"])
    return None


def predict(workspace: Workspace, report: Mapping[str, str | float], lang: str) -> dict[str, Any]:
    if (model := latest_model(workspace)) is None:
        raise InputError(Message("workbench.problem.no_model"))
    cells = {"meter_id": "1", **dict.fromkeys(model.fields, None)}
    if unknown := report.keys() - cells.keys():
        raise InputError(*(Message("workbench.problem.unknown", name=name) for name in unknown))
    cells |= {name: text for name, value in report.items() if (text := str(value).strip())}
    inputs = {
        "faults": pl.DataFrame([cells], dict.fromkeys(cells, pl.String)),
        "model": model.folder,
    }
    run = runner.run(ANALYSES["faults_predict"], inputs, lang=lang)
    table = next(table for table in run.findings.tables if table.name == "predictions")
    [row] = for_scripts(table, run.analysis.package, lang).to_dicts()
    unseen = [
        Message("workbench.predict.unseen", value=cells[name])
        for name, known in model.fields.items()
        if isinstance(known, list) and cells[name] not in (None, *known)
    ]
    return {
        "model_run": model.run.id,
        "types": [
            {"fault_type": row[f"fault_{place}"], "probability": row[f"p_{place}"]}
            for place in (1, 2, 3)
            if row[f"fault_{place}"]
        ],
        "answer": paragraph(run.findings.answer, lang),
        "reason": row["reason"],
        "notes": [say(note, lang) for note in (*unseen, *(out.reason for out in run.left_out))],
    }
