"""The first model of the minimum-error search: a logistic fit, made ever steeper where there are many columns.

Random moves find little there. But Newton's steps on the logistic loss of the rows near the plane do: a row that is far
on the wrong side stops counting, which is what the count of errors asks for.
"""

import math
import time
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.linalg import lapack

from ..._design.survey import survey
from ..._design.tiles import Crew, TileDesign, new_state
from ..._input.table import ALL_ROWS, from_matrix
from ..._kernels.sweep import TARGET, WEIGHT
from ..._losses.logistic import Logistic
from ..._penalties.penalty import Penalty
from ..._penalties.quadric import Quadric
from ..._penalties.regulariser import Regulariser
from ..._runtime.long_calls import product
from ..._solvers.problem import Problem
from ..._solvers.result import Limits, Progress
from ..._solvers.smooth import descent as smooth
from ..kernels.conflicts import Rows
from ..plane.active_set import margins
from ..plane.working_set import nearest
from .conflict_tree import Find, row_count

FREE_SIZE = 1e7  # margins this large make a target of 1 as good as one of 0
_RIDGE = 1e-9  # of a sharpening step, whose rows may span few directions
_LIMITS = Limits(1e-8, 1000)  # as in LogisticRegression, which this fit must not fall behind
_FEW_COLUMNS = 16  # in which annealing needs no help
_ROWS_PER_COLUMN, _ROWS_PER_ERROR = 20, 3  # that count as near the plane
_MOST_NEAR_VALUES = 1 << 21  # that errors add: a step then costs about as much as a round of annealing
_GIVEN_UP = -3.0  # a margin
_MOST_STEPS, _IDLE_STEPS = 40, 4
_SURE_WORK = 1 << 34  # products: some tenths of a second, which no time limit cuts short
_LEAST_PACE = 2e-11  # seconds for a product, until one has been timed


class Clock:
    """Admits a step that cannot be cut short if, at the slowest pace so far, it will end by the deadline."""

    def __init__(self, deadline: float) -> None:
        self._deadline, self._pace, self._spent = deadline, _LEAST_PACE, 0.0
        self._last: tuple[float, float] | None = None

    def admits(self, work: float) -> bool:
        now = time.perf_counter()
        if self._last is not None:
            self._pace = max(self._pace, (now - self._last[0]) / self._last[1])
        is_admitted = self._spent + work <= _SURE_WORK or now + work * self._pace <= self._deadline
        self._last, self._spent = (now, work) if is_admitted else None, self._spent + work * is_admitted
        return is_admitted


class _TimedProgress(Progress):
    """Of a logistic fit that ends when the clock says so, or once its loss leaves no room for a margin below 1."""

    def __init__(self, problem: Problem, clock: Clock) -> None:
        super().__init__(problem.first_model, problem.first_objective, problem.first_objective, _LIMITS, float)
        self._clock, self._step_work = clock, _step_work(problem.design.n, problem.design.p)
        self._one_error = math.log1p(1 / math.e) * float(problem.design.state[WEIGHT, : problem.design.n].min())

    def record(self) -> None:
        super().record()
        if self.objective < self._one_error or not self._clock.admits(self._step_work):
            self.max_iter = self.iterations


def _step_work(n: int, p: int) -> float:
    """The products of a Hessian and its factor, and as many as would take the time of the reads."""
    return p * (p * (n + p / 3) / 2 + 16 * n)


def _problem(signed: np.ndarray, weights: np.ndarray, d: int, limit: float, ridge: float, n_threads: int) -> Problem:
    """The logistic loss of signed columns, whose labels are all 1. Any row after the first d is b's."""
    p, n = signed.shape
    state = new_state(2, n)
    state[TARGET, :n], state[WEIGHT, :n] = 1.0, weights / weights.sum()
    design = TileDesign(from_matrix(signed.T), np.zeros(p), ALL_ROWS, state, Crew(p, n_threads))
    regulariser = Regulariser(Penalty(ridge=ridge), [Quadric.ball(limit, d, p)] if limit < math.inf else [], None, d, p)
    return Problem(design, survey(design), Logistic(), regulariser, 0.0, math.log(2), np.zeros(p), math.log(2))


def _in_row_span(columns: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Signed columns with the same inner products in no more features than rows, and the way back for their θ."""
    features = columns[:-1]
    factor, pivots, rank, _ = lapack.dpstrf(product(features.T, features))
    reduced = np.empty((rank + 1, pivots.size))
    reduced[:rank, pivots - 1], reduced[rank] = np.triu(factor[:rank]), columns[-1]

    def restored(theta: np.ndarray) -> np.ndarray:
        shares = np.zeros(pivots.size)
        shares[pivots[:rank] - 1] = lapack.dtrtrs(factor[:rank, :rank], theta[:-1])[0]
        return np.append(features @ shares, theta[-1])

    return reduced, restored


def _planes(rows: Rows, has_intercept: bool, n_threads: int, clock: Clock) -> Iterator[np.ndarray]:
    """The logistic fit, and then the steeper ones. All but the first may leave the ball."""
    n, d = row_count(rows), len(rows.columns) - 1
    columns, weights = rows.columns[:, :n], rows.state[WEIGHT, :n]
    restored: Callable[[np.ndarray], np.ndarray] = np.asarray
    is_wide = d > max(n, _FEW_COLUMNS) and columns[:d].any()
    if not clock.admits(_step_work(n, min(n, d)) + is_wide * _step_work(d, n)):
        yield np.einsum("ji,i", columns, weights) * np.append(np.ones(d), has_intercept)  # the way down from θ = 0
        return
    if is_wide:
        columns, restored = _in_row_span(columns)
    d = len(columns) - 1
    p, no_intercept = d + has_intercept, [0.0] * (not has_intercept)
    problem = _problem(columns[:p], weights, d, rows.limit, 0.0, n_threads)
    smooth.descend(problem, progress := _TimedProgress(problem, clock))
    theta = progress.theta
    yield restored(np.append(theta, no_intercept))
    while p > _FEW_COLUMNS:
        reached = margins(columns[:p], theta)
        # The noisier the classes, the more rows it takes to place the plane. Outliers stay among those left out.
        noisy_size = min(_ROWS_PER_ERROR * int(np.count_nonzero(reached <= 0)), 3 * n // 4, _MOST_NEAR_VALUES // p)
        size = min(n, max(_ROWS_PER_COLUMN * p, noisy_size))
        if not clock.admits(_step_work(size, p) + 16 * n * p):
            return
        near = nearest(np.abs(reached), size)
        if not (near := near[reached[near] > _GIVEN_UP]).size:
            return
        problem = _problem(columns[:p, near], weights[near], d, math.inf, _RIDGE, n_threads)
        descent = smooth.SmoothDescent(problem, theta, 1)
        theta = theta + problem.regulariser.newton_step(theta, descent.gradient, descent.hessian).direction
        yield restored(np.append(theta, no_intercept))


def _as_model(rows: Rows, feasible: np.ndarray, plane: np.ndarray) -> Find:
    """As steep as the limit lets it be, and as far from the feasible point as the allowance lets every row go."""
    length = math.sqrt(np.einsum("j,j", plane[:-1], plane[:-1]))
    steep = plane * (min(FREE_SIZE, rows.limit / length) if length else 1.0)
    if rows.allowance < math.inf:
        room = margins(rows.columns, feasible) - rows.state[TARGET] + rows.allowance
        pace = margins(rows.columns, feasible - steep) / np.maximum(room, 1e-100)
        steep = feasible + (steep - feasible) * min(1.0, 0.99 / max(pace.max(), 0.99))
    lost = rows.state[WEIGHT].sum(where=~(margins(rows.columns, steep) >= rows.state[TARGET]))
    return Find(float(lost), steep)


def first_model(
    rows: Rows, feasible: np.ndarray, has_intercept: bool, n_threads: int, deadline: float
) -> tuple[np.ndarray, Find]:
    """The logistic fit, and the model of fewest errors on the way from it."""
    planes = _planes(rows, has_intercept, n_threads, Clock(deadline))
    best, idle = _as_model(rows, feasible, fit := next(planes)), 0
    for plane in islice(planes, _MOST_STEPS * (best.objective > 0)):
        found = _as_model(rows, feasible, plane)
        best, idle = (found, 0) if found.objective < best.objective else (best, idle + 1)
        if idle == _IDLE_STEPS or not best.objective:
            break
    return fit, best
