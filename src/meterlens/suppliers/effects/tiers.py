"""Ranks and tiers. A tier ends only where the data separates all above from all below."""

import numpy as np
import polars as pl
from scipy.special import stdtrit

from meterlens.stats.robust import Array
from meterlens.suppliers.effects.intervals import MOST_DEGREES, TINY
from meterlens.suppliers.effects.measures import Measures

# The chance of separating two that are alike: well under 1 in 20, since there are many pairs.
FALSE_SEPARATION = 0.01


def league(makers: Measures, unit_covariance: Array, rated: Array) -> pl.DataFrame:
    """Return `rank`, `tier`, and the best and worst rank that the data allows; null if unrated."""
    order = np.flatnonzero(rated)
    order = order[np.argsort(makers.mae.value[order], kind="stable")]
    better = _clearly_better(makers, unit_covariance)[np.ix_(order, order)]
    cuts = [better[:place, place:].all() for place in range(len(order))]
    places = {
        "tier": np.cumsum(cuts),
        "rank": np.arange(len(order)) + 1,
        "rank_best": better.sum(axis=0) + 1,
        "rank_worst": len(order) - better.sum(axis=1),
    }
    table = np.zeros((len(places), len(rated)), np.int64)
    table[:, order] = list(places.values())
    return pl.DataFrame(dict(zip(places, table, strict=True))).select(pl.all().replace(0, None))


def _clearly_better(makers: Measures, unit_covariance: Array) -> Array:
    """Test each pair. Two manufacturers on the same units share those units' uncertainty."""
    mae = makers.mae
    bench = makers.mae_shifts @ unit_covariance @ makers.mae_shifts.T
    own = mae.variance + bench.diagonal()
    variance = np.maximum(own[:, None] + own - 2 * bench, TINY)
    unsure = mae.variance**2 / mae.degrees
    # The two variances lean on the same batches, so their degrees of freedom do not add up.
    degrees = variance**2 / np.maximum(
        np.square(np.sqrt(unsure)[:, None] + np.sqrt(unsure)), TINY**2
    )
    critical = stdtrit(np.clip(degrees, 1, MOST_DEGREES), 1 - FALSE_SEPARATION / 2)
    return mae.value - mae.value[:, None] > critical * np.sqrt(variance)
