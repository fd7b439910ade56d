"""The commands as functions.

An input is a path (a file or a folder), a database URL, a polars or pandas frame, or a list of
them. Every function takes `method`, `seed`, `lang` and `reading`, and the command's options as
keywords with underscores. Input that cannot be used raises `InputError`.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from meterlens import runner
from meterlens.catalog import ANALYSES
from meterlens.core.problems import InputError
from meterlens.core.run import Run
from meterlens.report import notebook, terminal
from meterlens.report.save import save
from meterlens.report.wording import for_scripts

RUN_KEYWORDS = ("method", "seed", "lang", "reading", "progress", "cluster")


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What an analysis found. Each table is `result.customers` and `result["customers"]` too."""

    run: Run

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The tables by name, with the columns of their CSV files."""
        package, lang = self.run.analysis.package, self.run.lang
        return {table.name: for_scripts(table, package, lang) for table in self.run.findings.tables}

    @property
    def summary(self) -> Mapping[str, Any]:
        return self.run.findings.summary

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report, workbook and tables as the command does. Return the report's path."""
        try:
            return save(self.run, Path(folder))
        except InputError as error:
            error.lang = self.run.lang
            raise

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name]

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name.startswith("_") or name in ("run", "tables") or name not in self.tables:
            raise AttributeError(name)
        return self.tables[name]

    def __repr__(self) -> str:
        return terminal.summary(self.run)

    def _repr_html_(self) -> str:
        return notebook.html(self.run)


def check_topology(
    ledger: Any, energy: Any = None, voltage: Any = None, verdicts: Any = None, **settings: Any
) -> Result:
    """Find which transformer really feeds each customer, from energy, voltage or both."""
    return _run(
        "topology", settings, ledger=ledger, energy=energy, voltage=voltage, verdicts=verdicts
    )


def check_bench(errors: Any, meters: Any = None, verdicts: Any = None, **settings: Any) -> Result:
    """Find the faulty positions and drifting units of a verification line."""
    return _run("bench", settings, errors=errors, meters=meters, verdicts=verdicts)


def rate_suppliers(errors: Any, meters: Any = None, bench: Any = None, **settings: Any) -> Result:
    """Rate manufacturers and batches. `bench` is a bench result, or the folder it was saved to."""
    if isinstance(bench, Result):
        bench = bench["positions"]
    return _run("suppliers", settings, errors=errors, meters=meters, bench=bench)


def grade_meters(errors: Any, meters: Any = None, **settings: Any) -> Result:
    """Grade returned meters, and give each meter in service its risk."""
    return _run("grade", settings, errors=errors, meters=meters)


def train_faults(faults: Any, meters: Any = None, **settings: Any) -> Result:
    """Learn fault types from past reports. The result, or its saved folder, is the model."""
    return _run("faults_train", settings, faults=faults, meters=meters)


def predict_faults(faults: Any, model: Any, meters: Any = None, **settings: Any) -> Result:
    """Give each report its three likeliest types. `model` is what `train_faults` gave or saved."""
    if isinstance(model, Result):
        model = model.run.findings.files
    return _run("faults_predict", settings, faults=faults, model=model, meters=meters)


def _run(name: str, settings: dict[str, Any], **inputs: Any) -> Result:
    keywords = {key: settings.pop(key) for key in RUN_KEYWORDS if key in settings}
    return Result(runner.run(ANALYSES[name], inputs, options=settings, **keywords))
