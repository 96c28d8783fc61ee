"""Coordinate ascent on the dual of a logistic or kinked loss with a ridge term, a row at a time.

On rows that are short and share few columns, as in text, a few passes close the gap. Elsewhere it crawls, and it
then gives way to Newton's method. The intercept is the multiplier of Σℓa = 0, in an augmented Lagrangian.
"""

import math

import numpy as np

from .._kernels.coordinates import COST, DUAL, STIFFNESS, TARGET, ascend_rows, shuffle_rows, squared_lengths
from .._problem.large import Iterate, LargeProblem
from .._problem.result import Progress
from .._problem.row_losses import Kink

_GIVE = 0.1  # the intercept's weight as a column, in squared lengths of a row
_STIFF = 40.0  # with a larger mean of cost·‖x‖², the logistic ascent cannot keep up with Newton's method
_REVIEW = {False: 12.0, True: 40.0}  # passes in which the gap must fall tenfold, by whether the loss is kinked
_CALL_ROWS = 300  # a pass's Python costs about as much as this many rows
_EARLY = 30.0  # dropped rows are looked at again once the others' gap has fallen this much


def ascend(problem: LargeProblem, at: Iterate, progress: Progress) -> tuple[Iterate, np.ndarray]:
    """From w = 0. Return the last iterate and its dual values."""
    X, loss, ridge = problem.X, problem.loss, float(problem.ridge)
    lengths, state = np.empty(X.n), np.zeros((X.n, 4))
    squared_lengths(X.lines, lengths)
    give = _GIVE * float(loss.weights @ lengths) * problem.intercept
    state[:, TARGET], state[:, COST] = loss.targets, loss.weights / ridge
    state[:, STIFFNESS] = state[:, COST] * (lengths + give) + 1e-300
    is_kinked, lows = isinstance(loss, Kink), loss.lows if isinstance(loss, Kink) else (0.0, 0.0)
    duals = np.zeros(X.n)
    if not (is_kinked or loss.weights @ state[:, STIFFNESS] < _STIFF) or not lengths.any():
        return at, duals
    progress.record()

    w, b, imbalance, far, seed = np.zeros(X.d), at.b, 0.0, math.inf, 0
    order, aim = np.arange(X.n), math.inf
    work, last_review = 0.0, math.inf
    while True:
        seed += 1
        shuffle_rows(order, seed)
        X.accesses += order.size / X.n
        work += (order.size + _CALL_ROWS) / (X.n + _CALL_ROWS)
        kept, moved, gap, far = ascend_rows(X.lines, order, state, not is_kinked, lows, far, w, b, give)
        order, imbalance, gap = order[:kept], imbalance + moved, gap * ridge
        b += give * (moved + imbalance)
        is_due = work >= _REVIEW[is_kinked]
        # A row's gap is met before its step, so the true one is already several times smaller.
        wanted = min(progress.objective, loss.dual(state[:, DUAL]) if is_kinked else math.inf) * progress.tol
        if (
            gap > max(wanted * (1 if is_kinked else 5), aim if order.size < X.n and aim < math.inf else 0)
            and not is_due
        ):
            aim = min(aim, gap / _EARLY**2) if aim == math.inf else aim
            continue
        duals, level = state[:, DUAL].copy(), b - give * imbalance
        at = Iterate(w.copy(), level, X.times(w) + level)
        problem.certify(at, duals, progress)
        if progress.is_certified or progress.iterations_left <= 0 or (is_due and progress.gap > last_review / 10):
            return at, duals
        if is_due:
            work, last_review = 0.0, progress.gap
        work, aim = work + 1, gap / _EARLY**2
        if isinstance(loss, Kink):
            r = loss.targets - at.scores
            is_misplaced = duals != loss.lower_ends() + (r > 0)
            far = float(np.abs(r).max(initial=0.0, where=is_misplaced))
            order = np.flatnonzero(np.abs(r) <= 2 * far)
