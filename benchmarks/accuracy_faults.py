"""Predicted fault types and family defects, against simulated truth."""

import numpy as np
from prediction_draws import arguments, by_yardstick, print_means

from meterlens import predict_faults, train_faults
from meterlens.faults import defects
from meterlens.simulate.faults import simulate
from meterlens.stats.evaluation import calibration

SIZES = {"reports": 30_000, "batches": 420}
FIRST_SEED = 100  # the design was tried out on seeds below this


def scores(guesses, p_1, truth):
    """Regret is the accuracy that the first guess loses to the true probabilities."""
    hits = guesses == truth["fault_type"].to_numpy()[:, None]
    p = truth.select("^p_.*$")
    chosen = [p.columns.index(f"p_{name}") for name in guesses[:, 0]]
    p = p.to_numpy()
    return {
        "regret": (p.max(1) - p[np.arange(len(p)), chosen]).mean(),
        "first guess": hits[:, 0].mean(),
        "three guesses": hits.any(1).mean(),
        "calibration": calibration(p_1, hits[:, 0])[2],
    }


def predictions(seed, methods, yardstick):
    scenario = simulate(seed, **SIZES, defects=36)
    train, test, truth = scenario.inputs["train"], scenario.inputs["test"], scenario.truth["truth"]
    tables = {
        method: predict_faults(test, train_faults(train, method=method, repeats=1))["predictions"]
        for method in methods
    }
    if yardstick:
        tables["tuned XGBoost"] = by_yardstick(yardstick, [train, test], "predictions.csv")
    guesses = {
        name: (table.select("^fault_.$").to_numpy(), table["p_1"].to_numpy())
        for name, table in tables.items()
    }
    p = truth.select("^p_.*$")
    names, p = np.array([name[2:] for name in p.columns]), p.to_numpy()
    guesses["true probabilities"] = names[np.argsort(-p)[:, :3]], p.max(1)
    usual = train["fault_type"].value_counts(sort=True, normalize=True)
    commonest = np.tile(usual["fault_type"][:3].to_numpy(), (len(p), 1))
    guesses["the commonest types"] = commonest, np.full(len(p), usual["proportion"][0])
    return [{"method": name, **scores(*guess, truth)} for name, guess in guesses.items()]


def batch_defects(seed, planted, weak_spots):
    scenario = simulate(seed, **SIZES, defects=planted, weak_spots=weak_spots)
    listed = defects.find(scenario.inputs["train"], 0.05, 0).filter(family="batch")
    found, true = set(listed["name", "fault_type"].rows()), set(scenario.truth["defects"].rows())
    return {
        "fleet": f"{planted} defects, {weak_spots} weak spots",
        "planted and listed": len(found & true),
        "listed, not planted": len(found - true),
    }


if __name__ == "__main__":
    args = arguments(__doc__, ["shrinkage", "fusion"]).parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + args.draws)
    print_means([r for s in seeds for r in predictions(s, args.methods, args.yardstick)], "method")
    fleets = (36, 40), (36, 0), (0, 0)
    print_means([batch_defects(seed, *fleet) for fleet in fleets for seed in seeds], "fleet")
