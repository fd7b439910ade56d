"""The kinds of table: the columns each may have, and those it cannot do without."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schema:
    fields: tuple[str, ...]
    """Where one header could be several of these, the earliest wins."""
    required: tuple[tuple[str, ...], ...]
    """One name of each group must be there. `wide` is a column for each load point or time."""
    key: str = "meter_id"
    """A row without this is no record."""
    record: tuple[str, ...] = ()
    """Rows that agree in these are repeats of one measurement."""


def _schema(fields: str, *required: str, key: str = "meter_id", record: str = "") -> Schema:
    groups = tuple(tuple(group.split("|")) for group in required)
    return Schema(tuple(fields.split()), groups, key, tuple(record.split()))


SCHEMAS = {
    "errors": _schema(
        "meter_id load_point current power_factor error mean_error rounded_error manufacturer "
        "batch accuracy_class stage tested_at time line unit bench position quantity element "
        "item attempt valid limit_low limit_high",
        "meter_id",
        "load_point|current|wide",
        "load_point|power_factor|wide",
        "error|mean_error|rounded_error|wide",
        record="meter_id load_point current power_factor stage tested_at time position quantity "
        "element item attempt valid",
    ),
    "voltage": _schema(
        "meter_id time date volts phase volts_a volts_b volts_c",
        "meter_id",
        "time|date",
        "volts|volts_a|volts_b|volts_c|wide",
        record="meter_id time date phase",
    ),
    "energy": _schema(
        "meter_id date time kwh kwh_reverse kwh_in kwh_out register_start register_end "
        "reverse_start reverse_end register register_reverse multiplier ct pt quantity tariff",
        "meter_id",
        "date|time|wide",
        "kwh|kwh_in|kwh_out|register_end|register|wide",
        record="meter_id date time quantity tariff",
    ),
    "faults": _schema(
        "meter_id manufacturer batch model status source installed_on found_on restored_on "
        "fault_type",
        "meter_id",
    ),
    "ledger": _schema(
        "meter_id area_id role feeder purpose is_transformer level main_or_backup status "
        "multiplier ct pt customer_no customer_name address meter_box area_name",
        "meter_id",
        "area_id|area_name",
        "role|purpose|is_transformer",
    ),
    "meters": _schema(
        "meter_id manufacturer batch model region station accuracy_class years_in_service "
        "installed_on removed_because",
        "meter_id|batch",
    ),
    "bench_verdicts": _schema(
        "line unit position verdict checked_at", "position", "verdict", key="position"
    ),
    "topology_verdicts": _schema(
        "meter_id area_id found_area checked_at", "meter_id", "area_id|found_area"
    ),
    "positions": _schema("line unit position status since", "position", "status", key="position"),
}


def fields(kind: str) -> tuple[str, ...]:
    """Return the names that a header of this kind of table may be mapped to."""
    return SCHEMAS[kind].fields
