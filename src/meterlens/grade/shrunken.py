"""The default method: a shrunken logistic model, helped by drift, with weak batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from meterlens.grade.measure import YEARS
from meterlens.grade.weak_batches import WeakBatches
from meterlens.stats.attributes import Attributes
from meterlens.stats.design import Term, own_terms, possible
from meterlens.stats.effects import Effect, sigmoid
from meterlens.stats.outcomes import Amount, YesOrNo
from meterlens.stats.prediction import Part, main_reasons, part, probabilities, typical_rows
from meterlens.stats.shrinkage import Fit

BATCH = Term(("batch",))
AGEING = (Term(along=YEARS, shape="ageing"), Term(("manufacturer",), YEARS, "ageing"))
LOT, PLACE = "_lot", "_place"
SCORES = {LOT: ("batch", "manufacturer", "model"), PLACE: ("station", "region")}
FLAWS = "_wear", "_harsh"
DRIFT_CLIP = 2.5  # standard deviations
FEWEST_DRIFTS = 50


@dataclass(frozen=True)
class RiskModel:
    scores: Mapping[str, Sequence[Effect]]
    effects: Sequence[Effect]
    weak: WeakBatches | None
    typical: Attributes
    seen: Mapping[str, np.ndarray]
    """For each category, whether the training rows had each level."""

    def predict(self, x: Attributes) -> np.ndarray:
        return probabilities(self._parts(x))[:, 1]

    def explain(self, x: Attributes) -> tuple[np.ndarray, pl.DataFrame]:
        """Return each meter's risk, and what most raises a high one or lowers a low one."""
        parts = self._parts(x)
        p = probabilities(parts)
        usual = np.sum([one.typical for one in parts], axis=0)
        raised = p[:, 1] > sigmoid(usual[:, 1]).mean()
        # Not having a flaw is no reason for a low risk.
        parts = [
            replace(one, known=one.known & raised) if one.topic in FLAWS else one for one in parts
        ]
        reasons = main_reasons(parts, p, raised.astype(np.intp))
        factors = pl.col("^times_.*$").pow(pl.Series(np.where(raised, 1.0, -1.0)))
        return p[:, 1], reasons.with_columns(factors)

    def _parts(self, x: Attributes) -> list[Part]:
        x = _with_scores(x, self.scores)
        parts = [part(_topic(e, x), e, x, self.typical) for e in self.effects]
        if self.weak:
            known = self.seen["batch"][x.values["batch"]]
            rises = zip(self.weak.rises(x), self.weak.rises(self.typical), strict=True)
            parts += [
                Part(topic, (own * known)[:, None], known, typical[:, None])
                for topic, (own, typical) in zip(FLAWS, rises, strict=True)
            ]
        # As two classes, the better grade's log odds are zero.
        pad = (0, 0), (1, 0)
        return [
            replace(p, values=np.pad(p.values, pad), typical=np.pad(p.typical, pad)) for p in parts
        ]


def fit(x: Attributes, worse: np.ndarray, drift: np.ndarray, seed: int) -> RiskModel:
    terms = own_terms(x, list(x.values)) + possible(AGEING, x)
    scores = _drift_scores(x, terms, worse, drift, seed)
    x = _with_scores(x, scores)
    terms += [Term(along=name, shape="slope") for name in scores]
    model = Fit(x, terms, YesOrNo(worse), seed).improve(5)
    weak = _weak_batches(model, x, worse) if "batch" in x.levels else None
    model.improve(1)
    seen = {
        name: np.r_[np.bincount(x.values[name] + 1, minlength=len(levels) + 1)[1:] > 0, False]
        for name, levels in x.levels.items()
    }
    typical = x.take(typical_rows(model.sums))
    return RiskModel(scores, model.effects(), weak, typical, seen)


def _drift_scores(
    x: Attributes, terms: list[Term], worse: np.ndarray, drift: np.ndarray, seed: int
) -> dict[str, list[Effect]]:
    """Learn how much the better meters of each lot and each place crept.

    What makes meters creep often makes them fail, and creep is measured on every meter, not only
    on the few that are worse. Leaving those out keeps a meter's own grade out of its scores.
    """
    rows = np.flatnonzero(~worse & ~np.isnan(drift))
    if len(rows) < FEWEST_DRIFTS:
        return {}
    creep = drift[rows] - np.median(drift[rows])
    if not (spread := float(np.abs(creep).mean()) * np.sqrt(np.pi / 2)):
        return {}
    creep = np.clip(creep / spread, -DRIFT_CLIP, DRIFT_CLIP)
    effects = Fit(x.take(rows), terms, Amount(creep), seed).improve(4).effects()
    scores = {
        score: [
            effect for effect in effects if {*effect.layout.names} <= {*names} and effect.layout.by
        ]
        for score, names in SCORES.items()
    }
    return {score: own for score, own in scores.items() if own}


def _with_scores(x: Attributes, scores: Mapping[str, Sequence[Effect]]) -> Attributes:
    for name, effects in scores.items():
        x = x.with_number(name, np.sum([effect.of(x)[:, 0] for effect in effects], 0, dtype=float))
    return x


def _weak_batches(model: Fit, x: Attributes, worse: np.ndarray) -> WeakBatches:
    """Alternate between weighing the batches' flaws and refitting the rest round them."""
    site = next((name for name in SCORES[PLACE] if name in x.levels), None)
    weak, added = WeakBatches(x, worse, site), np.zeros(x.rows, model.sums.dtype)
    places = [Term(along=PLACE, shape="slope"), *(Term((name,)) for name in SCORES[PLACE])]
    for _ in range(2):
        level, variance = model.share_of(BATCH)
        place = np.sum([model.share_of(term)[0][:, 0] for term in places], 0)
        model.sums[:, 0] -= added
        weak.update(model.sums[:, 0], level[:, 0], float(variance[0]), place)
        added = np.sum(weak.rises(x), 0, dtype=model.sums.dtype)
        model.sums[:, 0] += added
        model.improve(2)
    return weak


def _topic(effect: Effect, x: Attributes) -> str:
    """Return what an effect is about. A score speaks for the finest category behind it."""
    name = effect.layout.along or next(iter(effect.layout.by), "")
    return next(finest for finest in SCORES.get(name, [name]) if finest in (name, *x.levels))
