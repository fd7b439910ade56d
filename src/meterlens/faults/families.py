"""Tables of batches and models: their defects, and their rates among the installed meters."""

import polars as pl

from meterlens.core.findings import Block, Section, Table
from meterlens.core.message import Message
from meterlens.faults.defects import FAMILIES

PER = 1000
# An asset file with hardly more meters than were reported lists the faulty ones, not the fleet.
FLEET_FACTOR = 1.1
NAMED_DEFECTS = 3


def fleet_of(meters: pl.DataFrame | None, reports: pl.DataFrame) -> pl.DataFrame | None:
    if meters is None or not any(name in meters for name in FAMILIES):
        return None
    fleet = meters.drop_nulls("meter_id")
    reported = reports["meter_id"].is_in(fleet["meter_id"].implode())
    listed = reports["meter_id"].filter(reported).n_unique()
    return fleet if fleet.height > FLEET_FACTOR * listed else None


def defects_table(
    defects: pl.DataFrame, reports: pl.DataFrame, fleet: pl.DataFrame | None
) -> Table:
    name = pl.col("name")
    frame = defects.select(
        "family",
        *(pl.when(pl.col("family") == family).then(name).alias(family) for family in FAMILIES),
        pl.exclude("family", "name"),
    )
    if "batch" in reports and "manufacturer" in reports:
        makers = reports.group_by("batch").agg(_usual("manufacturer"))
        frame = frame.join(makers, "batch", "left", maintain_order="left")
        frame = frame.select(
            "family", *FAMILIES, "manufacturer", pl.exclude("family", *FAMILIES, "manufacturer")
        )
    if fleet is not None:
        frame = frame.hstack(_rates(defects, reports, fleet))
    formats = {
        "expected": ".1f",
        "times": ".1f",
        "q_value": ".4f",
        "rate": ".1f",
        "other_rate": ".1f",
    }
    return Table("defects", Message("faults.defects.table"), frame, ("family",), formats=formats)


def batches_table(
    reports: pl.DataFrame, defects: pl.DataFrame, fleet: pl.DataFrame | None
) -> Table:
    about = [_usual(name) for name in ("manufacturer", "model") if name in reports]
    frame = reports.drop_nulls("batch").group_by("batch")
    rows = frame.agg(*about, reports=pl.len(), commonest=_usual("fault_type"))
    flagged = (
        defects.filter(family="batch")
        .group_by(batch="name")
        .agg(defect=pl.col("fault_type").first())
    )
    rows = rows.join(flagged, "batch", "left")
    if fleet is not None and "batch" in fleet:
        rows = rows.join(fleet.group_by("batch").agg(installed=pl.len()), "batch", "left")
        rows = rows.with_columns(rate=PER * pl.col("reports") / pl.col("installed"))
    rows = rows.sort(pl.col("defect").is_null(), -pl.col("reports").cast(pl.Int64), "batch")
    return Table("batches", Message("faults.batches.table"), rows, formats={"rate": ".1f"})


def section(tables: list[Table], false_discoveries: float, rates: str) -> Section:
    blocks: list[Block] = [
        Message("faults.defects.how", share=false_discoveries),
        Message(f"faults.defects.{rates}"),
    ]
    blocks += [table for table in tables if table.frame.height]
    return Section(Message("faults.defects.title"), blocks)


def actions(defects: pl.DataFrame) -> list[Message]:
    first = defects.sort("family", maintain_order=True).head(NAMED_DEFECTS)
    named = [Message(f"faults.action.{row['family']}", **row) for row in first.to_dicts()]
    rest = defects.height - len(named)
    return named + [Message("faults.action.more_defects", count=rest)] * (rest > 0)


def _usual(name: str) -> pl.Expr:
    return pl.col(name).drop_nulls().mode().min()


def _rates(defects: pl.DataFrame, reports: pl.DataFrame, fleet: pl.DataFrame) -> pl.DataFrame:
    """Return each defect's reports per 1,000 installed meters, beside the other meters'."""
    installed = {
        f: dict(fleet[f].drop_nulls().value_counts().rows()) for f in FAMILIES if f in fleet
    }
    of_type = {
        family: dict(
            reports.filter(pl.col(family).is_in(list(counts)))["fault_type"].value_counts().rows()
        )
        for family, counts in installed.items()
        if family in reports and counts
    }
    rows = []
    for family, name, kind, count in defects["family", "name", "fault_type", "of_type"].rows():
        if not (own := installed.get(family, {}).get(name)):
            rows.append((None, None, None))
            continue
        others = fleet[family].count() - own
        other_rate = PER * (of_type[family][kind] - count) / others if others else None
        rows.append((own, PER * count / own, other_rate))
    schema = {"installed": pl.Int64, "rate": pl.Float64, "other_rate": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
