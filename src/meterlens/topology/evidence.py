"""The default method: sum the log odds from voltage, energy and the ledger's other errors."""

from dataclasses import dataclass

import numpy as np

from meterlens.core.context import Context
from meterlens.core.message import Message
from meterlens.topology.accounts import Accounts
from meterlens.topology.arrays import Flags, Floats, Ints, split_by, sum_by
from meterlens.topology.choices import Choices
from meterlens.topology.network import Network
from meterlens.topology.use import Use
from meterlens.topology.voltage.survey import Survey
from meterlens.topology.voltage.weigh import VoltageEvidence, weigh_voltage

ROUNDS = 3
IN_DOUBT = 0.02  # the chance of being elsewhere from which other balances are searched
LINKED = 0.3  # errors between two areas from which each is a candidate for the other's meters


@dataclass(frozen=True)
class Evidence:
    choices: Choices
    voltage: VoltageEvidence | None
    since: Ints
    """The day on which each meter changed area, or 0."""
    before: Ints


def gather_evidence(
    network: Network, survey: Survey | None, use: Use | None, context: Context
) -> Evidence:
    choices = Choices.at_home(network)
    since, before, voltage = np.zeros(network.size, int), network.home.copy(), None
    if survey:
        context.progress(Message("topology.step.voltage"))
        voltage = weigh_voltage(network, survey, context)
        choices.add(voltage.meter, voltage.area)
        choices.voltage[choices.row(voltage.meter, voltage.area)] = voltage.odds
        choices.compared[voltage.meter] = True
        since, before = voltage.since, voltage.before
        choices.pinned &= ~_moved_after_visit(network, since)
    choices.learn_prior(choices.is_home * 1.0, searched=False)
    for _ in range(2):
        choices.learn_prior(choices.chances(), searched=False)
    if use:
        regions: list[Ints] = [np.arange(len(network.areas))]
        accounts = Accounts(network, use, survey.groups if survey else regions)
        if accounts.open.any():
            _add_energy(choices, accounts, since, before, context)
    as_before = choices.chances() * (choices.area == before[choices.meter])
    since[sum_by(choices.meter, as_before, network.size) > 0.3] = 0
    return Evidence(choices, voltage, since, before)


def _add_energy(
    choices: Choices, accounts: Accounts, since: Ints, before: Ints, context: Context
) -> None:
    """Weigh the balances in rounds, each passing on what the others and the errors found say."""

    def weigh(searched: bool) -> None:
        choices.learn_prior(_widen(choices, accounts, since, searched), searched)
        accounts.weigh(choices, since, before, context)

    for number in range(ROUNDS):
        context.progress(Message("topology.step.energy"), number / ROUNDS)
        weigh(searched=number > 0)
    choices.recut = accounts.find_steps(choices, since, before, context)
    if choices.recut.any():
        choices.energy[choices.recut[choices.meter]] = 0
        for number in range(ROUNDS):
            weigh(searched=number > 0)
    choices.learn_prior(choices.chances(), searched=True)


def _moved_after_visit(network: Network, since: Ints) -> Flags:
    """A verdict is fact as of its date; one without a date is taken to be current."""
    return (since > 0) & (network.dates(since) > network.meters["checked_at"].dt.date()).fill_null(
        False
    ).to_numpy()


def _widen(choices: Choices, accounts: Accounts, since: Ints, search: bool) -> Floats:
    """Give meters without voltage more areas to choose from; return the chances so far."""
    network, chances = choices.network, choices.chances()
    known = choices.meter, choices.area
    blind = ~network.is_transformer & ~choices.compared & ~choices.pinned
    pairs, errors = choices.links(chances)
    one, other = np.divmod(pairs[errors > LINKED], len(network.areas))
    members = split_by(np.where(blind, network.home, -1), len(network.areas))
    sources = [members[area] for area in np.append(one, other)]
    if sources:
        sizes = [len(meters) for meters in sources]
        choices.add(np.concatenate(sources), np.repeat(np.append(other, one), sizes))
    if search:
        settled = chances * ((known[1] == network.home[known[0]]) & (known[1] >= 0))
        doubtful = blind & (sum_by(known[0], settled, network.size) < 1 - IN_DOUBT)
        choices.add(*accounts.candidates(np.flatnonzero(doubtful), network.home, since))
    widened = np.zeros(len(choices.meter))
    widened[choices.row(*known)] = chances
    return widened
