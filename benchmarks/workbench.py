"""Time the workbench's pages with 100,000 meters stored for each analysis.

    python benchmarks/workbench.py [--meters N] [--store URL]

Each analysis runs on a small simulated utility. Its result tables are repeated under new
identifiers up to the size, and recorded on two nights. Half of the findings get a verdict.
Pages are then fetched from a real server: idle, and while it runs analyses. A PostgreSQL store
must be empty. The exit status is 1 if a page's 95th percentile is over 200 ms.
"""

import argparse
import random
import re
import subprocess
import sys
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import polars as pl
import polars.selectors as cs

from meterlens import runner
from meterlens.catalog import ANALYSES
from meterlens.simulate import bench, grade, suppliers, topology
from meterlens.store import findings, runs, verdicts
from meterlens.workbench import recording
from meterlens.workbench.workspace import open_workspace

TARGET_MILLISECONDS = 200
FETCHES = 30
SIMULATORS = {"topology": topology, "bench": bench, "suppliers": suppliers, "grade": grade}
# Batches keep their names, so that each holds thousands of meters.
RENAMED = ("meter_id", "customer_no", "area_id", "recorded_area", "suggested_area", "line")


def enlarged(name, meters):
    inputs = SIMULATORS[name].simulate().inputs
    run = runner.run(ANALYSES[name], inputs)
    copies = -(-meters // next(iter(inputs.values()))["meter_id"].n_unique())
    identifiers = cs.by_name(RENAMED, require_all=False).cast(pl.String)
    tables = [
        replace(
            table,
            frame=pl.concat(table.frame.with_columns(identifiers + f"x{n}") for n in range(copies)),
        )
        if set(RENAMED) & set(table.frame.columns)
        else table
        for table in run.findings.tables
    ]
    return replace(run, findings=replace(run.findings, tables=tables))


def fill(workspace, meters):
    """Record the runs and verdicts, and return every result table by analysis and name."""
    store, tables = workspace.store, {}
    for name in SIMULATORS:
        run = enlarged(name, meters)
        tables |= {(name, table.name): table.frame for table in run.findings.tables}
        seconds = []
        for _ in range(2):
            number = runs.add(store, name, run.settings["method"], {}, owner=workspace.owner)
            start = time.perf_counter()
            recording.keep(workspace, runs.get(store, number), run)
            seconds.append(time.perf_counter() - start)
        rows = sum(table.frame.height for table in run.findings.tables)
        print(
            f"{name}: {rows:,} rows recorded in {seconds[0]:.1f} s, replaced in {seconds[1]:.1f} s"
        )
    flagged = findings.listed(store, findings.Selection())
    given = [
        verdicts.Verdict(row.id, random.choice(findings.STATES[1:]), "crew", datetime.now())
        for row in flagged[::2]
    ]
    verdicts.record(store, given)
    print(f"{len(flagged):,} findings, {len(given):,} verdicts\n")
    return tables, [row.id for row in flagged]


def addresses(tables, numbers):
    def look_up(analysis, table, *columns, tail=0):
        keys = tables[analysis, table].select(columns).drop_nulls().sample(FETCHES, seed=0)
        return [f"/lookup?q={'/'.join(row)[-tail:]}" for row in keys.rows()]

    last_page = max(1, tables["topology", "worklist"].height // 2 // 50)
    areas = tables["topology", "areas"]["area_id"].sample(FETCHES, seed=0)
    return {
        "first page": ["/"],
        "queue": ["/queues/topology", "/queues/bench"],
        "queue, last page": [f"/queues/topology?page={last_page}"],
        "queue, one area": [f"/queues/topology?q={area}" for area in areas],
        "queue, one run's changes": ["/queues/topology?run=2&change=still"],
        "finding": [f"/findings/{number}" for number in random.sample(numbers, FETCHES)],
        "look up a meter": look_up("topology", "customers", "meter_id"),
        "look up an area": look_up("topology", "areas", "area_id"),
        "look up a batch": look_up("grade", "grades", "batch"),
        "look up a position": look_up("bench", "positions", "line", "unit", "position"),
        "look up last digits": look_up("topology", "customers", "meter_id", tail=9),
    }


def milliseconds(client, paths):
    taken = []
    for turn in range(FETCHES):
        start = time.perf_counter()
        client.get(paths[turn % len(paths)]).raise_for_status()
        taken.append(1000 * (time.perf_counter() - start))
    return np.percentile(taken, [50, 95])


def keep_busy(client):
    """Queue more analyses than the timing can outlast, and return the last one's address."""
    errors = bench.simulate().inputs["errors"].write_csv().encode()
    [file] = client.post("/api/files", files={"files": ("errors.csv", errors)}).json()["files"]
    order = {"analysis": "bench", "files": {"errors": [file["id"]]}}
    queued = [client.post("/api/runs", json=order).json()["id"] for _ in range(60)]
    return f"/api/runs/{queued[-1]}"


def time_pages(folder, pages):
    command = [sys.executable, "-m", "meterlens", "serve", "--port", "0", "--data", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            address = re.search(rb"http://[\d.:]+", server.stdout.readline())[0].decode()
            with httpx2.Client(base_url=address, timeout=60, trust_env=False) as client:
                idle = {name: milliseconds(client, paths) for name, paths in pages.items()}
                last_run = keep_busy(client)
                busy = {name: milliseconds(client, paths) for name, paths in pages.items()}
                assert client.get(last_run).json()["state"] == "queued"
        finally:
            server.terminate()
    return {name: [*idle[name], *busy[name]] for name in pages}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meters", type=int, default=100_000)
    parser.add_argument("--store", metavar="URL")
    arguments = parser.parse_args()
    random.seed(0)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with open_workspace(Path(folder), arguments.store) as workspace:
            pages = addresses(*fill(workspace, arguments.meters))
        timed = time_pages(folder, pages)
    print("| page (ms) | median | 95% | median, busy | 95%, busy |\n|---|---|---|---|---|")
    for name, figures in timed.items():
        print(f"| {name} | {' | '.join(f'{figure:.0f}' for figure in figures)} |")
    return int(max(map(max, timed.values())) > TARGET_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
