"""The default method: a shrunken multinomial model with weak spots."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from meterlens.faults.model import ShrunkenModel
from meterlens.faults.reports import (
    AGE,
    FOUND,
    INSTALLED,
    SEASON,
    conformed,
    labels_of,
    type_counts,
    with_clocks,
)
from meterlens.faults.weak_spots import WeakSpots
from meterlens.faults.windows import Windows
from meterlens.stats.attributes import EMPTY, Attributes, encode
from meterlens.stats.design import Term, own_terms, possible
from meterlens.stats.effects import Effect, softmax
from meterlens.stats.outcomes import Classes
from meterlens.stats.prediction import typical_rows
from meterlens.stats.shrinkage import Fit

MAKER, PRODUCT, BATCH = ("manufacturer",), ("manufacturer", "model"), Term(("batch",))
TERMS = (
    Term(along=AGE, shape="ageing"),
    Term(along=SEASON, shape="cycle"),
    Term(MAKER, AGE, "ageing"),
    Term(("source", "status")),
)
# These take what the weak spots leave. Fitted earlier, they would blur the spots.
LAST_TERMS = (Term(PRODUCT), Term(MAKER, AGE), Term(MAKER, SEASON, "cycle"), Term(MAKER, INSTALLED))
LAST_VARIANCE = 0.015

RARE_SHARE, RARE_COUNT, MOST_OUTPUTS = 0.005, 10, 16
SPOT_REPORTS, SPOT_TYPES = 150, 6  # spots are sought for the commonest types, if common enough
# The share of each round of the sampler in the mean. The first two only find the spots.
ROUND_SHARES = (1, 1, 1, 1 / 2, 1 / 3)
SWEEPS = 6
TEMPER_SPREAD = 0.05  # how far held-out reports are expected to move the probabilities' sharpness


def fit(reports: pl.DataFrame, columns: Mapping[str, str], seed: int) -> ShrunkenModel:
    counted = type_counts(reports)
    types, counts = list(counted), np.array(list(counted.values()))
    common = np.count_nonzero(counts >= max(RARE_SHARE * counts.sum(), RARE_COUNT))
    output = np.minimum(np.arange(len(types)), np.clip(common, 1, MOST_OUTPUTS - 1))
    totals = np.bincount(output, counts)
    x = encode(with_clocks(conformed(reports, columns)))

    terms = own_terms(x, [name for name in x.values if name != SEASON]) + possible(TERMS, x)
    outcome = Classes(output[labels_of(reports, types)], max(len(totals), 2))
    model = Fit(x, terms, outcome, seed).improve(5)
    spot_types = np.count_nonzero(totals[:SPOT_TYPES] >= SPOT_REPORTS)
    spots = _weak_spots(model, x, int(spot_types), seed)
    model.add(possible(LAST_TERMS, x), LAST_VARIANCE)
    model.improve(3)
    return ShrunkenModel(
        types=types,
        output=output,
        share=counts / totals[output],
        columns=columns,
        effects=[*model.effects(), *spots],
        typical=x.take(typical_rows(softmax(model.sums))),
        batches=_batch_facts(x),
        last_day=_last_day(x),
    )


def temper(p: np.ndarray, labels: np.ndarray) -> float:
    """Return the factor on the log odds that suits held-out reports best, shrunk toward 1."""
    seen = p[np.arange(len(p)), labels] > 0
    p, labels = p[seen], labels[seen]
    logs = np.log(np.maximum(p, 1e-12))
    expected = (p * logs).sum(1)
    slope = (logs[np.arange(len(p)), labels] - expected).sum()
    information = ((p * logs**2).sum(1) - expected**2).sum()
    return float(np.clip(1 + slope / (information + TEMPER_SPREAD**-2), 0.5, 1.2))


def _weak_spots(model: Fit, x: Attributes, types: int, seed: int) -> list[Effect]:
    """Alternate between sampling the spots and refitting the rest round their mean."""
    by = tuple(name for name in PRODUCT if name in x.levels)
    clocks = [name for name in (SEASON, AGE, INSTALLED) if name in x.values]
    windows = Windows(x, by, clocks) if types and by and clocks else None
    if windows is None or windows.products < 2:
        model.improve(2)
        return []
    spots = WeakSpots(windows, types, seed)
    for share in ROUND_SHARES:
        gradient, p = model.outcome.slopes(model.sums)
        before = spots.mean.copy()
        spots.sample(windows.quadratic(gradient, p, model.share_of(BATCH), before), SWEEPS, share)
        model.sums[:, :types] += windows.sums(spots.mean - before)
        model.improve(1)
    others = (0, 0), (0, model.outcome.outputs - types)
    return [Effect(e.layout, np.pad(e.table, others)) for e in windows.effects(spots.mean)]


def _batch_facts(x: Attributes) -> Attributes:
    """Return each batch's manufacturer and model where it has just one, and its usual date."""
    if "batch" not in x.levels:
        return Attributes(0, x.levels, {})
    count, values = len(x.levels["batch"]), {}
    for name in ("manufacturer", "model", INSTALLED):
        if name in x.values and count:
            known = x.filled(name) & x.filled("batch")
            rows = pl.DataFrame({"batch": x.values["batch"][known], "value": x.values[name][known]})
            value = pl.col("value")
            only = pl.when(value.n_unique() == 1).then(value.first()).otherwise(EMPTY)
            found = rows.group_by("batch").agg(value.median() if name == INSTALLED else only)
            values[name] = np.full(count, np.nan if name == INSTALLED else EMPTY)
            values[name][found["batch"].to_numpy()] = found[:, 1].to_numpy()
    return Attributes(count, x.levels, values)


def _last_day(x: Attributes) -> float | None:
    return (
        float(np.nanmax(x.values[FOUND])) if FOUND in x.values and x.filled(FOUND).any() else None
    )
