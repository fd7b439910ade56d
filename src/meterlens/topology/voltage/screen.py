"""A cheap search for the few areas worth comparing with each meter."""

from dataclasses import dataclass, replace

import numpy as np

from meterlens.topology.arrays import Flags, Floats, Ints, known_mean, split_by, unit_rows
from meterlens.topology.voltage.clocks import clock_errors
from meterlens.topology.voltage.panel import Panel
from meterlens.topology.voltage.recut import suspect_days
from meterlens.topology.voltage.supply import (
    LARGEST_SLIP,
    MANY_AREAS,
    Local,
    Supply,
    fitted_supply,
    following,
    local_part,
    typical_curve,
    with_wrong_clocks,
)

LARGEST_SAMPLE = 800  # channels from which a supply's factors are learnt
CANDIDATES = 3
SCREEN_SAMPLES = 240
SMALLEST_CLUSTER = 5  # a misplaced meter box is a cluster too, but a small one
LEAST_RIVAL = 0.35  # of the correlation with its own area
LEAST_Z = 2.0
WEAKEST_SHARE = 0.15  # of a group's channels, to be sought in other groups
LEVEL_TOLERANCE = 4.0  # volts: a tap step is 5.75


@dataclass(frozen=True)
class Signatures:
    """A few typical local curves of each of a group's areas."""

    areas: Ints
    levels: Floats
    curves: Floats
    first: Ints
    """The row of each area's first curve."""


@dataclass(frozen=True)
class Group:
    panel: Panel
    area: Ints
    heads: Flags
    curve: Floats
    """A first estimate of the shared voltage."""


@dataclass(frozen=True)
class Studied:
    clock: Ints
    supply: Supply
    signatures: Signatures
    steady: Flags
    """Channels whose clock is good enough for them to stand for their area."""
    fit: Floats
    """Each channel's correlation with the rest of its area."""
    weak: Flags
    suspect_day: Ints
    candidates: Ints
    """Rows of meter and area."""


def study_group(group: Group) -> Studied:
    """Align a group's clocks, learn its supply, and screen its meters against its own areas."""
    curves = group.panel.read()
    clock = clock_errors(group.panel, curves, group.curve)
    curves[clock != 0] = replace(group.panel, clock=clock).pick(clock != 0).read()
    areas, area = np.unique(group.area, return_inverse=True)
    members = split_by(area, len(areas))
    shared = group.curve
    if len(areas) < MANY_AREAS:  # customers may be misplaced; a transformer cannot be
        buses = [rows[group.heads[rows]] if group.heads[rows].any() else rows for rows in members]
        shared = known_mean(np.array([_mean_curve(curves[rows]) for rows in buses]), 0)
        shared = np.where(np.isnan(shared), group.curve, shared)
    supply = fitted_supply(shared, curves[:: 1 + len(curves) // LARGEST_SAMPLE], len(areas))
    follows = following(curves, supply)
    steady = (follows.slip < LARGEST_SLIP) | (len(areas) < MANY_AREAS)
    supply = with_wrong_clocks(supply, curves[~steady], area[~steady])
    local = local_part(curves, supply)
    unit, fit, parts = unit_rows(local.curves), np.zeros(len(curves)), []
    day = np.zeros(len(curves), int)
    for rows in members:
        mine = unit[rows]
        among = mine @ mine.T
        day[rows] = suspect_days(local.curves[rows], among, group.heads[rows], group.panel.days)
        centres, fit[rows] = _clusters(mine, among, steady[rows])
        parts.append(centres)
    first = np.cumsum([0, *(len(centres) for centres in parts[:-1])])
    levels = np.array([np.median(local.level[rows]) for rows in members])
    signatures = Signatures(areas, levels, _coarse(np.vstack(parts)), first)
    rivals = _rivals(local, [signatures], group.panel.meter, group.area, fit)
    weak = (fit <= np.quantile(fit, WEAKEST_SHARE)) | (follows.share < 0.5)
    weak |= np.abs(local.level - levels[area]) > LEVEL_TOLERANCE
    customers = ~np.isin(rivals[:, 0], group.panel.meter[group.heads])
    return Studied(
        clock, supply, signatures, steady, fit, weak & ~group.heads, day, rivals[customers]
    )


def _mean_curve(curves: Floats) -> Floats:
    if len(curves) > 3:
        return typical_curve(curves)
    return (curves - known_mean(curves)[:, None]).mean(0)


def _clusters(unit: Floats, among: Floats, steady: Flags) -> tuple[Floats, Floats]:
    """Cluster an area's curves; return the centres, and each curve's fit to a large cluster."""
    chosen = np.flatnonzero(steady) if steady.any() else np.arange(len(unit))
    count = min(len(chosen), 3 + len(chosen) // 12)
    member = np.zeros((len(unit), count), np.float32)
    member[chosen[np.linspace(0, len(chosen) - 1, count).astype(int)], np.arange(count)] = 1
    reach = among @ member
    for _ in range(3):
        nearest = (reach / np.sqrt((member * reach).sum(0) + 1e-9)).argmax(1)
        member[:] = 0
        member[chosen, nearest[chosen]] = 1
        reach = among @ member
    others = np.maximum((member * reach).sum(0) - member * (2 * reach - 1), 1e-6)
    fit = (reach - member) / np.sqrt(others) * (member.sum(0) >= SMALLEST_CLUSTER)
    return unit_rows(member.T @ unit), fit.max(1)


@dataclass(frozen=True)
class Search:
    """Meters that fit their area badly or have none, and the areas on a supply like theirs."""

    panel: Panel
    home: Ints
    fit: Floats
    unaligned: Flags
    supply: Supply
    signatures: list[Signatures]


def search_further(search: Search) -> tuple[Ints, Ints]:
    """Return each channel's clock error, and rows of meter and candidate area."""
    clock = search.panel.clock.copy()
    if search.unaligned.any():
        fresh = replace(search.panel, clock=0 * clock).pick(search.unaligned)
        clock[search.unaligned] = clock_errors(fresh, fresh.read(), search.supply.curve)
    local = local_part(replace(search.panel, clock=clock).read(), search.supply)
    fit = np.where(search.unaligned, -np.inf, search.fit)
    return clock, _rivals(local, search.signatures, search.panel.meter, search.home, fit)


def _coarse(curves: Floats) -> Floats:
    """Average neighbouring readings of a long curve: loads change more slowly than noise."""
    width = -(-curves.shape[1] // SCREEN_SAMPLES)
    end = curves.shape[1] // width * width
    return unit_rows(np.sum([curves[:, start:end:width] for start in range(width)], axis=0))


def _rivals(local: Local, groups: list[Signatures], meter: Ints, home: Ints, fit: Floats) -> Ints:
    unit = _coarse(local.curves).T
    likeness = np.vstack([np.maximum.reduceat(g.curves @ unit, g.first) for g in groups]).T
    areas = np.concatenate([group.areas for group in groups])
    levels = np.concatenate([group.levels for group in groups])
    chance = 1 / np.sqrt(len(unit))
    likeness -= 2 * chance * (abs(local.level[:, None] - levels) > LEVEL_TOLERANCE)
    likeness[home[:, None] == areas] = -np.inf
    count = min(CANDIDATES, len(areas))
    top = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
    smoothing = chance * local.curves.shape[1] ** 0.5  # averaging raises correlations
    choosy = (fit > 0) & (len(areas) >= MANY_AREAS)
    least = np.where(choosy, np.maximum(LEAST_RIVAL * fit * smoothing, LEAST_Z * chance), -2)
    row, place = np.nonzero(np.take_along_axis(likeness, top, 1) > least[:, None])
    return np.column_stack([meter[row], areas[top[row, place]]])
