"""The demo's input files, which also serve as examples of the canonical formats."""

from pathlib import Path

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.simulate import bench, faults, grade, suppliers, topology
from meterlens.simulate.scenario import Scenario

# For each analysis: the simulation, and which of its tables fills each input.
FEEDS = {
    "topology": ("topology", {"ledger": "ledger", "energy": "energy", "voltage": "voltage"}),
    "bench": ("bench", {"errors": "errors"}),
    "suppliers": ("suppliers", {"errors": "errors"}),
    "grade": ("grade", {"errors": "errors", "meters": "meters"}),
    "faults_train": ("faults", {"faults": "train", "meters": "meters"}),
    "faults_predict": ("faults", {"faults": "test"}),
}


def simulate_utility(seed: int) -> dict[str, Scenario]:
    return {
        "topology": topology.simulate(seed),
        "bench": bench.simulate(seed),
        "suppliers": suppliers.simulate(seed),
        "grade": grade.simulate(seed),
        "faults": faults.simulate(seed),
    }


def write_utility(utility: dict[str, Scenario], folder: Path) -> dict[str, dict[str, Path]]:
    """Write each table as `<simulation>/<table>.csv`. Return each analysis's files by input."""
    files: dict[str, dict[str, Path]] = {}
    try:
        for analysis, (simulation, tables) in FEEDS.items():
            (folder / simulation).mkdir(parents=True, exist_ok=True)
            files[analysis] = {
                name: folder / simulation / f"{table}.csv" for name, table in tables.items()
            }
            for name, table in tables.items():
                utility[simulation].inputs[table].write_csv(
                    files[analysis][name], include_bom=True, datetime_format="%Y-%m-%d %H:%M:%S"
                )
    except OSError as error:
        raise InputError(Message("demo.problem.unwritable", folder=folder, cause=error)) from None
    return files


def write_inputs(folder: Path, seed: int = 0) -> dict[str, dict[str, Path]]:
    return write_utility(simulate_utility(seed), folder)
