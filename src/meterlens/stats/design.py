"""The terms of an additive model, and the linear map from their coefficients to the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from meterlens.stats.attributes import EMPTY, Attributes
from meterlens.stats.effects import Layout, Real, lay_out

WAVES = 8  # in a curve
SOON = 0.1  # years; keeps the logarithm of a new meter's age finite


@dataclass(frozen=True)
class Term:
    """An effect for each combination of the categories `by`, perhaps varying `along` a number.

    A `curve` is a random walk, so it may bend or step. A `cycle` is one that closes, along a
    number from 0 to 1. A `slope` is straight in the number, and `ageing` in its logarithm.
    """

    by: tuple[str, ...] = ()
    along: str | None = None
    shape: Literal["curve", "cycle", "slope", "ageing"] = "curve"


def possible(terms: Sequence[Term], x: Attributes) -> list[Term]:
    """Keep the terms whose attributes are there."""
    return [t for t in terms if {*t.by} <= x.levels.keys() and t.along in (None, *x.values)]


def own_terms(x: Attributes, names: Sequence[str]) -> list[Term]:
    """Return a term for each of the attributes alone."""
    terms = [Term((name,)) for name in names if name in x.levels]
    return terms + [Term(along=name) for name in names if name not in x.levels]


class Design:
    def __init__(self, x: Attributes) -> None:
        self.x = x
        self.terms: list[Term] = []
        self.layouts: list[Layout] = []
        self.cells: list[np.ndarray] = []
        self._bases: list[np.ndarray] = []

    def add(self, terms: Sequence[Term]) -> None:
        for term in terms:
            layout = lay_out(self.x, term.by, term.along)
            self.terms.append(term)
            self.layouts.append(layout)
            self.cells.append(layout.cells(self.x))
            self._bases.append(_basis(term, layout, self.x).astype(Real))
        groups = np.array([len(layout.groups) for layout in self.layouts])
        sizes = groups * [basis.shape[1] for basis in self._bases]
        self.term_of = np.repeat(np.arange(len(self.terms)), sizes)
        self._coefficient_ends = np.cumsum(sizes)
        self._cell_ends = np.cumsum(groups * [len(basis) for basis in self._bases])
        cells = np.column_stack(self.cells).astype(np.int32)
        known = cells != EMPTY
        columns = (cells + np.r_[0, self._cell_ends[:-1]].astype(np.int32))[known]
        starts = np.r_[0, np.cumsum(known.sum(1))].astype(np.int32)
        shape = self.x.rows, self._cell_ends[-1]
        self._rows = sparse.csr_array((np.ones(len(columns), Real), columns, starts), shape)
        self._columns = self._rows.T

    def tables(self, coefficients: np.ndarray) -> list[np.ndarray]:
        return _through(self._bases, coefficients, self._coefficient_ends)

    def forward(self, coefficients: np.ndarray) -> np.ndarray:
        return self._rows @ np.concatenate(self.tables(coefficients))

    def backward(self, rows: np.ndarray, power: int = 1) -> np.ndarray:
        """Multiply by the transpose of the map, with its entries raised to a power."""
        bases = [basis.T**power for basis in self._bases]
        return np.concatenate(_through(bases, self._columns @ rows, self._cell_ends))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum coefficients × outputs to terms × outputs."""
        return np.column_stack([np.bincount(self.term_of, v, len(self.terms)) for v in values.T])


def _basis(term: Term, layout: Layout, x: Attributes) -> np.ndarray:
    """Return bins × coefficients, scaled so that unit coefficients give a unit effect."""
    if term.along is None:
        return np.ones((1, 1))
    if layout.bins == 1:
        return np.zeros((1, 1))
    if term.shape in ("slope", "ageing"):
        values = x.values[term.along][x.filled(term.along)]
        bins = np.searchsorted(layout.edges, values, "right")
        if term.shape == "ageing":
            values = np.log(np.maximum(values, 0) + SOON)
        means = np.bincount(bins, values) / np.maximum(np.bincount(bins), 1)
        return ((means - values.mean()) / (values.std() or 1))[:, None]
    waves = np.arange(1, min(WAVES, layout.bins - 1) + 1)
    if term.shape == "cycle":
        middles = np.convolve(np.r_[0, layout.edges, 1], [0.5, 0.5], "valid")[:, None]
        turns = (waves + 1) // 2
        basis = np.cos(2 * np.pi * turns * middles + waves * np.pi / 2) / turns
    else:
        basis = (
            np.cos(np.pi * waves * (np.arange(layout.bins)[:, None] + 0.5) / layout.bins) / waves
        )
    return basis / np.sqrt(np.square(basis).sum(1).mean())


def _through(bases: list[np.ndarray], stacked: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    """Multiply each group's block of each term by the term's basis."""
    outputs, parts = stacked.shape[1], []
    for basis, start, end in zip(bases, [0, *ends[:-1]], ends, strict=True):
        part = stacked[start:end]
        if basis.size == 1:
            parts.append(part * basis)
        else:
            parts.append((basis @ part.reshape(-1, basis.shape[1], outputs)).reshape(-1, outputs))
    return parts
