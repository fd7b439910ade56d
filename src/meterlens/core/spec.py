"""The description of an analysis, which drives the command line, library and workbench.

Descriptions import nothing heavy. Their wording is in the analysis's `messages.toml`, under
`command.<name>.title`, `command.<name>.question`, `method.<name>` and `option.<name>`.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal[
    "errors",
    "meters",
    "faults",
    "ledger",
    "energy",
    "voltage",
    "bench_verdicts",
    "topology_verdicts",
    "positions",
    "model",
]


@dataclass(frozen=True)
class Input:
    name: str
    """The option or argument, and the field of `Data` that it fills."""
    kind: Kind
    required: bool = False
    positional: bool = False
    needs: tuple[str, ...] = ()
    """Columns that are optional in the canonical table but that this analysis cannot do without."""

    def needs_in_file(self, with_assets: bool) -> list[str]:
        """The stage can be inferred, and the manufacturer can come from an asset file."""
        elsewhere = {"stage", "manufacturer"} if with_assets else {"stage"}
        return [name for name in self.needs if name not in elsewhere]


@dataclass(frozen=True)
class Option:
    name: str
    type: type
    """`int`, `float`, `str`, `bool`, or `Path` for a file, which arrives as its text."""
    default: Any = None
    choices: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    advanced: bool = True


@dataclass(frozen=True)
class Analysis:
    name: str
    """The command's words joined by an underscore, such as `faults_train`."""
    package: str
    entry: str
    """`module:function`, called with a `Data` and a `Context`; it returns `Findings`."""
    inputs: tuple[Input, ...]
    methods: tuple[str, ...] = ()
    """The default comes first."""
    options: tuple[Option, ...] = ()
    any_of: tuple[str, ...] = ()
    """Optional inputs of which at least one must be given."""
    splits: bool = False
    """Whether it solves independent parts through `Context.map`, and so can use a cluster."""
