"""The default method: sum the log odds from voltage, energy and the ledger's other errors."""

import numpy as np

from meterlens.core.context import Context
from meterlens.core.message import Message
from meterlens.topology.accounts import Accounts
from meterlens.topology.arrays import Flags, Ints, split_by, sum_by
from meterlens.topology.choices import Choices
from meterlens.topology.network import NOWHERE, Network
from meterlens.topology.prior import links, prior_odds
from meterlens.topology.use import Use
from meterlens.topology.voltage.weigh import VoltageEvidence

ROUNDS = 3
IN_DOUBT = 0.02  # the chance of being elsewhere from which a meter is tried in other balances
WORTH_A_TRY = 0.5  # the gain in another balance from which any meter is tried there
LINKED = 0.3  # errors between two areas from which each is a candidate for the other's meters
NEVER_MOVED = 0.3  # the chance of being where it was before, from which a meter gets no date


def gather_evidence(
    network: Network,
    voltage: VoltageEvidence | None,
    use: Use | None,
    regions: list[Ints],
    context: Context,
) -> Choices:
    choices = Choices(network)
    if voltage:
        _add_voltage(choices, voltage)
    choices.prior = prior_odds(choices, choices.is_home * 1.0, searched=False)
    for _ in range(2):
        choices.prior = prior_odds(choices, choices.chances(), searched=False)
    if use and len((accounts := Accounts(choices, use, regions, context)).areas):
        _add_energy(choices, accounts, context)
    as_before = choices.chances() * (choices.area == choices.before[choices.meter])
    choices.since[sum_by(choices.meter, as_before, network.size) > NEVER_MOVED] = 0
    return choices


def _add_voltage(choices: Choices, voltage: VoltageEvidence) -> None:
    network = choices.network
    choices.add(voltage.meter, voltage.area)
    choices.voltage[choices.row(voltage.meter, voltage.area)] = voltage.odds
    choices.compared[voltage.meter] = True
    choices.since, choices.before = voltage.since.copy(), voltage.before
    # A verdict is fact as of its date; one without a date is taken to be current.
    outdated = network.dates(voltage.since) > network.meters["checked_at"].dt.date()
    choices.pinned &= ~((voltage.since > 0) & outdated.fill_null(False).to_numpy())


def _add_energy(choices: Choices, accounts: Accounts, context: Context) -> None:
    """Weigh the balances in rounds, each passing on what the others and the errors found say."""
    for number in range(ROUNDS):
        context.progress(Message("topology.step.energy"), number / ROUNDS)
        _widen(choices, accounts, choices.blind, search=number > 0)
        accounts.weigh(accounts.areas, learn=number < ROUNDS - 1)
    choices.recut[accounts.find_steps()] = True
    choices.energy[choices.recut[choices.meter]] = 0
    for number in range(ROUNDS - 1 if choices.recut.any() else 0):
        _widen(choices, accounts, choices.recut, search=number > 0)
        touched = np.intersect1d(accounts.areas, choices.area[choices.recut[choices.meter]])
        accounts.weigh(touched, learn=False)
    choices.prior = prior_odds(choices, choices.chances(), searched=True)


def _widen(choices: Choices, accounts: Accounts, meters: Flags, search: bool) -> None:
    """Give meters that voltage cannot place more areas to choose from, and renew the prior."""
    network, chances = choices.network, choices.chances()
    known, count = (choices.meter, choices.area), len(network.areas)
    settled = sum_by(choices.meter, chances * choices.is_home, network.size) > 1 - IN_DOUBT
    pairs, errors = links(choices, chances)
    one, other = np.divmod(pairs[errors > LINKED], count)
    members = split_by(np.where(meters, network.home, NOWHERE), count)
    if sources := [members[area] for area in np.append(one, other)]:
        targets = np.repeat(np.append(other, one), [len(each) for each in sources])
        choices.add(np.concatenate(sources), targets)
    if search:
        meter, area, gain = accounts.candidates(np.flatnonzero(meters))
        worthy = ~settled[meter] | (network.home[meter] == NOWHERE) | (gain > WORTH_A_TRY)
        choices.add(meter[worthy], area[worthy])
    widened = np.zeros(len(choices.meter))
    widened[choices.row(*known)] = chances
    choices.prior = prior_odds(choices, widened, searched=search or bool(choices.recut.any()))
