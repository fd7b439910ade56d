"""Turn gains into log odds that a channel belongs to an area, by the data's own examples.

Meters in their recorded area are nearly all members; decoys are not. A logistic model learns to
tell them apart, and falls back on the gain itself where examples are few.
"""

import numpy as np

from meterlens.topology.arrays import Flags, Floats, logistic, sum_by
from meterlens.topology.voltage.compare import Columns
from meterlens.topology.voltage.match import NO_MATCH

GAIN_SCALE = 4.0  # a gain counts in full up to about here, and by its logarithm beyond
START = np.array([-1.0, 2.0, 0, 0, 0, 0])
STIFFNESS = np.array([0.5, 2.0, 2.0, 4.0, 2.0, 4.0])
STRANGERS = 0.05  # among recorded members
WRONG_CLOCK = 0.4  # of the odds against a channel whose clock, not its area, may spoil the match
SHORT_SIDE = 0.15  # of a curve: a side is judged more leniently, but below this trusted less
MOST_AGAINST_SIDE = 6.0  # a few quiet days match nothing, wherever the meter is
MOST_EXAMPLES = 20_000


def membership_odds(rows: Columns, members: Flags) -> Floats:
    features = _features(rows)
    decoys, area = rows["decoy"], rows["area"]
    count = int(area.max()) + 1
    real, false = sum_by(area, members, count)[area], sum_by(area, decoys, count)[area]
    # Each area gives both kinds equal weight, so that its size is no clue.
    weight = np.minimum(real, false) / np.maximum(np.where(decoys, false, real), 1)
    compared = rows["gain"] > NO_MATCH + 1
    chosen = np.flatnonzero((members | decoys) & (weight > 0) & compared)
    chosen = chosen[:: 1 + len(chosen) // MOST_EXAMPLES]
    x, y, weight = features[chosen], members[chosen], weight[chosen]
    slopes = START.copy()
    for _ in range(25):
        chance = logistic(x @ slopes)
        trust = weight * np.where(y, logistic(x @ slopes - np.log(STRANGERS)), 1)
        gradient = x.T @ (trust * (y - chance)) - STIFFNESS * (slopes - START)
        curvature = (x.T * (trust * chance * (1 - chance))) @ x + np.diag(STIFFNESS)
        slopes += np.clip(np.linalg.solve(curvature, gradient), -0.5, 0.5)
    odds = features @ slopes * np.minimum(rows["span"] / SHORT_SIDE, 1)
    odds = np.where(rows["side"] == 0, odds, np.maximum(odds, -MOST_AGAINST_SIDE))
    odds[~compared] = 0  # the area has no other meter to compare with
    return np.where(rows["steady"] | (odds > 0), odds, odds * WRONG_CLOCK)


def _features(rows: Columns) -> Floats:
    gain = np.arcsinh(rows["gain"] / GAIN_SCALE / np.sqrt(np.maximum(rows["span"], SHORT_SIDE)))
    size = np.clip(rows["size"] - np.median(rows["size"]), -1.5, 1.5)
    few = 2 / np.sqrt(rows["references"])
    return np.column_stack([np.ones_like(gain), gain, size, gain * size, few, gain * few])
