"""Errors planted in a true ledger. Areas stand in a ring, each next door to two others."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from meterlens.simulate.topology.plan import Plan

Ints = NDArray[np.integer]

NONE = -1
SMALLEST_DONOR = 10  # a smaller area has no whole meter box to lose


def plant_errors(
    random: Generator, true: Ints, box: Ints, free: NDArray[np.bool_], plan: Plan
) -> tuple[Ints, NDArray[np.str_]]:
    """Return each customer's recorded area and its case. Only `free` customers are touched.

    `true` is `NONE` for the customers of transformers that are not in the data.
    """
    count = int(true.max()) + 1
    recorded, case = true.copy(), np.full(len(true), "ok", "U9")
    strangers, free = free & (true == NONE), free & (true != NONE)
    size = np.bincount(true[true != NONE])

    def misplace(rows: Ints, areas: Ints | int, name: str) -> None:
        recorded[rows], case[rows], free[rows] = areas, name, False

    def draw(wanted: int, among: NDArray[np.bool_]) -> Ints:
        return random.permutation(np.flatnonzero(among))[:wanted]

    if count > 1:
        for first in draw(plan.blocks, free & (size[true] >= SMALLEST_DONOR)):
            misplace(np.flatnonzero(free & (box == box[first])), (true[first] + 1) % count, "block")
        # Only some borders are confused, and those repeatedly.
        border = random.random(count) < 0.55
        side = random.choice([-1, 1], len(true))
        rows = draw(plan.neighbours, free & border[(true + np.minimum(side, 0)) % count])
        misplace(rows, (true[rows] + side[rows]) % count, "neighbour")
        rows = draw(plan.far, free)
        misplace(rows, (true[rows] + random.integers(1, count, len(rows))) % count, "far")
    misplace(draw(plan.unlisted, free), NONE, "unlisted")
    rows = draw(plan.outside, strangers)
    misplace(rows, random.choice(count, len(rows), p=size**0.5 / (size**0.5).sum()), "outside")
    return recorded, case
