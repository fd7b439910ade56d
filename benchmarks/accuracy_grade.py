"""The risks of simulated meters in service, against what became of them."""

import numpy as np
from prediction_draws import arguments, by_yardstick, print_means
from sklearn.metrics import brier_score_loss, roc_auc_score

from meterlens import grade_meters
from meterlens.simulate.grade import simulate
from meterlens.stats.evaluation import calibration, caught

SIZES = {"returned": 20_549, "in_service": 10_000, "batches": 150, "stations": 120}
FIRST_SEED = 100  # the design was tried out on seeds below this


def scores(risk, worse):
    return {
        "ROC-AUC": roc_auc_score(worse, risk),
        "Brier": brier_score_loss(worse, risk),
        "caught by 10%": caught(risk, worse, np.array([0.1]))[0],
        "calibration": calibration(risk, worse)[2],
    }


def one_draw(seed, methods, yardstick):
    scenario = simulate(seed, **SIZES, removed_as_faulty=0)
    truth = scenario.truth["truth"]
    tables = {
        m: grade_meters(**scenario.inputs, method=m, compare=False)["grades"] for m in methods
    }
    if yardstick:
        tables["tuned XGBoost"] = by_yardstick(yardstick, scenario.inputs.values(), "grades.csv")
    risks = {
        name: truth.join(table, "meter_id", maintain_order="left")["risk"].to_numpy()
        for name, table in tables.items()
    }
    worse = truth["worse"].to_numpy()
    risks["true probabilities"] = truth["p_worse"].to_numpy()
    risks["the same risk for all"] = np.full(len(worse), worse.mean())
    return [{"method": name, **scores(risk, worse)} for name, risk in risks.items()]


if __name__ == "__main__":
    args = arguments(__doc__, ["shrinkage", "stacking"]).parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + args.draws)
    print_means([r for s in seeds for r in one_draw(s, args.methods, args.yardstick)], "method")
