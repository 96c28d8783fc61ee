"""Newton's method for a smooth loss with X as an operator. Its steps are only as exact as the gap calls for."""

import math
from typing import NamedTuple

import numpy as np

from ..result import ROUNDING, Progress
from .moves import Patience, ridge_move, working_set, working_set_move
from .problem import Iterate, OperatorProblem
from .steps import Budget

_STEP_PASSES = 4  # that the work around a step is worth


class Slopes(NamedTuple):
    duals: np.ndarray
    curvatures: np.ndarray
    pulls: np.ndarray  # on the columns


class SmoothDescent:
    def __init__(self, problem: OperatorProblem, at: Iterate, moments: np.ndarray | None = None) -> None:
        """`moments` is the columns', where the curvature is fixed."""
        self.problem, self.at, self._moments = problem, at, moments
        self._patience, self._budget = Patience(), Budget(problem.X)
        self._last_gap, self._spent = math.inf, 0.0

    def examine(self, progress: Progress) -> Slopes:
        duals, curvatures = self.problem.loss.derivatives(self.at.scores)
        return Slopes(duals, curvatures, self.problem.certify(self.at, duals, progress))

    def advance(self, found: Slopes, progress: Progress) -> bool:
        if self._patience.is_over(progress):
            return False
        problem, at, budget, (duals, curvatures, pulls) = self.problem, self.at, self._budget, found
        X, loss = problem.X, problem.loss
        budget.value += self._spent * budget.pass_cost * (progress.gap > self._last_gap / 2)
        weights, self._last_gap, before = loss.weights * curvatures, progress.gap, X.accesses
        # The gap is the gradient's square for a smooth penalty, and goes with the gradient itself under an L1 term.
        needed = max(progress.tol, ROUNDING) / progress.gap
        if X.by_rows:
            accuracy = 0.3 * needed**0.5 if loss.is_quadratic else max(0.3 * needed**0.5, progress.gap**0.5)
            move = ridge_move(problem, loss, at, duals, weights, min(accuracy, 0.1), budget)
        else:
            picked, misfit = working_set(problem, at.w, pulls)
            accuracy = min(max(0.3 * needed, 1e-3 if loss.is_quadratic else 0.03), 0.1) * misfit
            accuracy *= picked.size > budget.columns()
            move = working_set_move(problem, at, duals, weights, picked, accuracy, self._moments)
        self.at, self._spent = move.to, X.accesses - before + _STEP_PASSES
        if budget.value and move.gain <= progress.allowed_gap:
            progress.raise_bound(problem.fine_bound(loss.boxed(duals - curvatures * move.scores), self.at.w))
        return True
