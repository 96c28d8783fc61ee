"""Rounds of the augmented Lagrangian for a piecewise linear loss with a ridge term, with X as an operator."""

from typing import NamedTuple

import numpy as np

from ..result import Progress
from .moves import IDLE_STEPS, Patience, ridge_move
from .problem import Iterate, OperatorProblem
from .steps import Budget, conjugate_gradients, softness

_ACCURACY = 0.03  # of a step, at first
_FLOOR = 1e-9  # of a row's curvature: the band may hold no row
_SOLVED = 0.1  # of the rows' slack: a step that gains less ends its round
_QUICK_ROUND, _LONG_ROUND = 4, 10  # steps, after which the band narrows, or may widen
_NARROWING, _NARROWEST = 4.0, 1e-6
_HEADROOM = 100.0  # of the typical ℓa: a row that weighs more gets a wider band
_NEAR, _IN_SIGHT = 10.0, 1e4  # of the allowed gap: from here each step is polished, or each round
_REFINEMENTS = 3


class _Smoothed(NamedTuple):
    """See _kernels.kink for the symbols."""

    targets: np.ndarray
    weights: np.ndarray
    lo: np.ndarray | float
    multipliers: np.ndarray
    h: float | np.ndarray

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        free = self.multipliers + (self.targets - scores) / self.h
        a = self.boxed(free)
        return a, (a == free) / self.h

    def boxed(self, duals: np.ndarray) -> np.ndarray:
        return np.clip(duals, self.lo, self.lo + 1)

    def takes_whole_step(self, scores: np.ndarray, moved: np.ndarray, rise: float, slope: float) -> bool:
        return False  # rows cross the band within it, so the best length pays

    def next_round(self, scores: np.ndarray, h: float) -> "_Smoothed":
        """Where a row's dual is far below 1, its band is wider: else the rounding of its residual would drown it."""
        multipliers, weights = self.derivatives(scores)[0], self.weights
        typical = _HEADROOM * float(weights @ np.abs(multipliers)) / weights.size or 1.0
        return self._replace(multipliers=multipliers, h=h * np.maximum(weights / typical, 1.0))


class KinkedDescent:
    def __init__(self, problem: OperatorProblem, at: Iterate, duals: np.ndarray, unit: float) -> None:
        """`unit` is the size of a typical residual."""
        loss = problem.loss
        self._problem, self._at, self._unit = problem, at, unit
        self._smoothed = _Smoothed(loss.targets, loss.weights, loss.box[0], duals, unit)
        self._patience, self._budget = Patience(10 * IDLE_STEPS), Budget(problem.X)
        self._steps, self._h, self._accuracy = 0, unit, _ACCURACY

    def examine(self, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        duals, curvatures = self._smoothed.derivatives(self._at.scores)
        self._problem.certify(self._at, duals, progress)
        return duals, curvatures

    def advance(self, found: tuple[np.ndarray, np.ndarray], progress: Progress) -> bool:
        if self._patience.is_over(progress):
            return False
        (duals, curvatures), at, loss, smoothed = found, self._at, self._problem.loss, self._smoothed
        slack = loss.value(at.scores) - float((loss.weights * duals) @ (loss.targets - at.scores))
        if self._patience.idle and self._patience.idle % _LONG_ROUND == 0:  # rough steps end their rounds too soon
            self._accuracy = max(self._accuracy / 3, _ACCURACY**2)
        weights = loss.weights * (curvatures if curvatures.any() else _FLOOR / smoothed.h)
        self._at, gain, _ = ridge_move(self._problem, smoothed, at, duals, weights, self._accuracy, self._budget)
        self._steps += 1
        self._budget.value += self._budget.pass_cost
        if gain <= _SOLVED * slack and slack > 0.3 * progress.allowed_gap:
            self._h = max(self._h / (_NARROWING if self._steps <= _QUICK_ROUND else 1.0), _NARROWEST * self._unit)
            self._smoothed, self._steps = smoothed.next_round(self._at.scores, self._h), 0
        elif self._steps % _LONG_ROUND == 0 and slack <= _NEAR * progress.allowed_gap:  # rounding hides the descent
            self._h = min(self._h * _NARROWING**2, self._unit)
            self._smoothed = smoothed.next_round(self._at.scores, self._h)
        if max(gain, slack) <= (_NEAR if self._steps % _LONG_ROUND else _IN_SIGHT) * progress.allowed_gap:
            self._polish(progress)
        return True

    def _polish(self, progress: Progress) -> None:
        """Near the optimum, rounding and inexact steps are what keep the gap open."""
        problem, smoothed, at = self._problem, self._smoothed, self._at
        stretch = 1 + progress.allowed_gap / (5 * progress.objective or 1.0)  # brings rows back over their margins
        problem.offer(Iterate(stretch * at.w, stretch * at.b, stretch * at.scores), progress)
        (duals, curvatures), w = smoothed.derivatives(at.scores), at.w
        for _ in range(_REFINEMENTS if curvatures.any() else 0):
            u, weights = smoothed.weights * duals, smoothed.weights * curvatures
            step = conjugate_gradients(problem, w, u, weights, _ACCURACY, self._budget)
            moved = problem.X.times(step)
            moved += float(u.sum() - weights @ moved) * softness(problem, weights)
            free = duals - curvatures * moved
            w, duals = w + step, smoothed.boxed(free)
            curvatures = curvatures * (duals == free)
            progress.raise_bound(problem.fine_bound(duals, at.w))
            if progress.is_certified or not curvatures.any():
                return
