"""What a meter would have used on a day, judged by its other days and by other meters."""

import numpy as np

from meterlens.topology.arrays import Flags, Floats, known_mean, power

FACTORS = 3  # such as the weather, weekends and holidays
DAYS_A_FACTOR, METERS_A_FACTOR = 6, 15
SAMPLE = 4000  # meters from which the factors are learnt
NEARBY = (1.0, 0.6, 0.3)  # the weight of days one, two and three away
LEAST_SPREAD = 0.04  # of daily use: no consumer is steadier than this
USUAL_SPREAD = 0.3  # of daily use, for a meter with too few days to show its own


def expected_use(kwh: Floats, alike: Flags) -> tuple[Floats, Floats]:
    """Return each meter's expected kWh on each day, and the standard deviation about it.

    Only days that can hold no catch-up are learnt from. A meter that was never read is taken to
    be a typical one if it is among those `alike`, and idle otherwise.
    """
    plain = kwh.astype(np.float32)
    plain[:, 1:][np.isnan(kwh[:, :-1])] = np.nan
    known = ~np.isnan(plain)
    count = known.sum(1)
    usual = np.where(count > 0, known_mean(plain), np.nansum(kwh, 1) / kwh.shape[1])
    unread = np.isnan(kwh).all(1)
    if (alike & ~unread).any():
        usual[alike & unread] = np.median(usual[alike & ~unread])
    swing = np.nan_to_num(plain - usual[:, None].astype(np.float32))
    shared, fitted = _shared_swing(swing, known)
    left = (swing - shared) * known
    carried = _carried_over(left, known)
    left -= carried * known
    freedom = np.maximum(count - fitted, 1)
    variance = (power(left) + (USUAL_SPREAD * usual) ** 2 / 2) / freedom
    variance *= 1 + (1 + fitted) / np.maximum(count, 0.25)
    expected = np.maximum(usual[:, None] + shared + carried, 0)
    return expected, np.maximum(np.sqrt(variance), LEAST_SPREAD * np.abs(usual))


def _shared_swing(swing: Floats, known: Flags) -> tuple[Floats, Floats]:
    """Regress on the days' main factors, shrunk; also return the degrees of freedom spent."""
    meters, days = swing.shape
    count = min(FACTORS, days // DAYS_A_FACTOR, meters // METERS_A_FACTOR)
    size = np.sqrt(power(swing) + 1e-9)[:, None]
    unit = swing / size
    sample = unit[:: 1 + meters // SAMPLE]
    factors = np.linalg.svd(sample, full_matrices=False)[2][:count]
    loadings = unit @ factors.T
    noise = np.maximum(1 - power(loadings), 0.02)[:, None] / max(days - count - 1, 1)
    signal = np.maximum((loadings**2).mean(0) - noise.mean(), loadings**2 - 2 * noise)
    shrink = np.maximum(signal, 0) / (np.maximum(signal, 0) + noise)
    return (loadings * shrink * size) @ factors, shrink.sum(1) * known.mean(1)


def _carried_over(left: Floats, known: Flags) -> Floats:
    """Predict each day's remainder from those of nearby days, as far as the meter's persist."""
    lag = np.abs(np.arange(left.shape[1])[:, None] - np.arange(left.shape[1]))
    kernel = np.array([0, *NEARBY, 0], np.float32)[np.minimum(lag, len(NEARBY) + 1)]
    nearby = left @ kernel / (known @ kernel + 0.3)
    seen = power(nearby * known) + 1e-9
    slope = np.einsum("md,md->m", nearby, left) / (seen + 6 * seen / left.shape[1])
    return np.clip(slope, 0, 1)[:, None] * nearby
