"""What the benchmarks of `grade` and `faults` share: their arguments, opponents and tables."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import polars as pl
from markdown_table import print_table


def arguments(description, methods):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--draws", type=int, default=6)
    parser.add_argument("--methods", nargs="*", default=methods)
    parser.add_argument("--yardstick", type=Path, help="a script with --method xgboost, run by uv")
    return parser


def by_yardstick(script, frames, result):
    """Run tuned XGBoost on the frames, and return the table that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.parquet") for number in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            frame.write_parquet(path)
        command = ["uv", "run", "-q", "--script", script.resolve(), *paths]
        subprocess.run([*command, "--method", "xgboost", "--out", folder], check=True, cwd=folder)
        return pl.read_csv(Path(folder, result), schema_overrides={"meter_id": pl.String})


def print_means(rows, *by):
    means = pl.DataFrame(rows).group_by(by, maintain_order=True).mean()
    print_table(means, decimals=4)
