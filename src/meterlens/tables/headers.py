"""Finding a sheet's header, under titles and over several rows, and what each column means."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from meterlens.core.message import Message
from meterlens.tables.containers.sheet import Sheet
from meterlens.tables.schema import SCHEMAS
from meterlens.tables.vocabulary import fold, header_ranks, is_header, spellings
from meterlens.tables.wide_headers import currents, wide_columns

MOST_HEADER_ROWS = 3
MAPPED = -1  # the rank of a header that the user has mapped: before all others

_REPEATED_READING = re.compile(r"(误差|error|err|reading)[1-9]|第.次(误差)?")


@dataclass(frozen=True)
class Layout:
    kind: str
    first_row: int
    """The number of rows above the data."""
    headers: Sequence[str]
    columns: Mapping[str, Sequence[int]]
    """The columns that each canonical name is read from: one, but for repeated readings."""
    identifiers: Sequence[int]
    """Every column that could be the meter's identifier, the preferred first."""
    wide: Mapping[int, Any]
    further: Sequence[int]
    """Columns that have a header of no known meaning."""
    constants: Mapping[str, str] = field(default_factory=dict)
    """Canonical columns that the sheet's name fills."""

    @property
    def recognised(self) -> int:
        return len(self.columns) + len(set(self.wide.values()))

    def missing(self, needs: Sequence[str] = ()) -> list[str]:
        present = {*self.columns, *(["wide"] if self.wide else [])}
        groups = (*SCHEMAS[self.kind].required, *((name,) for name in needs))
        return list(dict.fromkeys(group[0] for group in groups if present.isdisjoint(group)))

    def understood(self) -> dict[str, str | None]:
        """Return each header with the canonical column that it was taken for."""
        wide = {"errors": "error", "voltage": "volts", "energy": "kwh"}.get(self.kind)
        names = {
            column: name for name in reversed(list(self.columns)) for column in self.columns[name]
        }
        return {
            header: wide if column in self.wide else names.get(column)
            for column, header in enumerate(self.headers)
            if header
        }

    def problems(self, source: str, needs: Sequence[str] = ()) -> list[Message]:
        found = [header for header in self.headers if header][:30]
        return [
            Message(
                "tables.problem.missing_column"
                + "_or_assets" * (name in needs and name == "manufacturer"),
                file=source,
                name=name,
                label=Message(f"core.column.{name}"),
                found=found,
            )
            for name in self.missing(needs)
        ] + [
            Message(
                "tables.problem.two_columns",
                file=source,
                name=name,
                headers=[f"{self.headers[column]} ({column + 1})" for column in columns],
            )
            for name, columns in self.columns.items()
            if len(columns) > 1 and not all(_is_repeated(self.headers[c]) for c in columns)
        ]


def find_layout(sheet: Sheet, kind: str, mapped: Mapping[str, str]) -> Layout:
    """Return the reading of the sheet's first rows that recognises most of this kind's columns."""
    own = {fold(header): name for header, name in mapped.items()}
    if sheet.has_names:
        return _layout(kind, sheet.head, 0, own)
    best = _layout(kind, [max(sheet.head, key=lambda row: sum(map(bool, row)), default=[])], 0, {})
    best = Layout(kind, 0, best.headers, {}, (), {}, ())
    anchors = [
        number
        for number, row in enumerate(sheet.head)
        if any(cell and (is_header(cell) or fold(cell) in own) for cell in row[:50])
    ]
    for depth in range(1, MOST_HEADER_ROWS + 1):
        for top in sorted({row - above for row in anchors[:6] for above in range(depth)}):
            if 0 <= top <= len(sheet.head) - depth:
                layout = _layout(kind, sheet.head[top : top + depth], top + depth, own)
                best = max(best, layout, key=lambda one: (not one.missing(), one.recognised))
    return best


def _layout(
    kind: str, rows: Sequence[Sequence[str]], first_row: int, own: Mapping[str, str]
) -> Layout:
    stacks = _stacks(rows)
    ranked: dict[str, list[tuple[int, int]]] = defaultdict(list)
    unknown = {}
    for column, stack in enumerate(stacks):
        joined = " ".join(stack)
        meant = next((own[name] for name in map(fold, (joined, *stack[-1:])) if name in own), None)
        if meant in SCHEMAS[kind].fields:
            ranked[meant].append((MAPPED, column))
        elif stack and meant != "":
            matches = _matches(kind, joined) or _matches(kind, stack[-1])
            for name, rank in matches:
                ranked[name].append((rank, column))
            if not matches or (len(stack) > 1 and not _matches(kind, joined)):
                unknown[column] = joined
    last_cells = {column: stacks[column][-1] for column in unknown}
    wide: Mapping[int, Any] = {}
    if not ("error" in ranked and {"current", "load_point"} & set(ranked)):
        wide = wide_columns(kind, unknown) or wide_columns(kind, last_cells)
    if "power_factor" in ranked and "current" not in ranked:
        # Beside FL and LL, PF is a load point. Beside Imax and Ib, it completes theirs.
        factors = {column: stacks[column][-1] for _, column in ranked["power_factor"]}
        wide = {**wide, **wide_columns(kind, factors)} if wide else currents(unknown)
    ranked = {
        name: kept
        for name, found in ranked.items()
        if (kept := [f for f in found if f[1] not in wide])
    }
    columns = {
        name: [column for rank, column in ranked[name] if rank == min(ranked[name])[0]]
        for name in SCHEMAS[kind].fields
        if name in ranked
    }
    by_rank = sorted(ranked.get("meter_id", []))
    identifiers = [column for rank, column in by_rank if rank == MAPPED or by_rank[0][0] != MAPPED]
    used = {*wide, *identifiers, *(column for found in columns.values() for column in found)}
    further = [
        column
        for column, stack in enumerate(stacks)
        if stack and column not in used and own.get(fold(" ".join(stack))) != ""
    ]
    return Layout(
        kind, first_row, [" ".join(stack) for stack in stacks], columns, identifiers, wide, further
    )


def _stacks(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return each column's header cells from the top down; a merged cell covers those under it."""
    width = max(map(len, rows), default=0)
    cells = [[" ".join(cell.split()) for cell in row] + [""] * (width - len(row)) for row in rows]
    for column in range(1, width):
        for level, row in enumerate(cells[:-1]):
            is_under_left = any(lower[column] for lower in cells[level + 1 :]) and any(
                lower[column - 1] for lower in cells[level + 1 :]
            )
            if not row[column] and is_under_left:
                row[column] = row[column - 1]
    return [list(dict.fromkeys(filter(None, stack))) for stack in zip(*cells, strict=True)]


@cache
def _matches(kind: str, header: str) -> tuple[tuple[str, int], ...]:
    """Return the canonical names that a header can have, with its rank among each one's names."""
    if kind == "errors" and _is_repeated(header):
        return (("error", 0),)
    for spelling in spellings(header):
        found = [
            (name, header_ranks(name)[spelling])
            for name in SCHEMAS[kind].fields
            if spelling in header_ranks(name)
        ]
        if found:
            # An identifier may be something else as well: a customer number, say.
            return tuple(found[: 2 if found[0][0] == "meter_id" else 1])
    return ()


def _is_repeated(header: str) -> bool:
    return any(map(_REPEATED_READING.fullmatch, spellings(header)))
