"""Time whole commands, report included, beside the yardsticks, and print the docs' tables.

    python -m uv run python benchmarks/speed.py --work FOLDER [--yardsticks FOLDER] [--only WORD]

The yardsticks are the same jobs in plain pandas and scikit-learn, with a scorer for each. Without
them only meterlens is timed. Memory is the peak resident size of the whole process tree.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from speed_inputs import converted, make

METERLENS = [sys.executable, "-m", "meterlens"]
JUST_READ = "import sys, polars; [polars.read_parquet(path) for path in sys.argv[1:]]"
IN_LIBRARY = "import sys, meterlens; meterlens.rate_suppliers(sys.argv[1]).tables"
ENOUGH_SECONDS = 30  # a quicker command is run again, and its best time counts

INPUTS = {
    "topology": ("ledger", "energy", "voltage"),
    "bench": ("errors",),
    "suppliers": ("errors",),
    "grade": ("errors", "meters"),
    "faults": ("train", "test"),
}
MEASURES = {
    "topology": "f1",
    "bench": "f1",
    "suppliers": "pairs_misordered",
    "grade": "roc_auc",
    "faults": "regret",
}


@dataclass(frozen=True)
class Case:
    title: str
    data: str
    yardstick: str | None = None
    """The yardstick's method; "" for a yardstick that has only one."""
    method: str | None = None
    form: str = "parquet"

    @property
    def job(self):
        return self.data.partition("-")[0]


CASES = [
    Case("topology, 9,000 customers × 30 days hourly", "topology-6", "correlation"),
    Case("topology, 88,000 customers", "topology-59"),
    Case("bench, 1 line, 1.8 million rows", "bench-1", "chart"),
    Case("bench, 10 lines, 18 million rows", "bench-10", "chart"),
    Case("suppliers, 600 meters", "suppliers-tiny", ""),
    Case("suppliers, 30,000 meters", "suppliers-30k", ""),
    Case("suppliers, a million meters", "suppliers-1m", ""),
    Case("grade, 30,500 meters", "grade-1", "xgboost"),
    Case("grade, 305,000 meters", "grade-10", "xgboost"),
    Case("faults, train and predict, 30,000 reports", "faults-1", "xgboost"),
    Case("faults, train and predict, 300,000 reports", "faults-10", "xgboost"),
    Case("published `sgdr-ocsvm`, 1,470 customers", "topology-1", "sgdr-ocsvm", "sgdr-ocsvm"),
    Case("published `lof`, 1 line", "bench-1", "lof", "lof"),
    Case("published `kmeans`, 30,000 meters", "suppliers-30k", "", "kmeans"),
    Case("published `stacking`, 30,500 meters", "grade-1", "stacking", "stacking"),
    Case("published `fusion`, 30,000 reports", "faults-1", "fusion", "fusion"),
    Case("from GB18030 CSV: topology, 9,000 customers", "topology-6", form="csv"),
    Case("from GB18030 CSV: bench, 1 line", "bench-1", form="csv"),
    Case("from GB18030 CSV: suppliers, 30,000 meters", "suppliers-30k", form="csv"),
    Case("from Excel: suppliers, 30,000 meters", "suppliers-30k", form="xlsx"),
    Case("from SQLite: suppliers, 30,000 meters", "suppliers-30k", form="sqlite"),
]


def run_once(command):
    """Return the seconds and peak bytes of one command."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            tree = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in tree))
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def measure(*commands):
    rounds = []
    while len(rounds) < 3 and sum(seconds for seconds, _ in rounds) < ENOUGH_SECONDS:
        seconds, peaks = zip(*map(run_once, commands), strict=True)
        rounds.append((sum(seconds), max(peaks)))
    return min(rounds)


def script(path):
    """Return the command for a script with its own dependencies, installed ahead of the timing."""
    uv = os.environ.get("UV", "uv")
    subprocess.run([uv, "sync", "--quiet", "--compile-bytecode", "--script", path], check=True)
    return [
        subprocess.check_output([uv, "python", "find", "--script", path], text=True).strip(),
        path,
    ]


def named(files, job):
    return [
        part for name, file in zip(INPUTS[job], files, strict=True) for part in (f"--{name}", file)
    ]


def our_commands(case, files, out):
    ending = ["--out", out, *(["--method", case.method] if case.method else [])]
    if case.job == "faults":
        return [
            [*METERLENS, "faults", "train", files[0], *ending],
            [*METERLENS, "faults", "predict", files[1], "--model", out, "--out", out / "predicted"],
        ]
    arguments = named(files, case.job)
    return [
        [*METERLENS, case.job, *(arguments if case.job == "topology" else arguments[1:]), *ending]
    ]


def score(case, yardsticks, result, data):
    truth = data if case.job == "bench" else data / "truth.parquet"
    if case.job == "suppliers":
        truth = converted(truth, "utf8")
    command = [*script(yardsticks / f"score_{case.job}.py"), result, truth]
    figures = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    return f"{figures[MEASURES[case.job]]:.3f}"


def row(case, work, yardsticks):
    data, out = make(case.data, work), work / "results" / f"{case.data}-{case.method}"
    parquet = [data / f"{name}.parquet" for name in INPUTS[case.job]]
    files = parquet if case.form == "parquet" else [converted(file, case.form) for file in parquet]
    seconds, peak = measure(*our_commands(case, files, out))
    reading, _ = measure([sys.executable, "-c", JUST_READ, *parquet])
    cells = [
        case.title,
        f"{seconds:.1f} s, {peak / 1e9:.2f} GB",
        f"{seconds / reading:.1f}",
        "",
        "",
        "",
    ]
    if yardsticks:
        ours = score(case, yardsticks, out / "predicted" if case.job == "faults" else out, data)
        cells[5] = f"{MEASURES[case.job]} {ours}"
    if yardsticks and case.yardstick is not None:
        arguments = named(parquet, case.job) if case.job == "topology" else parquet
        arguments = [*arguments, *(["--method", case.yardstick] if case.yardstick else [])]
        theirs = work / "results" / "yardstick"
        slow, large = measure([*script(yardsticks / f"{case.job}.py"), *arguments, "--out", theirs])
        cells[3] = f"{case.yardstick and f'`{case.yardstick}` '}{slow:.1f} s, {large / 1e9:.2f} GB"
        cells[4] = f"{slow / seconds:.1f}×"
        cells[5] += f" ({score(case, yardsticks, theirs, data)})"
    return cells


def other_rows(work):
    importing, _ = measure([sys.executable, "-c", "import polars"])
    helping, _ = measure([*METERLENS, "--help"])
    yield [
        "`meterlens --help`",
        f"{helping:.2f} s",
        "",
        f"importing polars {importing:.2f} s",
        f"{importing / helping:.1f}×",
        "",
    ]
    errors = make("suppliers-30k", work) / "errors.parquet"
    recorded = [*METERLENS, "suppliers", errors, "--out", work / "results", "--data", work / "data"]
    yield plain_row("recorded in the workbench: suppliers, 30,000 meters", recorded)
    library = [sys.executable, "-c", IN_LIBRARY, errors]
    yield plain_row("library, no report: suppliers, 30,000 meters", library)
    yield cluster_row(work)


def plain_row(title, command):
    seconds, peak = measure(command)
    return [title, f"{seconds:.1f} s, {peak / 1e9:.2f} GB", *[""] * 4]


def cluster_row(work):
    """The memory is that of the command alone, without the scheduler and workers."""
    from distributed import LocalCluster

    case = Case("two Dask workers on this machine: topology, 88,000 customers", "topology-59")
    files = [make(case.data, work) / f"{name}.parquet" for name in INPUTS[case.job]]
    (command,) = our_commands(case, files, work / "results" / "cluster")
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        return plain_row(case.title, [*command, "--cluster", cluster.scheduler_address])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--work", type=Path, required=True, help="folder for the data and results")
    parser.add_argument("--yardsticks", type=Path)
    parser.add_argument(
        "--only", default="", help="run only the rows whose title has this, or `others`"
    )
    arguments = parser.parse_args()
    print("| job | meterlens | × reading Parquet | yardstick | as fast | accuracy (yardstick's) |")
    print("|---|---|---|---|---|---|")
    for case in CASES:
        if arguments.only in case.title:
            print("|", " | ".join(row(case, arguments.work, arguments.yardsticks)), "|", flush=True)
    for cells in other_rows(arguments.work) if arguments.only in "others" else ():
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
