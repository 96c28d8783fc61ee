"""Coordinate ascent on the dual of a logistic or kinked loss with a ridge term, a row at a time.

On rows that are short and share few columns, as in text, a few passes close the gap. Where a kinked loss is slower,
conjugate gradients move the rows at the kink together. Where it still crawls, it gives way to Newton's method.
The intercept is the multiplier of Σℓa = 0, in an augmented Lagrangian.
"""

import math

import numpy as np

from ..._kernels.coordinates import COST, DUAL, STIFFNESS, TARGET, ascend_rows, shuffle_rows, squared_lengths
from ..._runtime.threads import serial_blas
from ..result import Progress
from .problem import Iterate, OperatorProblem
from .steps import solve_by_products

_GIVE = 0.1  # the intercept's weight as a column, in squared lengths of a row
_STIFF = 40.0  # with a larger mean of cost·‖x‖², the logistic ascent cannot keep up with Newton's method
_LOGISTIC_REVIEW, KINK_REVIEW = 12.0, 40.0  # passes in which the gap must fall tenfold
_CRAWL = 0.98  # or else, for a kinked loss, by this factor: the periods then double
_HALVINGS = 12
_CALL_ROWS = 300  # a pass's Python costs about as much as this many rows
_EARLY = 1000.0  # dropped rows are looked at again once the others' gap has fallen this much
_LAG = 5.0  # a logistic row's gap is met before its step, so the true one is already this much smaller


class Ascent:
    """From w = 0. `work` counts passes, and `gap` and `misfit` are what the last one met on its way."""

    def __init__(self, problem: OperatorProblem, b: float) -> None:
        X, loss = problem.X, problem.loss
        lengths, self._state = np.empty(X.n), np.zeros((X.n, 4))
        squared_lengths(X.lines, lengths)
        self._give = _GIVE * float(loss.weights @ lengths) * problem.intercept
        self._state[:, TARGET], self._state[:, COST] = loss.targets, loss.weights / problem.penalty.ridge
        self._state[:, STIFFNESS] = self._state[:, COST] * (lengths + self._give) + 1e-300
        self.stiffness = float(loss.weights @ self._state[:, STIFFNESS])
        self._problem, self._w, self._b, self._imbalance = problem, np.zeros(X.d), b, 0.0
        self.is_kinked = not loss.kind.dual_step[0]
        self._order, self._seed = np.arange(X.n), 0
        self.work, self.gap, self.misfit = 0.0, math.inf, math.inf

    @property
    def duals(self) -> np.ndarray:
        return self._state[:, DUAL].copy()

    @property
    def has_dropped_rows(self) -> bool:
        return self._order.size < self._problem.X.n

    def sweep(self) -> None:
        X, loss, order = self._problem.X, self._problem.loss, self._order
        self._seed += 1
        shuffle_rows(order, self._seed)
        X.accesses += order.size / X.n
        self.work += (order.size + _CALL_ROWS) / (X.n + _CALL_ROWS)
        kept, moved, gap, self.misfit = ascend_rows(
            X.lines, order, self._state, *loss.kind.dual_step, self.misfit, self._w, self._b, self._give
        )
        self._order, self.gap = order[:kept], gap * float(self._problem.penalty.ridge)
        self._imbalance += moved
        self._b += self._give * (moved + self._imbalance)

    def leap(self, work: float) -> None:
        """Move the duals inside their boxes towards their joint optimum, with products worth `work` passes."""
        X, loss, state = self._problem.X, self._problem.loss, self._state
        inside = np.flatnonzero((state[:, DUAL] > loss.box[0]) & (state[:, DUAL] < loss.box[1]))
        if not inside.size:
            return
        rows, lo, (targets, costs, stiffness, duals) = X.only(inside), loss.box[0][inside], state[inside].T
        r = targets - rows.times(self._w) - self._b
        products = int(work * (X.n + _CALL_ROWS) / (inside.size + 4 * _CALL_ROWS))
        step = solve_by_products(
            lambda v: rows.times(rows.pulls(v)) + self._give * v.sum(),
            r.copy(),
            lambda v, out: np.multiply(v, costs / stiffness, out=out),
            1e-3,
            products,
        )[0]
        best = 0.0
        for halvings in range(_HALVINGS):
            new = np.clip(duals + step / costs / 2**halvings, lo, lo + 1)
            change = costs * (new - duals)
            shift, moved = rows.pulls(change), float(change.sum())
            gain = float(r @ change - shift @ shift / 2) - self._give * moved**2 / 2
            if gain <= best > 0:
                break
            if gain > best:
                best, kept = gain, (new, shift, moved)
        X.accesses += rows.accesses * X.share(inside) / 2
        if best:
            state[inside, DUAL], shift, moved = kept
            self._w += shift
            self._imbalance += moved
            self._b += self._give * moved

    def review(self) -> Iterate:
        """Score every row, and take back the dropped ones that may have to move. The next sweep overwrites w."""
        loss, b = self._problem.loss, self._b - self._give * self._imbalance
        at = Iterate(self._w, b, self._problem.X.times(self._w) + b)
        self.work += 1
        if self.is_kinked:
            r = loss.targets - at.scores
            is_misplaced = self._state[:, DUAL] != loss.box[0] + (r > 0)
            self.misfit = float((np.abs(r) * is_misplaced).max())
            self._order = np.flatnonzero(np.abs(r) <= 2 * self.misfit)
        return at


def ascend(problem: OperatorProblem, first: Iterate, progress: Progress) -> tuple[Iterate, np.ndarray]:
    """Return the last iterate and its dual values."""
    ascent = Ascent(problem, first.b)
    is_kinked = ascent.is_kinked
    if not 1e-200 < ascent.stiffness < (math.inf if is_kinked else _STIFF):
        return first, ascent.duals
    progress.record()
    period, lag = (KINK_REVIEW, 1.0) if is_kinked else (_LOGISTIC_REVIEW, _LAG)
    early, last_gap = progress.objective / _EARLY, math.inf
    while True:
        ascent.sweep()
        is_due = ascent.work >= period
        if not (is_due or ascent.gap <= max(lag * progress.allowed_gap, early * ascent.has_dropped_rows)):
            continue
        at, duals, early = ascent.review(), ascent.duals, ascent.gap / _EARLY
        problem.certify(at, duals, progress)
        progress.record()
        if progress.is_certified or progress.is_stopped:
            return at, duals
        if not is_due:
            continue
        if progress.gap >= last_gap / 10:
            if not is_kinked or progress.gap >= _CRAWL ** (period / KINK_REVIEW) * last_gap:
                return at, duals
            period *= 2
            with serial_blas(max(problem.X.n, problem.X.d)):
                ascent.leap(period / 2)
        ascent.work, last_gap = 0.0, progress.gap
