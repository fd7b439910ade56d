"""Reading all the inputs of an analysis together, so that they agree and every problem is named."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from meterlens.core.context import Progress, silent
from meterlens.core.data import Data
from meterlens.core.findings import LeftOut
from meterlens.core.message import Message
from meterlens.core.parallel import one_ahead
from meterlens.core.problems import InputError
from meterlens.core.run import Source
from meterlens.core.spec import Analysis, Input
from meterlens.tables import identifiers
from meterlens.tables.containers.opening import is_path
from meterlens.tables.kinds.assets import FaultsReader, MetersReader
from meterlens.tables.kinds.energy import EnergyReader
from meterlens.tables.kinds.errors import ErrorsReader
from meterlens.tables.kinds.ledger import LedgerReader
from meterlens.tables.kinds.reader import Reader
from meterlens.tables.kinds.verdicts import PositionsReader, VerdictsReader
from meterlens.tables.kinds.voltage import VoltageReader
from meterlens.tables.log import Log
from meterlens.tables.parts import open_parts
from meterlens.tables.reading import Reading
from meterlens.tables.records import records
from meterlens.tables.rows import Part
from meterlens.tables.saved_model import read_model
from meterlens.tables.schema import SCHEMAS
from meterlens.tables.vocabulary import WORDS

# In the order of finishing: the later ones draw on the ledger and the asset file.
READERS: dict[str, type[Reader]] = {
    "ledger": LedgerReader,
    "meters": MetersReader,
    "errors": ErrorsReader,
    "faults": FaultsReader,
    "energy": EnergyReader,
    "voltage": VoltageReader,
    "bench_verdicts": VerdictsReader,
    "topology_verdicts": VerdictsReader,
    "positions": PositionsReader,
}
SHARED_NAMES = (
    "meter_id",
    "area_id",
    "manufacturer",
    "batch",
    "line",
    "unit",
    "position",
    "fault_type",
)
MAY_BE_EMPTY = ("bench_verdicts", "topology_verdicts")


@dataclass(frozen=True)
class Loaded:
    data: Data
    sources: Sequence[Source]
    left_out: Sequence[LeftOut]
    notes: Sequence[Message]


def load(
    analysis: Analysis,
    inputs: Mapping[str, Any],
    reading: Reading | None = None,
    progress: Progress = silent,
) -> Loaded:
    """Read each input, which is a path, a database URL, a frame, or a list of them."""
    reading, log = reading or Reading(), Log()
    for each in (reading, *reading.files.values()):
        _check_mapping(each)
    parts: dict[Input, list[Part]] = {}
    model = None
    sources: list[Source] = []
    for wanted in analysis.inputs:
        given: Any = inputs.get(wanted.name)
        for source in given if isinstance(given, list | tuple) else [given] * (given is not None):
            with log.collecting():
                if wanted.kind == "model":
                    model, sources = read_model(source)
                    continue
                if wanted.kind == "positions" and is_path(source) and Path(source).is_dir():
                    source = Path(source) / "positions.csv"
                needs = wanted.needs_in_file(with_assets=inputs.get("meters") is not None)
                parts[wanted] = parts.get(wanted, []) + open_parts(
                    source, wanted.kind, needs, reading, log
                )
    data = read_parts(parts, log, progress)
    if log.problems:
        raise InputError(*log.problems)
    sources += [describe(part) for found in parts.values() for part in found]
    return Loaded(replace(data, model=model), sources, log.left_out, log.notes)


def read_parts(
    parts: Mapping[Input, Sequence[Part]], log: Log, progress: Progress = silent
) -> Data:
    with log.collecting():
        identifiers.choose_columns([part for found in parts.values() for part in found])
    readers, frames = {}, {}
    for wanted, found in sorted(parts.items(), key=lambda item: list(READERS).index(item[0].kind)):
        names = [part.sheet.name for part in found]
        reader = READERS[wanted.kind](
            log, ", ".join(names[:3] + ["…"] * (len(names) > 3)), wanted.needs
        )
        frame = _gather(reader, found, progress)
        if frame.height:
            readers[wanted], frames[str(wanted.kind)] = reader, frame
        del frame
    for name in SHARED_NAMES:
        frames = identifiers.unify(frames, name, log)
    data = Data()
    if not log.problems:
        for wanted, reader in readers.items():
            with log.collecting():
                data = replace(data, **{wanted.name: reader.finish(frames.pop(wanted.kind), data)})
    return data if data.ledger is None else replace(data, ledger=data.ledger.drop("_multiplier"))


def describe(part: Part) -> Source:
    sheet, layout = part.sheet, part.layout
    return Source(
        sheet.name, layout.kind, part.rows_read, layout.understood(), sheet.sha256, sheet.encoding
    )


def _gather(reader: Reader, parts: Sequence[Part], progress: Progress) -> pl.DataFrame:
    log = reader.log
    problems = len(log.problems)
    for part in parts:
        with log.collecting():
            for rows in one_ahead(records(part)):
                progress(Message("tables.reading", file=part.sheet.name, rows=part.rows_read), None)
                reader.add(rows)
    frame = reader.gathered()
    if (
        frame.is_empty()
        and parts
        and len(log.problems) == problems
        and (parts[0].layout.kind not in MAY_BE_EMPTY or any(part.rows_read for part in parts))
    ):
        log.problems.append(Message("tables.problem.no_rows", file=reader.source))
        names = {part.sheet.name for part in parts}
        log.problems += [_example(left) for left in log.left_out if left.source in names]
        log.problems += [note for note in log.notes if note.values.get("file") in names]
    return frame


def _example(left: LeftOut) -> Message:
    if left.rows is None or "row" not in left.rows:
        return Message(
            "tables.problem.rows", file=left.source, count=left.count, reason=left.reason
        )
    first = left.rows.fill_null("").row(0, named=True)
    return Message(
        "tables.problem.rows_such_as",
        file=left.source,
        count=left.count,
        reason=left.reason,
        **first,
    )


def _check_mapping(reading: Reading) -> None:
    names = sorted({name for schema in SCHEMAS.values() for name in schema.fields})
    wrong = [
        (header, name, names)
        for header, name in reading.columns.items()
        if name and name not in names
    ]
    for column, words in reading.values.items():
        if (codes := WORDS["values"].get(column)) is not None:
            wrong += [
                (word, code, list(codes)) for word, code in words.items() if code not in codes
            ]
        elif column != "load_point":
            wrong.append(("values", column, [*WORDS["values"], "load_point"]))
    if wrong:
        raise InputError(
            *(
                Message("core.problem.not_a_choice", name=name, value=value, choices=choices)
                for name, value, choices in wrong
            )
        )
