"""The paper's steps from reports to a fused model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.core.context import Context
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.faults.model import Arrays
from meterlens.faults.published import fusion, learners
from meterlens.faults.published.scoring import score_all, scores
from meterlens.faults.reports import (
    AGE,
    FOUND,
    INSTALLED,
    SEASON,
    commonest,
    conformed,
    labels_of,
    type_counts,
    with_clocks,
)
from meterlens.faults.spec import LEARNERS
from meterlens.stats.attributes import Attributes, encode

TEST_SHARE, VALIDATION_SHARE = 0.3, 0.25
MOST_LEVELS = 60  # of a category's values get a column each; more would swamp the learners
MOSTLY_EMPTY = 0.5  # such a column is dropped, rather than all the reports that lack it
FEWEST_REPORTS = 20
CLEARLY_BETTER = 0.015  # in accuracy; a smaller gain may be the luck of the splits
SUBSET_ROWS, SUBSET_SPLITS = 20_000, 3


@dataclass(frozen=True)
class Settings:
    learners: Sequence[str]
    types: int
    balance: float
    seed: int


@dataclass(frozen=True)
class Cleaned:
    x: Attributes
    y: np.ndarray
    types: list[str]
    incomplete: pl.DataFrame
    rare: pl.DataFrame

    def scales(self) -> dict[str, Sequence[float]]:
        numbers = {k: v for k, v in self.x.values.items() if k not in self.x.levels}
        return {name: (float(v.mean()), float(v.std()) or 1.0) for name, v in numbers.items()}

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        return fusion.matrix(self.x.only(names), self.scales())


def settings_of(context: Context) -> Settings:
    options, names = context.options, [context.method]
    if context.method == "fusion":
        names = list(dict.fromkeys(re.findall(r"[^\s,，、+]+", options["learners"].lower())))
        if len(names) < 2 or not set(names) <= set(LEARNERS):
            raise InputError(
                Message("faults.problem.learners", given=options["learners"], known=LEARNERS)
            )
    return Settings(names, options["types"], options["balance"], context.seed)


def fit(reports: pl.DataFrame, columns: Mapping[str, str], settings: Settings) -> fusion.FusedModel:
    cleaned = clean(reports, columns, settings.types)
    names = best_subset(subset_accuracies(cleaned, settings.seed))
    x, y, classes = cleaned.matrix(names), cleaned.y, len(cleaned.types)
    rng = np.random.default_rng(settings.seed)
    rest, validation = stratified(y, VALIDATION_SHARE, rng)
    checked = score_all(fit_all(x[rest], y[rest], classes, settings, rng), x[validation])
    claim = fusion.claims(checked, y[validation])
    dates = ("installed_on", "found_on") if AGE in names else ()
    return fusion.FusedModel(
        types=cleaned.types,
        columns={name: kind for name, kind in columns.items() if name in (*names, *dates)},
        levels=cleaned.x.only(names).levels,
        scales={name: scale for name, scale in cleaned.scales().items() if name in names},
        fitted=fit_all(x, y, classes, settings, rng),
        claim=claim,
        lines=fusion.calibration_lines(checked, claim, y[validation]),
    )


def clean(reports: pl.DataFrame, columns: Mapping[str, str], most_types: int) -> Cleaned:
    """Drop the reports with an empty or impossible value, then those of the rarer types."""
    frame = with_clocks(conformed(reports, columns))
    frame = frame.drop("batch", FOUND, INSTALLED, SEASON, strict=False)
    names = [column.name for column in frame if column.null_count() < MOSTLY_EMPTY * frame.height]
    complete = pl.repeat(True, reports.height, eager=True)
    for name in names:
        complete &= frame[name].is_not_null()
    types = list(type_counts(reports.filter(complete)))[:most_types]
    kept = complete & reports["fault_type"].is_in(types)
    if kept.sum() < FEWEST_REPORTS:
        raise InputError(Message("faults.problem.too_few", count=kept.sum(), fewest=FEWEST_REPORTS))
    frame = frame.filter(kept)
    levels = {c.name: sorted(commonest(c)[:MOST_LEVELS]) for c in frame if c.dtype == pl.String}
    x = encode(frame, levels).only(names)
    y = labels_of(reports.filter(kept), types)
    return Cleaned(x, y, types, reports.filter(~complete), reports.filter(complete & ~kept))


def subset_accuracies(cleaned: Cleaned, seed: int) -> list[tuple[list[str], float]]:
    """Try a decision tree on all the attributes, and on all but each one in turn."""
    names = list(cleaned.x.values)
    subsets = [names, *([n for n in names if n != name] for name in names if len(names) > 1)]
    rng, y = np.random.default_rng(seed), cleaned.y
    splits = [stratified(y, TEST_SHARE, rng) for _ in range(SUBSET_SPLITS)]
    results = []
    for subset in subsets:
        x, right = cleaned.matrix(subset), []
        for rest, test in splits:
            rows = rest[:SUBSET_ROWS]
            tree = learners.fit("tree", x[rows], y[rows], len(cleaned.types), seed)
            right.append(np.mean(scores("tree", tree, x[test]).argmax(1) == y[test]))
        results.append((subset, float(np.mean(right))))
    return results


def best_subset(subsets: list[tuple[list[str], float]]) -> list[str]:
    """Keep all the attributes, which come first, unless fewer do clearly better."""
    names, accuracy = max(subsets, key=lambda pair: pair[1])
    return names if accuracy > subsets[0][1] + CLEARLY_BETTER else subsets[0][0]


def fit_all(
    x: np.ndarray, y: np.ndarray, classes: int, settings: Settings, rng: np.random.Generator
) -> dict[str, Arrays]:
    """Resample these training rows, and fit each learner to them."""
    rows = fusion.resample(y, settings.balance, rng)
    seed = int(rng.integers(2**31))
    return {name: learners.fit(name, x[rows], y[rows], classes, seed) for name in settings.learners}


def stratified(
    y: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return shuffled rows to keep and rows to hold out, with each class in like proportion."""
    order = np.lexsort((rng.random(len(y)), y))
    held = np.diff(np.floor(np.arange(len(y) + 1) * share)) > 0
    return rng.permutation(order[~held]), order[held]
