"""Score the topology methods on simulated areas, and print the tables of docs/topology.md.

python benchmarks/accuracy_topology.py [accuracy|published|calibration|recuts] [--seeds N]
python benchmarks/accuracy_topology.py --real FOLDER

FOLDER holds real readings: ledger.csv, voltage.xlsx, and truth.csv with each meter's true_area.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from markdown_table import print_table

import meterlens
from meterlens.core.context import Context
from meterlens.core.data import Voltage
from meterlens.simulate.scenario import Scenario
from meterlens.simulate.topology import ENERGY_ONLY, FIELD, HARSH, PAPER, simulate
from meterlens.tables.load import load
from meterlens.topology.analysis import analyse
from meterlens.topology.spec import TOPOLOGY

KINDS = {"field": FIELD, "harsh": HARSH, "paper": PAPER}
MORE_KINDS = {
    "field, voltage only": FIELD,
    "field, energy only": FIELD | {"voltage_days": 0},
    "paper, each area alone": PAPER,
    "one area, energy only": ENERGY_ONLY,
}
PUBLISHED = [{"method": name} for name in ("sgd", "sgdr", "ocsvm", "iforest")]
PUBLISHED += [{"method": "sgdr-ocsvm", "windows": count} for count in range(3, 8)]
BANDS = (0.01, 0.05, 0.2, 0.6, 0.95)

LISTED = pl.col("recorded_area").is_not_null()
WRONG = LISTED & pl.col("recorded_area").ne_missing(pl.col("true_area"))
FLAGGED = LISTED & (pl.col("status") == "misplaced")
PLACED = pl.col("suggested_area").eq_missing(pl.col("true_area"))
F1 = 2 * (WRONG & FLAGGED).sum() / (WRONG.sum() + FLAGGED.sum())


def each_area(scenario: Scenario) -> list[dict[str, pl.DataFrame]]:
    return [
        {name: table.join(ledger, "meter_id", "semi") for name, table in scenario.inputs.items()}
        for ledger in scenario.inputs["ledger"].partition_by("area_id")
    ]


def outcomes(kind: str, plan: dict[str, Any], seeds: int, **settings: Any) -> pl.DataFrame:
    """Return every seed's customers, with the truth beside what was said."""
    rows = []
    for seed in range(seeds):
        scenario = simulate(seed, **plan)
        for inputs in each_area(scenario) if "alone" in kind else [scenario.inputs]:
            if "voltage only" in kind:
                inputs = inputs | {"energy": None}
            said = meterlens.check_topology(**inputs, lang="en", **settings).tables["customers"]
            rows.append(scenario.truth["truth"].join(said, "meter_id", suffix="_said"))
    return pl.concat(rows)


def accuracy(seeds: int) -> pl.DataFrame:
    single = pl.col("has_voltage") & (pl.col("phase") != "ABC")
    measures = {
        "misplaced": WRONG.sum(),
        "F1": F1,
        "precision": WRONG.filter(FLAGGED).mean(),
        "right area": PLACED.filter(WRONG & FLAGGED).mean(),
        "unlisted placed": PLACED.filter(~LISTED).mean(),
        "phase": pl.col("phase").eq_missing(pl.col("phase_said")).filter(single).mean(),
        "false in 1,000": 1000 * (FLAGGED & ~WRONG).sum() / LISTED.sum(),
        "cannot tell": (pl.col("status") == "cannot_tell").filter(LISTED).mean(),
    }
    return pl.concat(
        outcomes(kind, plan, seeds * (10 if plan is ENERGY_ONLY else 1)).select(
            data=pl.lit(kind), **measures
        )
        for kind, plan in (KINDS | MORE_KINDS).items()
    )


def published(seeds: int) -> pl.DataFrame:
    rows = []
    for settings in PUBLISHED:
        scores = {
            f"F1, {kind}": outcomes(kind, plan, seeds, **settings).select(F1).item()
            for kind, plan in KINDS.items()
        }
        rows.append({"method": ", ".join(map(str, settings.values())), **scores})
    return pl.DataFrame(rows)


def calibration(seeds: int) -> pl.DataFrame:
    rows = pl.concat(outcomes(kind, plan, seeds) for kind, plan in KINDS.items()).filter(LISTED)
    band = sum((pl.col("score") > edge).cast(int) for edge in BANDS)
    names = [f"{low} to {high}" for low, high in zip((0, *BANDS), (*BANDS, 1), strict=True)]
    return (
        rows.group_by(band.alias("band"))
        .agg(meters=pl.len(), **{"mean score": pl.col("score").mean(), "misplaced": WRONG.mean()})
        .sort("band")
        .with_columns(pl.col("band").replace_strict(dict(enumerate(names))))
    )


def recuts(seeds: int) -> pl.DataFrame:
    rows = outcomes("field", FIELD | {"recuts": 3}, seeds)
    recut, dated = pl.col("case") == "recut", pl.col("moved_on_said").is_not_null()
    return (
        rows.group_by("has_voltage")
        .agg(
            moved=recut.sum(),
            found=(recut & FLAGGED).sum(),
            dated=(recut & dated).sum(),
            **{
                "to the day": (pl.col("moved_on") == pl.col("moved_on_said")).sum(),
                "dated but never moved": (~recut & dated).sum(),
            },
        )
        .sort("has_voltage", descending=True)
    )


def real(folder: Path, seeds: int) -> pl.DataFrame:
    """Move up to five households to a wrong transformer, in stretches of the real readings."""
    data = load(
        TOPOLOGY, {"ledger": folder / "ledger.csv", "voltage": folder / "voltage.xlsx"}
    ).data
    truth = pl.read_csv(folder / "truth.csv", infer_schema=False).select("meter_id", "true_area")
    ledger = data.ledger.join(truth, "meter_id", "left", maintain_order="left")
    areas, households = ledger["area_id"].unique().sort(), truth["meter_id"].to_numpy()
    context = Context("evidence", options={each.name: each.default for each in TOPOLOGY.options})
    random, rows = np.random.default_rng(0), []
    for days in (data.voltage.days, 30, 7, 2):
        for count in [0, 1, 3, 5] * seeds:
            moved = pl.col("meter_id").is_in(random.choice(households, count, False).tolist())
            next_door = pl.col("true_area").replace(areas, np.roll(areas, 1))
            area = pl.when(moved).then(next_door).otherwise(pl.coalesce("true_area", "area_id"))
            stretch = _days(data.voltage, int(random.integers(data.voltage.days - days + 1)), days)
            planted = replace(data, ledger=ledger.with_columns(area_id=area), voltage=stretch)
            said = {table.name: table.frame for table in analyse(planted, context).tables}
            rows.append(said["customers"].join(truth, "meter_id").with_columns(days=days))
    measures = {
        "households": pl.len(),
        "misplaced": WRONG.sum(),
        "found and placed": (WRONG & FLAGGED & PLACED).sum(),
        "false alarms": (FLAGGED & ~WRONG).sum(),
    }
    return pl.concat(rows).group_by("days", maintain_order=True).agg(**measures)


def _days(voltage: Voltage, first: int, days: int) -> Voltage:
    groups = []
    for group in voltage.groups:
        daily = group.volts.reshape(len(group.volts), voltage.days, -1)
        groups.append(replace(group, volts=daily[:, first : first + days].reshape(len(daily), -1)))
    return replace(voltage, days=days, groups=tuple(groups))


def main() -> None:
    tables = {table.__name__: table for table in (accuracy, published, calibration, recuts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=list(tables), default="accuracy")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--real", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    seeds = arguments.seeds
    print_table(real(arguments.real, seeds) if arguments.real else tables[arguments.table](seeds))


if __name__ == "__main__":
    main()
