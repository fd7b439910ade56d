"""What an analysis gets besides its data: settings, a progress line and cores to work on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from meterlens.core.message import Message

Part = TypeVar("Part")
Solved = TypeVar("Solved")

Progress: TypeAlias = Callable[[Message, float | None], None]


def silent(step: Message, share: float | None) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Context:
    method: str = ""
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    """A value, checked against its description, for every option of the analysis."""
    on_progress: Progress = silent
    cluster: str | None = None

    def progress(self, step: Message, share: float | None = None) -> None:
        self.on_progress(step, share)

    def map(
        self, solve: Callable[[Part], Solved], parts: Iterable[Part], processes: bool = False
    ) -> Iterator[Solved]:
        """Solve independent parts on the local cores or the cluster; yield them in order.

        `solve` is a pure, module-level function, and parts can be pickled. Parts are drawn only
        as workers come free, so a generator keeps memory flat. Local workers are threads, unless
        `processes` says that the work is long and holds the interpreter's lock.
        """
        from meterlens.core import parallel

        if self.cluster:
            return parallel.on_cluster(solve, parts, self.cluster)
        return parallel.on_cores(solve, parts, processes)
