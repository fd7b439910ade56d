"""The odds of each kind of ledger error, learnt from the errors found so far."""

import numpy as np

from meterlens.topology.arrays import Floats, Ints, sum_by
from meterlens.topology.choices import Choices
from meterlens.topology.network import NOWHERE, Network

# Shares of customers fed from outside the data and from another of its areas, before the data's own
# errors are counted; and the number of customers that these guesses are worth.
OUTSIDE_RATE, INSIDE_RATE, GUESS_WEIGHT = 0.008, 0.015, 150
ERRORS_AN_AREA = 0.1  # besides those in proportion to its size
UNLINKED_SHARE = 0.6  # of errors within the data, those between areas with no other error found
# Areas that border each other swap customers. A first error between two areas shows the border, and
# leads one to expect another; each further one adds less, and less still in the other direction.
BORDER, SAME_WAY, OTHER_WAY, MOST_LINKED = 1.0, 0.6, 0.15, 4.0
SMALLEST_AREA = 10  # added to an area's size when those errors are shared among its customers
COUNTED = 0.05  # the chance from which an error counts towards a link
# The chances that a meter's true area would not be among its candidates.
UNSEEN_BY_VOLTAGE, UNSEEN_BY_ENERGY = 0.25, 0.3
BOX_ODDS = 0.4  # never enough, without evidence of its own, to call a meter misplaced
RECUT_ODDS = 0.05
UNLISTED_OUTSIDE = 0.3
# A ledger omits a few of its areas' meters. Many more mean that the readings cover other areas.
USUALLY_UNLISTED, A_FEW = 0.02, 3


def links(choices: Choices, chances: Floats) -> tuple[Ints, Floats]:
    """Return pairs of areas, as recorded × count + true, and the errors expected in each."""
    recorded, area = choices.network.recorded[choices.meter], choices.area
    moved = (area != recorded) & (area != NOWHERE) & (recorded != NOWHERE) & (chances > COUNTED)
    keys = recorded[moved] * len(choices.network.areas) + area[moved]
    pairs, pair = np.unique(keys, return_inverse=True)
    return pairs, sum_by(pair, chances[moved], len(pairs))


def prior_odds(choices: Choices, chances: Floats, searched: bool) -> Floats:
    """Return each choice's log odds against the ledger, leaving the meter's own error out.

    `searched` says whether other areas' balances have been searched for meters without voltage.
    """
    network, area, count = choices.network, choices.area, len(choices.network.areas)
    recorded, compared = network.recorded[choices.meter], choices.compared[choices.meter]
    listed, nowhere = recorded != NOWHERE, area == NOWHERE
    size = np.maximum(sum_by(network.recorded, ~network.is_transformer, count), 1)
    here, share = size[recorded], size[area] / size.sum()
    wrong = chances * (listed & (area != recorded))

    # Rates come from the meters that voltage can place, if any: the others' errors mostly hide.
    heard = compared | ~compared.any()
    customers = (heard & listed & nowhere).sum() + GUESS_WEIGHT
    outside = (wrong[heard & nowhere].sum() + OUTSIDE_RATE * GUESS_WEIGHT) / customers
    inside = (wrong[heard & ~nowhere].sum() + INSIDE_RATE * GUESS_WEIGHT) / customers
    small = 1 + ERRORS_AN_AREA / (here * (inside + outside))
    anywhere = inside * UNLINKED_SHARE * small * (count > 1)
    linked = _linked_errors(choices, chances, wrong) / (here + SMALLEST_AREA)
    there = anywhere * share + linked + _box_odds(choices, wrong)

    gone = sum_by(recorded, wrong * nowhere, count)[recorded] - wrong
    unseen = np.where(
        compared, UNSEEN_BY_VOLTAGE, UNSEEN_BY_ENERGY if searched else 1 / UNLINKED_SHARE
    )
    away = outside * small * (1 + gone) / (1 + outside * here) + anywhere * unseen
    away += RECUT_ODDS * choices.recut[choices.meter]
    odds = np.select(
        [~listed & nowhere, ~listed, area == recorded, nowhere],
        [UNLISTED_OUTSIDE * max(1, surplus_unlisted(network)), share, 1, away],
        there,
    )
    return np.log(np.maximum(odds, 1e-9))


def surplus_unlisted(network: Network) -> float:
    """Return how many times as many meters are unlisted as a ledger usually omits."""
    unlisted = int((network.recorded == NOWHERE).sum())
    return unlisted / (USUALLY_UNLISTED * (network.size - unlisted) + A_FEW)


def _linked_errors(choices: Choices, chances: Floats, wrong: Floats) -> Floats:
    recorded, count = choices.network.recorded[choices.meter], len(choices.network.areas)
    pairs, errors = links(choices, chances)
    same = _look_up(pairs, errors, recorded * count + choices.area) - wrong * (chances > COUNTED)
    other = _look_up(pairs, errors, choices.area * count + recorded)
    expected = BORDER * np.minimum(same + other, 1) + SAME_WAY * same + OTHER_WAY * other
    return np.clip(expected, 0, MOST_LINKED)


def _box_odds(choices: Choices, wrong: Floats) -> Floats:
    """A meter box hangs on one line: if most of its placed meters are wrong, so may the rest be."""
    network, placed = choices.network, choices.compared | choices.pinned
    box, flagged = network.box[choices.meter], wrong > 0.5
    keys = choices.keys(box, choices.area)
    found, errors = np.unique(keys[flagged & (box >= 0)], return_counts=True)
    mates = _look_up(found, errors * 1.0, keys) - flagged
    others = sum_by(network.box, placed, network.size)[box] - placed[choices.meter]
    return BOX_ODDS * ((box >= 0) & (mates > 0) & (2 * mates > others))


def _look_up(keys: Ints, values: Floats, wanted: Ints) -> Floats:
    place = np.searchsorted(keys, wanted)
    return np.append(values, 0)[place] * (np.append(keys, -1)[place] == wanted)
