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
    keeps_further_columns: bool = False


def _schema(fields: str, *required: str, key: str = "meter_id", further: bool = False) -> Schema:
    groups = tuple(tuple(group.split("|")) for group in required)
    return Schema(tuple(fields.split()), groups, key, further)


SCHEMAS = {
    "errors": _schema(
        "meter_id load_point current power_factor error mean_error rounded_error manufacturer "
        "batch accuracy_class stage tested_at time line unit bench position quantity element "
        "attempt valid limit_low limit_high",
        "meter_id",
        "load_point|current|wide",
        "load_point|power_factor|wide",
        "error|mean_error|rounded_error|wide",
    ),
    "voltage": _schema(
        "meter_id time date volts phase volts_a volts_b volts_c",
        "meter_id",
        "time|date",
        "volts|volts_a|volts_b|volts_c|wide",
    ),
    "energy": _schema(
        "meter_id date time kwh kwh_reverse kwh_in kwh_out register_start register_end "
        "reverse_start reverse_end register register_reverse multiplier",
        "meter_id",
        "date|time|wide",
        "kwh|kwh_in|kwh_out|register_end|register|wide",
    ),
    "faults": _schema(
        "meter_id manufacturer batch model status source installed_on found_on restored_on "
        "fault_type",
        "meter_id",
        further=True,
    ),
    "ledger": _schema(
        "meter_id area_id role feeder purpose level main_or_backup status multiplier customer_no "
        "customer_name address meter_box area_name",
        "meter_id",
        "area_id",
        "role|purpose",
        further=True,
    ),
    "meters": _schema(
        "meter_id manufacturer batch model region station accuracy_class years_in_service "
        "installed_on removed_because",
        "meter_id|batch",
        further=True,
    ),
    "bench_verdicts": _schema(
        "line unit position verdict checked_at", "position", "verdict", key="position"
    ),
    "topology_verdicts": _schema("meter_id area_id checked_at", "meter_id", "area_id"),
    "positions": _schema("line unit position status since", "position", "status", key="position"),
}


def fields(kind: str) -> tuple[str, ...]:
    """Return the names that a header of this kind of table may be mapped to."""
    return SCHEMAS[kind].fields
