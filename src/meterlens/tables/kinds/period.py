"""The days that readings cover, without the strays that a reset clock leaves."""

from datetime import date

import numpy as np
from numpy.typing import NDArray

EPOCH = date(1970, 1, 1)  # days are counted from here, as polars does
LONGEST_GAP_DAYS = 7
STRAY_SHARE = 0.001
FARTHEST_DAYS = 5 * 366


def main_period(days: NDArray[np.integer], counts: NDArray[np.integer]) -> tuple[int, int]:
    """Return the first and last day, given the sorted days that have readings and their counts."""
    stretch = np.cumsum(np.diff(days, prepend=days[0]) > LONGEST_GAP_DAYS)
    sizes = np.bincount(stretch, counts)
    centre = np.median(days[stretch == sizes.argmax()])
    kept = (sizes[stretch] >= STRAY_SHARE * sizes.sum()) & (abs(days - centre) <= FARTHEST_DAYS)
    kept |= stretch == sizes.argmax()
    return int(days[kept][0]), int(days[kept][-1])
