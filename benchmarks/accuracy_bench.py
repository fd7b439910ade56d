"""Score the bench methods on simulated lines, and print the tables of docs/bench.md.

python benchmarks/accuracy_bench.py [accuracy|awkward|published|meters] [--seeds N]
"""

import argparse
from typing import Any

import numpy as np
import polars as pl

import meterlens
from meterlens.simulate.bench import MONTH, PAPER, SOUND, simulate
from meterlens.simulate.bench.faults import KIND_SCALES
from meterlens.simulate.scenario import Scenario

KEY = ["line", "unit", "position"]
SMALL_LAB = {"units": 1, "positions": 6, "runs": 100, "days": 30, "drifting": 0}
AWKWARD = {
    "a tenth of the readings missing": MONTH | {"missing": 0.1},
    "no-results, retests and check meters": MONTH
    | {"no_results": 0.001, "retests": True, "check_meters": 1},
    "three classes": MONTH | {"mixed_classes": True},
    "errors rounded to 0.1": MONTH | {"rounded": True},
    "no batch or manufacturer": MONTH | {"without": ("batch", "manufacturer")},
    "no time": MONTH | {"without": ("tested_at",)},
    "neither": MONTH | {"without": ("batch", "manufacturer", "tested_at")},
    "one unit of six positions, one faulty": SMALL_LAB | {"faulty": 1 / 6, "sizes": (0.03, 0.3)},
    "one unit of six sound positions": SMALL_LAB | {"faulty": 0.0},
}
SIZES = (0.02, 0.03, 0.05, 0.1, 0.2, 0.5)
METERS = (5, 10, 20, 50, 100, 200)
FOUND = 0.9


def score(scenario: Scenario, **settings: Any) -> dict[str, Any]:
    tables = meterlens.check_bench(scenario.inputs["errors"], lang="en", **settings).tables
    flagged, faulty = pl.col("status") == "suspect", pl.col("faulty") == 1
    both = scenario.truth["truth"].join(tables["positions"], KEY, suffix="_said")
    units = scenario.truth["truth_units"].join(tables["units"], KEY[:2])
    found = both.filter(flagged, faulty)
    late = found.drop_nulls("since")
    days = (late["since_said"] - late["since"]).dt.total_minutes().abs() / 1440
    wrong = both.filter(flagged != faulty).height
    return {
        "F1": 2 * found.height / (2 * found.height + wrong) if both["faulty"].sum() else None,
        "false in 1,000": 1000 * both.filter(~faulty).select(flagged.mean()).item(),
        "kind right": (found["kind"] == found["kind_said"]).mean(),
        "onset given": days.is_not_null().mean(),
        "onset error, days": days.median(),
        "units found": units.filter(faulty).select(flagged.mean()).item(),
        "sound units accused": units.filter(~faulty).select(flagged.mean()).item(),
    }


def means(name: str, rows: list[dict[str, Any]]) -> pl.DataFrame:
    table = pl.DataFrame(rows, dict.fromkeys(rows[0], pl.Float64))
    return table.mean().select(pl.lit(name).alias("data"), pl.all())


def accuracy(seeds: int, kinds: dict[str, dict[str, Any]]) -> pl.DataFrame:
    return pl.concat(
        means(name, [score(simulate(seed, **sizes)) for seed in range(seeds * repeats(sizes))])
        for name, sizes in kinds.items()
    )


def repeats(sizes: dict[str, Any]) -> int:
    return 25 if sizes["units"] == 1 else 1


def published(seeds: int) -> pl.DataFrame:
    """The TSVM gets true verdicts on what LOF flags, as in the paper."""
    rows: dict[str, list[dict[str, Any]]] = {}
    for name, sizes in {"paper": PAPER, "month": MONTH}.items():
        for seed in range(seeds):
            scenario = simulate(seed, **sizes)
            screened = meterlens.check_bench(scenario.inputs["errors"], method="lof")
            verdicts = (
                scenario.truth["truth"]
                .join(screened.tables["inspect"], KEY, "semi")
                .select(*KEY, verdict=pl.col("faulty").replace_strict({1: "faulty", 0: "sound"}))
            )
            for method in ("lof", "iforest", "ocsvm", "lof-tsvm"):
                given = verdicts if method == "lof-tsvm" else None
                figures = score(scenario, method=method, verdicts=given)
                rows.setdefault(f"{name}, {method}", []).append(figures)
    return pl.concat(means(*item) for item in rows.items())[:, :3]


def meters_needed(seeds: int) -> pl.DataFrame:
    """Plant faults of every kind and size on 8% of a line, and see which are found."""
    found = []
    for meters in METERS:
        plan = MONTH | {"runs": round(meters * 1.1), "faulty": 0.08, "late": 0.0, "batches": 3}
        for size in SIZES:
            for kind, scale in KIND_SCALES.items():
                planted = plan | {"units": 10, "kinds": (kind,), "sizes": (size / scale,) * 2}
                rates = [_recall(simulate(seed, **planted)) for seed in range(seeds)]
                found.append((size, kind, meters, np.mean(rates)))
    table = pl.DataFrame(found, ["size (%)", "kind", "meters", "recall"], orient="row")
    enough = pl.col("meters").filter(pl.col("recall") >= FOUND).min()
    needed = table.group_by("size (%)", "kind", maintain_order=True).agg(enough)
    return needed.pivot("kind", index="size (%)")


def _recall(scenario: Scenario) -> float:
    positions = meterlens.check_bench(scenario.inputs["errors"], lang="en").tables["positions"]
    faulty = positions.join(scenario.truth["truth"].filter(faulty=1), KEY, "semi")
    return faulty.filter(status="suspect").height / faulty.height


def main() -> None:
    tables = {
        "accuracy": lambda n: accuracy(n, {"paper": PAPER, "month": MONTH, "sound month": SOUND}),
        "awkward": lambda n: accuracy(n, AWKWARD),
        "published": published,
        "meters": meters_needed,
    }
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
        fmt_str_lengths=60,
        float_precision=3,
    ):
        print(tables[arguments.table](arguments.seeds))


if __name__ == "__main__":
    main()
