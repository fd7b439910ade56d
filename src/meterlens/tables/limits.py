"""The largest inputs that are read. Each is above what a province exports in one file."""

from meterlens.core.message import Message
from meterlens.core.problems import InputError

LIMITS = {
    "file_bytes": 50 * 10**9,
    "unpacked_bytes": 2 * 10**9,  # a full sheet of 1,048,576 rows and 30 columns is 1.3 GB
    "workbook_cells": 150 * 10**6,
    "columns": 2_000,
    "rows": 10**9,
    "matrix_cells": 2 * 10**9,  # channels × times, or meters × days
}


def check(limit: str, size: int, source: str) -> None:
    if size > LIMITS[limit]:
        what = Message(f"tables.limit.{limit}")
        raise InputError(
            Message(
                "tables.problem.too_large", file=source, what=what, size=size, most=LIMITS[limit]
            )
        )
