"""What the simulated fleets of `grade` and `faults` share."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def bar_codes(count: int, rng: np.random.Generator) -> pl.Series:
    """Return distinct 22-digit identifiers in random order."""
    serial = pl.Series(rng.permutation(count)).cast(pl.String).str.zfill(12)
    return ("0330001000" + serial).alias("meter_id")


def numbered(prefix: str, codes: NDArray[np.integer], digits: int = 2) -> pl.Series:
    names = [f"{prefix}{number + 1:0{digits}}" for number in range(int(codes.max()) + 1)]
    return pl.Series(names).gather(codes)


def draw(weights: NDArray[np.floating], count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    return rng.choice(len(weights), count, p=weights / weights.sum())


def market_shares(manufacturers: int) -> NDArray[np.floating]:
    return np.arange(1, manufacturers + 1) ** -0.75
