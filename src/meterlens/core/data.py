"""The canonical data: what `tables` makes of users' files, and all that an analysis sees.

Rows are in a fixed order that does not depend on the layout of the files. Identifiers are text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True)
class Errors:
    """Basic errors, split so that what a test's readings share is stored once."""

    tests: pl.DataFrame
    """One row for each visit of a meter to a position, sorted by meter and time.

    `meter_id` is String; `tested_at` is Datetime; `manufacturer`, `batch`, `accuracy_class`,
    `stage` (`first` or `return`), `line`, `unit` and `position` are Categorical. All are there,
    null where neither the export nor the asset file says.
    """
    points: pl.DataFrame
    """One row for each kind of reading: `load_point` (such as `0.1Ib 0.5L`), `quantity`
    (`forward_active`, `forward_reactive`, `reverse_active`, `reverse_reactive`), `element`
    (`ABC`, `AC`, `A`, `B`, `C`), and `name`, which is unique and fit to show."""
    readings: pl.DataFrame
    """`test` and `point` (row numbers in those tables), `error` (%, the unrounded mean; null for
    no result) and `superseded`; also `limit_low` and `limit_high` when the export has them.

    A test has at most one reading of a point that is not superseded.
    """

    def matrix(
        self, points: Sequence[int] | None = None, dtype: type = np.float64
    ) -> NDArray[np.floating]:
        """Return the deciding errors as tests × points, NaN where there is none."""
        chosen = range(self.points.height) if points is None else points
        column = np.full(self.points.height, -1, np.int32)
        column[list(chosen)] = np.arange(len(chosen))
        values: NDArray[np.floating] = np.full((self.tests.height, len(chosen)), np.nan, dtype)
        for part in self.readings.iter_slices(1 << 20):
            columns = column[part["point"].to_numpy()]
            keep = (columns >= 0) & ~part["superseded"].to_numpy()
            values[part["test"].to_numpy()[keep], columns[keep]] = part["error"].to_numpy()[keep]
        return values


@dataclass(frozen=True)
class Energy:
    """Daily kWh as meters × days, with multipliers applied; NaN where a day is not known."""

    meter_ids: pl.Series
    start: date
    forward: NDArray[np.float64]
    """A daily figure after a missed or zero day is as exported: it may hold the catch-up."""
    reverse: NDArray[np.float64] | None
    spread: NDArray[np.bool_]
    """Days that share evenly a total which registers give only for several days together."""


@dataclass(frozen=True)
class Curves:
    """Voltage channels that are sampled at one rate."""

    channels: pl.DataFrame
    """`meter_id` and `phase` (`A`, `B`, `C`; null for a single-phase meter), sorted."""
    minutes: int
    volts: NDArray[np.float32]
    """Channels × times; column j was read j × `minutes` after the start. NaN where missing."""


@dataclass(frozen=True)
class Voltage:
    start: date
    """Every group of curves starts at 00:00 on this day, and covers the same whole days."""
    days: int
    groups: tuple[Curves, ...]
    """One for each sampling interval (15, 30 or 60 minutes), finest first. All the channels
    of a meter are in one group."""


@dataclass(frozen=True)
class Data:
    errors: Errors | None = None
    meters: pl.DataFrame | None = None
    """The asset file, one row for each meter. It has the canonical columns that the file has
    (`years_in_service` is Float64, `installed_on` is Date, the rest String), then the further
    ones under their own headers, as String or Float64. `meter_id` is null in a file of batches."""
    faults: pl.DataFrame | None = None
    """Fault reports in input order, with attributes filled from the asset file. Columns are as
    for `meters`; `installed_on`, `found_on` and `restored_on` are Date, null where unreadable."""
    ledger: pl.DataFrame | None = None
    """`meter_id`, `area_id`, `role` (`transformer`, `customer`, `other`) and `feeder` (null if
    unknown); then, where the file has them, `customer_no`, `customer_name`, `address`,
    `meter_box`, `area_name` and further columns, as String. One row for each meter."""
    energy: Energy | None = None
    voltage: Voltage | None = None
    verdicts: pl.DataFrame | None = None
    """For topology `meter_id`, `area_id` (null: found on none in the data), `checked_at`. For
    bench `line`, `unit`, `position`, `verdict` (`faulty`, `sound`, `repaired`), `checked_at`.
    `checked_at` is a Datetime or null. A subject may have several rows, oldest first."""
    bench: pl.DataFrame | None = None
    """A bench result's `line`, `unit`, `position`, `status` and `since` (Datetime or null)."""
    model: Mapping[str, bytes] | None = None
    """The files of a saved model, by name. Their names start with `model`."""
