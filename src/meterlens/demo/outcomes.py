"""What each analysis found, set beside what the simulation planted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from meterlens.simulate.scenario import Scenario

CHECKED_SHARE = 0.2  # of the meters in service, riskiest first

Tables = Mapping[str, pl.DataFrame]


@dataclass(frozen=True)
class Outcome:
    subject: str
    planted: int
    found: int
    false_alarms: int | None = None
    by_guessing: int | None = None
    """What the trivial guess would find, where the analysis ranks or predicts."""


def compare(utility: Mapping[str, Scenario], results: Mapping[str, Tables]) -> list[Outcome]:
    return [
        *_topology(utility["topology"].truth, results["topology"]),
        *_bench(utility["bench"].truth, results["bench"]),
        *_suppliers(utility["suppliers"].truth, results["suppliers"]),
        *_grade(utility["grade"].truth, results["grade"]),
        *_faults(utility["faults"], results["faults_train"], results["faults_predict"]),
    ]


def _flags(subject: str, planted: pl.DataFrame, flagged: pl.DataFrame, *keys: str) -> Outcome:
    true: set[Any] = set(planted.select(keys).rows())
    said: set[Any] = set(flagged.select(keys).rows())
    return Outcome(subject, len(true), len(true & said), len(said - true))


def _topology(truth: Tables, result: Tables) -> list[Outcome]:
    wrong = truth["truth"].filter(pl.col("recorded_area").ne_missing(pl.col("true_area")))
    return [_flags("customers", wrong, result["customers"].filter(status="misplaced"), "meter_id")]


def _bench(truth: Tables, result: Tables) -> list[Outcome]:
    return [
        _flags(name, truth[table].filter(faulty=1), result[name].filter(status="suspect"), *keys)
        for name, table, keys in (
            ("positions", "truth", ("line", "unit", "position")),
            ("units", "truth_units", ("line", "unit")),
        )
    ]


def _suppliers(truth: Tables, result: Tables) -> list[Outcome]:
    rated = truth["truth"].join(result["suppliers"].drop_nulls("rank"), "manufacturer")
    ranks = rated.sort("mean_offset")["rank"].to_numpy()
    pairs = len(ranks) * (len(ranks) - 1) // 2
    right = sum(int((ranks[place + 1 :] > rank).sum()) for place, rank in enumerate(ranks))
    departing = result["batches"].filter(trend="departs")
    return [
        Outcome("order", pairs, right, by_guessing=pairs // 2),
        _flags("batches", truth["truth_batches"].filter("departs"), departing, "batch"),
    ]


def _grade(truth: Tables, result: Tables) -> list[Outcome]:
    meters = truth["truth"].join(result["grades"].select("meter_id", "risk"), "meter_id")
    checked = meters.sort("risk", "meter_id", descending=True).head(
        round(CHECKED_SHARE * meters.height)
    )
    worse = int(meters["worse"].sum())
    return [
        Outcome(
            "worse", worse, int(checked["worse"].sum()), by_guessing=round(CHECKED_SHARE * worse)
        )
    ]


def _faults(scenario: Scenario, trained: Tables, predicted: Tables) -> list[Outcome]:
    types = scenario.truth["truth"]["fault_type"]
    commonest = scenario.inputs["train"]["fault_type"].mode().min()
    right = int((predicted["predictions"]["fault_1"] == types).sum())
    defects = trained["defects"].drop_nulls("batch")
    return [
        Outcome("types", types.len(), right, by_guessing=int((types == commonest).sum())),
        _flags("defects", scenario.truth["defects"], defects, "batch", "fault_type"),
    ]
