"""Score the topology methods on simulated areas, and print the tables of docs/topology.md.

python benchmarks/accuracy_topology.py [accuracy|published|calibration|recuts] [--seeds N]
"""

import argparse
from typing import Any

import polars as pl

import meterlens
from meterlens.simulate.scenario import Scenario
from meterlens.simulate.topology import ENERGY_ONLY, FIELD, HARSH, PAPER, simulate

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


def main() -> None:
    tables = {table.__name__: table for table in (accuracy, published, calibration, recuts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=list(tables), default="accuracy")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    with pl.Config(
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=200,
        float_precision=3,
    ):
        print(tables[arguments.table](arguments.seeds))


if __name__ == "__main__":
    main()
