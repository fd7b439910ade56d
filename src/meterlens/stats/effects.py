"""A fitted model as look-up tables whose entries add up."""

from dataclasses import dataclass

import numpy as np

from meterlens.stats.attributes import EMPTY, Attributes

Real = np.float32

MOST_BINS = 48


@dataclass(frozen=True)
class Layout:
    """The cells of a table: one for each group of rows, and each bin of a number."""

    by: tuple[str, ...]
    """The categories whose combinations are the groups. With none, all rows are one group."""
    groups: np.ndarray
    """The combinations that have cells, as sorted keys: see `group_keys`."""
    along: str | None
    edges: np.ndarray
    """Where each bin after the first begins."""

    @property
    def bins(self) -> int:
        return len(self.edges) + 1

    @property
    def names(self) -> tuple[str, ...]:
        return self.by if self.along is None else (*self.by, self.along)

    def cells(self, x: Attributes) -> np.ndarray:
        """Return each row's cell, or `EMPTY` where a value is empty or the group is new."""
        if not len(self.groups):
            return np.full(x.rows, EMPTY)
        keys = group_keys(x, self.by)
        cells = np.minimum(np.searchsorted(self.groups, keys), len(self.groups) - 1)
        known = self.groups[cells] == keys
        if self.along is not None:
            cells = cells * self.bins + np.searchsorted(self.edges, x.values[self.along], "right")
            known &= x.filled(self.along)
        return np.where(known, cells, EMPTY)


@dataclass(frozen=True)
class Effect:
    layout: Layout
    table: np.ndarray
    """Cells × outputs."""

    def at(self, cells: np.ndarray) -> np.ndarray:
        """Return rows × outputs, with zeros for rows that have no cell."""
        blank = np.zeros((1, self.table.shape[1]), self.table.dtype)
        return np.concatenate([self.table, blank]).take(cells, axis=0)

    def of(self, x: Attributes) -> np.ndarray:
        return self.at(self.layout.cells(x))


def lay_out(
    x: Attributes, by: tuple[str, ...], along: str | None = None, bins: int = MOST_BINS
) -> Layout:
    groups = np.unique(group_keys(x, by))
    edges = np.empty(0) if along is None else bin_edges(x.values[along], bins)
    return Layout(by, groups[groups != EMPTY], along, edges)


def group_keys(x: Attributes, by: tuple[str, ...]) -> np.ndarray:
    """Number each combination of levels as `np.ravel_multi_index` does."""
    keys, known = np.zeros(x.rows, np.int64), np.ones(x.rows, bool)
    for name in by:
        keys = keys * len(x.levels[name]) + x.values[name]
        known &= x.filled(name)
    return np.where(known, keys, EMPTY)


def bin_edges(values: np.ndarray, bins: int) -> np.ndarray:
    """Cut numbers into bins of like counts, but finer in the tails, where effects are steep."""
    values = np.sort(values[~np.isnan(values)])
    distinct = np.unique(values)
    if len(distinct) <= bins:
        return (distinct[1:] + distinct[:-1]) / 2
    even = np.arange(1, bins) / bins
    shares = (even + np.sin(even * np.pi / 2) ** 2) / 2
    edges = np.unique(values[(shares * len(values)).astype(int)])
    return edges[edges > values[0]]


def softmax(logits: np.ndarray) -> np.ndarray:
    # A product with ones sums a short axis several times faster than `sum` does.
    odds = np.exp(np.clip(logits, -40, 40))
    return odds / (odds @ np.ones((odds.shape[1], 1), odds.dtype))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -40, 40)))
