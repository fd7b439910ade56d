"""Compare the meters of a group's areas, and their guests, with each area's trusted meters."""

from dataclasses import dataclass

import numpy as np

from meterlens.topology.arrays import MAD_TO_SD, Flags, Floats, Ints, heavy_density, power
from meterlens.topology.voltage.match import Rows, match_area
from meterlens.topology.voltage.panel import Panel
from meterlens.topology.voltage.phase import phase_chances
from meterlens.topology.voltage.supply import Following, Local, Supply, following, local_part

INDEPENDENT = 0.8  # of hourly readings, once the supply is taken out
USUAL_LEVEL_SD = 0.8  # volts between the meters of one area: their own errors, mostly
ANY_LEVEL_SD = 5.0  # volts between areas, about a tap step
SWING_SHARE, LEVEL_DEGREES = 0.6, 12
ODD_METER = 0.002  # the chance that a member's level or clock is simply wrong

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Case:
    """One area's channels, as rows of the group's panel."""

    area: int
    references: Ints
    buses: Ints
    """The transformer's channels, which name the phases even if their clock is out."""
    asked: Ints
    decoys: Ints
    """Channels known not to belong, which show what gains chance gives."""


@dataclass(frozen=True)
class Hearing:
    panel: Panel
    heads: Flags
    steady: Flags
    supply: Supply
    cases: list[Case]
    final: bool
    """Whether to give phases and levels too, or only the gains."""
    own_decoys: bool = False
    """With too few areas to draw decoys from, they are the area's own curves, days later."""


def compare_group(hearing: Hearing) -> Columns:
    """Return a row for each channel that was asked about, or is a decoy, in each area."""
    curves = hearing.panel.read()
    local = local_part(curves, hearing.supply)
    results = [_compare_area(hearing, local, case) for case in hearing.cases]
    if hearing.final:
        supply_odds = _supply_odds(following(curves, hearing.supply))
        levels = np.array([np.median(local.level[case.references]) for case in hearing.cases])
        spreads = _level_spreads(local, hearing.cases, levels)
        for number, result in enumerate(results):
            row = result["row"]
            # The level of a meter at the end of a long line is as unsure as its drop is large.
            scale = np.hypot(spreads, SWING_SHARE * local.swing[row, None])
            fits = heavy_density(local.level[row, None] - levels, scale, LEVEL_DEGREES)
            anywhere = heavy_density(local.level[row] - np.median(levels), ANY_LEVEL_SD)
            ratio = fits[:, number] / (0.7 * fits.mean(1) + 0.3 * anywhere)
            result["level_odds"] = np.log(ratio + ODD_METER)
            result["level_gap"] = local.level[row] - levels[number]
            result["supply_odds"] = supply_odds[row]
    return joined(results)


def joined(results: list[Columns]) -> Columns:
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def _compare_area(hearing: Hearing, local: Local, case: Case) -> Columns:
    panel = hearing.panel
    real = np.unique(np.concatenate([case.references, case.buses, case.asked]))
    row = np.concatenate([real, case.decoys])
    curves, meter, seen = local.curves[row], panel.meter[row], local.seen[row]
    if hearing.own_decoys:
        _delay(curves[len(real) :], panel.days)
    samples = INDEPENDENT * (panel.step / 60) ** 0.5 * panel.samples
    references = np.searchsorted(real, case.references)
    heads = hearing.heads[row]
    match = match_area(
        curves, Rows(meter, heads, panel.cut[row] != 0, seen, samples * seen), references
    )
    decoy = np.arange(len(row)) >= len(real)
    result: Columns = {
        "row": row,
        "meter": meter,
        "side": np.sign(panel.cut[row]),
        "area": np.full(len(row), case.area),
        "gain": match.gain,
        "transformer_gain": match.transformer_gain,
    }
    if hearing.final:
        trusted = np.bincount(references, minlength=len(real)) > 0
        span = np.where(panel.cut[row] == 0, 1, seen)
        result |= {
            "decoy": decoy,
            "correlation": match.correlation,
            "nearest": panel.meter[case.references][match.nearest],
            "size": np.log(power(curves) / (seen * panel.samples + 1) + 1e-3),
            "few_areas": np.full(len(row), hearing.own_decoys),
            "span": span,
            "steady": hearing.steady[row],
            "references": np.full(len(row), len(references)),
            "phase": np.full((len(row), 3), np.nan),
        }
        count = len(real)
        result["phase"][:count] = phase_chances(
            curves[:count], meter[:count], panel.phase[real], trusted, heads[:count]
        )
    wanted = decoy.copy()
    wanted[np.searchsorted(real, case.asked)] = True
    return {name: values[wanted] for name, values in result.items()}


def _delay(curves: Floats, days: int) -> None:
    """Roll curves by whole days: the daily shape stays, and the tie to the area goes."""
    for number, curve in enumerate(curves):
        lag = 1 + number % (days - 1) if days > 1 else 0.5
        curve[:] = np.roll(curve, int(lag * len(curve) / days))


def _level_spreads(local: Local, cases: list[Case], levels: Floats) -> Floats:
    gaps = [
        np.abs(local.level[case.references] - level)
        for case, level in zip(cases, levels, strict=True)
    ]
    counts = np.array([len(gap) for gap in gaps])
    own = MAD_TO_SD * np.array([np.median(gap) for gap in gaps])
    pooled = (counts @ own + 20 * USUAL_LEVEL_SD) / (counts.sum() + 20)
    return (counts * own + 20 * pooled) / (counts + 20) * np.sqrt(1 + 4 / counts)


def _supply_odds(follows: Following) -> Floats:
    """Weigh a curve fed from this supply against one that is as likely fed from another."""
    here = heavy_density(follows.share - 1, np.hypot(0.12, follows.error))
    away = heavy_density(follows.share - 0.2, np.hypot(0.3, follows.error))
    return np.log(here / (here + away) + ODD_METER)
