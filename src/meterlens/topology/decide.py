"""From the default method's odds to a status, an area, a phase and a reason for each meter."""

import numpy as np
import polars as pl

from meterlens.topology.arrays import Flags, Floats, best_by
from meterlens.topology.choices import Choices
from meterlens.topology.judgement import CANNOT_TELL, CONFIRMED, MISPLACED, Judgement, reasons
from meterlens.topology.network import NOWHERE, PHASES
from meterlens.topology.use import Use
from meterlens.topology.voltage.weigh import VoltageEvidence

MOST_DOUBT = 0.05  # the chance of being misplaced up to which a meter can be confirmed
SUPPORT = 0.7  # log odds, about 2 to 1, from which evidence is worth a mention
LINKED = np.log(0.004)  # prior odds of an area that only other errors give
SAME_BOX = np.log(0.34)  # and that only a misplaced meter in the same box gives
LEVEL_GAP = 3.0  # volts
SURE_PHASE = 0.9


def decide(
    choices: Choices, voltage: VoltageEvidence | None, use: Use | None, least: float
) -> Judgement:
    """Call a meter misplaced from a probability of `least`; confirm it only on evidence."""
    network = choices.network
    chances, listed = choices.chances(), network.recorded != NOWHERE
    on_record = choices.area == network.recorded[choices.meter]
    own = best_by(choices.meter, on_record * 1.0, network.size)
    rival = best_by(choices.meter, np.where(on_record, -1, chances), network.size)
    score = np.where(listed, 1 - chances[own], chances[rival] * (rival != own))
    located = (choices.area[rival] != NOWHERE) & (chances[rival] > 0.5 * score)
    other = np.where(located, choices.area[rival], NOWHERE)

    def lead(odds: Floats) -> Floats:
        return odds[own] - odds[rival] * (rival != own)

    by_voltage, by_energy = lead(choices.voltage), lead(choices.energy)
    supported = np.maximum(by_voltage + by_energy, (choices.voltage + choices.energy)[own])
    misplaced = score >= least
    confirmed = listed & (score <= MOST_DOUBT) & (supported > SUPPORT)
    unsure = ~misplaced & ~confirmed
    suspect = unsure & (score > MOST_DOUBT) & (listed | (score > 0.3))
    against, blind = misplaced | suspect, ~choices.compared
    area = np.where(misplaced, other, network.recorded)
    correlation, level, phase = _voltage_columns(choices, voltage)
    read = use.read.any(1) if use else np.zeros(network.size, bool)
    idle = read & (use.forward.max(1) < 0.1) if use else read
    moved, stray = choices.since > 0, listed & against & (choices.voltage[own] < -SUPPORT)
    drawn = against & located & (choices.voltage[rival] > SUPPORT) & (by_voltage < 0)
    needs_company = against & located & listed & (choices.prior[rival] > LINKED) & ~drawn
    silent = unsure & ~suspect
    reason = reasons(
        ("unlisted", ~listed),
        ("suspect", suspect),
        ("moved_out", against & moved),
        ("moved_in", ~against & moved),
        ("voltage_rival", drawn & listed),
        ("voltage_places", drawn & ~listed),
        ("voltage_stray", stray & ~drawn),
        ("level", stray & (np.abs(level[own]) > LEVEL_GAP)),
        ("energy_without", against & listed & (choices.energy[own] < -SUPPORT)),
        ("energy_rival", against & located & (choices.energy[rival] > SUPPORT)),
        ("box", needs_company & (choices.prior[rival] > SAME_BOX)),
        ("linked", needs_company & (choices.prior[rival] <= SAME_BOX)),
        ("no_area", misplaced & ~located | silent & ~listed),
        ("voltage_fits", confirmed & (np.maximum(by_voltage, choices.voltage[own]) > SUPPORT / 2)),
        ("energy_fits", confirmed & (np.maximum(by_energy, choices.energy[own]) > SUPPORT / 2)),
        ("no_voltage", silent & blind),
        ("weak_voltage", silent & ~blind & listed),
        ("no_energy", silent & ~read),
        ("idle", silent & idle),
        ("weak_energy", silent & read & ~idle & listed),
    )
    return Judgement(
        status=np.select([misplaced, confirmed], [MISPLACED, CONFIRMED], CANNOT_TELL),
        area=area,
        score=np.clip(score, 0, 1),
        reason=reason,
        phase=_phases(phase[np.where(misplaced, rival, own)], network.three_phase),
        since=choices.since,
        before=choices.before,
        on_site=choices.pinned,
        facts={
            "_rival": network.area_ids(other),
            "_own_correlation": correlation[own],
            "_rival_correlation": correlation[rival],
            "_level": level[own],
        },
    )


def _voltage_columns(
    choices: Choices, voltage: VoltageEvidence | None
) -> tuple[Floats, Floats, Floats]:
    """Return the correlation, level gap and phase chances of every choice; NaN if not compared."""
    count = len(choices.meter)
    correlation, level = np.full((2, count), np.nan)
    phase = np.full((count, 3), np.nan)
    if voltage:
        row = choices.row(voltage.meter, voltage.area)
        correlation[row], level[row] = voltage.correlation, voltage.level_gap
        phase[row] = voltage.phase
    return correlation, level, phase


def _phases(chances: Floats, three_phase: Flags) -> pl.Series:
    sure = np.nan_to_num(chances).max(1) >= SURE_PHASE
    code = np.select([three_phase, sure], [3, np.nan_to_num(chances).argmax(1)], 4)
    return pl.Series("phase", [*PHASES, "ABC", None]).gather(code)
