"""Family defects: batches and models with more of one type than age and manufacturer explain.

Sound batches differ too, so a batch must lie beyond their ordinary range, learnt from the data.
Against chance alone, every large batch would be flagged.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.faults.reports import AGE, labels_of, type_counts, with_clocks
from meterlens.stats.attributes import Attributes, encode
from meterlens.stats.design import Term, own_terms, possible
from meterlens.stats.effects import Real, softmax
from meterlens.stats.outcomes import Classes
from meterlens.stats.shrinkage import Fit

FAMILIES = ("batch", "model")
AGEING = (Term(along=AGE, shape="ageing"), Term(("manufacturer",), AGE, "ageing"))
FEWEST_REPORTS = 5  # of a type in a family, before it can be a defect
MOST_TYPES = 24
LEAST_EXCESS = math.log(2)  # in log odds; less is no defect, however certain
ORDINARY_RANGE = 1.645  # standard deviations, which 19 ordinary batches in 20 stay under
SUSPECT, REFITS = 1.0, 2  # standard errors beyond the ordinary range
TELLING = 3  # reports expected, for a family to say anything of the ordinary spread
FEWEST_FOR_OWN_SPREAD = 25
SCHEMA = {
    "family": pl.String, "name": pl.String, "fault_type": pl.String, "reports": pl.Int64,
    "of_type": pl.Int64, "expected": pl.Float64, "times": pl.Float64, "p_value": pl.Float64,
}  # fmt: skip


@dataclass(frozen=True)
class _Counts:
    """Families × types."""

    observed: np.ndarray
    expected: np.ndarray

    @property
    def reports(self) -> np.ndarray:
        return self.observed.sum(1, keepdims=True)

    def excess(self, doubt: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Return the log odds ratio, with `doubt` reports taken off, and its variance."""
        n = np.maximum(self.reports, 1)
        seen = np.clip(self.observed - doubt, 0.25, n - 0.25) / n
        due = np.clip(self.expected / n, 1e-6, 1 - 1e-6)
        more, fewer = np.log(seen / due), np.log((1 - seen) / (1 - due))
        deviance = 2 * n * (seen * more + (1 - seen) * fewer)
        # The variance that the likelihood ratio implies holds at small counts; Wald's does not.
        implied = (more - fewer) ** 2 / np.maximum(deviance, 1e-6)
        return more - fewer, np.where(deviance > 1e-6, implied, 1 / (n * due * (1 - due)))


def find(reports: pl.DataFrame, false_discoveries: float, seed: int) -> pl.DataFrame:
    """Return the defects, most certain first, chosen by Benjamini and Hochberg's rule."""
    tests = _tests(reports, seed).sort("p_value", "family", "name", "fault_type")
    rank = pl.int_range(1, pl.len() + 1)
    q_value = (pl.col("p_value") * pl.len() / rank).cum_min(reverse=True)
    tests = tests.with_columns(q_value=q_value).drop("p_value")
    return tests.filter(pl.col("q_value") <= false_discoveries, pl.col("of_type") >= FEWEST_REPORTS)


def _tests(reports: pl.DataFrame, seed: int) -> pl.DataFrame:
    wanted = ("manufacturer", *FAMILIES, "installed_on", "found_on")
    x = encode(with_clocks(reports.select(name for name in wanted if name in reports)))
    families = [name for name in FAMILIES if len(x.levels.get(name, ())) > 1]
    counts = type_counts(reports)
    types = [name for name, count in counts.items() if count >= FEWEST_REPORTS][:MOST_TYPES]
    if not families or not types:
        return pl.DataFrame(schema=SCHEMA)
    labels = np.minimum(labels_of(reports, list(counts)), len(types))
    names = [name for name in ("manufacturer", *families, AGE) if name in x.values]
    outcome = Classes(labels, int(labels.max()) + 1)
    fit = Fit(x, own_terms(x, names) + possible(AGEING, x), outcome, seed).improve(5)

    tests, logits, spread = [], fit.sums, np.zeros(outcome.outputs)
    if "batch" in families:
        # A batch is held against its own model, so a model's defect is reported once.
        logits, tally = _without_batches(fit, x, outcome.hits)
        spread = _ordinary_spread(tally)
        tests.append(_listed("batch", x, types, tally, _beyond_ordinary(tally, spread)))
    if "model" in families:
        tally = _tally(x, "model", outcome.hits, logits - fit.share_of(Term(("model",)))[0])
        excess, variance = tally.excess(doubt=0.5)
        z = (excess - LEAST_EXCESS) / np.sqrt(variance + _lumpiness(x) * spread**2)
        tests.append(_listed("model", x, types, tally, z))
    return pl.concat(tests)


def _without_batches(fit: Fit, x: Attributes, hits: np.ndarray) -> tuple[np.ndarray, _Counts]:
    """Return the log odds that batches are held against, and the batches' counts.

    A defective batch raises its manufacturer's level and so hides. Each suspect therefore gets an
    effect of its own, free of the prior, and the rest is fitted again.
    """
    own = np.zeros_like(fit.sums)
    for refits_left in range(REFITS, -1, -1):
        logits = fit.sums - own - fit.share_of(Term(("batch",)))[0]
        tally = _tally(x, "batch", hits, logits)
        if refits_left:
            suspects = _beyond_ordinary(tally, _ordinary_spread(tally)) > SUSPECT
            before, own = (
                own,
                np.pad(suspects * tally.excess()[0], ((0, 1), (0, 0)))[x.values["batch"]],
            )
            fit.sums += own - before
            fit.improve(2)
    return logits.astype(Real), tally


def _beyond_ordinary(tally: _Counts, spread: np.ndarray) -> np.ndarray:
    excess, variance = tally.excess(doubt=0.5)
    return (excess - np.maximum(ORDINARY_RANGE * spread, LEAST_EXCESS)) / np.sqrt(variance)


def _tally(x: Attributes, family: str, hits: np.ndarray, logits: np.ndarray) -> _Counts:
    return _Counts(_by(x, family, hits), _by(x, family, softmax(logits)))


def _by(x: Attributes, family: str, rows: np.ndarray) -> np.ndarray:
    places, size = x.values[family] + 1, len(x.levels[family]) + 1
    return np.column_stack([np.bincount(places, column, size)[1:] for column in rows.T])


def _ordinary_spread(tally: _Counts) -> np.ndarray:
    """Return, for each type, the spread of log odds that fits two thirds of the batches."""
    excess, variance = tally.excess()
    needed = excess**2 - variance
    telling = np.minimum(tally.expected, tally.reports - tally.expected) >= TELLING
    if not telling.any():
        return np.zeros(excess.shape[1])
    shared = float(np.quantile(needed[telling], 0.683))
    own = [
        np.quantile(column[rows], 0.683) if rows.sum() >= FEWEST_FOR_OWN_SPREAD else 0
        for column, rows in zip(needed.T, telling.T, strict=True)
    ]
    return np.sqrt(np.maximum(own, max(shared, 0)))


def _lumpiness(x: Attributes) -> np.ndarray:
    """Return, for each model, the share of its batches' variance that survives in their mean."""
    models = len(x.levels["model"])
    if "batch" not in x.levels:
        return np.zeros((models, 1))
    known = x.filled("model") & x.filled("batch")
    lots, sizes = np.unique(
        (x.values["batch"] * models + x.values["model"])[known], return_counts=True
    )
    total = np.maximum(np.bincount(lots % models, sizes, models), 1)
    return (np.bincount(lots % models, sizes**2, models) / total**2)[:, None]


def _listed(
    family: str, x: Attributes, types: list[str], tally: _Counts, z: np.ndarray
) -> pl.DataFrame:
    rows, kinds = np.nonzero(np.tile(tally.reports >= FEWEST_REPORTS, len(types)))
    observed, expected = tally.observed[rows, kinds], tally.expected[rows, kinds]
    columns = (
        [family] * len(rows),
        pl.Series(x.levels[family]).gather(rows),
        pl.Series(types).gather(kinds),
        tally.reports[rows, 0].astype(int),
        observed.astype(int),
        expected,
        observed / expected,
        [math.erfc(score / math.sqrt(2)) / 2 for score in z[rows, kinds].tolist()],
    )
    return pl.DataFrame(dict(zip(SCHEMA, columns, strict=True)), SCHEMA)
