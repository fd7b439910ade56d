"""Independent parts of an analysis, solved on local cores or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from meterlens.core.message import Message
from meterlens.core.problems import InputError

Part = TypeVar("Part")
Solved = TypeVar("Solved")

MOST_LOCAL_WORKERS = 8  # each holds a part in memory


def on_cores(
    solve: Callable[[Part], Solved], parts: Iterable[Part], processes: bool
) -> Iterator[Solved]:
    workers = min(os.cpu_count() or 1, MOST_LOCAL_WORKERS)
    if processes:
        from joblib.externals.loky import ProcessPoolExecutor

        with ProcessPoolExecutor(workers) as pool:
            yield from _in_order(partial(pool.submit, _on_one_core, solve), parts, workers)
    else:
        with threadpool_limits(1), ThreadPoolExecutor(workers) as threads:
            yield from _in_order(lambda part: threads.submit(solve, part), parts, workers)


def on_cluster(
    solve: Callable[[Part], Solved], parts: Iterable[Part], address: str
) -> Iterator[Solved]:
    try:
        from distributed import Client

        client = Client(address, timeout=10, set_as_default=False)
    except ImportError as error:
        raise InputError(Message("core.problem.no_cluster_extra")) from error
    except (OSError, ValueError) as error:
        problem = Message("core.problem.no_cluster", address=address, cause=str(error))
        raise InputError(problem) from error
    with client:
        # A part travels inside its task, so the scheduler can rerun it when a worker dies.
        def submit(part: Part) -> Any:
            return client.submit(partial(_on_one_core, solve, part), pure=False)

        yield from _in_order(submit, parts, max(1, sum(client.nthreads().values())))


def one_ahead(items: Generator[Part, None, None]) -> Iterator[Part]:
    """Make the next item on another core while this one is in use."""
    with ThreadPoolExecutor(1) as thread:
        try:
            coming = thread.submit(next, items, None)
            while (item := coming.result()) is not None:
                coming = thread.submit(next, items, None)
                yield item
        finally:
            thread.submit(items.close)  # a database connection belongs to its thread


def _on_one_core(solve: Callable[[Part], Solved], part: Part) -> Solved:
    # Sums come out the same on every machine only if BLAS does not split them.
    with threadpool_limits(1):
        return solve(part)


def _in_order(submit: Callable[[Part], Any], parts: Iterable[Part], workers: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    for part in parts:
        running.append(submit(part))
        if len(running) > workers:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
