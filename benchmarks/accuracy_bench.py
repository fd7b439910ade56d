"""Score the bench methods on simulated lines, and print the tables of docs/bench.md.

python benchmarks/accuracy_bench.py [accuracy|awkward|published|meters] [--seeds N]
"""

import argparse
from itertools import pairwise, product
from typing import Any

import polars as pl
from markdown_table import print_table

import meterlens
from meterlens.simulate.bench import MONTH, PAPER, SOUND, simulate
from meterlens.simulate.bench.plan import KINDS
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
    """Plant faults of all kinds and sizes together, so that no one size teaches the priors."""
    found = []
    for meters, seed in product(METERS, range(seeds)):
        plan = {"runs": round(meters * 1.1), "faulty": 0.06, "late": 0.0, "sizes": (0.008, 0.7)}
        scenario = simulate(seed, **MONTH | plan)
        positions = meterlens.check_bench(scenario.inputs["errors"], lang="en").tables["positions"]
        both = scenario.truth["truth"].filter(faulty=1).join(positions, KEY)
        found.append(both.select("kind", "size", "status", meters=meters))
    size = pl.col("size")
    bands = [(size.is_between(*ends), pl.lit("{} to {}".format(*ends))) for ends in pairwise(SIZES)]
    recalls = (
        pl.concat(found)
        .with_columns(pl.coalesce(pl.when(test).then(name) for test, name in bands).alias("size"))
        .group_by("size", "kind", "meters")
        .agg(recall=(pl.col("status") == "suspect").mean())
    )
    enough = pl.col("meters").filter(pl.col("recall") >= FOUND).min()
    needed = recalls.drop_nulls().group_by("size", "kind").agg(enough).sort("size")
    return needed.pivot("kind", index="size").select("size", *KINDS)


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
    print_table(tables[arguments.table](arguments.seeds))


if __name__ == "__main__":
    main()
