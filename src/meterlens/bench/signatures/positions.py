"""The probability that each spell of each position is faulty, and its likeliest fault."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.bench.layout import Array
from meterlens.bench.signatures import grids, priors
from meterlens.bench.signatures.covariance import squares
from meterlens.bench.signatures.events import EVENT_SHARES, EVENTS, weigh_events
from meterlens.bench.signatures.evidence import IMPOSSIBLE, Evidence, weigh
from meterlens.bench.signatures.fit import Fit, crude_doubt, fit_line, trust
from meterlens.bench.signatures.gaussians import log_sum
from meterlens.bench.signatures.part import Part
from meterlens.bench.signatures.residuals import plain_tests
from meterlens.bench.signatures.shapes import FAULT_SHAPES, to_peak
from meterlens.bench.signatures.sound import Sound, sound_positions

WORTH_A_LOOK = -0.5  # the screen's log Bayes factor from which a spell is weighed closely
CLOSE_TESTS = 6000  # so many tests of the worst spells are, whatever their factor
DISTRUSTED = 3.0  # the factor from which a spell leaves the yardstick of the others
PLAINLY = 1.5  # the crude doubt from which it does, whatever the screen says
REFIT = 0.015  # the share of spells that must change sides for the line to be fitted again
MOST_OWN_SHAPES = 4
CAUSES = (*FAULT_SHAPES, *["other"] * MOST_OWN_SHAPES)


@dataclass(frozen=True)
class Judged:
    fit: Fit
    faults: Array
    sound: Sound | None
    trusted: Array
    spells: pl.DataFrame
    """`score`; and for the likeliest fault `kind`, `cause`, `shape`, and the `onset` with its
    bounds `earliest` and `latest`, as numbers of tests."""


def judge_positions(part: Part, run: Array) -> Judged:
    """Fit the line without its doubtful spells, screen them all, and weigh the doubtful closely."""
    count, faults = part.spells.height, part.shapes.faults
    plain = plain_tests(part, run)
    doubt = crude_doubt(part, run, plain)
    trusted = trust(part, doubt, 1)
    fit = fit_line(part, run, plain, trusted)
    screened, sound = np.full(count, IMPOSSIBLE), None
    if fit.explained:
        sound = sound_positions(part, fit.explained, faults, trusted[part.spell])
        start = priors.starting_prior(len(faults), part.smallest / sound.spread)
        screen = weigh(part, fit.explained, faults, sound, grids.SCREEN, np.arange(count))
        screened = priors.log_factor(priors.over_onsets(screen), start.classes)
        before, trusted = (
            trusted,
            trust(part, np.maximum(screened / DISTRUSTED, doubt / PLAINLY), 1),
        )
        if refit := np.mean(before != trusted) > REFIT:
            fit = fit_line(part, run, plain, trusted)

    spells = _from_events(part, run, trusted)
    prior = priors.FAULTY_SHARE
    if sound and fit.explained:
        own = _own_shapes(part, fit, np.flatnonzero(~trusted))
        if own or refit:
            faults = np.vstack([faults, *own])
            sound = sound_positions(part, fit.explained, faults, trusted[part.spell])
        close = _worth_a_look(part, screened) | (doubt > 1)
        evidence = weigh(part, fit.explained, faults, sound, grids.CLOSE, np.flatnonzero(close))
        weighed, prior = _from_errors(part, evidence, part.smallest / sound.spread)
        screened[close] = weighed["log"].to_numpy()
        # Counts throw information away, so they name the fault only where the errors cannot.
        counted = spells["log"].gather(evidence.spells).clip(upper_bound=DISTRUSTED)
        better = weighed.filter(pl.col("log") + np.log(prior) >= counted)
        spells = spells.update(better.drop("log"), on="spell")
    counted_logs = spells["log"].to_numpy() - np.log(prior)
    score = priors.probability(np.logaddexp(screened, counted_logs), prior)
    spells = spells.drop("log", "spell").with_columns(score=score)
    return Judged(fit, faults, sound, trusted, spells)


def _worth_a_look(part: Part, screened: Array) -> Array:
    close = (screened >= WORTH_A_LOOK) | part.spells["known"].is_not_null().to_numpy()
    worst = np.argsort(-screened, kind="stable")
    close[worst[: np.searchsorted(np.cumsum(part.counts[worst]), CLOSE_TESTS) + 1]] = True
    return close


def _own_shapes(part: Part, fit: Fit, doubtful: Array) -> list[Array]:
    """Return the clear signatures that no textbook shape fits, such as a fault on one phase."""
    cohort = max((meters.cohort for meters in fit.explained), key=lambda cohort: len(cohort.rows))
    known = list(part.shapes.faults[:, cohort.columns] @ cohort.whiten)
    starts, counts, points = part.starts, part.counts, len(cohort.columns)
    found: list[Array] = []
    for spell in doubtful[counts[doubtful] >= 4]:
        recent = max(counts[spell] // 4, 4)
        end = starts[spell] + counts[spell]
        tests = np.nan_to_num(fit.residuals[end - recent : end])
        signature = np.median(tests, axis=0)
        spread = np.median(squares((tests - signature)[:, cohort.columns] @ cohort.whiten))
        chance = 8 * max(spread, points) / recent + 2  # well over what a median strays by
        seen = signature[cohort.columns] @ cohort.whiten
        shapes = np.array(known)
        fitted = np.max((shapes @ seen) ** 2 / (squares(shapes) + 1e-12))
        misfit = seen @ seen - fitted
        if misfit > max(0.5 * fitted, chance) and len(found) < MOST_OWN_SHAPES:
            known.append(seen)
            found.append(to_peak(signature))
    return found


def _from_events(part: Part, run: Array, trusted: Array) -> pl.DataFrame:
    logs, onsets = weigh_events(part, run, trusted)
    cleared = part.spells["cleared"].to_numpy()[:, None]
    logs = np.where(onsets >= cleared, logs + np.log(EVENT_SHARES), IMPOSSIBLE)
    best = logs.argmax(axis=1)
    onset = np.take_along_axis(onsets, best[:, None], axis=1)[:, 0]
    return pl.DataFrame(
        {
            "spell": np.arange(len(logs)),
            "log": np.logaddexp.reduce(logs, axis=1),
            "kind": np.full(len(logs), grids.INTERMITTENT),
            "cause": np.array(EVENTS)[best],
            "shape": np.full(len(logs), -1),
            "onset": onset,
            "earliest": np.maximum(onset - part.counts // 4, 0),
            "latest": onset,
        }
    )


def _from_errors(part: Part, evidence: Evidence, smallest: float) -> tuple[pl.DataFrame, float]:
    spells, (_, _, shapes, _, bins) = evidence.spells, evidence.factors.shape
    logs = priors.over_onsets(evidence)
    prior = priors.learn(part, spells, logs, priors.starting_prior(shapes, smallest))
    real = prior.classes * prior.real
    # For each spell, the first of its tests that each onset touches.
    firsts = np.ceil(np.arange(bins) * part.counts[spells, None] / bins).astype(np.int64)
    firsts = np.minimum(firsts, part.counts[spells, None] - 1)
    allowed = firsts >= part.spells["cleared"].to_numpy()[spells, None]

    # What began before a verdict of sound, or is like what inspectors keep finding sound, is a
    # harmless quirk: one more way of being sound.
    after = logs if allowed.all() else priors.over_onsets(evidence, allowed)
    quirks = priors.log_factor(after, prior.classes - real)
    if not allowed.all():
        before = priors.log_factor(priors.over_onsets(evidence, ~allowed), prior.classes)
        quirks = np.logaddexp(quirks, before + np.log(0.5 / prior.faulty))
    log = priors.log_factor(after, real) - np.logaddexp(0, quirks + np.log(prior.faulty))

    joint = after + np.log(real + 1e-300)
    by_shape = log_sum(np.moveaxis(joint, -1, 0))
    kind = np.logaddexp.reduce(by_shape, axis=2).argmax(axis=1)
    each = np.arange(len(spells))
    shape = by_shape[each, kind].argmax(axis=1)
    timing = evidence.factors[each, kind] + np.log(real[kind] + 1e-300)[..., None]
    timing = log_sum(timing.reshape(len(each), -1, bins).swapaxes(0, 1))
    table = {"spell": spells, "log": log, "kind": kind, "cause": np.array(CAUSES)[shape]}
    onsets = _onsets(np.where(allowed, timing, -1e9), firsts)
    return pl.DataFrame(table | {"shape": shape} | onsets), prior.faulty


def _onsets(logs: Array, firsts: Array) -> dict[str, Array]:
    """Return the median and the 95% bounds of the first faulty test, from spells × onsets."""
    shares = np.exp(logs - logs.max(axis=1, keepdims=True)) * grids.onset_prior(logs.shape[1])
    shares = np.cumsum(shares, axis=1) / shares.sum(axis=1, keepdims=True)
    return {
        name: firsts[np.arange(len(firsts)), (shares[:, :-1] < level).sum(axis=1)]
        for name, level in {"onset": 0.5, "earliest": 0.025, "latest": 0.975}.items()
    }
