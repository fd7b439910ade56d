"""Simulated inputs for the speed benchmark, written once to a work folder."""

import shutil
import sqlite3
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import polars as pl

from meterlens.simulate import bench, faults, grade, suppliers, topology
from meterlens.simulate.scenario import Scenario

SEED = 2027  # no other benchmark or test uses it


def _whole(simulate: Callable[..., Scenario], **sizes: object) -> Callable[[], list[Scenario]]:
    return lambda: [simulate(SEED, **sizes)]


def _substations(count: int) -> Callable[[], Iterable[Scenario]]:
    return partial(topology.simulate_substations, SEED, **topology.FIELD | {"substations": count})


def _lines(count: int) -> Callable[[], Iterable[Scenario]]:
    return partial(bench.simulate_lines, SEED, **bench.MONTH | {"lines": count})


DATA = {
    "topology-1": _substations(1),
    "topology-6": _substations(6),
    "topology-59": _substations(59),
    "bench-1": _lines(1),
    "bench-10": _lines(10),
    "suppliers-tiny": _whole(suppliers.simulate, meters=600),
    "suppliers-30k": _whole(suppliers.simulate, meters=30_000, manufacturers=14, units=30),
    "suppliers-1m": _whole(
        suppliers.simulate, meters=10**6, manufacturers=14, batches=30, units=30
    ),
    "grade-1": _whole(
        grade.simulate,
        returned=20_549,
        in_service=10_000,
        batches=150,
        stations=120,
        removed_as_faulty=0,
    ),
    "grade-10": _whole(
        grade.simulate,
        returned=205_490,
        in_service=100_000,
        batches=1_500,
        stations=1_200,
        removed_as_faulty=0,
    ),
    "faults-1": _whole(faults.simulate, reports=30_000, batches=370),
    "faults-10": _whole(faults.simulate, reports=300_000, batches=3_700),
}


def make(name: str, work: Path) -> Path:
    """Write a data set's inputs and truth as Parquet, part by part, unless they are there."""
    folder = work / "inputs" / name
    if not folder.exists():
        parts = folder.with_suffix(".parts")
        for number, scenario in enumerate(DATA[name]()):
            for table, frame in (scenario.inputs | scenario.truth).items():
                (parts / table).mkdir(parents=True, exist_ok=True)
                frame.write_parquet(parts / table / f"{number:04}.parquet")
        for table in [path for path in parts.iterdir() if path.is_dir()]:
            lazy = pl.scan_parquet(sorted(table.iterdir())).drop("feeder", strict=False)
            lazy.sink_parquet(table.with_suffix(".parquet"))
            shutil.rmtree(table)
        parts.rename(folder)
    return folder


def converted(parquet: Path, form: str) -> str:
    """Return the same table as `csv` in GB18030 or `utf8`, as `xlsx` or as an `sqlite` table."""
    path = parquet.with_suffix(f".{form}")
    if not path.exists():
        frame = pl.read_parquet(parquet)
        if form == "csv":
            path.write_bytes(frame.write_csv(datetime_format="%Y-%m-%d %H:%M:%S").encode("gb18030"))
        elif form == "utf8":
            frame.write_csv(path)
        elif form == "xlsx":
            frame.write_excel(path)
        else:
            rows = frame.with_columns(pl.selectors.temporal().cast(pl.String)).iter_rows()
            with sqlite3.connect(path) as connection:
                connection.execute(f"CREATE TABLE export ({', '.join(frame.columns)})")
                connection.executemany(
                    f"INSERT INTO export VALUES ({', '.join('?' * frame.width)})", rows
                )
    return f"sqlite:///{path}#export" if form == "sqlite" else str(path)
