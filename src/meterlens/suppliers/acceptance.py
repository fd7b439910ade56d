"""What every method reports: each meter's verdicts, the failures, and each batch's acceptance."""

from typing import Any

import numpy as np
import polars as pl

from meterlens.core.findings import Figure, Table
from meterlens.core.message import Message
from meterlens.metrology.verdicts import CANNOT_TELL, FAIL, rounded
from meterlens.suppliers.deliveries import PLACE, Deliveries, totals
from meterlens.suppliers.words import some, text

ACCEPTANCE = pl.Enum(["rejected", "cannot_tell", "accepted"])
EXACTLY = 1e-9  # so that 98 of 100 meets a rate of 0.98


def accept(lots: pl.DataFrame, pass_rate: float) -> pl.DataFrame:
    """Add each lot's `pass_rate` under the purchase rule, its `acceptance` and a `_doubt`."""
    allowed = (1 - pass_rate + EXACTLY) * pl.col("meters")
    failed, unjudged = pl.col("purchase_failed"), pl.col("purchase_unjudged")
    rejected, unsure = failed > allowed, failed + unjudged > allowed
    return lots.with_columns(
        pass_rate=pl.when(unjudged < pl.col("meters")).then(1 - failed / pl.col("meters")),
        acceptance=pl.when(rejected)
        .then(pl.lit("rejected"))
        .when(unsure)
        .then(pl.lit("cannot_tell"))
        .otherwise(pl.lit("accepted"))
        .cast(ACCEPTANCE),
        _doubt=pl.when(rejected & (failed - pl.col("purchase_on_suspect") <= allowed))
        .then(pl.lit("retest_first"))
        .when(unsure & ~rejected)
        .then(pl.lit("unjudged")),
    )


def meters_table(deliveries: Deliveries, pattern: pl.Series) -> Table:
    legal, purchase = deliveries.legal.codes, deliveries.purchase.codes
    urgency = np.select([legal == FAIL, purchase == FAIL, legal == CANNOT_TELL], [0, 1, 2], 3)
    names = ["meter_id", "manufacturer", "batch", "accuracy_class", "verdict", "purchase"]
    frame = deliveries.meters.select(*names, pattern=pattern)
    frame = frame[np.argsort(urgency.astype(np.int8), kind="stable")]
    return Table("meters", text("table.meters"), frame, coded=["verdict", "purchase", "pattern"])


def failures_table(deliveries: Deliveries) -> Table:
    """List each meter that fails the law or the purchase rule, with its worst reading."""
    errors, limits = deliveries.errors, deliveries.limits
    rows = np.union1d(deliveries.legal.failing, deliveries.purchase.failing)
    readings = errors.readings[rows]
    cells = limits.regime[readings["test"].to_numpy()], readings["point"].to_numpy()
    readings = readings.with_columns(
        load_point=errors.points["name"].gather(readings["point"]),
        rounded=rounded(readings["error"], limits.step()[cells]),
        limit=pl.Series(limits.limit()[cells], nan_to_null=True),
        illegal=np.isin(rows, deliveries.legal.failing),
    )
    excess = pl.col("error").abs() / pl.col("limit").fill_null(1)
    worst = readings.sort("illegal", excess, "load_point").unique("test", keep="last")
    frame = deliveries.meters[worst["test"]].hstack(
        worst.select("load_point", "error", "rounded", "limit")
    )
    frame = frame.select(
        *("meter_id", "manufacturer", "batch", "verdict", "purchase"),
        *("load_point", "error", "rounded", "limit", "tested_at", *PLACE),
        *["on_suspect"] * deliveries.has_bench,
    ).with_columns(pl.col(pl.Categorical).cast(pl.String))
    frame = frame.sort(pl.col("verdict") != "fail", "manufacturer", "batch", "meter_id")
    return Table(
        "failures",
        text("table.failures"),
        frame,
        coded=["verdict", "purchase"],
        shown=[name for name in filled(frame) if name not in ("tested_at", "line")],
        formats={"error": "+.4f", "rounded": "+.2f", "limit": ".2f"},
        note=text("note.failures"),
    )


def filled(frame: pl.DataFrame) -> list[str]:
    """Return the columns worth showing."""
    has_values = [column.name for column in frame if column.null_count() < frame.height]
    return [name for name in has_values if not name.startswith("_")]


def rule(deliveries: Deliveries, pass_rate: float) -> Message:
    name = "rule.own" if deliveries.own_limits else "rule.share"
    return text(name, share=deliveries.share * 100, rate=pass_rate * 100)


def verdict_sentence(deliveries: Deliveries, lots: pl.DataFrame) -> Message:
    counts = summary(deliveries, lots)
    if counts["unjudged"] == counts["meters"]:
        return text("answer.unjudged", **counts)
    if not counts["batches"]:
        return text("answer.failed", **counts)
    if counts["rejected"] or not (lots["acceptance"] == "accepted").all():
        return text("answer.rejected", **counts)
    return text("answer.accepted", **counts)


def actions(deliveries: Deliveries, lots: pl.DataFrame) -> list[Message]:
    counts, steps = summary(deliveries, lots), []
    rejected = lots.filter(acceptance="rejected").drop_nulls("batch")
    if on_suspect := deliveries.lots["purchase_on_suspect"].sum():
        steps.append(text("action.retest", count=on_suspect))
    if names := lot_names(rejected.filter(pl.col("_doubt").is_not_null())):
        steps.append(text("action.hold", names=some(names)))
    if names := lot_names(rejected.filter(pl.col("_doubt").is_null())):
        steps.append(text("action.reject", names=some(names)))
    if proven := counts["failed"] - deliveries.lots["failed_on_suspect"].sum():
        steps.append(text("action.return_rest" if on_suspect else "action.return", count=proven))
    if classless := deliveries.meters["accuracy_class"].null_count():
        steps.append(text("action.give_class", count=classless))
    if counts["unjudged"] > classless:
        steps.append(text("action.unjudged", count=counts["unjudged"] - classless))
    return steps


def figures(deliveries: Deliveries, lots: pl.DataFrame) -> list[Figure]:
    counts = summary(deliveries, lots)
    names = ["meters", "manufacturers"]
    if counts["unjudged"] < counts["meters"]:
        names += ["failed", "purchase_failed", *["rejected"] * bool(counts["batches"])]
    names += ["unjudged"] * bool(counts["unjudged"])
    tones: dict[str, Any] = {"failed": "bad", "rejected": "bad", "purchase_failed": "warning"}
    return [
        Figure(
            text(f"figure.{name}"), f"{counts[name]:,}", tones.get(name) if counts[name] else None
        )
        for name in names
    ]


def summary(deliveries: Deliveries, lots: pl.DataFrame) -> dict[str, int]:
    names = ("meters", "failed", "unjudged", "purchase_failed")
    batches = lots.drop_nulls("batch")
    return {name: int(deliveries.lots[name].sum()) for name in names} | {
        "manufacturers": lots["manufacturer"].n_unique(),
        "batches": batches.height,
        "rejected": int((batches["acceptance"] == "rejected").sum()),
    }


def lot_names(lots: pl.DataFrame) -> list[str]:
    names = pl.concat_str("manufacturer", "batch", separator=" ", ignore_nulls=True)
    return lots.select(names).to_series().unique(maintain_order=True).to_list()


def batch_columns(deliveries: Deliveries) -> list[str]:
    return [
        *("batch", "manufacturer", "accuracy_class", "first_tested", "meters", "failed"),
        *["failed_on_suspect"] * deliveries.has_bench,
        *("purchase_failed", "pass_rate", "acceptance"),
    ]


def count_columns(deliveries: Deliveries) -> list[str]:
    on_suspect = ["failed_on_suspect"] * deliveries.has_bench
    return ["meters", "failed", *on_suspect, "unjudged", "purchase_failed", "batches"]


def one_row_each(by_class: pl.DataFrame, deliveries: Deliveries) -> pl.DataFrame:
    """Give each manufacturer the counts of all its meters, and its rating in one class.

    That is the largest class in which it is rated, so that most are compared in the same one.
    """
    counts = totals(deliveries.lots, "manufacturer")
    rows = by_class.with_row_index("order").sort(pl.col("rank").is_null(), "order")
    rows = rows.unique("manufacturer", keep="first", maintain_order=True).drop("order")
    return rows.update(counts, on="manufacturer")
