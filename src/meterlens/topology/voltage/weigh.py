"""Weigh the voltage evidence for each meter's own area and its candidates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from meterlens.core.context import Context
from meterlens.topology.arrays import Flags, Floats, Ints, best_by, split_by, sum_by
from meterlens.topology.network import NOWHERE, Network
from meterlens.topology.voltage.calibrate import membership_odds
from meterlens.topology.voltage.compare import Case, Columns, Hearing, compare_group, joined
from meterlens.topology.voltage.panel import Panel
from meterlens.topology.voltage.recut import agreed_days, first_side
from meterlens.topology.voltage.supply import MANY_AREAS
from meterlens.topology.voltage.survey import Survey

CLEAR_GAIN = 10.0  # chance seldom gives as much
RIVAL_SHARE = 0.5  # of a meter's gain in its own area
MOST_LEAD = 3.0
DECOYS = 4000  # in all
FEWEST_DECOYS, MOST_DECOYS = 6, 200  # for an area


@dataclass(frozen=True)
class VoltageEvidence:
    """A row for each meter and area that were compared."""

    meter: Ints
    area: Ints
    odds: Floats
    """Log odds of this area against one that is not in the data."""
    correlation: Floats
    level_gap: Floats
    nearest: Ints
    """The area's meter that is most like this one."""
    phase: Floats
    since: Ints
    """For each meter of the network: the day on which its curve changed area, or 0."""
    before: Ints
    """Its area until then."""


def weigh_voltage(network: Network, survey: Survey, context: Context) -> VoltageEvidence:
    """Hear every meter twice, so that a block of misplaced meters cannot vouch for itself.

    The first hearing finds the meters that another area claims too. In the second, they no longer
    stand for their own.
    """
    meters = np.unique(survey.panel.meter)
    meters = meters[~network.is_transformer[meters] & (network.home[meters] != NOWHERE)]
    own = np.column_stack([meters, network.home[meters]])
    claimed = np.isin(meters, survey.candidates[:, 0])
    contested, beaten = np.zeros((2, network.size), bool)
    if len(survey.candidates):
        first = np.vstack([own[claimed], survey.candidates])
        hearings = _hearings(network, survey, first, contested, False, context.seed)
        contested, beaten = _contested(network, list(context.map(compare_group, hearings)))
    pairs = np.vstack([own, survey.candidates])
    hearings = _hearings(network, survey, pairs, contested, True, context.seed)
    rows = joined(list(context.map(compare_group, hearings)))
    members = ~rows["decoy"] & (network.home[rows["meter"]] == rows["area"]) & (rows["side"] == 0)
    rows["odds"] = membership_odds(rows, members & ~beaten[rows["meter"]])
    rows = {name: values[~rows["decoy"]] for name, values in rows.items()}
    return _evidence(network, _by_meter(rows, len(network.areas)), survey.panel)


def _hearings(
    network: Network, survey: Survey, pairs: Ints, contested: Flags, final: bool, seed: int
) -> Iterator[Hearing]:
    panel, count = survey.panel, len(network.areas)
    home, heads = network.home[panel.meter], network.is_transformer[panel.meter]
    fit = ~contested[panel.meter] | network.visited[panel.meter]
    edges = np.searchsorted(panel.meter, np.arange(network.size + 1))
    start, length = edges[pairs[:, 0]], np.diff(edges)[pairs[:, 0]]
    asked = np.repeat(start - length.cumsum() + length, length) + np.arange(length.sum())
    asked_by = split_by(np.repeat(pairs[:, 1], length), count)
    members = split_by(np.where(panel.cut == 0, home, NOWHERE), count)
    wanted = int(np.clip(DECOYS / count, FEWEST_DECOYS, MOST_DECOYS)) if final else 0
    random = np.random.default_rng(seed)
    for areas, supply in zip(survey.groups, survey.supplies, strict=True):
        few = len(areas) < MANY_AREAS
        pool = np.concatenate([members[area] for area in areas])
        pool = pool[fit[pool] & ~heads[pool]]
        cases = []
        for area in areas:
            mine = members[area]
            choices = (mine[fit[mine] & survey.steady[mine]], mine[fit[mine]], mine)
            references = next(rows for rows in choices if len(rows))
            others = pool[(home[pool] == area) == few]
            decoys = random.choice(others, min(wanted, 4 * len(others)))
            if final or len(asked_by[area]):
                cases.append((area, references, mine[heads[mine]], asked[asked_by[area]], decoys))
        if cases:
            rows = np.unique(np.concatenate([part for case in cases for part in case[1:]]))
            local = [Case(a, *(np.searchsorted(rows, part) for part in rest)) for a, *rest in cases]
            yield Hearing(
                panel.pick(rows).packed(),
                heads[rows],
                survey.steady[rows],
                supply,
                local,
                final,
                few,
            )


def _by_meter(rows: Columns, areas: int) -> Columns:
    """Average the channels of a three-phase meter, and count them."""
    keys = (rows["meter"] * areas + rows["area"]) * 3 + rows["side"]
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    count = np.bincount(pair)
    merged = {name: values[first] for name, values in rows.items()} | {"channels": count}
    for name, values in rows.items():
        if values.dtype.kind == "f":
            merged[name] = (sum_by(pair, values, len(first)).T / count).T
    return merged


def _own_and_rival(network: Network, rows: Columns, values: Floats) -> tuple[Ints, Ints]:
    """Return each meter's row in its own area and in the best other one, or −1."""
    at_home = network.home[rows["meter"]] == rows["area"]
    own, rival = np.full((2, network.size), -1)
    own[rows["meter"][at_home]] = np.flatnonzero(at_home)
    away = np.flatnonzero(~at_home)
    best = best_by(rows["meter"][away], values[away], network.size)
    rival[best >= 0] = away[best[best >= 0]]
    return own, rival


def _contested(network: Network, results: list[Columns]) -> tuple[Flags, Flags]:
    """Mark meters that another area claims, and those that it fits clearly better."""
    rows = _by_meter(joined(results), len(network.areas))
    rows = {name: values[rows["side"] == 0] for name, values in rows.items()}
    contested, beaten = np.zeros((2, network.size), bool)
    for name in ("gain", "transformer_gain"):
        gain = np.append(rows[name], np.nan)
        own, rival = gain[np.array(_own_and_rival(network, rows, np.nan_to_num(rows[name])))]
        contested |= (rival > CLEAR_GAIN) & (rival > RIVAL_SHARE * own)
        beaten |= rival > np.maximum(own, 0) + CLEAR_GAIN
    # The claim may come from its own misplaced neighbours. The transformers, compared last, know.
    return contested & ~(own > rival + CLEAR_GAIN), beaten


def _transformer_lead(network: Network, rows: Columns) -> Floats:
    """Set transformer against transformer, which needs no examples to learn from."""
    gain = np.nan_to_num(rows["transformer_gain"], nan=-np.inf)
    curve, count = 3 * rows["meter"] + rows["side"] + 1, 3 * network.size
    best = best_by(curve, gain, count)[curve]
    leads = best == np.arange(len(curve))
    second = best_by(curve, np.where(leads, -np.inf, gain), count)[curve]
    lead = rows["transformer_gain"] - rows["transformer_gain"][np.where(leads, second, best)]
    return np.clip(np.arcsinh(np.nan_to_num(lead) / 2), -MOST_LEAD, MOST_LEAD)


def _evidence(network: Network, rows: Columns, panel: Panel) -> VoltageEvidence:
    # A three-phase meter's channels share a place and a clock: less than three witnesses.
    odds = rows["odds"] * np.sqrt(rows["channels"]) + rows["level_odds"] + rows["supply_odds"]
    odds += _transformer_lead(network, rows) * rows["few_areas"]
    since, before = np.zeros(network.size, int), network.home.copy()
    day, after = np.zeros((2, network.size), int)
    np.maximum.at(day, panel.meter, panel.cut)
    edges = np.searchsorted(rows["meter"], np.arange(network.size + 1))
    for meter in np.flatnonzero(day):
        mine = slice(edges[meter], edges[meter + 1])
        early, whole, late = np.vstack([odds[mine].reshape(-1, 3), np.zeros(3)]).T
        areas = np.append(rows["area"][mine][::3], NOWHERE)
        # A step spoils the whole curve's match, even if it is only a meter that was replaced.
        odds[mine][1::3] = np.where(late > 0, np.maximum(whole, late), whole)[:-1]
        first = first_side(early, late, int((areas == network.home[meter]).argmax()))
        if first is not None and network.home[meter] in (areas[first], areas[late.argmax()]):
            since[meter], before[meter] = panel.first_day + day[meter], areas[first]
            after[meter] = areas[late.argmax()]
    moved = np.flatnonzero(since)
    since[moved] = agreed_days(since[moved], (before * (len(network.areas) + 1) + after)[moved])
    counted = rows["side"] == (since[rows["meter"]] > 0)
    names = ("meter", "area", "correlation", "level_gap", "nearest", "phase")
    kept = {name: rows[name][counted] for name in names}
    return VoltageEvidence(odds=odds[counted], since=since, before=before, **kept)
