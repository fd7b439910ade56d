"""Answers for a utility's metering centre, from the exports it already has."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from meterlens.core.problems import InputError
    from meterlens.library import (
        Result,
        check_bench,
        check_topology,
        grade_meters,
        predict_faults,
        rate_suppliers,
        train_faults,
    )
    from meterlens.tables.reading import Reading

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Reading",
    "Result",
    "check_bench",
    "check_topology",
    "grade_meters",
    "predict_faults",
    "rate_suppliers",
    "train_faults",
]
_MODULES = {"InputError": "core.problems", "Reading": "tables.reading"}


def __getattr__(name: str) -> Any:
    # The library loads on first use, so that `meterlens --help` does not wait for polars.
    if name in __all__:
        return getattr(import_module(f"meterlens.{_MODULES.get(name, 'library')}"), name)
    raise AttributeError(f"module 'meterlens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
