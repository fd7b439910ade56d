"""What an area's energy balance says about the meters that might be in it.

Daily loss is a smooth function of supply plus noise. Every set of meters gives a loss curve and so
a likelihood. A best-first search finds the sets that matter, and summing over them gives each meter
its evidence, whatever the size of the noise and whichever other meters are in doubt.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from meterlens.topology.arrays import Floats, heavy_density, log_sum, logistic, shares

NOISE_LEVELS = 0.0002 * 1.6 ** np.arange(14)  # daily noise, as a share of supply: up to 9%
USUAL_NOISE = 4
MEMORIES = (-0.3, 0.0, 0.35, 0.6)  # rounded registers make the first; the weather, the last
FADING = 0.7  # of a positive memory, with each further day
METER_ERROR = 0.01  # a customer's own error and share of loss
CURVATURE_SD = 0.05
ODD_LOSS_CHANCE, ODD_LOSS_SCALE = 0.25, 0.04  # theft, a faulty meter, solar export
SOLAR_CHANCE = 0.3  # of an area, once others show unmetered export
TRUST = 0.8  # the power given to this likelihood, since real noise is never quite as modelled
SETTLED = 14.0  # log odds beyond which energy is not asked to overturn other evidence
NEGLIGIBLE = 9.0  # log weight below the best set
MOST_STEPS = 40
BEAM = 24
WIDE_BEAM, FEW_DAYS = 160, 16  # few days leave many sets that fit nearly as well


@dataclass(frozen=True)
class Norms:
    """What the data's areas show to be usual."""

    loss: float = 0.03
    loss_sd: float = 0.025
    noise: Floats | None = None
    """Log prior of each noise level."""
    memory: float = 0.35
    """The correlation of one day's noise with the next day's."""


@dataclass(frozen=True)
class Balance:
    supply: Floats
    loss: Floats
    """With none of the meters in doubt counted."""
    use: Floats
    """Meters in doubt × days."""
    prior: Floats
    """Log odds that each is in the area, from everything else."""
    variance: Floats
    covariance: Floats
    norms: Norms
    sun: Floats
    """How solar export swings about its mean in other areas, as a share of it; zero if unknown."""


@dataclass(frozen=True)
class Weighed:
    odds: Floats
    """Log likelihood ratio of each meter being in the area against its not being there."""
    score: float
    """Log probability of the area's readings."""
    loss_rate: float
    noise: Floats
    """Log likelihood of each noise level."""
    residual: Floats
    """The loss that the best set leaves unexplained."""
    precision: Floats


def weigh_balances(balances: list[Balance]) -> list[Weighed]:
    return [weigh_balance(balance) for balance in balances]


def weigh_balance(balance: Balance) -> Weighed:
    model = _Model(balance, np.zeros_like(balance.loss))
    states, scores = _search(model, balance.prior)
    if (outliers := model.outliers(states[0])).any():
        model = _Model(balance, outliers)
        states, scores = _search(model, balance.prior)
    keep = scores > scores[0] - NEGLIGIBLE
    states, weights = states[keep], scores[keep] - log_sum(scores[keep])
    ratio = (model.flipped(states) - model.fit(states)[:, None]) * np.where(states, -1, 1)
    given = np.clip(ratio + balance.prior, -300, 300)
    inside = log_sum(weights[:, None] - np.logaddexp(0, -given), 0)
    outside = log_sum(weights[:, None] - np.logaddexp(0, given), 0)
    score = float(log_sum(scores) - np.logaddexp(0, balance.prior).sum())
    return Weighed(TRUST * (inside - outside - balance.prior), score, *model.describe(states[0]))


def fit_memories(balance: Balance, residual: Floats) -> Floats:
    """Return the log likelihood of an area's unexplained loss under each of `MEMORIES`."""
    fits = []
    for memory in MEMORIES:
        model = _Model(replace(balance, norms=replace(balance.norms, memory=memory)), 0 * residual)
        fits.append(log_sum(model.base - 0.5 * model.weights @ (residual @ model.axes) ** 2))
    return np.array(fits)


@cache
def _whitening(days: int, memory: float) -> Floats:
    lag = np.abs(np.arange(days)[:, None] - np.arange(days))
    later = FADING ** np.maximum(lag - 1, 0) if memory > 0 else lag == 1
    return np.linalg.inv(np.linalg.cholesky(np.where(lag == 0, 1, memory * later)))


class _Model:
    """An area's likelihood, in coordinates where the noise of every level is independent."""

    def __init__(self, balance: Balance, outliers: Floats) -> None:
        norms, use, days = balance.norms, balance.use, len(balance.loss)
        self.scale = scale = max(float(np.abs(balance.supply).mean()), 1e-3)
        swing = balance.supply - balance.supply.mean()
        inside = use * logistic(balance.prior)[:, None]
        gaps = np.diag(balance.variance + outliers)
        gaps += np.diag(balance.covariance[:-1], 1) + np.diag(balance.covariance[:-1], -1)
        slope_sd = 1.5 * (abs(norms.loss) + norms.loss_sd)
        self.usual, shortfall = (
            norms.loss,
            norms.loss - (balance.loss - inside.sum(0)).mean() / scale,
        )
        export = (max(shortfall, 0) + 0.003) * scale * balance.sun
        shapes = [np.full(days, scale), export, slope_sd * swing, CURVATURE_SD * swing**2 / scale]
        smooth = np.vstack([*shapes, METER_ERROR * inside])
        whiten = _whitening(days, norms.memory) / np.clip(balance.supply / scale, 0.5, 2)
        known, axes = np.linalg.eigh(whiten @ (gaps + smooth.T @ smooth) @ whiten.T)
        self.axes = whiten.T @ axes
        noise = (NOISE_LEVELS * scale) ** 2 + 1e-4  # readings are rounded
        self.weights = 1 / (np.maximum(known, 0) + noise[:, None])
        self.volume = 0.5 * np.log(self.weights).sum(1) + np.log(np.diag(whiten)).sum()
        self.base = self.volume + (0 if norms.noise is None else norms.noise)
        self.loss, self.use = balance.loss - 1.5 * norms.loss * swing, use
        self.turned = use @ self.axes
        self.sizes = self.weights @ self.turned.T**2

        # The loss rate as it is, and as it would be without the export that the sun's swing shows.
        precision = (self.axes * self.weights[USUAL_NOISE]) @ self.axes.T
        level, solar = smooth[:2] @ precision
        share = np.array([0, max(shortfall, 0) + 0.003])[:, None]
        self.gauges = level - share * solar
        doubt = 1 - level @ smooth[0] + share[:, 0] ** 2 * (1 - solar @ export)
        self.usual_sd = np.sqrt(norms.loss_sd**2 + np.maximum(doubt, 0))
        self.solar_chance = SOLAR_CHANCE * balance.sun.any()
        self.rates = self.gauges @ use.T

    def left(self, states: np.ndarray) -> Floats:
        return self.loss - states @ self.use

    def fit(self, states: np.ndarray) -> Floats:
        left = self.left(states)
        shape = self.base - 0.5 * (left @ self.axes) ** 2 @ self.weights.T
        return log_sum(shape) + self._level(self.gauges @ left.T)

    def flipped(self, states: np.ndarray, meters: np.ndarray | slice = slice(None)) -> Floats:
        """Return the fit of each state with each one meter put in or taken out."""
        left, sign = self.left(states), np.where(states[:, meters], 1.0, -1.0)
        turned = left @ self.axes
        shape = (turned * self.weights[:, None]) @ self.turned[meters].T
        shape *= -sign
        shape += (self.base[:, None] - 0.5 * self.weights @ turned.T**2)[:, :, None]
        shape -= 0.5 * self.sizes[:, None, meters]
        rate = (self.gauges @ left.T)[:, :, None] + sign * self.rates[:, None, meters]
        return log_sum(shape, 0) + self._level(rate)

    def _level(self, rates: Floats) -> Floats:
        plain, sunless = rates - self.usual
        usual = (1 - self.solar_chance) * heavy_density(plain, self.usual_sd[0])
        usual += self.solar_chance * heavy_density(sunless, self.usual_sd[1])
        odd = 1 / (np.pi * ODD_LOSS_SCALE * (1 + (plain / ODD_LOSS_SCALE) ** 2))
        return np.log((1 - ODD_LOSS_CHANCE) * usual + ODD_LOSS_CHANCE * odd)

    def describe(self, state: np.ndarray) -> tuple[float, Floats, Floats, Floats]:
        left = self.left(state)
        noise = self.volume - 0.5 * self.weights @ (left @ self.axes) ** 2
        weights = shares(noise - self.volume + self.base) @ self.weights
        return self.gauges[0] @ left, noise, left, (self.axes * weights) @ self.axes.T

    def outliers(self, state: np.ndarray) -> Floats:
        """Return extra variance for days that nothing explains, such as an outage."""
        _, _, left, precision = self.describe(state)
        surprise = precision @ left / np.diag(precision)
        z = np.abs(surprise) * np.sqrt(np.diag(precision))
        return np.where(z > max(3.0, 4.5 * np.median(z)), surprise**2, 0)


def _search(model: _Model, prior: Floats) -> tuple[np.ndarray, Floats]:
    """Return the likeliest sets of meters and their log weights, best first."""
    states = (prior > 0)[None]
    scores = model.fit(states) + states @ prior
    doubtful = np.flatnonzero(np.abs(prior) < SETTLED)
    beam = WIDE_BEAM if len(model.loss) < FEW_DAYS else BEAM
    marks = np.random.default_rng(0).integers(1 << 62, size=len(doubtful))
    keys, fresh = np.zeros(1, np.int64), np.ones(1, bool)
    for _ in range(MOST_STEPS if len(doubtful) else 0):
        parents = states[fresh]
        trial = model.flipped(parents, doubtful) + (parents @ prior)[:, None]
        trial = (trial + np.where(parents[:, doubtful], -1, 1) * prior[doubtful]).ravel()
        best = np.argpartition(-trial, min(3 * beam, len(trial)) - 1)[: 3 * beam]
        parent, meter = np.divmod(best, len(doubtful))
        children = parents[parent]
        children[np.arange(len(best)), doubtful[meter]] ^= True
        known = len(keys)
        keys = np.concatenate([keys, keys[fresh][parent] ^ marks[meter]])
        scores = np.concatenate([scores, trial[best]])
        distinct = np.unique(keys, return_index=True)[1]
        kept = distinct[np.argsort(-scores[distinct], kind="stable")[:beam]]
        states, scores, keys = np.vstack([states, children])[kept], scores[kept], keys[kept]
        fresh = (kept >= known) & (scores > scores[0] - NEGLIGIBLE)
        if not fresh.any():
            break
    return states, scores
