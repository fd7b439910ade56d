"""What the areas of the data teach about each other: usual loss and noise, and the sun."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from meterlens.topology.arrays import MAD_TO_SD, Floats, Ints, log_sum, shares
from meterlens.topology.likelihood import NOISE_LEVELS, Balance, Fit, Likelihood, Norms

FEWEST_AREAS = 4
DEFAULT_WEIGHT = 1.5  # areas that the default norms are worth
LEAST_LOSS_SD = 0.003
# Rounded registers give noise a negative memory, and weather a long one. Too short a memory would
# overstate the evidence, hence the log priors.
MEMORIES = {-0.3: -3.0, 0.0: -1.0, 0.35: 0.0, 0.6: 0.0}
EXPORTING_BELOW = -0.01  # a loss rate
SUN_SD = 0.1  # between one area's export and another's
SUN_SWING = 0.5  # from day to day, as a share of its mean


def learn_norms(fits: list[Fit], memory: float) -> Norms:
    default, rates = Norms(memory=memory), np.array([fit.loss_rate for fit in fits])
    if len(fits) < FEWEST_AREAS:
        return default
    share = DEFAULT_WEIGHT / (DEFAULT_WEIGHT + len(fits) ** 1.5)
    middle = float(np.median(rates))
    spread = max(MAD_TO_SD * float(np.median(np.abs(rates - middle))), LEAST_LOSS_SD)
    levels, noise = np.array([fit.noise for fit in fits]), np.zeros(len(NOISE_LEVELS))
    for _ in range(5):
        counts = np.convolve(shares(levels + noise).sum(0), [0.25, 0.5, 0.25], "same")
        noise = np.log(counts + 0.1 + 0.01 * len(fits))
    return Norms(
        middle + share * (default.loss - middle),
        spread + share * (default.loss_sd - spread),
        noise - log_sum(noise),
        memory,
    )


def learn_memory(balances: list[Balance], fits: list[Fit]) -> float:
    def support(memory: float) -> float:
        models = (Likelihood(replace(b, norms=replace(b.norms, memory=memory))) for b in balances)
        shapes = (model.shape(fit.residual) for model, fit in zip(models, fits, strict=False))
        return MEMORIES[memory] + sum(map(float, shapes))

    return max(MEMORIES, key=support)


def learn_sun(
    fits: Mapping[int, Fit], supply: Floats, variance: Floats, usual: float, regions: list[Ints]
) -> Floats:
    """Read the sun's swing off areas with a negative loss, each for the others of its region."""
    swings, weights, sun = np.zeros((3, *supply.shape))
    for area, fit in fits.items():
        if fit.loss_rate < min(EXPORTING_BELOW, usual):
            export = (usual - fit.loss_rate) * supply[area].mean()
            weights[area] = 1 / (variance[area] / export**2 + SUN_SD**2)
            swings[area] = weights[area] * ((usual * supply[area] - fit.residual) / export - 1)
    for areas in regions:
        others = weights[areas].sum(0) - weights[areas]
        sun[areas] = (
            (swings[areas].sum(0) - swings[areas]) / (others + SUN_SWING**-2) * (others > 1)
        )
    return sun
