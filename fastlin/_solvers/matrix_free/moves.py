"""A Newton step with X as an operator, and the search along it.

With an L1 term each step moves a working set: the columns in use, and the keenest of those that want to enter.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from ..line_search import exact_length
from ..problem import MAX_DIMENSION
from ..result import ROUNDING, Progress
from .problem import Iterate, OperatorProblem
from .steps import Budget, conjugate_gradients, coordinate_descent, exact_step, softness

IDLE_STEPS = 10
_FIRST_COLUMNS = 200


class Curved(Protocol):
    """A smooth loss of the rows, or a kinked one that was smoothed."""

    @property
    def weights(self) -> np.ndarray: ...

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def takes_whole_step(self, scores: np.ndarray, moved: np.ndarray, rise: float, slope: float) -> bool: ...


class Move(NamedTuple):
    to: Iterate
    gain: float  # as the model foresaw it
    scores: np.ndarray  # their change in a full step


class Patience:
    """Ends a descent when it is certified, or no longer narrows the gap."""

    def __init__(self, limit: int = IDLE_STEPS) -> None:
        self._limit, self._gap, self._objective, self.idle = limit, math.inf, math.inf, 0

    def is_over(self, progress: Progress) -> bool:
        has_gained = progress.gap < 0.999 * self._gap or progress.objective < self._objective * (1 - 100 * ROUNDING)
        self._gap, self._objective = progress.gap, progress.objective
        self.idle = 0 if has_gained else self.idle + 1
        return progress.is_certified or self.idle > self._limit


def ridge_move(
    problem: OperatorProblem,
    loss: Curved,
    at: Iterate,
    duals: np.ndarray,
    weights: np.ndarray,
    accuracy: float,
    budget: Budget,
) -> Move:
    u = loss.weights * duals
    step = conjugate_gradients(problem, at.w, u, weights, accuracy, budget)
    terms = float(problem.penalty.ridge * (at.w @ step)), float(problem.penalty.ridge * (step @ step))
    length, shift, moved, gain = _search(problem, loss, at, u, weights, problem.X.times(step), *terms)
    w, b = at.w + length * step, at.b + length * shift
    # On a hard problem the steps can be far longer than w, and their rounding would pile up in the scores.
    return Move(Iterate(w, b, problem.X.times(w) + b if budget.value else at.scores + length * moved), gain, moved)


def working_set(problem: OperatorProblem, w: np.ndarray, pulls: np.ndarray) -> tuple[np.ndarray, float]:
    """The columns to move, and the most by which a slope is off."""
    excess = problem.penalty.pulls(pulls) - problem.penalty.l1
    support = np.flatnonzero(w != 0)
    excess[support] = 0.0
    wanted, most = np.flatnonzero(excess > 0), max(_FIRST_COLUMNS, 2 * support.size)
    if wanted.size > most:
        wanted = wanted[np.argpartition(-excess[wanted], most)[:most]]
    l1, ridge = problem.penalty.strengths(support)
    misfit = np.abs(pulls[support] - l1 * np.sign(w[support]) - ridge * w[support])
    return np.sort(np.append(support, wanted)), float(max(misfit.max(initial=0.0), excess[wanted].max(initial=0.0)))


def working_set_move(
    problem: OperatorProblem,
    at: Iterate,
    duals: np.ndarray,
    weights: np.ndarray,
    picked: np.ndarray,
    accuracy: float,
    moments: np.ndarray | None,
) -> Move:
    """One step on a working set, until no slope is off by more than `accuracy`. At 0 the step is exact."""
    X, loss = problem.X, problem.loss
    u, old = loss.weights * duals, at.w[picked]
    if not accuracy and 0 < picked.size <= MAX_DIMENSION:
        step = exact_step(problem, picked, old, u, weights)
    else:
        own = X.some_moments(picked, weights) if moments is None else moments[:, picked]
        step = coordinate_descent(problem, picked, old, u, weights, own, accuracy)
    new, (l1, ridge) = old + step, problem.penalty.strengths(picked)
    growth = np.where(old * new > 0, np.sign(old) * step, np.abs(new) - np.abs(old))
    terms = float(l1 @ growth + ridge @ (old * step)), float(ridge @ (step * step))
    length, shift, moved, gain = _search(problem, loss, at, u, weights, X.some_times(picked, step), *terms)
    w = at.w.copy()
    w[picked] += length * step
    return Move(Iterate(w, at.b + length * shift, at.scores + length * moved), gain, moved)


def _search(
    problem: OperatorProblem,
    loss: Curved,
    at: Iterate,
    u: np.ndarray,
    weights: np.ndarray,
    moved: np.ndarray,
    penalty_slope: float,
    penalty_bend: float,
) -> tuple[float, float, np.ndarray, float]:
    """For a step in w that moves the scores so: its length, the changes in b and the scores at 1, and the gain."""
    shift = float(u.sum() - weights @ moved) * softness(problem, weights)
    moved += shift
    slope = penalty_slope - float(u @ moved)
    # A slope of 0 or more means that rounding hides the descent.
    if slope >= 0 or loss.takes_whole_step(at.scores, moved, penalty_slope + penalty_bend / 2, slope):
        return 1.0, shift, moved, max(-slope, 0.0)
    weighted = loss.weights * moved

    def derivatives(length: float) -> tuple[float, float]:
        duals, curvatures = loss.derivatives(at.scores + length * moved)
        rise = penalty_slope + length * penalty_bend - float(weighted @ duals)
        return rise, penalty_bend + float(weighted @ (curvatures * moved))

    length = exact_length(slope, derivatives, 1.0, 1.0)
    return length, shift, moved, -slope
