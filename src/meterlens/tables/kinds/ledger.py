"""The ledger: each meter's area on record, and whether it counts in the area's balance."""

import polars as pl

from meterlens.core.data import Data
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.tables.kinds.assets import further_columns
from meterlens.tables.kinds.multipliers import read_multipliers
from meterlens.tables.kinds.reader import Reader
from meterlens.tables.rows import Rows

CARRIED = ("customer_no", "customer_name", "address", "meter_box", "area_name")
# Any of these can put a meter outside the balance, whatever its role.
MARKS = ("level", "main_or_backup", "status")
MOST_UNKNOWN = 0.2


class LedgerReader(Reader):
    def read(self, rows: Rows) -> pl.DataFrame:
        named_by = "area_id" if rows.has("area_id") else "area_name"
        area = rows.identifier(named_by)
        rows.leave_out(area.is_null(), "empty", named_by)
        return rows.table(
            meter_id=rows.identifier("meter_id"),
            area_id=area,
            role=_roles(rows),
            feeder=rows.text("feeder"),
            _multiplier=read_multipliers(rows),
            **{name: rows.text(name) for name in CARRIED if rows.has(name)},
            **further_columns(rows),
        )

    def finish(self, frame: pl.DataFrame, earlier: Data) -> pl.DataFrame:
        # With many meters missing from the balance, every area would seem to be robbed.
        unknown = frame["role"].null_count()
        if unknown > MOST_UNKNOWN * frame.height + 1 or unknown == frame.height:
            problem = Message("tables.problem.no_roles", file=self.source, count=unknown)
            raise InputError(problem, *self.log.notes)
        frame = frame.with_columns(pl.col("role").fill_null("other"))
        frame = frame.drop("_sheet").sort("meter_id", maintain_order=True)
        if frame["meter_id"].is_unique().all():
            return frame
        # A retired record gives way to the meter's present one.
        counts = pl.col("role") != "other"
        present = frame.select(counts | ~counts.any().over("meter_id")).to_series()
        self.leave_out("retired_record", frame.filter(~present), "area_id")
        frame = frame.filter(present)
        disputed = frame.select(
            counts & (pl.struct("area_id", "role").n_unique().over("meter_id") > 1)
        ).to_series()
        self.leave_out("two_areas", frame.filter(disputed), "area_id")
        frame = frame.filter(~disputed)
        self.leave_out("repeated", frame.filter(~pl.col("meter_id").is_first_distinct()))
        return frame.unique("meter_id", keep="first", maintain_order=True)


def _roles(rows: Rows) -> pl.Series:
    said = pl.DataFrame(
        {name: rows.code(name, "role", if_unknown=None) for name in ("role", "purpose")}
        | {name: rows.code(name, if_unknown="unknown_word_cell") for name in MARKS}
    ).cast(pl.String)
    flag = rows.code("is_transformer", "valid", if_unknown=None).cast(pl.String)
    said = said.with_columns(flag=flag.replace({"yes": "transformer", "no": "customer"}))
    all_known = rows.text("role").count() == said["role"].count()
    if all_known and set(said["role"].drop_nulls()) == {"transformer"}:  # only they are marked
        said = said.with_columns(pl.col("role").fill_null("customer"))
    roles = said.select(
        pl.coalesce(
            pl.when(pl.any_horizontal(pl.all() == role)).then(pl.lit(role))
            for role in ("other", "transformer", "customer")
        )
    ).to_series()
    unknown = roles.is_null()
    if said["purpose"].count():
        # An unknown purpose may be generation, so the customer's type alone does not settle it.
        odd_purpose = said["purpose"].is_null() & rows.text("purpose").is_not_null()
        unknown |= odd_purpose & (roles == "customer")
    rows.leave_out(
        unknown,
        "unknown_role",
        next(filter(rows.has, ("role", "purpose", "is_transformer"))),
        drop=False,
    )
    return roles.set(unknown, None)
