"""The tables of meters, and of batches and stations ranked by risk."""

import numpy as np
import polars as pl

from meterlens.core.findings import Table
from meterlens.core.message import Message
from meterlens.grade.forecast import Forecast
from meterlens.grade.grading import Grading, Stability
from meterlens.grade.measure import Meters
from meterlens.grade.removal import UNFAIR

CARRIED = ("manufacturer", "batch", "station")
CHECK_FIRST = 0.1  # of the meters in service
HIGH = 1.5  # times the fleet's risk
EVIDENCE_TO_REPLACE, LITTLE_EVIDENCE = 30, 10  # returned meters

risk, grade = pl.col("risk"), pl.col("grade")


def every_meter(
    meters: Meters, grading: Grading, stability: Stability, forecast: Forecast
) -> pl.DataFrame:
    """Return each meter's facts and grade: those in service first, the riskiest at the top."""
    carried = [meters.record[name] for name in CARRIED if name in meters.record]
    frame = meters.facts.with_columns(*carried, _in_service=meters.in_service)
    frame = frame.with_columns(_fair=~meters.unfair & meters.measured)
    measured = frame.filter(meters.measured).with_columns(
        basis=pl.lit("measured"),
        grade=grading.grades,
        risk=grading.worse.astype(float),
        reason=pl.concat_str(
            pl.when(pl.col("drift").is_null())
            .then(pl.lit("return_only"))
            .otherwise(pl.lit("tests")),
            pl.when(pl.Series(stability.borderline)).then(pl.lit("borderline")),
            separator="+",
            ignore_nulls=True,
        ),
    )
    worst = max(len(grading.centres), 2)
    predicted = frame.filter(~meters.measured).with_columns(
        *forecast.reasons,
        basis=pl.lit("predicted"),
        grade=np.where(forecast.risk.round(5) > 0.5, worst, 1),
        risk=forecast.risk.round(5),
    )
    frame = pl.concat([predicted, measured], how="diagonal_relaxed")
    frame = frame.sort(
        "_in_service", "risk", "mean_abs_return", descending=True, maintain_order=True
    )
    return frame.with_columns(advice=_advice(_predicts(forecast)))


def grades_table(frame: pl.DataFrame) -> Table:
    first = ["meter_id", "basis", "grade", "risk", "advice", "reason"]
    carried = [name for name in CARRIED if name in frame]
    measures = ["mean_abs_first", "mean_abs_return"]
    return Table(
        "grades",
        Message("grade.meters.table"),
        frame.select(*first, *carried, *measures, "verdict", "^_(name|value|times)_.*$"),
        coded=("basis", "advice", "verdict"),
        worded=("reason",),
        shown=[*first, *carried[1:2]],
        formats={"risk": ".0%", **dict.fromkeys(measures, ".3f")},
    )


def ranking(frame: pl.DataFrame, by: str, forecast: Forecast) -> Table:
    """Rank the batches or the stations by the mean risk of their meters in service."""
    live, fair = pl.col("_in_service"), pl.col("_fair")
    about = ["manufacturer"] if by == "batch" and "manufacturer" in frame else []
    groups = (
        frame.drop_nulls(by)
        .group_by(by)
        .agg(
            pl.col(about).drop_nulls().mode().min(),
            in_service=live.sum(),
            risk=risk.filter(live).mean().round(5),
            expected_worse=risk.filter(live).sum().round(1),
            returned=fair.sum(),
            share_worse=risk.filter(fair).mean().round(5),
        )
    )
    groups = groups.sort("risk", "share_worse", by, descending=[True, True, False], nulls_last=True)
    usual, returned = frame.filter(live)["risk"].mean(), pl.col("returned")
    high = (risk >= HIGH * pl.lit(usual, pl.Float64)) | (risk >= 0.5)
    advice = _first_that_holds(
        none_in_service=pl.col("in_service") == 0,
        cannot_tell=pl.lit(not _predicts(forecast)),
        replace=(risk >= 0.5) & (returned >= EVIDENCE_TO_REPLACE),
        sample=high,
        little_evidence=returned < LITTLE_EVIDENCE,
        routine=pl.lit(True),
    )
    running = pl.col("in_service", "expected_worse")
    groups = groups.with_columns(
        (running.cum_sum() / running.sum()).fill_nan(None).name.suffix("_so_far")
    )
    groups = groups.select(
        pl.int_range(1, pl.len() + 1).alias("rank"), pl.all(), advice.alias("advice")
    )
    shares = "risk", "share_worse", "in_service_so_far", "expected_worse_so_far"
    formats = {"expected_worse": ".1f", **dict.fromkeys(shares, ".0%")}
    name = {"batch": "batches", "station": "stations"}[by]
    return Table(name, Message(f"grade.ranking.{name}"), groups, ("advice",), formats=formats)


def reasons_table(meters: Meters) -> Table:
    """Show how each reason for removal was read, so that a misreading can be seen."""
    frame = meters.facts.select(meters.record["removed_because"], "removal").filter(meters.measured)
    counts = frame.group_by("removed_because", "removal").len("meters")
    counts = counts.sort("meters", "removed_because", descending=[True, False])
    return Table("removal_reasons", Message("grade.removal_reasons.table"), counts, ("removal",))


def _predicts(forecast: Forecast) -> bool:
    return forecast.trial is not None and forecast.trial.predicts()


def _advice(predicts: bool) -> pl.Expr:
    verdict, live = pl.col("verdict"), pl.col("_in_service")
    place = pl.int_range(pl.len())
    return _first_that_holds(
        outside_limit=verdict == "fail",
        removed_as_faulty=pl.col("removal").is_in(UNFAIR),
        cannot_tell=live & pl.lit(not predicts),
        check_first=live & (place < CHECK_FIRST * live.sum()),
        routine=live,
        do_not_reuse=(pl.col("basis") == "measured") & (grade > 1),
        no_verdict=verdict != "pass",
        reverify=pl.lit(True),
    )


def _first_that_holds(**cases: pl.Expr) -> pl.Expr:
    return pl.coalesce(pl.when(holds).then(pl.lit(code)) for code, holds in cases.items())
