"""What a file is, how it would be understood, and what would be left out, without analysing it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from meterlens.core.data import Data, Energy, Errors, Voltage
from meterlens.core.findings import LeftOut
from meterlens.core.message import Message
from meterlens.core.period import period
from meterlens.core.run import Source
from meterlens.core.spec import Input
from meterlens.tables.containers.opening import expand, is_path, open_sheets
from meterlens.tables.containers.sheet import Sheet
from meterlens.tables.headers import Layout, find_layout
from meterlens.tables.load import describe, read_parts
from meterlens.tables.log import Log
from meterlens.tables.parts import parts_of
from meterlens.tables.reading import Reading
from meterlens.tables.rows import Part
from meterlens.tables.schema import SCHEMAS

DATA_FIELDS = {"bench_verdicts": "verdicts", "topology_verdicts": "verdicts", "positions": "bench"}
# These need no more than a meter's number, so they need another column to be told by.
TELLING_COLUMNS = {
    "faults": {"fault_type", "found_on", "source"},
    "meters": set(SCHEMAS["meters"].fields) - {"meter_id"},
}


@dataclass(frozen=True)
class Inspection:
    name: str
    kind: str | None
    sources: Sequence[Source]
    rows: int
    meters: int
    first: date | None
    last: date | None
    left_out: Sequence[LeftOut]
    notes: Sequence[Message]
    problems: Sequence[Message]

    @property
    def columns(self) -> set[str]:
        """The canonical columns that any of its sheets has."""
        return {name for source in self.sources for name in source.columns.values() if name}


def inspect(source: Any, reading: Reading | None = None, kind: str | None = None) -> Inspection:
    """Describe a source as this kind of table, or as the kind that it most looks like."""
    return next(inspect_each_kind(source, reading, kind))


def inspect_each_kind(
    source: Any, reading: Reading | None = None, kind: str | None = None
) -> Iterator[Inspection]:
    """Describe each kind of table that a source holds. Bad input is described, never raised."""
    reading, log = reading or Reading(), Log()
    sheets: list[Sheet] = []
    with log.collecting():
        sheets = [
            sheet
            for file in expand(source)
            for sheet in open_sheets(file, "frame", reading.encoding)
        ]
    name = str(source) if is_path(source) else sheets[0].name if sheets else ""
    layouts = [_likeliest(sheet, reading) for sheet in sheets]
    ranked = sorted(layouts, key=_likeness, reverse=True)
    whole = [layout.kind for layout in ranked if _is_whole(layout)]
    near = [layout.kind for layout in ranked[:1] if layout.recognised > 1]
    kinds = [kind] if kind and sheets else list(dict.fromkeys(whole or near))
    for each in kinds:
        own = [
            s
            for s, layout in zip(sheets, layouts, strict=True)
            if kind or layout.kind == each or layout.kind not in kinds
        ]
        yield _inspect_as(name, own, each, reading)
    if not kinds:
        unknown = [
            Source(s.name, "", 0, dict.fromkeys(filter(None, layout.headers)), s.sha256, s.encoding)
            for s, layout in zip(sheets, layouts, strict=True)
        ]
        problems = log.problems or [Message("tables.problem.unknown_kind", file=name)]
        yield Inspection(name, None, unknown, 0, 0, None, None, [], [], problems)


def _likeliest(sheet: Sheet, reading: Reading) -> Layout:
    return max((find_layout(sheet, kind, reading.columns) for kind in SCHEMAS), key=_likeness)


def _is_whole(layout: Layout) -> bool:
    telling = TELLING_COLUMNS.get(layout.kind, set(layout.columns))
    return not layout.missing() and not telling.isdisjoint(layout.columns)


def _likeness(layout: Layout) -> tuple[bool, float]:
    # Exports of readings often repeat the ledger's or the asset file's columns.
    has_readings = _is_whole(layout) and layout.kind in ("errors", "voltage", "energy")
    return has_readings, layout.recognised + 1.5 * _is_whole(layout)


def _inspect_as(name: str, sheets: Sequence[Sheet], kind: Any, reading: Reading) -> Inspection:
    log, data = Log(), Data()
    field = DATA_FIELDS.get(kind, kind)
    parts = [
        Part(sheet, find_layout(sheet, kind, reading.columns), reading, log) for sheet in sheets
    ]
    with log.collecting():
        parts = parts_of(sheets, kind, (), reading, log)
        data = read_parts({Input(field, kind): parts}, log)
    sources = [describe(part) for part in parts]
    first, last = [moment.date() for moment in period(data) or ()] or (None, None)
    rows = sum(source.rows for source in sources)
    return Inspection(
        name,
        kind,
        sources,
        rows,
        _meters(getattr(data, field)),
        first,
        last,
        log.left_out,
        log.notes,
        log.problems,
    )


def _meters(table: Any) -> int:
    if isinstance(table, Energy):
        return len(table.meter_ids)
    if isinstance(table, Voltage):
        return sum(curves.channels["meter_id"].n_unique() for curves in table.groups)
    frame = table.tests if isinstance(table, Errors) else table
    return (
        0 if frame is None or "meter_id" not in frame else frame["meter_id"].drop_nulls().n_unique()
    )
