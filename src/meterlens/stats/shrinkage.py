"""Additive models whose effects are shrunk toward zero by as much as the data asks.

Each term's effects have a normal prior, with a variance for each output that is learnt from the
data (empirical Bayes, by MacKay's update). A round is one Newton step, solved by conjugate
gradients, so time and memory are linear in the rows and in the groups.
"""

from collections.abc import Sequence

import numpy as np

from meterlens.stats.attributes import Attributes
from meterlens.stats.design import Design, Term
from meterlens.stats.effects import Effect, Real
from meterlens.stats.outcomes import Outcome

USUAL_VARIANCE = 0.1  # where a variance starts: odds differ by a third or so
USUAL_WEIGHT = 0.1  # in degrees of freedom, so the data soon outweighs that start
SHARED_WEIGHT = 4.0  # how firmly a term's outputs are drawn to their common variance
CAUTIOUS_ROUNDS = 2
STEPS = 8  # of conjugate gradients in a round; later rounds finish what these leave


class Fit:
    """A model on its way to fitting its rows. Its first term is the intercept."""

    def __init__(self, x: Attributes, terms: Sequence[Term], outcome: Outcome, seed: int) -> None:
        self.design, self.outcome = Design(x), outcome
        self.sums = np.tile(outcome.start(), (x.rows, 1)).astype(Real)
        """Rows × outputs. A caller may add effects of its own, and the fit works round them."""
        self.variances = np.empty((0, outcome.outputs))
        self._coefficients = self._probe = self._recovered = np.empty((0, outcome.outputs), Real)
        self._rng, self._rounds = np.random.default_rng(seed), 0
        self.add([Term(), *terms])

    def add(self, terms: Sequence[Term], variance: float = USUAL_VARIANCE) -> None:
        self.design.add(terms)
        new = len(self.design.term_of) - len(self._coefficients), self.outcome.outputs
        self.variances = np.vstack([self.variances, np.full((len(terms), new[1]), variance)])
        self._coefficients = np.vstack([self._coefficients, np.zeros(new, Real)])
        self._recovered = np.vstack([self._recovered, np.zeros(new, Real)])
        self._probe = np.vstack([self._probe, self._rng.choice(np.array([-1, 1], Real), new)])

    def improve(self, rounds: int) -> "Fit":
        for _ in range(rounds):
            self._rounds += 1
            cautious = self._rounds <= CAUTIOUS_ROUNDS
            spread = np.sqrt(self.variances).astype(Real)[self.design.term_of]
            gradient, weights = self.outcome.slopes(self.sums, cautious)
            curvature = _Curvature(self.design, weights, spread)
            wanted = spread * self.design.backward(gradient) - self._coefficients / spread
            self._move(spread * curvature.solve(wanted), spread)
            if not cautious:
                self._learn_variances(curvature)
        return self

    def effects(self) -> list[Effect]:
        tables = self.design.tables(self._coefficients)
        tables[0] = tables[0] + self.outcome.start()
        return [Effect(*pair) for pair in zip(self.design.layouts, tables, strict=True)]

    def share_of(self, term: Term) -> tuple[np.ndarray, np.ndarray]:
        """Return a term's part of `sums` and its variances; zeros if the model lacks the term."""
        if term not in self.design.terms:
            return np.zeros_like(self.sums), np.zeros(self.outcome.outputs, Real)
        place = self.design.terms.index(term)
        effect = self.effects()[place].at(self.design.cells[place])
        return effect, self.variances[place].astype(Real)

    def _move(self, step: np.ndarray, spread: np.ndarray) -> None:
        """Take as much of a step as lowers the penalised loss."""
        change = self.design.forward(step)

        def cost(share: float) -> float:
            penalty = np.square((self._coefficients + share * step) / spread).sum(dtype=float) / 2
            return self.outcome.loss(self.sums + share * change) + float(penalty)

        before = cost(0)
        share = next((share for share in (1, 0.5, 0.2, 0.05) if cost(share) < before), 0)
        self._coefficients += share * step
        self.sums += share * change

    def _learn_variances(self, curvature: "_Curvature") -> None:
        # The share of made-up effects that a fit recovers estimates its degrees of freedom.
        missed = curvature.times(self._probe - self._recovered) - self._probe
        self._recovered += curvature.solve(missed)
        freedom = np.maximum(self.design.totals(self._probe * self._recovered), 0)
        squares = self.design.totals(np.square(self._coefficients))
        shared = squares.sum(1, keepdims=True) + USUAL_WEIGHT * USUAL_VARIANCE
        shared /= freedom.sum(1, keepdims=True) + USUAL_WEIGHT
        self.variances = (squares + SHARED_WEIGHT * shared) / (freedom + SHARED_WEIGHT)


class _Curvature:
    """The Hessian of the penalised loss, for coefficients in units of their prior spread."""

    def __init__(self, design: Design, weights: np.ndarray, spread: np.ndarray) -> None:
        self.design, self.weights, self.spread = design, weights, spread
        outputs = weights.shape[1]
        # Several outputs are classes, which compete: raising them all changes nothing.
        self._ones = np.ones((outputs, outputs), Real) if outputs > 1 else None
        own = weights if self._ones is None else weights * (1 - weights)
        self._diagonal = 1 + spread**2 * design.backward(own, power=2)

    def times(self, vector: np.ndarray) -> np.ndarray:
        rows = self.design.forward(self.spread * vector)
        if self._ones is not None:
            rows -= (rows * self.weights) @ self._ones
        rows *= self.weights
        return vector + self.spread * self.design.backward(rows)

    def solve(self, wanted: np.ndarray) -> np.ndarray:
        """Take a few steps of conjugate gradients toward `times(x) == wanted`."""
        x, direction = np.zeros_like(wanted), np.zeros_like(wanted)
        left, before = wanted.copy(), 1.0
        for _ in range(STEPS):
            scaled = left / self._diagonal
            size = float(np.vdot(left, scaled))
            if size < 1e-6:
                break
            direction = scaled + size / before * direction
            moved = self.times(direction)
            length = size / float(np.vdot(direction, moved))
            x += length * direction
            left -= length * moved
            before = size
        return x
