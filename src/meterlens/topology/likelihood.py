"""How likely an area's daily loss is, for any set of the meters that might be in it.

Loss is a smooth function of supply, plus the errors of estimated days, plus noise of unknown size.
Its shape over the days is judged by a Gaussian, averaged over the noise's size. Its mean is judged
apart, against other areas', with heavy tails for theft and faults.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, heavy_density, log_sum, logistic, shares

NOISE_LEVELS = 0.0002 * 1.6 ** np.arange(14)  # daily noise, as a share of supply: up to 9%
USUAL_NOISE = 4  # the level at which the mean loss is measured
ROUNDING = 1e-4  # kWh²
FADING = 0.7  # of the noise's memory, with each further day
METER_ERROR = 0.01  # a customer's own error and share of loss
MARGINAL_LOSS = 1.5  # times the mean loss: the part that grows with the square of the load, twice
CURVATURE_SD = 0.05
ODD_LOSS_CHANCE, ODD_LOSS_SCALE = 0.25, 0.04
SOLAR_CHANCE, LEAST_SOLAR = 0.3, 0.003  # of an area, once others show unmetered export; its share
LEAST_SALES = 0.6  # of supply; see `Likelihood._level`
OUTLIER_Z = 3.0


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
class Fit:
    """The balance of one set of meters."""

    loss_rate: float
    noise: Floats
    """Log likelihood of each noise level."""
    residual: Floats
    precision: Floats

    def outliers(self) -> Floats:
        """Return extra variance for days that nothing explains, such as an outage."""
        own = np.diag(self.precision)
        surprise = self.precision @ self.residual / own
        z = np.abs(surprise) * np.sqrt(own)
        return np.where(z > OUTLIER_Z * max(1, 1.5 * np.sort(z)[len(z) // 2]), surprise**2, 0)


class Likelihood:
    """Works in coordinates where the noise of every level is independent, so flips are cheap."""

    def __init__(self, balance: Balance, outliers: Floats | float = 0.0) -> None:
        norms, use, days = balance.norms, balance.use, len(balance.loss)
        supply = max(float(balance.supply.mean()), 1e-3)
        inside = use * logistic(balance.prior)[:, None]
        lost, swing = float(balance.loss.mean() - inside.sum() / days), balance.supply - supply
        scale = max(supply, (supply - lost) / 2)
        export = max(norms.loss - lost / scale, 0) + LEAST_SOLAR
        # A transformer meter with a wrong ratio loses in proportion to the supply.
        slope_sd = MARGINAL_LOSS * (abs(norms.loss) + norms.loss_sd) + abs(lost) / supply
        shapes = [np.full(days, scale), export * scale * balance.sun, slope_sd * swing]
        smooth = np.vstack([*shapes, CURVATURE_SD * swing**2 / scale, METER_ERROR * inside])
        known = smooth.T @ smooth + np.diag(balance.variance + outliers)
        known += np.diag(balance.covariance[:-1], 1) + np.diag(balance.covariance[:-1], -1)

        whiten = _whitening(days, norms.memory) / np.clip(balance.supply / supply, 0.5, 2)
        sizes, axes = np.linalg.eigh(whiten @ known @ whiten.T)
        self.axes = whiten.T @ axes
        self.weights = 1 / (np.maximum(sizes, 0) + (NOISE_LEVELS[:, None] * scale) ** 2 + ROUNDING)
        self.volume = 0.5 * np.log(self.weights).sum(1) + np.log(np.diag(whiten)).sum()
        self.base = self.volume + (0 if norms.noise is None else norms.noise)
        self.loss, self.use = balance.loss - MARGINAL_LOSS * norms.loss * swing, use
        self.turned = use @ self.axes
        self.sizes = self.weights @ self.turned.T**2

        # Two gauges: the loss rate as it is, and without the export that the sun's swing shows.
        level, solar = (smooth[:2] @ self.axes * self.weights[USUAL_NOISE]) @ self.axes.T
        self.gauges = np.array([level, level - export * solar])
        doubt = 1 - level @ smooth[0] + np.array([0, export**2 * (1 - solar @ smooth[1])])
        self.usual, self.usual_sd = norms.loss, np.sqrt(norms.loss_sd**2 + np.maximum(doubt, 0))
        self.solar_chance = SOLAR_CHANCE * bool(balance.sun.any())
        self.rates = self.gauges @ use.T

    def shape(self, loss: Floats) -> Floats:
        return log_sum(self.base - 0.5 * (loss @ self.axes) ** 2 @ self.weights.T)

    def of(self, states: Flags) -> Floats:
        """Return the log likelihood of each set of meters."""
        left = self.loss - states @ self.use
        return self.shape(left) + self._level(self.gauges @ left.T)

    def flipped(self, states: Flags, meters: Ints | slice = slice(None)) -> Floats:
        """Return the same with each one of these meters put in or taken out."""
        left, sign = self.loss - states @ self.use, np.where(states[:, meters], 1.0, -1.0)
        turned = left @ self.axes
        shape = (turned * self.weights[:, None]) @ self.turned[meters].T
        shape *= -sign
        shape += (self.base[:, None] - 0.5 * self.weights @ turned.T**2)[:, :, None]
        shape -= 0.5 * self.sizes[:, None, meters]
        rates = (self.gauges @ left.T)[:, :, None] + sign * self.rates[:, None, meters]
        return log_sum(shape, 0) + self._level(rates)

    def _level(self, rates: Floats) -> Floats:
        plain, sunless = rates - self.usual
        usual = (1 - self.solar_chance) * heavy_density(plain, self.usual_sd[0])
        usual += self.solar_chance * heavy_density(sunless, self.usual_sd[1])
        odd = heavy_density(plain, ODD_LOSS_SCALE, 1)
        # With no customers, loss equals supply: a perfect fit that explains nothing. The Jacobian
        # from sales to supply says so, and matters only once most of the sales are gone.
        emptied = np.log(np.clip((1 - rates[0]) / LEAST_SALES, 1e-4, 1))
        return np.log(usual + ODD_LOSS_CHANCE * (odd - usual)) + len(self.loss) * emptied

    def fit(self, state: Flags) -> Fit:
        left = self.loss - state @ self.use
        misfit = 0.5 * self.weights @ (left @ self.axes) ** 2
        precision = (self.axes * (shares(self.base - misfit) @ self.weights)) @ self.axes.T
        return Fit(float(self.gauges[0] @ left), self.volume - misfit, left, precision)


@cache
def _whitening(days: int, memory: float) -> Floats:
    lag = np.abs(np.arange(days)[:, None] - np.arange(days))
    later = FADING ** np.maximum(lag - 1, 0) if memory > 0 else lag == 1
    return np.linalg.inv(np.linalg.cholesky(np.where(lag == 0, 1, memory * later)))
