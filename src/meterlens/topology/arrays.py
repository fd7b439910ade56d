"""Small array routines that the topology methods share."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

MAD_TO_SD = 1.4826


def split_by(keys: Ints, count: int) -> list[Ints]:
    """Return the positions that hold each key from 0 to `count` − 1, in order."""
    order = np.argsort(keys, kind="stable")
    edges = np.searchsorted(keys[order], np.arange(count + 1))
    return [order[edges[key] : edges[key + 1]] for key in range(count)]


def sum_by(keys: Ints, values: Floats | Flags, count: int) -> Floats:
    """Sum the rows of `values` by key. Rows with a negative key are left out."""
    if values.ndim == 1:
        return np.bincount(np.maximum(keys + 1, 0), values, count + 1)[1:].astype(float)
    sums = [sum_by(keys, column, count) for column in values.T]
    return np.array(sums).T.reshape(count, values.shape[1])


def best_by(keys: Ints, values: Floats, count: int) -> Ints:
    """Return the position of each key's greatest value (the first of equals), or −1."""
    order = np.lexsort((-values, keys))
    present, first = np.unique(keys[order], return_index=True)
    best = np.full(count, -1)
    best[present] = order[first]
    return best


def slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def known_mean(values: Floats, axis: int = -1) -> Floats:
    """Average what is not NaN; NaN, without a warning, where nothing is known."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis) / known.sum(axis).astype(values.dtype)


def known_median(values: Floats) -> Floats:
    """Take the median down each column, skipping NaN. Several times as fast as `nanmedian`."""
    ordered = np.sort(values, axis=0)
    count = (~np.isnan(values)).sum(0)
    column = np.arange(values.shape[1])
    return (ordered[(count - 1) // 2, column] + ordered[count // 2, column]) / 2


def bridged(curve: Floats) -> Floats:
    """Fill a curve's gaps with straight lines."""
    known = np.flatnonzero(~np.isnan(curve))
    if len(known) in (0, len(curve)):
        return np.nan_to_num(curve)
    return np.interp(np.arange(len(curve)), known, curve[known]).astype(curve.dtype)


def shifted(curves: Floats, steps: int) -> Floats:
    """Return the values `steps` later, holding the ends."""
    length = curves.shape[-1]
    return curves[..., np.clip(np.arange(length) + steps, 0, length - 1)]


def power(rows: Floats) -> Floats:
    return np.einsum("...t,...t->...", rows, rows)


def unit_rows(rows: Floats) -> Floats:
    return rows / np.sqrt(power(rows) + 1e-9)[..., None]


def log_sum(logs: Floats, axis: int = -1) -> Floats:
    top = logs.max(axis, keepdims=True)
    return np.log(np.exp(logs - top).sum(axis)) + top.squeeze(axis)


def shares(logs: Floats) -> Floats:
    """Turn log weights into probabilities along the last axis."""
    weights = np.exp(logs - logs.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def logistic(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(odds, -60, 60)))


def heavy_density(distance: Floats, scale: Floats | float, degrees: int = 4) -> Floats:
    """The density of Student's t."""
    peak = math.gamma((degrees + 1) / 2) / math.gamma(degrees / 2) / math.sqrt(degrees * math.pi)
    return peak / scale * (1 + (distance / scale) ** 2 / degrees) ** (-(degrees + 1) / 2)
