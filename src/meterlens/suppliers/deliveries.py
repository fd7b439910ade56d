"""The meters delivered, with their two verdicts, counted by batch.

A lot is the meters of one class, manufacturer and batch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from meterlens.core.data import Errors
from meterlens.core.findings import LeftOut
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.metrology.verdicts import Limits, Verdicts, judge, legal_limits
from meterlens.suppliers.first_tests import first_verification, set_aside

USUAL_PURCHASE_SHARE = 0.6
LOT = ["accuracy_class", "manufacturer", "batch"]
PLACE = ["line", "unit", "position"]
COUNTS = ["meters", "failed", "failed_on_suspect", "unjudged", "purchase_failed"]


@dataclass(frozen=True)
class Deliveries:
    errors: Errors
    """One test for each meter."""
    limits: Limits
    legal: Verdicts
    purchase: Verdicts
    share: float
    own_limits: bool
    """Whether the export's limits are the purchase rule, where it gives them."""
    has_bench: bool
    meters: pl.DataFrame
    """The tests, with the active `accuracy_class`, `verdict`, `purchase`, `on_suspect`, `lot`."""
    lots: pl.DataFrame
    """Numbered by `lot`, in order of class, manufacturer and time, with their counts."""
    left_out: list[LeftOut]


def receive(errors: Errors, bench: pl.DataFrame | None, options: Mapping[str, Any]) -> Deliveries:
    errors, left_out = first_verification(errors)
    nameless = errors.tests["manufacturer"].is_null()
    if nameless.all():
        raise InputError(Message("suppliers.problem.no_manufacturer"))
    left_out += set_aside("no_manufacturer", errors.tests, nameless.arg_true())

    limits = legal_limits(errors, options)
    share = options["purchase_share"] or USUAL_PURCHASE_SHARE
    own = options["purchase_share"] is None and "limit_high" in errors.readings.columns
    legal, purchase = judge(errors, limits), judge(errors, limits, share, own)
    active = pl.Series(
        [name and name.partition("(")[0] for name in limits.classes], dtype=pl.String
    )
    meters = errors.tests.with_columns(
        accuracy_class=active.cast(pl.Categorical).gather(limits.regime),
        verdict=legal.names(),
        purchase=purchase.names(),
        on_suspect=_on_suspect(errors.tests, bench),
    )
    lots = _count(meters)
    meters = meters.join(lots.select(*LOT, "lot"), on=LOT, nulls_equal=True, maintain_order="left")
    lots = lots.with_columns(pl.col(LOT).cast(pl.String))
    return Deliveries(
        errors, limits, legal, purchase, share, own, bench is not None, meters, lots, left_out
    )


def totals(lots: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Add up the counts of the lots that have a manufacturer, keeping their order."""
    named = lots.drop_nulls("manufacturer").group_by(keys, maintain_order=True)
    return named.agg(pl.col(COUNTS).sum(), batches=pl.col("batch").drop_nulls().n_unique())


def _on_suspect(tests: pl.DataFrame, bench: pl.DataFrame | None) -> pl.Series:
    """Whether each meter was tested on a suspect position, after its fault began."""
    if bench is None:
        return pl.Series(np.zeros(tests.height, bool))
    suspects = (
        bench.filter(pl.col("status") == "suspect")
        .group_by(pl.col(PLACE).cast(pl.String).cast(pl.Categorical))
        .agg(pl.col("since").cast(pl.Datetime).min(), suspect=pl.lit(True))
    )
    joined = tests.select(*PLACE, "tested_at").join(
        suspects, on=PLACE, how="left", nulls_equal=True, maintain_order="left"
    )
    begun = (pl.col("tested_at") >= pl.col("since")).fill_null(True)
    return joined.select(pl.col("suspect").fill_null(False) & begun).to_series()


def _count(meters: pl.DataFrame) -> pl.DataFrame:
    failed, refused = pl.col("verdict") == "fail", pl.col("purchase") == "fail"
    lots = meters.group_by(LOT).agg(
        meters=pl.len(),
        failed=failed.sum(),
        failed_on_suspect=(failed & pl.col("on_suspect")).sum(),
        unjudged=(pl.col("verdict") == "cannot_tell").sum(),
        purchase_failed=refused.sum(),
        purchase_on_suspect=(refused & pl.col("on_suspect")).sum(),
        purchase_unjudged=(pl.col("purchase") == "cannot_tell").sum(),
        first_tested=pl.col("tested_at").min().dt.date(),
    )
    accuracy, manufacturer, batch = (pl.col(name).cast(pl.String) for name in LOT)
    lots = lots.sort(accuracy, manufacturer, "first_tested", batch, nulls_last=True)
    return lots.with_columns(pl.col(pl.UInt32).cast(pl.Int64)).with_row_index("lot")
