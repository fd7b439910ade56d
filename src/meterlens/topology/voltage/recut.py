"""The day on which a meter's voltage left one area's for another's."""

import numpy as np

from meterlens.topology.arrays import Floats, Ints

FEWEST_DAYS = 2  # on each side of the change
LEAST_Z = 4.0  # by which each side must favour its own area


def change_days(lead: Floats) -> tuple[Ints, Floats]:
    """Find where each row of daily gains, one area's less another's, changes sign for good.

    Returns the first day after the change, and the strength of the weaker side as a z score:
    positive if the first area leads before the change, negative if after, zero for no change.
    """
    days = lead.shape[1]
    if days < 2 * FEWEST_DAYS + 1:
        return np.zeros(len(lead), int), np.zeros(len(lead))
    before = np.arange(FEWEST_DAYS, days - FEWEST_DAYS + 1)
    early = lead.cumsum(1, dtype=float)[:, before - 1]
    late = lead.sum(1, keepdims=True) - early
    best = np.arange(len(lead)), np.abs(early - late).argmax(1)
    day, early, late = before[best[1]], early[best], late[best]
    scatter = (lead**2).sum(1) - early**2 / day - late**2 / (days - day)
    sd = np.sqrt(np.maximum(scatter, 0) / (days - 2) + 1)
    weaker = np.minimum(np.abs(early) / np.sqrt(day), np.abs(late) / np.sqrt(days - day)) / sd
    return day, np.where((early * late < 0) & (weaker > LEAST_Z), np.sign(early) * weaker, 0)
