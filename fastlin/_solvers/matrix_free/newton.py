"""Newton's method on a `LargeProblem`, with steps that are only as exact as the gap calls for.

With an L1 term each step moves a working set: the columns in use, and the keenest of those that want to enter.
A kinked loss goes through rounds of its augmented Lagrangian.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._losses.row_losses import Kink, SmoothedKink, SmoothLoss, Squares
from ..line_search import exact_length
from ..problem import MAX_DIMENSION
from ..result import ROUNDING, Progress
from .problem import Iterate, LargeProblem
from .steps import Budget, conjugate_gradients, coordinate_descent, exact_step, softness

_ARMIJO = 1e-4
_IDLE_STEPS = 10
_FIRST_COLUMNS = 200
_STEP_PASSES = 4  # that the work around a step is worth
_FLOOR = 1e-9  # of a row's curvature in a kinked loss: the band may hold no row

# Of the rounds for a kinked loss:
_ACCURACY = 0.03  # of a step, at first
_SOLVED = 0.1  # of the rows' slack: a step that gains less ends its round
_QUICK_ROUND, _LONG_ROUND = 4, 10  # steps, after which the band narrows, or may widen
_NARROWING, _NARROWEST = 4.0, 1e-6
_HEADROOM = 100.0  # of the typical ℓa: a row that weighs more gets a wider band
_NEAR, _IN_SIGHT = 10.0, 1e4  # of the allowed gap: from here each step is polished, or each round
_REFINEMENTS = 3


class Move(NamedTuple):
    to: Iterate
    gain: float  # as the model foresaw it
    scores: np.ndarray  # their change in a full step


class _Patience:
    """Ends a descent when it is certified, out of iterations, or no longer narrows the gap."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._gap, self._objective, self.idle = progress, math.inf, math.inf, 0

    def is_over(self, limit: int = _IDLE_STEPS) -> bool:
        progress = self._progress
        has_gained = progress.gap < 0.999 * self._gap or progress.objective < self._objective * (1 - 100 * ROUNDING)
        self._gap, self._objective = progress.gap, progress.objective
        self.idle = 0 if has_gained else self.idle + 1
        return progress.is_certified or progress.iterations_left <= 0 or self.idle > limit


def minimise_smooth(
    problem: LargeProblem, at: Iterate, progress: Progress, moments: np.ndarray | None = None
) -> tuple[Iterate, np.ndarray]:
    """Return the last iterate and its pulls on the columns. `moments` is the columns', where the curvature is fixed."""
    X, loss, patience, budget = problem.X, problem.loss, _Patience(progress), Budget(problem.X)
    assert not isinstance(loss, Kink)
    last_gap, spent = math.inf, 0.0
    while True:
        duals, curvatures = loss.derivatives(at.scores)
        pulls = problem.certify(at, duals, progress)
        if patience.is_over():
            return at, pulls
        budget.value += spent * budget.pass_cost * (progress.gap > last_gap / 2)
        weights, last_gap, before = loss.weights * curvatures, progress.gap, X.accesses
        # The gap is the gradient's square for a smooth penalty, and goes with the gradient itself under an L1 term.
        needed = max(progress.tol, ROUNDING) / progress.gap
        if X.by_rows:
            accuracy = 0.3 * needed**0.5 if isinstance(loss, Squares) else max(0.3 * needed**0.5, progress.gap**0.5)
            move = _smooth_step(problem, loss, at, duals, weights, min(accuracy, 0.1), budget)
        else:
            picked, misfit = working_set(problem, at.w, pulls)
            accuracy = min(max(0.3 * needed, 1e-3 if isinstance(loss, Squares) else 0.03), 0.1) * misfit
            move = descend(problem, at, duals, weights, picked, accuracy * (picked.size > budget.columns()), moments)
        at, spent = move.to, X.accesses - before + _STEP_PASSES
        if budget.value and move.gain <= progress.allowed_gap:
            progress.raise_bound(problem.fine_bound(loss.boxed(duals - curvatures * move.scores), at.w))


def minimise_kinked(problem: LargeProblem, at: Iterate, duals: np.ndarray, progress: Progress, unit: float) -> None:
    """`unit` is the size of a typical residual."""
    loss, patience, budget = problem.loss, _Patience(progress), Budget(problem.X)
    assert isinstance(loss, Kink)
    smoothed = SmoothedKink(loss.targets, loss.weights, loss.lower_ends(), duals, unit)
    steps, h, accuracy = 0, unit, _ACCURACY
    while True:
        duals, curvatures = smoothed.derivatives(at.scores)
        problem.certify(at, duals, progress)
        if patience.is_over(10 * _IDLE_STEPS):
            return
        slack = loss.value(at.scores) - float((loss.weights * duals) @ (loss.targets - at.scores))
        if patience.idle and patience.idle % _LONG_ROUND == 0:  # rough steps end their rounds too soon
            accuracy = max(accuracy / 3, _ACCURACY**2)
        at, gain, _ = _smooth_step(problem, smoothed, at, duals, loss.weights * curvatures, accuracy, budget)
        steps, budget.value = steps + 1, budget.value + budget.pass_cost
        if gain <= _SOLVED * slack and slack > 0.3 * progress.allowed_gap:
            h = max(h / (_NARROWING if steps <= _QUICK_ROUND else 1.0), _NARROWEST * unit)
            smoothed, steps = _next_round(smoothed, at, h), 0
        elif steps % _LONG_ROUND == 0 and slack <= _NEAR * progress.allowed_gap:  # rounding hides the descent
            h = min(h * _NARROWING**2, unit)
            smoothed = _next_round(smoothed, at, h)
        if max(gain, slack) <= (_NEAR if steps % _LONG_ROUND else _IN_SIGHT) * progress.allowed_gap:
            _polish(problem, smoothed, at, budget, progress)


def _polish(problem: LargeProblem, smoothed: SmoothedKink, at: Iterate, budget: Budget, progress: Progress) -> None:
    """Near the optimum, rounding and inexact steps are what keep the gap open."""
    stretch = 1 + progress.allowed_gap / (5 * progress.objective or 1.0)  # brings rows back over their margins
    problem.offer(Iterate(stretch * at.w, stretch * at.b, stretch * at.scores), progress)
    (duals, curvatures), w = smoothed.derivatives(at.scores), at.w
    for _ in range(_REFINEMENTS if curvatures.any() else 0):
        u, weights = smoothed.weights * duals, smoothed.weights * curvatures
        step = conjugate_gradients(problem, w, u, weights, _ACCURACY, budget)
        moved = problem.X.times(step)
        moved += float(u.sum() - weights @ moved) * softness(problem, weights)
        free = duals - curvatures * moved
        w, duals = w + step, smoothed.boxed(free)
        curvatures = curvatures * (duals == free)
        progress.raise_bound(problem.fine_bound(duals, at.w))
        if progress.is_certified or not curvatures.any():
            return


def _next_round(smoothed: SmoothedKink, at: Iterate, h: float) -> SmoothedKink:
    """Where a row's dual is far below 1, its band is wider: else the rounding of its residual would drown it."""
    multipliers, weights = smoothed.derivatives(at.scores)[0], smoothed.weights
    typical = _HEADROOM * float(weights @ np.abs(multipliers)) / weights.size or 1.0
    return smoothed._replace(multipliers=multipliers, h=h * np.maximum(weights / typical, 1.0))


def _smooth_step(
    problem: LargeProblem,
    loss: SmoothLoss,
    at: Iterate,
    duals: np.ndarray,
    weights: np.ndarray,
    accuracy: float,
    budget: Budget,
) -> Move:
    u = loss.weights * duals
    if isinstance(loss, SmoothedKink) and not weights.any():
        weights = _FLOOR / loss.h * loss.weights
    step = conjugate_gradients(problem, at.w, u, weights, accuracy, budget)
    terms = float(problem.ridge * (at.w @ step)), float(problem.ridge * (step @ step))
    length, shift, moved, gain = _search(problem, loss, at, u, weights, problem.X.times(step), *terms)
    w, b = at.w + length * step, at.b + length * shift
    # On a hard problem the steps can be far longer than w, and their rounding would pile up in the scores.
    return Move(Iterate(w, b, problem.X.times(w) + b if budget.value else at.scores + length * moved), gain, moved)


def working_set(problem: LargeProblem, w: np.ndarray, pulls: np.ndarray) -> tuple[np.ndarray, float]:
    """The columns to move, and the most by which a slope is off."""
    excess = (pulls if problem.positive else np.abs(pulls)) - problem.l1
    support = np.flatnonzero(w != 0)
    excess[support] = 0.0
    wanted, most = np.flatnonzero(excess > 0), max(_FIRST_COLUMNS, 2 * support.size)
    if wanted.size > most:
        wanted = wanted[np.argpartition(-excess[wanted], most)[:most]]
    l1, ridge = problem.strengths(support)
    misfit = np.abs(pulls[support] - l1 * np.sign(w[support]) - ridge * w[support])
    return np.sort(np.append(support, wanted)), float(max(misfit.max(initial=0.0), excess[wanted].max(initial=0.0)))


def descend(
    problem: LargeProblem,
    at: Iterate,
    duals: np.ndarray,
    weights: np.ndarray,
    picked: np.ndarray,
    accuracy: float,
    moments: np.ndarray | None,
) -> Move:
    """One step on a working set, until no slope is off by more than `accuracy`. At 0 the step is exact."""
    X, loss = problem.X, problem.loss
    assert not isinstance(loss, Kink)
    u, old = loss.weights * duals, at.w[picked]
    if not accuracy and 0 < picked.size <= MAX_DIMENSION:
        step = exact_step(problem, picked, old, u, weights)
    else:
        own = X.some_moments(picked, weights) if moments is None else moments[:, picked]
        step = coordinate_descent(problem, picked, old, u, weights, own, accuracy)
    new, (l1, ridge) = old + step, problem.strengths(picked)
    growth = np.where(old * new > 0, np.sign(old) * step, np.abs(new) - np.abs(old))
    terms = float(l1 @ growth + ridge @ (old * step)), float(ridge @ (step * step))
    length, shift, moved, gain = _search(problem, loss, at, u, weights, X.some_times(picked, step), *terms)
    w = at.w.copy()
    w[picked] += length * step
    return Move(Iterate(w, at.b + length * shift, at.scores + length * moved), gain, moved)


def _search(
    problem: LargeProblem,
    loss: SmoothLoss,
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
    if isinstance(loss, Squares) or slope >= 0:  # the model is exact, or rounding hides the descent
        return 1.0, shift, moved, max(-slope, 0.0)
    if not isinstance(loss, SmoothedKink):
        before = loss.value(at.scores)
        after = loss.value(at.scores + moved) + penalty_slope + penalty_bend / 2
        if after <= before * (1 + ROUNDING) + _ARMIJO * slope:
            return 1.0, shift, moved, -slope
    weighted = loss.weights * moved

    def derivatives(length: float) -> tuple[float, float]:
        duals, curvatures = loss.derivatives(at.scores + length * moved)
        rise = penalty_slope + length * penalty_bend - float(weighted @ duals)
        return rise, penalty_bend + float(weighted @ (curvatures * moved))

    length = exact_length(slope, derivatives, 1.0, 1.0)
    return length, shift, moved, -slope
