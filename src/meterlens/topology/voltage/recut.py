"""Meters whose voltage left one area's for another's during the period.

A cheap test within the area names a day. The curve's two sides are then heard like two meters, and
the move stands only if they clearly belong to different areas.
"""

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, known_median, power, unit_rows

FEWEST_DAYS = 2  # on each side of the change
MATES = 6  # the nearest channels, which may have moved together with this one
MATE_LIKENESS = 0.6
LEAST_Z = 3.0
WEAKER_SIDE = 0.5  # of the other side's tie to the area
LEVEL_STEP, LEVEL_Z = 1.5, 6.0  # in units of the usual local swing, and its z score
UNCLAIMED, CLEAR_ODDS = 4.0, 2.0  # log odds
FLAT_REFUSAL = 8.5
LEAST_ODDS = 5.5  # log odds of two areas against the best one for both sides
SAME_RECUT = 3  # days within which moves between the same areas are taken for one


def suspect_days(curves: Floats, among: Floats, heads: Flags, days: int) -> Ints:
    """Return the day on which each of an area's curves seems to change its supply, or 0.

    `among` holds the correlations between the curves.
    """
    if days <= 2 * FEWEST_DAYS or len(curves) < 2:
        return np.zeros(len(curves), int)
    daily = curves.reshape(len(curves), days, -1)
    seen = np.count_nonzero(daily, axis=2) > daily.shape[2] // 3
    level = np.where(seen, daily.mean(2), np.nan)
    level_day, level_z, early, late = _best_step(np.nan_to_num(level - known_median(level)), seen)
    stepped = (level_z > LEVEL_Z) & (np.abs(early - late) > LEVEL_STEP)

    nearest = np.sort(among, axis=1)[:, -min(MATES + 1, len(among)), None]
    weights = np.maximum(among, 0) * ((among < nearest) | heads) * (1 + 2 * heads)
    rest = unit_rows((weights.astype(np.float32) @ curves).reshape(daily.shape))
    tie = np.einsum("cdt,cdt->cd", daily, rest) / np.sqrt(power(daily) + 1e-6)
    day, z, early, late = _best_step(tie, seen)
    loosened = (z > LEAST_Z) & (np.minimum(early, late) < WEAKER_SIDE * np.maximum(early, late))
    day = np.select([stepped, loosened], [level_day, day], 0)
    # Mates that the test missed would vouch for those that it caught.
    likeness = among * (day > 0) * (among >= nearest)
    day = np.where(likeness.max(1) > MATE_LIKENESS, day[likeness.argmax(1)], 0)
    return day * ~heads


def _best_step(values: Floats, seen: Flags) -> tuple[Ints, Floats, Floats, Floats]:
    """Return each row's likeliest step: its day, its z score, and the means either side."""
    values, total = values * seen, seen.sum(1, keepdims=True)
    before = seen.cumsum(1)[:, :-1]
    early = values.cumsum(1)[:, :-1] / np.maximum(before, 1)
    late = (values.sum(1, keepdims=True) - early * before) / np.maximum(total - before, 1)
    explained = (early - late) ** 2 * before * (total - before) / np.maximum(total, 1)
    explained *= np.minimum(before, total - before) >= FEWEST_DAYS
    best = np.arange(len(values)), explained.argmax(1)
    count = np.maximum(total[:, 0], 3)
    scatter = power(values) - values.sum(1) ** 2 / count - explained[best]
    z = np.sqrt(explained[best] / (np.maximum(scatter, 0) / (count - 2) + 1e-3))
    z /= 1 + 3 / (count - 2)  # roughly, from Student to normal
    return best[1] + 1, z, early[best], late[best]


def first_side(early: Floats, late: Floats, home: int) -> int | None:
    """Return the early side's area, as a position in the odds, if the sides differ.

    The last position stands for no area of the data. A change of load can look like that, so a
    side that no area clearly claims counts against the move.
    """
    first, last = int(early.argmax()), int(late.argmax())
    if min(early[home], late[home]) < -FLAT_REFUSAL and max(early[home], late[home]) > -CLEAR_ODDS:
        return home if early[home] > late[home] else first
    claims = [odds if odds > CLEAR_ODDS else -UNCLAIMED for odds in (early[first], late[last])]
    lead = sum(claims) - max((early + late)[:-1].max(), -UNCLAIMED)
    # Among many areas, a short side matches one by chance: each side must also refuse the other's.
    crossed = [odds[area] for odds, area in ((late, first), (early, last)) if area < len(odds) - 1]
    return first if lead > LEAST_ODDS and max(crossed, default=0) < -CLEAR_ODDS else None


def agreed_days(day: Ints, pair: Ints) -> Ints:
    """Give meters that moved between the same areas at about the same time their median day."""
    agreed = day.copy()
    for each in np.unique(pair):
        mine = np.flatnonzero(pair == each)
        near = np.abs(day[mine, None] - day[mine]) <= SAME_RECUT
        agreed[mine] = known_median(np.where(near, day[mine, None], np.nan)).round()
    return agreed
