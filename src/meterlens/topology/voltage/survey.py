"""From voltage curves to log odds for each meter and each area that might feed it."""

from dataclasses import dataclass, replace

import numpy as np

from meterlens.core.context import Context
from meterlens.topology.arrays import Flags, Floats, Ints, bridged, known_median, split_by
from meterlens.topology.network import NOWHERE, Network
from meterlens.topology.voltage.panel import Panel
from meterlens.topology.voltage.screen import (
    Group,
    Search,
    Studied,
    search_further,
    study_group,
)
from meterlens.topology.voltage.supply import (
    RELATED_SUPPLY,
    Supply,
    changes,
    group_areas,
    typical_curve,
)

TYPICAL_OF = 11  # channels that make an area's typical curve
MOST_RELATED = 64  # groups searched for one meter, which keeps the search linear
OTHER_SUPPLY = 0.1  # by how much another supply must correlate better to be taken for the meter's


@dataclass(frozen=True)
class Survey:
    panel: Panel
    """With clocks put right, and the two sides of each curve that may have changed area."""
    groups: list[Ints]
    supplies: list[Supply]
    steady: Flags
    candidates: Ints
    """Rows of meter and area, other than the meter's home."""


def survey(network: Network, panel: Panel, context: Context) -> Survey | None:
    """Group the areas by supply, align clocks and find candidates; None with nothing to compare."""
    home, heads = network.home[panel.meter], network.is_transformer[panel.meter]
    channels = split_by(home, len(network.areas))
    areas = np.array([area for area, rows in enumerate(channels) if len(rows)], int)
    if not len(areas) or heads.all():
        return None
    curves = np.array([_area_curve(panel, channels[area], heads) for area in areas])
    parts = group_areas(curves, 60 // panel.step)
    groups = [areas[part] for part in parts]
    rows = [np.sort(np.concatenate([channels[area] for area in group])) for group in groups]
    tasks = (
        Group(panel.pick(mine).packed(), home[mine], heads[mine], _shared(curves[part]))
        for mine, part in zip(rows, parts, strict=True)
    )
    studied = list(context.map(study_group, tasks))

    clock, fit = panel.clock.copy(), np.zeros(panel.size)
    steady, weak = np.zeros(panel.size, bool), (home == NOWHERE) & ~heads
    group, day = np.full(panel.size, NOWHERE), np.zeros(network.size, int)
    for number, (mine, result) in enumerate(zip(rows, studied, strict=True)):
        clock[mine], fit[mine], steady[mine] = result.clock, result.fit, result.steady
        weak[mine], group[mine] = result.weak & (len(groups) > 1), number
        np.maximum.at(day, panel.meter[mine], result.suspect_day)
    panel, origin = replace(panel, clock=clock).with_sides(day[panel.meter])
    whole = panel.cut == 0
    sought = np.flatnonzero(np.isin(panel.meter, panel.meter[weak[origin]]) | ~whole)
    home, fit, group, steady = home[origin], fit[origin] * whole, group[origin], steady[origin]
    panel.clock[sought], further = _search(
        panel.pick(sought), home[sought], fit[sought], group[sought], studied, context
    )
    candidates = np.unique(np.vstack([*further, *(each.candidates for each in studied)]), axis=0)
    return Survey(panel, groups, [each.supply for each in studied], steady, candidates)


def _area_curve(panel: Panel, rows: Ints, heads: Flags) -> Floats:
    """Customers come first: one transformer's clock is more easily wrong than most of theirs."""
    chosen = rows[~heads[rows]] if not heads[rows].all() else rows
    return typical_curve(panel.pick(chosen[:: 1 + len(chosen) // (TYPICAL_OF + 1)]).read())


def _shared(curves: Floats) -> Floats:
    if len(curves) == 2:  # if their clocks differ, a mean would match neither
        return bridged(curves[np.isnan(curves).sum(1).argmin()])
    return bridged(known_median(curves))


def _search(
    panel: Panel, home: Ints, fit: Floats, group: Ints, studied: list[Studied], context: Context
) -> tuple[Ints, list[Ints]]:
    """Seek each meter among the areas whose supply its curve follows."""
    supplies = changes(np.array([each.supply.curve for each in studied]))
    likeness = np.zeros((panel.size, len(studied)), np.float32)
    for start in range(0, panel.size, 2048):
        part = np.arange(start, min(start + 2048, panel.size))
        likeness[part] = changes(panel.pick(part).read()) @ supplies.T
    likeness[np.flatnonzero(group >= 0), group[group >= 0]] += OTHER_SUPPLY
    _, first, meter = np.unique(panel.meter, return_index=True, return_inverse=True)
    best = likeness.argmax(1)[first][meter]
    chosen = [(g, rows) for g, rows in enumerate(split_by(best, len(studied))) if len(rows)]

    def task(number: int, rows: Ints) -> Search:
        alike = supplies @ supplies[number]
        alike[number] = 1
        related = [g for g in np.argsort(-alike)[:MOST_RELATED] if alike[g] > RELATED_SUPPLY]
        signatures = [studied[g].signatures for g in related]
        moved = group[rows] != number
        supply = studied[number].supply
        return Search(panel.pick(rows).packed(), home[rows], fit[rows], moved, supply, signatures)

    clock, candidates = panel.clock.copy(), []
    results = context.map(search_further, (task(*each) for each in chosen))
    for (_, rows), (errors, found) in zip(chosen, results, strict=True):
        clock[rows] = errors
        candidates.append(found)
    return clock, candidates
