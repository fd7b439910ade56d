"""Meters and areas as numbers, with what the ledger and site visits say of each meter."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from meterlens.core.data import Data, Voltage
from meterlens.core.message import Message
from meterlens.core.period import period
from meterlens.core.problems import InputError
from meterlens.topology.arrays import Flags, Ints

NOWHERE = -1  # no area of the data: not listed, or fed from outside it
PHASES = ("A", "B", "C")


@dataclass(frozen=True)
class Network:
    meters: pl.DataFrame
    """The ledger's columns for every transformer and customer meter of any input, by identifier,
    with `found_area` and `checked_at` from the latest site verdict."""
    areas: pl.Series
    recorded: Ints
    box: Ints
    """The meter box, numbered across all areas; negative if the ledger gives none."""
    is_transformer: Flags
    three_phase: Flags
    visited: Flags
    home: Ints
    """The area found on site if there was a visit, else the one on record."""
    start: date
    days: int
    """The period that the readings cover."""
    has_both: bool
    """Whether there is both energy and voltage."""

    @property
    def size(self) -> int:
        return self.meters.height

    def number(self, meter_ids: pl.Series) -> Ints:
        return numbered(meter_ids, self.meters["meter_id"])

    def area_ids(self, numbers: Ints) -> pl.Series:
        return self.areas.gather(pl.Series(numbers).replace(NOWHERE, None))

    def day(self, when: date) -> int:
        return (when - self.start).days

    def dates(self, days: Ints) -> pl.Series:
        return pl.Series(np.datetime64(self.start, "D") + days)


def numbered(names: pl.Series, known: pl.Series) -> Ints:
    """Return each name's position in `known`, or `NOWHERE`."""
    places = pl.DataFrame({"name": known}).with_row_index("place")
    found = pl.DataFrame({"name": names}).join(places, "name", "left", maintain_order="left")
    return found["place"].cast(pl.Int64).fill_null(NOWHERE).to_numpy(writable=True)


def build_network(data: Data) -> Network:
    meters = _with_verdicts(_all_meters(data), data.verdicts)
    is_transformer = (meters["role"] == "transformer").to_numpy()
    if is_transformer.all():
        raise InputError(Message("topology.problem.no_customers"))
    areas = meters["area_id"].drop_nulls().unique().sort()
    if areas.is_empty():
        raise InputError(Message("topology.problem.no_areas"))
    recorded = numbered(meters["area_id"], areas)
    visited = meters["_visited"].is_not_null().to_numpy() & ~is_transformer
    home = np.where(visited, numbered(meters["found_area"], areas), recorded)
    start, days = _period(data)
    return Network(
        meters=meters.drop("_visited"),
        areas=areas,
        recorded=recorded,
        box=_boxes(meters),
        is_transformer=is_transformer,
        three_phase=_three_phase(meters["meter_id"], data.voltage),
        visited=visited,
        home=home,
        start=start,
        days=days,
        has_both=bool(data.energy and data.voltage),
    )


def _boxes(meters: pl.DataFrame) -> Ints:
    if "meter_box" not in meters:
        return np.full(meters.height, -1)
    names = meters.select(pl.concat_str("area_id", "meter_box", separator="\n")).to_series()
    return numbered(names, names.drop_nulls().unique().sort())


def _three_phase(meter_ids: pl.Series, voltage: Voltage | None) -> Flags:
    if voltage is None:
        return np.zeros(len(meter_ids), bool)
    channels = pl.concat(group.channels["meter_id"] for group in voltage.groups)
    return meter_ids.is_in(channels.filter(channels.is_duplicated()).implode()).to_numpy()


def _all_meters(data: Data) -> pl.DataFrame:
    assert data.ledger is not None
    read = [data.energy.meter_ids] if data.energy else []
    read += [group.channels["meter_id"] for group in (data.voltage.groups if data.voltage else ())]
    listed, with_readings = data.ledger["meter_id"], pl.concat(read)
    if not with_readings.is_in(listed.implode()).any():
        raise InputError(
            Message("topology.problem.no_match", listed=listed[0], read=with_readings[0])
        )
    named = pl.concat([listed, with_readings]).unique().to_frame("meter_id")
    return (
        named.join(data.ledger, "meter_id", "left")
        .with_columns(pl.col("role").fill_null("customer"))
        .filter(pl.col("role") != "other")
        .sort("meter_id")
    )


def _with_verdicts(meters: pl.DataFrame, verdicts: pl.DataFrame | None) -> pl.DataFrame:
    if verdicts is None:
        columns = {"meter_id": pl.String, "area_id": pl.String, "checked_at": pl.Datetime}
        verdicts = pl.DataFrame(schema=columns)
    latest = verdicts.unique("meter_id", keep="last").select(
        "meter_id", "checked_at", found_area="area_id", _visited=True
    )
    meters = meters.drop("checked_at", "found_area", strict=False)
    return meters.join(latest, "meter_id", "left", maintain_order="left")


def _period(data: Data) -> tuple[date, int]:
    moments = period(data)
    assert moments is not None  # the runner requires energy or voltage
    first, last = moments
    return first.date(), (last - first).days + 1
