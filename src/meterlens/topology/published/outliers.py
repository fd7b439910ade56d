"""Score an area's voltage curves by a one-class SVM or an isolation forest."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.svm import OneClassSVM

from meterlens.topology.arrays import Flags, Floats

# The paper gives no settings; these suit simulated areas. A wide kernel and a large ν make the SVM
# a smooth density, and a curve is a stranger where it is far below its value on the boundary.
NU, KERNEL_WIDTH = 0.7, 4.0
LIMITS = {"ocsvm": 0.7, "iforest": 0.65}
FEWEST_CURVES = {"ocsvm": 5, "iforest": 2}


@dataclass(frozen=True)
class Curves:
    volts: Floats
    training: Flags
    detector: str
    seed: int


def outlier_scores(curves: Curves) -> Floats:
    """Return scores from 0 to 1; NaN if there are too few curves to learn from."""
    known = curves.volts[curves.training]
    if len(known) < FEWEST_CURVES[curves.detector]:
        return np.full(len(curves.volts), np.nan)
    if curves.detector == "iforest":
        return -IsolationForest(random_state=curves.seed).fit(known).score_samples(curves.volts)
    spread = max(float(known.var(0).sum()), 1e-3)
    svm = OneClassSVM(nu=NU, gamma=1 / (KERNEL_WIDTH * spread)).fit(known)
    return np.maximum(1 - svm.score_samples(curves.volts) / svm.offset_[0], 0)
