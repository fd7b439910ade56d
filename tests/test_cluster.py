import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import meterlens
from meterlens.core import parallel
from meterlens.simulate import bench, topology


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler on loopback, and its two worker processes."""
    settings = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with ExitStack() as stack:
        local = stack.enter_context(LocalCluster(n_workers=0, protocol="tcp://", **settings))
        line = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        line += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        workers = [
            subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        for worker in workers:
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        with Client(local, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield local.scheduler_address, workers


def assert_same(found, expected):
    assert found.tables.keys() == expected.tables.keys()
    for name, table in expected.tables.items():
        assert_frame_equal(found[name], table, check_exact=True)


@pytest.mark.parametrize(
    ("check", "simulate"),
    [
        (meterlens.check_topology, lambda: topology.simulate(1, substations=3, days=7)),
        (meterlens.check_bench, lambda: bench.simulate(1, lines=5, runs=20)),
    ],
    ids=["topology", "bench"],
)
def test_a_cluster_gives_the_local_tables_even_when_a_worker_dies(
    cluster, monkeypatch, check, simulate
):
    address, workers = cluster
    inputs = simulate().inputs
    local = check(**inputs)
    assert_same(check(**inputs, cluster=address), local)

    in_order = parallel._in_order

    def kill_after_the_second_part(submit, parts, width):
        def drawn():
            for number, part in enumerate(parts):
                if number == 2:  # both workers have been sent a part
                    workers[0].kill()
                yield part

        return in_order(submit, drawn(), width)

    monkeypatch.setattr(parallel, "_in_order", kill_after_the_second_part)
    assert_same(check(**inputs, cluster=address), local)
    assert workers[0].poll() is not None
