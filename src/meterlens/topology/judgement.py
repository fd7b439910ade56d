"""What any method concludes about each meter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from meterlens.core.findings import Section
from meterlens.topology.arrays import Flags, Floats, Ints
from meterlens.topology.network import NOWHERE, Network

STATUSES = ("misplaced", "cannot_tell", "confirmed")
MISPLACED, CANNOT_TELL, CONFIRMED = range(3)


@dataclass(frozen=True)
class Judgement:
    """One value for each meter of the network. Transformers' values mean nothing."""

    status: Ints
    area: Ints
    """Where the meter is held to be: its recorded area, unless it is misplaced."""
    score: Floats
    reason: pl.Series
    phase: pl.Series
    since: Ints
    """The day on which it changed area, or 0."""
    before: Ints
    on_site: Flags
    facts: Mapping[str, pl.Series | Floats] = field(default_factory=dict)
    """The values that the reasons quote."""
    sections: Sequence[Section] = ()


def reasons(*clauses: tuple[str, Flags]) -> pl.Series:
    """Join, for each meter, the codes whose condition holds."""
    bits = sum(holds.astype(np.int64) << number for number, (_, holds) in enumerate(clauses))
    kinds, kind = np.unique(bits, return_inverse=True)
    codes = [
        "+".join(code for number, (code, _) in enumerate(clauses) if bit >> number & 1)
        for bit in kinds
    ]
    return pl.Series("reason", codes).gather(kind)


def with_site_verdicts(network: Network, judgement: Judgement) -> Judgement:
    """Let what a crew saw overrule the data, for the meters marked `on_site`."""
    seen, listed = judgement.on_site, network.recorded != NOWHERE
    named = network.meters["found_area"].is_not_null().to_numpy()
    right = listed & (network.home == network.recorded)
    status = np.select([right, listed | named], [CONFIRMED, MISPLACED], CANNOT_TELL)
    reason = reasons(
        ("site_right", right), ("site_other", ~right & named), ("site_none", ~right & ~named)
    )
    return replace(
        judgement,
        status=np.where(seen, status, judgement.status),
        area=np.where(seen, network.home, judgement.area),
        score=np.where(seen, status == MISPLACED, judgement.score),
        reason=reason.zip_with(pl.Series(seen), judgement.reason),
    )
