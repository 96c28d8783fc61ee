"""Newton's method on a `LargeProblem`, with steps that are only as exact as the gap calls for.

With an L1 term each step moves a working set: the columns in use, and the keenest of those that want to enter.
A kinked loss goes through rounds of its augmented Lagrangian.
"""

import math

import numpy as np

from .._problem.large import Iterate, LargeProblem
from .._problem.result import ROUNDING, Progress
from .._problem.row_losses import Kink, SmoothedKink, SmoothLoss, Squares
from .large_step import conjugate_gradients, coordinate_descent, softness
from .line_search import exact_length

_ARMIJO = 1e-4
_IDLE_STEPS = 10
_FIRST_COLUMNS = 200
_FLOOR = 1e-9  # of a row's curvature in a kinked loss: the band may hold no row
_SOLVED, _NARROWING, _NARROWEST = 0.1, 4.0, 1e-6


class _Patience:
    """Ends a descent when it is certified, out of iterations, or no longer narrows the gap."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._gap, self._objective, self._idle = progress, math.inf, math.inf, 0

    def is_over(self, limit: int = _IDLE_STEPS) -> bool:
        progress = self._progress
        has_gained = progress.gap < 0.999 * self._gap or progress.objective < self._objective * (1 - 100 * ROUNDING)
        self._gap, self._objective = progress.gap, progress.objective
        self._idle = 0 if has_gained else self._idle + 1
        return progress.is_certified or progress.iterations_left <= 0 or self._idle > limit


def minimise_smooth(
    problem: LargeProblem, at: Iterate, progress: Progress, moments: np.ndarray | None = None
) -> tuple[Iterate, np.ndarray]:
    """Return the last iterate and its pulls on the columns. `moments` is the columns', where the curvature is fixed."""
    loss, patience = problem.loss, _Patience(progress)
    assert not isinstance(loss, Kink)
    while True:
        duals, curvatures = loss.derivatives(at.scores)
        _, pulls = problem.certify(at, duals, progress)
        if patience.is_over():
            return at, pulls
        weights = loss.weights * curvatures
        # The gap is the gradient's square for a smooth penalty, and goes with the gradient itself under an L1 term.
        needed = max(progress.tol, ROUNDING) / progress.gap
        if problem.X.by_rows:
            accuracy = 0.3 * needed**0.5 if isinstance(loss, Squares) else max(0.3 * needed**0.5, progress.gap**0.5)
            at, _ = _smooth_step(problem, loss, at, duals, weights, min(accuracy, 0.1))
        else:
            accuracy = min(max(0.3 * needed, 1e-3 if isinstance(loss, Squares) else 0.03), 0.1)
            at = descend(problem, at, duals, weights, working_set(problem, at.w, pulls), accuracy, moments)


def minimise_kinked(problem: LargeProblem, at: Iterate, duals: np.ndarray, progress: Progress, unit: float) -> None:
    """`unit` is the size of a typical residual."""
    loss, patience = problem.loss, _Patience(progress)
    assert isinstance(loss, Kink)
    smoothed = SmoothedKink(loss.targets, loss.weights, loss.lower_ends(), duals, unit)
    steps = 0
    while True:
        duals, curvatures = smoothed.derivatives(at.scores)
        problem.certify(at, duals, progress)
        if patience.is_over(10 * _IDLE_STEPS):
            return
        slack = loss.value(at.scores) - float((loss.weights * duals) @ (loss.targets - at.scores))
        at, gain = _smooth_step(problem, smoothed, at, duals, loss.weights * curvatures, 0.03)
        steps += 1
        if gain <= _SOLVED * slack and slack > 0.3 * progress.allowed_gap:
            h = max(smoothed.h / (_NARROWING if steps <= 4 else 1.0), _NARROWEST * unit)
            smoothed, steps = smoothed._replace(multipliers=smoothed.derivatives(at.scores)[0], h=h), 0


def _smooth_step(
    problem: LargeProblem, loss: SmoothLoss, at: Iterate, duals: np.ndarray, weights: np.ndarray, accuracy: float
) -> tuple[Iterate, float]:
    u = loss.weights * duals
    if isinstance(loss, SmoothedKink) and not weights.any():
        weights = _FLOOR / loss.h * loss.weights
    step = conjugate_gradients(problem, at.w, problem.X.pulls(u), float(u.sum()), weights, accuracy)
    terms = float(problem.ridge * (at.w @ step)), float(problem.ridge * (step @ step))
    length, shift, moved, gain = _search(problem, loss, at, u, weights, problem.X.times(step), *terms)
    return Iterate(at.w + length * step, at.b + shift, at.scores + moved), gain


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
    working: tuple[np.ndarray, float],
    accuracy: float,
    moments: np.ndarray | None,
) -> Iterate:
    """One step on a working set, until its slopes are off by `accuracy` times as much as they are now."""
    X, loss, (picked, misfit) = problem.X, problem.loss, working
    assert not isinstance(loss, Kink)
    u, old = loss.weights * duals, at.w[picked]
    own = X.some_moments(picked, weights) if moments is None else moments[:, picked]
    new = coordinate_descent(problem, picked, old, u, weights, own, accuracy * misfit)
    step, (l1, ridge) = new - old, problem.strengths(picked)
    terms = float(l1 @ (np.abs(new) - np.abs(old)) + ridge @ (old * step)), float(ridge @ (step * step))
    moved = X.some_times(picked, step)
    length, shift, moved, _ = _search(problem, loss, at, u, weights, moved, *terms)
    w = at.w.copy()
    w[picked] = new if length == 1 else old + length * step
    return Iterate(w, at.b + shift, at.scores + moved)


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
    """For a step in w that moves the scores so: its length, the changes in b and the scores, and the gain foreseen."""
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
    return length, length * shift, length * moved, -slope
