"""How well an area's voltage explains a meter's: the gain in log likelihood over no area at all.

Along a line, a meter's curve is its neighbours' plus a little of its own. So a meter is compared
with patterns: each trusted channel averaged with those most like it, at several widths. The gain
averages over the patterns, which makes a large area pay for its many chances to match.
"""

from dataclasses import dataclass

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, log_sum, power

WIDTHS = (2, 8, 32)  # channels in a pattern: a meter box, a branch, a phase
SLOPE_SD = 0.3  # a meter repeats its pattern with a slope of about 1
NO_MATCH = -1e4


@dataclass(frozen=True)
class Rows:
    """What is known of each curve."""

    meter: Ints
    head: Flags
    side: Flags
    """Whether it is one side of a suspected move."""
    seen: Floats
    samples: Floats
    """The number of independent readings."""


@dataclass(frozen=True)
class Match:
    gain: Floats
    transformer_gain: Floats
    """By the transformer's channels alone, which no misplaced neighbour can sway."""
    correlation: Floats
    """With the best pattern."""
    nearest: Ints
    """The most similar reference."""


def match_area(curves: Floats, rows: Rows, references: Ints) -> Match:
    """Compare every curve with patterns made of the `references` among them.

    No curve is compared with its own meter's channels. No side of a suspected move is compared
    with a meter that may have moved with it.
    """
    meter, heads, seen = rows.meter, rows.head[references], rows.seen
    products = curves @ curves[references].T
    among = products[references]
    weights, centre = _patterns(among, heads)
    same = meter[:, None] == meter[references]
    same |= rows.side[:, None] & np.isin(meter[references], meter[rows.side]) & ~heads
    own = same.astype(np.float32)
    reach = among @ weights
    held = own @ (weights * (2 * reach - weights * np.diag(among)[:, None]))
    if rows.side.any():  # many are left out at once, and their products with each other matter
        gone = weights * own[rows.side.argmax(), :, None]
        held[rows.side] = (gone * (2 * reach - among @ gone)).sum(0)
    total = np.maximum(weights.sum(0) - own @ weights, 1e-9)
    shared = np.where(same, 0, products) @ weights / total
    size = np.maximum(((weights * reach).sum(0) - held) / total**2, 1e-6) * seen[:, None]

    whole, count = power(curves)[:, None] + 1e-6, rows.samples[:, None]
    stiffness = whole / (count * SLOPE_SD**2)
    slope = np.maximum((shared + stiffness) / (size + stiffness), 0)
    left = np.maximum(1 - slope * (2 * shared - slope * size) / whole, 1e-3)
    gains = -0.5 * (count * np.log(left) + ((slope - 1) / SLOPE_SD) ** 2)
    gains -= 0.5 * np.log1p(size / stiffness)
    gains[same[:, centre]] = NO_MATCH

    best = np.arange(len(curves)), gains.argmax(1)
    by_head = gains[:, len(centre) - heads.sum() :]
    return Match(
        gain=log_sum(gains) - np.log(len(centre)),
        transformer_gain=log_sum(by_head) if heads.any() else np.full(len(curves), np.nan),
        correlation=np.clip(shared[best] / np.sqrt(size[best] * whole[:, 0] + 1e-9), -1, 1),
        nearest=np.where(same, -np.inf, products / np.sqrt(np.diag(among) + 1e-6)).argmax(1),
    )


def _patterns(among: Floats, heads: Flags) -> tuple[Floats, Ints]:
    """Return references × patterns of weights, and the reference at the heart of each."""
    size = np.diag(among) + 1e-6
    likeness = among / np.sqrt(size[:, None] * size)
    np.fill_diagonal(likeness, 2)
    rank = np.argsort(np.argsort(-likeness, axis=0), axis=0)
    everyone = np.arange(len(size))
    chosen = [(width, everyone[:: max(1, width // 8)]) for width in WIDTHS]
    chosen = [(width, hearts) for width, hearts in chosen if width <= max(2, len(size))]
    chosen.append((1, everyone[heads]))
    members = np.hstack([rank[:, hearts] < width for width, hearts in chosen])
    steadiness = size.mean() / np.maximum(size, 0.1 * size.mean())
    return members * steadiness[:, None], np.concatenate([hearts for _, hearts in chosen])
