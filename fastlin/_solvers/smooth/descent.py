"""Newton's method for a smooth loss of Aθ, plus a regulariser.

One read of X gives the loss, the gradient g and a Hessian H = κ·Aᵀ diag(W) A, where W is the curvature on a
share 1/κ of the rows and 0 elsewhere.

The bound needs no further read. For a step s, move each row's slope by κW·δ, with δ = As. That gives dual
values with slope g + Hs, which are feasible while m = κ·growth·max|δ| ≤ 1. Their dual objective falls short of the
tangent by at most ½κ(1 + m)·sᵀHs, and the columns' ranges bound max|δ|.
"""

import math

import numpy as np

from ..._kernels.smooth import LAST_ROW, NO_HESSIAN, SAMPLED_WEIGHT
from ..._kernels.sweep import GRADIENT, GRAM, MAGNITUDE, SCALARS, TARGET, WEIGHT
from ..._penalties.regulariser import Step
from ..certificate import Minorant
from ..line_search import backtrack, descends_enough
from ..newton import HessianDescent, minimise
from ..problem import Problem
from ..result import ROUNDING, Limits, Progress
from ..tie_breaking import break_ties
from .cooling import Cooling, first_temperature, stage_count
from .passes import losses_at, score_extremes
from .separation import in_fewest_columns, separating_direction

_SMALL = 1 << 19  # values of X, below which calls cost more than the reads that a sample would save
_SAMPLE_SHARE, _SAMPLE_ROWS_PER_COLUMN, _SAMPLE_STEPS = 16, 60, 8
_HESSIAN_ROWS_PER_COLUMN = 1000  # a sampled Hessian is then right to a few percent
_COLUMNS_PER_STRIDE = 8  # which holds its cost to about a quarter of a read
_COLUMNS_PER_READ = 24  # a full Hessian of this many costs about one read
_ROUGH_ROWS_PER_COLUMN = 30
_SAFE_CHANGE = 0.5  # of m: a separated row's margin grows by 1 in each step
_FLAT = 1e-9  # of the constant objective: by then the columns that do not separate have converged
_IDLE_STEPS = 4
_MOST_QUADRATIC_STEPS = 100  # a few would do, unless the Hessian has lost a direction to rounding
_STRAIGHT = 0.99  # of the fall that its slope promises: a step that gains more met no curvature
_BLIND_STEPS_PER_STAGE = 3  # they then cost about as many reads as cooling would


def solve(problem: Problem, limits: Limits) -> Progress:
    progress = problem.new_progress(limits)
    hessian = descend(problem, progress)
    if progress.separating_direction is not None:
        progress.separating_direction = in_fewest_columns(problem, progress.separating_direction)
    elif progress.is_certified:
        break_ties(problem, progress, hessian)
    return progress


def descend(problem: Problem, progress: Progress) -> np.ndarray:
    """Minimise for as long as `progress` has iterations left, and return the last Hessian."""
    design = problem.design
    stride = max(1, min(design.n // (_HESSIAN_ROWS_PER_COLUMN * design.p), design.p // _COLUMNS_PER_STRIDE))
    if problem.keeps_duals:  # which take an exact Hessian for granted
        stride = 1
    start = _sample_fit(problem) if problem.start is None else problem.start
    descent = SmoothDescent(problem, start, stride, _rough_stride(problem))
    if not descent.objective <= problem.first_objective * (1 + ROUNDING):  # as when a sample missed an outlier
        descent = SmoothDescent(problem, problem.first_model, stride)
    if stages := stage_count(first_temperature(problem)):
        descent.patience = _BLIND_STEPS_PER_STAGE * stages
    minimise(descent, progress)
    if stages and not (progress.is_stopped or progress.is_certified) and progress.separating_direction is None:
        descent = _finish_by_cooling(problem, progress) or descent
    return descent.hessian


def _finish_by_cooling(problem: Problem, progress: Progress) -> "SmoothDescent | None":
    """The descent that ends the fit, unless the iterations ran out before it."""
    cooling = Cooling(problem)
    minimise(cooling, progress)
    if not progress.iterations_left:
        return None
    descent = SmoothDescent(problem, cooling.theta, 1)
    descent.has_minimum = cooling.separating_direction is None
    minimise(descent, progress)
    if not descent.has_minimum:
        progress.separating_direction = cooling.separating_direction
    return descent


def _sample_fit(problem: Problem) -> np.ndarray:
    design = problem.design
    size = max(design.n // _SAMPLE_SHARE, _SAMPLE_ROWS_PER_COLUMN * design.p)
    if design.n * design.p < _SMALL or size > design.n // 4:
        return problem.first_model
    sampled = problem._replace(design=design.sample(size))
    descent = SmoothDescent(sampled, _sample_fit(sampled), 1)
    # Sampling alone costs about p/2m of the objective, so more precision than that is wasted.
    for iteration in range(_SAMPLE_STEPS):
        step = problem.regulariser.newton_step(descent.theta, descent.gradient, descent.hessian)
        if -step.slope < 4 * design.p / size * descent.objective:
            return descent.theta + step.direction
        if not descent.search(step, iteration % 2):  # a fresh Hessian every other step
            break
    return descent.theta


class SmoothDescent(HessianDescent):
    def __init__(self, problem: Problem, theta: np.ndarray, stride: int, first_stride: int = 1) -> None:
        """`stride` is the κ to aim for. It falls to 1 as soon as a sampled Hessian slows the descent."""
        self.problem, self.stride = problem, stride
        self.patience = math.inf  # how many more steps may be blind: far too long or too short for the curvature ahead
        self.has_minimum = False  # as far as is known
        self._last_gain = math.inf
        self._idle_steps = 0
        self._was_certified = False
        self._expand(theta, max(stride, first_stride))

    def _expand(self, theta: np.ndarray, stride: int) -> None:
        design = self.problem.design
        sums = design.sweep(self.problem.loss.passes.sums, (theta[None], stride), 1 / stride if stride > 0 else 0.0)
        self.theta, self.loss = theta, float(sums[SCALARS, 0])
        self.objective = self.loss + self.problem.regulariser.penalty(theta)
        self.gradient, self._magnitude = sums[GRADIENT, : design.p], sums[MAGNITUDE, : design.p]
        self._is_fresh, self._last_row = stride > 0, sums[GRAM, : design.p] if stride == LAST_ROW else None
        if self._is_fresh:
            self._kappa = 1 / max(float(sums[SCALARS, SAMPLED_WEIGHT]), 0.25 / stride) if stride > 1 else 1.0
            self.hessian = design.gram(sums, self._kappa)

    def expansion(self) -> tuple[float, np.ndarray, np.ndarray]:
        return self.objective, self.gradient, self.hessian

    def minorant(self, step: Step, progress: Progress) -> Minorant | None:
        if not self._is_fresh:
            return None if self._last_row is None else self._level_minorant(self._last_row)
        s, kappa, growth = step.direction, self._kappa, self.problem.loss.growth
        bend = self.hessian.dot(s)
        square = max(float(s.dot(bend)), 0.0)
        change = growth * float(np.abs(s).dot(self.problem.columns.reach))
        doubt = 0.0 if growth else _rounding_of_square(self.hessian, s)  # a quadratic's step may have any length
        if kappa == 1 and change > _SAFE_CHANGE and square <= max(progress.tol, ROUNDING) * progress.scale:
            change = growth * score_extremes(self.problem, self.theta, s, wants_fall=False)[0]
            doubt = _rounding_of_square(self.hessian, s)  # the step is long, and its terms cancel
        is_flat = square <= _FLAT * self.problem.constant_objective
        if self.problem.regulariser.may_run_off and change > _SAFE_CHANGE and is_flat:
            progress.separating_direction = separating_direction(self.problem, self.theta, s)
        if kappa * change <= _SAFE_CHANGE:
            shifted = self._shifted(s, bend, kappa, change)
            return shifted._replace(value=shifted.value - doubt) if doubt else shifted
        # The tangent. A vanishing slope must not certify a loss that may have no minimum, so it is then taken as exact.
        return Minorant(self.theta, self.loss, self.gradient, self._magnitude * self.has_minimum)

    def _shifted(self, s: np.ndarray, bend: np.ndarray, kappa: float, change: float) -> Minorant:
        rise = max(float(s.dot(bend)), 0.0) * (1 - 0.5 * kappa * (1 + kappa * change))
        value = self.loss + float(self.gradient.dot(s)) + rise
        return Minorant(self.theta + s, value, self.gradient + bend, self._magnitude)

    def _level_minorant(self, last_row: np.ndarray) -> Minorant | None:
        """From a step in b alone. A ridge term then bounds what the slope in w can gain."""
        s, growth = np.zeros(self.theta.size), self.problem.loss.growth
        if self.problem.design.intercept:
            if not growth * abs(self.gradient[-1]) < _SAFE_CHANGE * last_row[-1]:
                return None
            s[-1] = -self.gradient[-1] / last_row[-1]
        return self._shifted(s, last_row * s[-1], 1.0, growth * abs(s[-1]))

    def duals(self, minorant: Minorant) -> np.ndarray:
        design = self.problem.design
        targets, weights = design.state[[TARGET, WEIGHT], : design.n]
        _, slopes, curvatures = self.problem.loss.derivatives(targets, design.scores(self.theta))
        return weights * (slopes + curvatures * design.scores(minorant.theta - self.theta))

    def advance(self, step: Step, progress: Progress) -> bool:
        if progress.separating_direction is not None or (self.patience < 0 and not progress.is_certified):
            return False
        if not progress.scale:  # constant targets, met exactly
            return False
        if not self.problem.loss.growth and progress.iterations >= _MOST_QUADRATIC_STEPS:
            return False
        design, gain = self.problem.design, -step.slope / progress.scale
        # Without a penalty, an objective near 0 is certified but may yet turn out to have no minimum.
        is_proven = progress.bound > 0 or not self.problem.regulariser.may_run_off
        if progress.is_certified and is_proven:
            # The gap vouches for half the digits of w, and one more step gives the rest.
            negligible = progress.tol * (progress.tol if design.n * design.p < _SMALL else 1e-3)
            if self._was_certified or (gain <= negligible and progress.iterations):
                return False
            self._was_certified = True
        rate = gain / self._last_gain if self._last_gain > 0 else 1.0
        if self._is_fresh and rate > 0.03 and gain < 1e-3:
            self.stride = max(1, self.stride // 4)
        self._idle_steps = self._idle_steps + 1 if gain <= ROUNDING and rate > 0.9 else 0
        self._last_gain = gain
        will_close = self.objective + step.slope / 2 - progress.bound <= progress.allowed_gap / 2
        if self._was_certified or (is_proven and will_close and self._is_fresh):
            return self.search(step, NO_HESSIAN)
        return self._idle_steps < _IDLE_STEPS and self.search(step, self._next_stride(gain, rate, progress))

    def _next_stride(self, gain: float, rate: float, progress: Progress) -> int:
        """A Hessian that costs several reads is updated from the gradients while that makes good progress."""
        reads = self.problem.design.p / (_COLUMNS_PER_READ * self.stride)
        if reads < 2:
            return self.stride
        steps = self._steps_to_ridge_proof(rate, progress)
        if gain < 100 * progress.tol and steps > reads:
            return self.stride
        if self._is_fresh or rate < 0.3:
            return LAST_ROW if steps < 1.5 else NO_HESSIAN
        return max(self.stride, _rough_stride(self.problem)) if gain > 0.03 else self.stride

    def _steps_to_ridge_proof(self, rate: float, progress: Progress) -> float:
        """At this rate, until ‖slope‖²/2λ closes the gap with no Hessian at all."""
        regulariser, design = self.problem.regulariser, self.problem.design
        is_worthwhile = design.n * design.p >= _SMALL and progress.tol and 0 < rate < 0.3
        if not (regulariser.is_smooth and regulariser.least_ridge and is_worthwhile):
            return math.inf
        slope = self.gradient + regulariser.curvature * self.theta
        excess = slope.dot(slope) / (2 * regulariser.least_ridge * progress.allowed_gap)
        return math.log(max(excess, 1.0)) / -math.log(rate)

    def search(self, step: Step, stride: int) -> bool:
        """Take the whole step if it descends enough, or else the best of some shorter ones."""
        theta, gradient, objective = self.theta, self.gradient, self.objective
        self._expand(theta + step.direction, stride)
        if descends_enough(self.objective, objective, step.slope):
            self.patience -= self.objective < objective + _STRAIGHT * step.slope
            if not self._is_fresh and -step.slope > 1e4 * ROUNDING * objective:
                self.hessian = _bfgs_update(self.hessian, step.direction, self.gradient - gradient)
            return True
        self.stride, self.patience = max(1, self.stride // 4), self.patience - 1
        if (shorter := backtrack(self._objectives_at, theta, objective, step)) is not None:
            self._expand(shorter, self.stride)
            return True
        self._expand(theta, self.stride)
        self._idle_steps += _IDLE_STEPS // 2
        return not self._was_certified

    def _objectives_at(self, points: np.ndarray) -> np.ndarray:
        return losses_at(self.problem, points) + np.array([*map(self.problem.regulariser.penalty, points)])


def _rough_stride(problem: Problem) -> int:
    """Far from the optimum, a costly Hessian need not be accurate."""
    n, p = problem.design.n, problem.design.p
    return max(1, n // (_ROUGH_ROWS_PER_COLUMN * p)) if p >= 2 * _COLUMNS_PER_READ and not problem.keeps_duals else 1


def _rounding_of_square(hessian: np.ndarray, step: np.ndarray) -> float:
    """Of sᵀHs."""
    return ROUNDING * float(np.abs(step).dot(np.sqrt(np.abs(hessian.diagonal())))) ** 2


def _bfgs_update(hessian: np.ndarray, step: np.ndarray, gradient_change: np.ndarray) -> np.ndarray:
    predicted = hessian.dot(step)
    expected, seen = step.dot(predicted), step.dot(gradient_change)
    if not 0 < 1e-3 * expected < seen:
        return hessian
    pair = np.array([gradient_change, predicted])
    updated = hessian + (pair.T / (seen, -expected)).dot(pair)
    # Along a step with next to no curvature, `expected` is mostly rounding, and too much may be taken out.
    doubt = _rounding_of_square(hessian, step) / expected
    return updated if (updated.diagonal() >= doubt * hessian.diagonal()).all() else hessian
