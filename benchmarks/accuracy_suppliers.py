"""The supplier rating on simulated deliveries: order, intervals, tiers and trend flags.

usage: python benchmarks/accuracy_suppliers.py [--draws N] [order] [coverage] [tiers]
"""

import argparse
from itertools import combinations

import numpy as np
import polars as pl

from meterlens import rate_suppliers
from meterlens.simulate.suppliers import simulate

MEASURES = ("mae", "bias", "spread", "capability", "failure_rate")
LARGE = {"meters": 30_000, "manufacturers": 14, "batches": 6, "units": 30}
DESIGNS = {
    "14 makers × 6 batches, 30 units": LARGE,
    "8 makers × 3 batches, 12 units": {"meters": 6_000, "batches": 3},
    "4 makers × 2 batches, 6 units": {
        "meters": 2_000,
        "manufacturers": 4,
        "batches": 2,
        "units": 6,
    },
    "8 makers × 5 batches, 99% on own units": {"meters": 8_000, "loyalty": 0.99},
}


def rated(scenario, method=None):
    """Return the manufacturers and the batches, each beside its truth."""
    tables = rate_suppliers(scenario.inputs["errors"], method=method).tables
    return (
        tables["suppliers"].join(scenario.truth["truth"], on="manufacturer", suffix="_true"),
        tables["batches"].join(scenario.truth["truth_batches"], on="batch", suffix="_true"),
    )


def order(draws):
    print("| method | pairs misordered | failure counts wrong |\n|---|---|---|")
    wrong, miscounted = {"effects": [], "kmeans": []}, {"effects": 0, "kmeans": 0}
    for seed in range(draws):
        scenario = simulate(seed, **LARGE)
        for method, pairs in wrong.items():
            makers, _ = rated(scenario, method)
            ranks = makers.filter(pl.col("meters") >= 50).sort("mean_offset")["rank"].to_numpy()
            pairs += [not better < worse for better, worse in combinations(ranks, 2)]
            miscounted[method] += (makers["failed"] != makers["failed_true"]).sum()
    for method, pairs in wrong.items():
        print(f"| `{method}` | {np.mean(pairs):.1%} | {miscounted[method]} |")


def coverage(draws):
    print(f"| design | of | {' | '.join(MEASURES)} | runs with a false trend flag |")
    print("|---" * (len(MEASURES) + 3) + "|")
    for name, sizes in DESIGNS.items():
        runs = [rated(simulate(seed, planted=False, **sizes)) for seed in range(draws)]
        flagged = np.mean([(batches["trend"] == "departs").any() for _, batches in runs])
        for subject, frames in zip(("makers", "batches"), zip(*runs, strict=True), strict=True):
            covered = pl.concat(frames).select(
                pl.col(f"{each}_true").is_between(f"{each}_low", f"{each}_high").mean()
                for each in MEASURES
            )
            shares = " | ".join(f"{share:.1%}" for share in covered.row(0))
            flags = f"{flagged:.0%}" if subject == "batches" else ""
            print(f"| {name} | {subject} | {shares} | {flags} |", flush=True)


def tiers(draws):
    print(
        "| design | alike pairs in one tier | runs with every alike pair so | unlike pairs apart |"
    )
    print("|---|---|---|---|")
    for makers, kinds in ((2, 1), (8, 1), (4, 2), (8, 4)):
        alike, apart, clean = [], [], []
        for seed in range(draws):
            sizes = {"meters": 1_000 * makers, "manufacturers": makers, "kinds": kinds}
            rows = rated(simulate(seed, planted=False, **sizes))[0].select("kind", "tier").rows()
            pairs = [(a[0] == b[0], a[1] == b[1]) for a, b in combinations(rows, 2)]
            alike += [together for same, together in pairs if same]
            apart += [not together for same, together in pairs if not same]
            clean.append(all(together for same, together in pairs if same))
        power = f"{np.mean(apart):.0%}" if apart else ""
        design = f"{makers} makers, {kinds} distinct"
        print(f"| {design} | {np.mean(alike):.1%} | {np.mean(clean):.1%} | {power} |", flush=True)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (order, coverage, tiers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(checks))
    parser.add_argument("--draws", type=int, default=100)
    args = parser.parse_args()
    for check in args.checks:
        checks[check](args.draws)
        print()
