"""Re-cuts that only energy can show: a step in an area's loss that some of its meters explain."""

from dataclasses import dataclass, replace

import numpy as np

from meterlens.topology.arrays import Flags, Floats
from meterlens.topology.balance import Weighed, weigh_balance
from meterlens.topology.likelihood import Balance

FEWEST_DAYS = 3  # on each side of the step
LEAST_Z = 2.0  # of a step that is worth a trial
LEAST_GAIN = 12.0  # log odds by which a re-cut must beat every account without one
USUAL_MOVERS = 4


@dataclass(frozen=True)
class Trial:
    balance: Balance
    free: Flags
    """Members that only energy can place, and that may have left."""
    weighed: Weighed
    day: int | None
    """Of a re-cut that voltage has already shown."""


def try_steps(trials: list[Trial]) -> list[tuple[int, Flags] | None]:
    return [_try_step(trial) for trial in trials]


def _try_step(trial: Trial) -> tuple[int, Flags] | None:
    """Return the day of a re-cut and the meters in question from then on, if there was one."""
    balance, free, weighed = trial.balance, trial.free, trial.weighed
    gone = free & (balance.prior + weighed.odds < 0)
    day = trial.day or _step_day(weighed.best.residual - gone @ balance.use, weighed.best.precision)
    if day is None:
        return None
    best, least = None, weighed.score + (0 if trial.day else LEAST_GAIN)
    # Meters that seem never to have belonged may be part of the re-cut, or strangers besides it.
    for doubted in (free, free & ~gone)[: 1 + gone.any()]:
        earlier = balance.use * doubted[:, None] * (np.arange(len(balance.loss)) < day)
        stepped = replace(
            balance,
            loss=balance.loss - earlier.sum(0),
            use=balance.use - earlier,
            prior=np.where(
                doubted, np.log(1 + (balance.prior > 0).sum() / USUAL_MOVERS), balance.prior
            ),
        )
        if (score := weigh_balance(stepped).score) > least:
            best, least = (day, doubted), score
    return best


def _step_day(loss: Floats, precision: Floats) -> int | None:
    """Return the day on which loss fell most clearly: meters that leave are still billed here."""
    days = np.arange(FEWEST_DAYS, len(loss) - FEWEST_DAYS + 1)
    steps = (np.arange(len(loss)) >= days[:, None]) * -1.0
    weighted = steps @ precision
    z = weighted @ loss / np.sqrt((weighted * steps).sum(1))
    return int(days[z.argmax()]) if len(days) and z.max() > LEAST_Z else None
