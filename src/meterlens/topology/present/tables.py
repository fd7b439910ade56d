"""The result's tables: customers, the work list, proposals, areas and daily loss."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterlens.core.findings import Table
from meterlens.core.message import Message
from meterlens.topology.arrays import Floats, sum_by
from meterlens.topology.judgement import CANNOT_TELL, MISPLACED, STATUSES, Judgement
from meterlens.topology.losses import Losses
from meterlens.topology.network import Network
from meterlens.topology.use import Use

NOT_CARRIED = ("meter_id", "area_id", "role", "feeder", "found_area", "checked_at")
FOR_THE_CREW = ("meter_box", "customer_no", "customer_name", "address")
LOSS_FORMATS = {"loss_before": ".2f", "loss_after": ".2f"}
LEAST_SHIFT = 1.0  # points of loss that a correction must remove to be part of the explanation


@dataclass(frozen=True)
class Outcome:
    network: Network
    judgement: Judgement
    use: Use | None
    losses: tuple[Losses, Losses] | None
    """By the ledger, and after the corrections."""
    band: tuple[float, float]


def customer_rows(outcome: Outcome) -> pl.DataFrame:
    """Return every customer with all that any table shows, the most urgent first."""
    network, judgement = outcome.network, outcome.judgement
    misplaced, moved = judgement.status == MISPLACED, judgement.since > 0
    found = pl.when("confirmed_on_site").then("_found").otherwise("suggested_area")
    return (
        pl.DataFrame(
            {
                "meter_id": network.meters["meter_id"],
                "recorded_area": network.meters["area_id"],
                "status": pl.Series(STATUSES).gather(judgement.status),
                "suggested_area": network.area_ids(judgement.area),
                "phase": judgement.phase,
                "score": judgement.score,
                "reason": judgement.reason,
                "moved_on": network.dates(judgement.since).set(pl.Series(~moved), None),
                "kwh_at_stake": np.where(misplaced, _energy_at_stake(outcome), np.nan),
                "confirmed_on_site": judgement.on_site,
                "_found": network.meters["found_area"],
                "_before": network.area_ids(judgement.before),
                "_meter": np.arange(network.size),
                "_order": judgement.status,
                **judgement.facts,
            }
        )
        .filter(~network.is_transformer)
        .with_columns(
            pl.col("score").round(4).fill_nan(None),
            pl.col("kwh_at_stake").round(2).fill_nan(None),
            suggested_area=pl.when(pl.col("status") == "misplaced").then(found),
        )
        .sort(
            ["_order", "kwh_at_stake", "score", "meter_id"],
            descending=[False, True, True, False],
            nulls_last=True,
        )
    )


def _energy_at_stake(outcome: Outcome) -> Floats:
    """Return the kWh of the period that the ledger books to the wrong area."""
    use, since = outcome.use, outcome.judgement.since[:, None]
    if use is None:
        return np.full(len(since), np.nan)
    wrong = (use.first_day + np.arange(use.days) >= since) | (since == 0)
    return np.where(use.read.any(1), ((use.forward + use.reverse) * wrong).sum(1), np.nan)


def customers_table(rows: pl.DataFrame) -> Table:
    shown = ["meter_id", "recorded_area", "status", "suggested_area", "phase", "score", "reason"]
    return _meter_table("customers", rows, shown)


def worklist_rows(network: Network, rows: pl.DataFrame) -> pl.DataFrame:
    """Return misplaced meters with the ledger's columns, by area and box, most energy first."""
    work = rows.filter(pl.col("status") == "misplaced")
    ledger = network.meters.drop(NOT_CARRIED)[work["_meter"]]
    work = work.hstack(
        ledger.rename({name: f"ledger_{name}" for name in ledger.columns if name in work})
    )
    stake = pl.col("kwh_at_stake").fill_null(0) + pl.col("score").fill_null(0) * 1e-3
    visit = ["confirmed_on_site", "_place"]
    box = [*visit, "meter_box"] if "meter_box" in work else visit
    return (
        work.with_columns(_place=pl.coalesce("recorded_area", "suggested_area"))
        .with_columns(
            _area_stake=-stake.sum().over(visit).round(6),
            _box_stake=-stake.sum().over(box).round(6),
        )
        .sort(visit[0], "_area_stake", "_place", "_box_stake", *box[2:], maintain_order=True)
    )


def worklist_table(work: pl.DataFrame) -> Table:
    crew = [name for name in FOR_THE_CREW if name in work]
    first = ["recorded_area", *crew, "meter_id", "suggested_area", "phase"]
    first += ["kwh_at_stake", "score", "moved_on", "confirmed_on_site", "reason"]
    work = work.select(*first, pl.exclude(*first, "status"))
    return _meter_table("worklist", work, [name for name in first if _says_something(work[name])])


def proposals_table(work: pl.DataFrame) -> Table:
    change = (
        pl.when(pl.col("suggested_area").is_null())
        .then(pl.lit("trace"))
        .when(pl.col("recorded_area").is_null())
        .then(pl.lit("add"))
        .otherwise(pl.lit("move"))
    )
    frame = work.select(
        "meter_id",
        *(["customer_no"] if "customer_no" in work else []),
        change.alias("change"),
        *("recorded_area", "suggested_area", "moved_on", "score", "confirmed_on_site"),
    ).sort("confirmed_on_site", descending=True, maintain_order=True)
    title, note = Message("topology.table.proposals"), Message("topology.note.proposals")
    return Table("proposals", title, frame, coded=["change"], formats={"score": ".2f"}, note=note)


def _meter_table(name: str, frame: pl.DataFrame, shown: list[str]) -> Table:
    return Table(
        name,
        Message(f"topology.table.{name}"),
        frame,
        coded=["status"] if "status" in frame else [],
        worded=["reason"],
        shown=shown,
        formats={"score": ".2f", "kwh_at_stake": ",.1f"},
    )


def _says_something(column: pl.Series) -> bool:
    return bool(column.any() if column.dtype == pl.Boolean else column.count())


def area_rows(outcome: Outcome) -> pl.DataFrame:
    network, judgement = outcome.network, outcome.judgement
    count, customers = len(network.areas), ~network.is_transformer
    misplaced = customers & (judgement.status == MISPLACED)
    before = after = np.full(count, np.nan)
    days = np.zeros(count, int)
    if outcome.losses:
        before, after = (losses.overall() for losses in outcome.losses)
        days = outcome.losses[1].computable.sum(1)
    counts = {
        "customers": sum_by(network.recorded, customers, count),
        "misplaced": sum_by(network.recorded, misplaced, count),
        "joining": sum_by(judgement.area, misplaced, count),
        "undecided": sum_by(network.recorded, customers & (judgement.status == CANNOT_TELL), count),
    }
    excess_before, excess = (np.abs(x - np.clip(x, *outcome.band)) for x in (before, after))
    explanation = np.select(
        [
            np.isnan(after),
            (excess == 0) & (excess_before > 0),
            excess == 0,
            (excess_before == 0),
            excess < excess_before - LEAST_SHIFT,
        ],
        ["not_computable", "explained", "normal", "uncovered+", "partly+"],
        "unexplained+",
    )
    cause = np.select([after > outcome.band[1], after < outcome.band[0]], ["high", "negative"], "")
    return pl.DataFrame(
        {
            "area_id": network.areas,
            **{name: values.astype(int) for name, values in counts.items()},
            "loss_before": before,
            "loss_after": after,
            "class_before": loss_classes(before, outcome.band),
            "class_after": loss_classes(after, outcome.band),
            "computable_days": days,
            "explanation": np.char.add(explanation, cause),
            "_area": np.arange(count),
            "_excess": np.fmax(np.fmax(excess_before, excess), 0),
        },
        nan_to_null=True,
    ).sort(["_excess", "misplaced", "area_id"], descending=[True, True, False])


def areas_table(network: Network, rows: pl.DataFrame, with_energy: bool) -> Table:
    if "area_name" in network.meters:
        names = network.meters.group_by("area_id").agg(pl.col("area_name").drop_nulls().first())
        rows = rows.join(names, "area_id", "left", maintain_order="left")
        rows = rows.select("area_id", "area_name", pl.exclude("area_id", "area_name"))
    visible = [name for name in rows.columns if not name.startswith("_")]
    return Table(
        "areas",
        Message("topology.table.areas"),
        rows,
        coded=["class_before", "class_after"],
        worded=["explanation"],
        shown=visible if with_energy else visible[: visible.index("loss_before")],
        formats=LOSS_FORMATS,
    )


def daily_loss_table(outcome: Outcome) -> Table:
    assert outcome.use
    assert outcome.losses
    network, use = outcome.network, outcome.use
    area, day = np.divmod(np.arange(len(network.areas) * use.days), use.days)
    before, after = (losses.daily().ravel() for losses in outcome.losses)
    frame = pl.DataFrame(
        {
            "area_id": network.areas.gather(area),
            "date": network.dates(use.first_day + day),
            "loss_before": before,
            "loss_after": after,
            "class_before": loss_classes(before, outcome.band),
            "class_after": loss_classes(after, outcome.band),
        },
        nan_to_null=True,
    )
    title, coded = Message("topology.table.daily_loss"), ["class_before", "class_after"]
    return Table("daily_loss", title, frame, coded=coded, formats=LOSS_FORMATS)


def loss_classes(loss: Floats, band: tuple[float, float]) -> pl.Series:
    code = np.select([np.isnan(loss), loss < band[0], loss > band[1]], [0, 1, 2], 3)
    return pl.Series(["not_computable", "negative", "high", "normal"]).gather(code)
