"""What the reports say about windows of season, age and vintage, product by product.

A product is a manufacturer's model, and a step is "this clock reads less than that". A window is
a sum of two or three signed steps, and the likelihood is nearly a quadratic in the steps'
weights, so the search for weak spots never has to touch the reports themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meterlens.faults.reports import SEASON
from meterlens.stats.attributes import EMPTY, Attributes
from meterlens.stats.effects import Effect, Layout, Real, bin_edges, group_keys

BINS = 24
MOST_PRODUCTS = 160  # the commonest; the rest have too few reports to show anything
WIDTHS = (0.1, 0.6)  # of a window, as a share of its clock's bins
LEVEL_VARIANCE = 0.15  # how far a product's own level may give way to a window


@dataclass(frozen=True)
class Quadratic:
    pull: np.ndarray
    """Types × products × steps: the gradient of the log likelihood, were there no weak spots."""
    curvature: np.ndarray
    """Types × steps × products × steps."""
    information: np.ndarray
    """Types × products × windows: the curvature along each window."""
    total_information: np.ndarray


class Windows:
    def __init__(self, x: Attributes, by: tuple[str, ...], clocks: Sequence[str]) -> None:
        keys = group_keys(x, by)
        found, counts = np.unique(keys[keys != EMPTY], return_counts=True)
        groups = np.sort(found[np.argsort(-counts, kind="stable")[:MOST_PRODUCTS]])
        self.products = len(groups)
        levels = np.unravel_index(groups, [len(x.levels[name]) for name in by])
        self.members = [(codes[:, None] == np.unique(codes)).astype(Real) for codes in levels]
        """For each of `by`, products × levels: 1 where the product has the level."""
        self.layouts = [Layout(by, groups, c, bin_edges(x.values[c], BINS)) for c in clocks]
        self.weights = _weights(self.layouts)
        """Windows × steps. `ends` and `signs` hold the same without the zeros."""
        self.ends = np.argsort(-np.abs(self.weights), axis=1, kind="stable")[:, :3]
        self.signs = np.take_along_axis(self.weights, self.ends, 1)
        self._cells = [layout.cells(x) for layout in self.layouts]
        self._sort_rows(x.values.get("batch", np.full(x.rows, EMPTY)))

    def effects(self, steps: np.ndarray) -> list[Effect]:
        """Turn types × products × steps into a table for each clock."""
        effects, start = [], 0
        for layout in self.layouts:
            own = steps[:, :, start + 1 : start + layout.bins + 1]
            table = np.cumsum(own[..., ::-1], axis=2)[..., ::-1]
            effects.append(Effect(layout, table.reshape(len(table), -1).T))
            start += layout.bins + 1
        return effects

    def sums(self, steps: np.ndarray) -> np.ndarray:
        return np.sum([e.at(c) for e, c in zip(self.effects(steps), self._cells, strict=True)], 0)

    def quadratic(
        self,
        gradient: np.ndarray,
        p: np.ndarray,
        batch: tuple[np.ndarray, np.ndarray],
        present: np.ndarray,
    ) -> Quadratic:
        """Expand the likelihood round a fit that holds the steps' weights `present`.

        `batch` is each report's batch effect, and their variance. Those effects are integrated
        out: otherwise they would swallow a bad vintage before it could be found.
        """
        types, products, steps = present.shape
        gradient, p, effect = (v[self._rows, :types].T.copy() for v in (gradient, p, batch[0]))
        pull = np.zeros_like(present)
        curvature = np.zeros((types, products, steps, steps), Real)
        for product, rows, starts, has_batch in self._runs:
            under = self._under[rows].astype(Real)
            g, w = gradient[:, rows], p[:, rows] * (1 - p[:, rows])
            weighted = np.ascontiguousarray(under.T) * w[:, None]
            rise = np.add.reduceat(weighted, starts, axis=2)
            variance = batch[1][:types, None] * has_batch
            kept = 1 / (1 + rise[:, -1] * variance)
            unsettled = np.add.reduceat(g, starts, axis=1) * variance - effect[:, rows][:, starts]
            pull[:, product] = g @ under - (rise @ (unsettled * kept)[..., None])[..., 0]
            taken = (rise * (variance * kept)[:, None]) @ rise.transpose(0, 2, 1)
            curvature[:, product] = weighted @ under - taken
        level = curvature[..., -1] / (curvature[..., -1, -1:] + 1 / LEVEL_VARIANCE)
        pull -= level * pull[..., -1:]
        curvature -= level[..., None] * curvature[..., -1:, :]
        pull += (curvature @ present[..., None])[..., 0]

        corners = curvature[:, :, self.ends[:, :, None], self.ends[:, None]]
        signs = self.signs[:, :, None] * self.signs[:, None]
        information = np.ascontiguousarray(np.einsum("tpwij,wij->tpw", corners, signs))
        by_step = np.ascontiguousarray(curvature.transpose(0, 2, 1, 3))
        return Quadratic(pull, by_step, information, np.abs(information).sum(1, keepdims=True))

    def _sort_rows(self, batch: np.ndarray) -> None:
        """Order the reports by product and batch, and note the steps that each lies under."""
        pairs = list(zip(self._cells, self.layouts, strict=True))
        product = np.max([cells // layout.bins for cells, layout in pairs], axis=0)
        rows = np.lexsort((batch, product))
        self._rows = rows = rows[product[rows] != EMPTY]
        under = []
        for cells, layout in pairs:
            bins = np.where(cells == EMPTY, layout.bins, cells % layout.bins)[rows]
            under.append(bins[:, None] < np.arange(layout.bins + 1))
        # The last step is the product's level: every report lies under it.
        self._under = np.hstack([*under, np.ones((len(rows), 1), bool)])
        product, batch = product[rows], batch[rows]
        self._runs = []
        for number in np.unique(product):
            own = slice(*np.searchsorted(product, [number, number + 1]))
            starts = np.flatnonzero(np.diff(batch[own], prepend=EMPTY - 1))
            self._runs.append((number, own, starts, batch[own][starts] != EMPTY))


def _weights(layouts: Sequence[Layout]) -> np.ndarray:
    steps = np.eye(sum(layout.bins + 1 for layout in layouts) + 1, dtype=Real)
    windows, first = [], 0
    for layout in layouts:
        bins = layout.bins
        step = steps[first : first + bins + 1]
        for width in range(max(1, round(WIDTHS[0] * bins)), round(WIDTHS[1] * bins) + 1):
            windows += [step[start + width] - step[start] for start in range(bins - width + 1)]
            if layout.along == SEASON:  # winter spans the new year
                windows += [
                    step[-1] - step[bins - width + end] + step[end] for end in range(1, width)
                ]
        first += bins + 1
    return np.array(windows)
