"""Minimise Σℓr²/2S + α·penalty(w) along a path of α, from covariances alone.

The active-set method solves each α exactly, starting from the last. A lasso keeps one factorisation all the way.
Where the fit is too close for the covariances' digits, the slopes are measured on X and the method goes on from there.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._design.covariances import Covariances
from ..._design.observations import Observations
from ..._kernels.box_quadratic import KINK, L1, LIFT, LINEAR, LOWER, RIDGE, ROOT, SLOPE, STEP, refactor
from ..._kernels.elastic_net import EASY_SWEEPS, GAP, OBJECTIVE, SIZE, cycle, follow_alphas, measure_gap
from ..._penalties.penalty import Penalty
from ..._penalties.steps.box_quadratic import BoxQuadratic
from ..result import SCALE_FLOOR, Limits

_GRAM_ERROR = 1e-14  # of an active set's squared size: what its rounding could hide of the objective
_FINEST_TOL = 1e-13  # that measuring on X can serve
_MEASUREMENTS = 6  # at one α
_DAMPED_SWEEPS = 50  # between two of them
_FIRST_LIFT = 1e-13  # of the curvature
_CACHED_COLUMNS = 500  # up to here a kernel factors as fast as LAPACK
_LONGEST_RUN = 100  # of α in one kernel call
_CROWD = 20  # columns that want to enter, from which coordinate descent finds the support sooner
_QUIET_CYCLES, _MOST_CYCLES = 4, 100

# From w to Xᵀℓr/S and Σℓr²/S.
Measure = Callable[[np.ndarray], tuple[np.ndarray, float]]


def allowed_gap(tol: float, objective: float | np.ndarray, yy: float) -> float | np.ndarray:
    """`yy` is twice the constant model's objective."""
    return max(tol, _FINEST_TOL) * np.maximum(objective, SCALE_FLOOR * yy / 2)


class Point(NamedTuple):
    coef: np.ndarray
    objective: float
    bound: float
    iterations: int


class ExactNet:
    """The elastic net on the columns that have been added. Its variables count from the w last measured, at first 0."""

    def __init__(self, capacity: int, penalty: Penalty, limits: Limits, yy: float, measure: Measure) -> None:
        self._active, self._penalty, self._limits = BoxQuadratic(capacity), penalty, limits
        self._yy, self._measure, self._strengths = yy, measure, np.zeros((2, 0))
        self._squares, self._active.linear_size = yy, yy**0.5

    @property
    def m(self) -> int:
        return self._active.m

    @property
    def pulls(self) -> np.ndarray:
        """Xᵀℓr/S"""
        return -self._active.terms[SLOPE]

    def extend(self, pulls: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        """Add columns, given their pulls at the w last measured and their rows of the covariances."""
        old, self._strengths = self.m, np.concatenate([self._strengths, self._penalty.strengths(columns)], axis=1)
        self._active.extend(-pulls, rows)
        if self._penalty.positive:
            self._active.terms[LOWER, old:] = 0.0

    def move_to(self, coef: np.ndarray) -> None:
        self._active.move_to(coef + self._active.terms[KINK])

    def points(self, alphas: np.ndarray, spent: int = 0) -> Iterator[Point]:
        """The first α has used up `spent` iterations."""
        done, run = 0, _LONGEST_RUN
        while done < alphas.size:
            yield self._solve(float(alphas[done]), self._limits.max_iter - spent * (not done))
            done += 1
            can_follow = (
                self.m <= _CACHED_COLUMNS and self._limits.max_iter >= EASY_SWEEPS and not self._active.is_stale
            )
            if done < alphas.size and can_follow:
                easy = self._follow(alphas[done : done + run])
                done, run = done + len(easy), min(2 * len(easy) + 1, _LONGEST_RUN)
                yield from easy

    def _solve(self, alpha: float, most: int) -> Point:
        active, terms, penalty = self._active, self._active.terms, self._penalty
        if alpha < np.inf:
            terms[L1], terms[RIDGE] = alpha * self._strengths
        else:  # which pins the penalised coefficients at 0
            terms[L1], terms[RIDGE] = 1e300 * self._strengths.any(axis=0), 0.0
        if self.m > _CROWD and np.count_nonzero(penalty.pulls(self.pulls) > terms[L1]) > _CROWD + 1.5 * active.count:
            self._approach()
        if active.is_stale or (penalty.has_ridge and active.count):
            self._restart()
        before, sweeps, lift = self._point(0), 0, 0.0
        for measurements in range(_MEASUREMENTS + 1):
            if measurements:
                self._measure_here()
                before = self._point(sweeps)
            sweeps += active.solve(min(most - sweeps, _DAMPED_SWEEPS if lift else most))
            point, error = self._point(sweeps), _GRAM_ERROR * active.size * active.size
            if self._is_proven(point.objective, point.objective - point.bound, active.size):
                break
            is_lost = not point.objective + error <= 2 * before.objective + allowed_gap(self._limits.tol, 0.0, self._yy)
            if is_lost:  # the steps have run off along a direction that only rounding made
                self.move_to(before.coef)
                point = before._replace(iterations=sweeps)
            if is_lost or measurements == _MEASUREMENTS // 2:
                lift = max(100 * lift, _FIRST_LIFT)
                terms[LIFT] = lift * terms[ROOT] ** 2
            if sweeps == most:
                break
        if lift:
            terms[LIFT], active.is_stale = 0.0, True
        return point

    def _point(self, sweeps: int) -> Point:
        active = self._active
        objective, gap = measure_gap(active.padded_terms, self.m, active.size, self._squares)
        return Point(active.terms[STEP] - active.terms[KINK], objective, objective - gap, sweeps)

    def _restart(self) -> None:
        active = self._active
        count = active.choose_free().size
        if count > _CACHED_COLUMNS or not refactor(
            active.hessian, active.padded_terms, active.factor, active.free, count
        ):
            active.restart()

    def _is_proven(
        self, objective: float | np.ndarray, gap: float | np.ndarray, size: float | np.ndarray
    ) -> np.ndarray:
        return np.maximum(gap, _GRAM_ERROR * size * size) <= allowed_gap(self._limits.tol, objective, self._yy)

    def _approach(self) -> None:
        """Coordinate descent, until the signs stand."""
        active, quiet = self._active, 0
        for _ in range(min(_MOST_CYCLES, self._limits.max_iter)):
            quiet = 0 if cycle(active.hessian, self.m, active.padded_terms, active.size) else quiet + 1
            if quiet == _QUIET_CYCLES:
                break
        active.move_to(active.terms[STEP])

    def _measure_here(self) -> None:
        active, terms = self._active, self._active.terms
        w = terms[STEP] - terms[KINK]
        pulls, self._squares = self._measure(w)
        terms[LINEAR], terms[KINK], active.linear_size = -pulls, -w, self._squares**0.5
        if self._penalty.positive:
            terms[LOWER] = -w
        active.move_to(np.zeros(self.m))
        self._restart()

    def _follow(self, alphas: np.ndarray) -> list[Point]:
        """The points up to the first that takes more than a few sweeps, or more digits."""
        active, shares = self._active, self._strengths
        coefs, records = np.empty((alphas.size, self.m)), np.empty((alphas.size, 4))
        start = active.terms[STEP] - active.terms[KINK]
        state = active.hessian, active.padded_terms, active.factor, active.free, active.count
        active.count, solved = follow_alphas(*state, self._squares, shares, np.array(alphas), coefs, records)
        active.refresh()
        with np.errstate(over="ignore"):
            solved = [*self._is_proven(*records[:solved, [OBJECTIVE, GAP, SIZE]].T).tolist(), False].index(False)
        if solved < alphas.size:
            self.move_to(coefs[solved - 1] if solved else start)
        return [
            Point(coef, objective, objective - gap, int(sweeps))
            for coef, (objective, gap, _, sweeps) in zip(coefs[:solved], records[:solved].tolist(), strict=True)
        ]


class TallPath:
    def __init__(self, known: Covariances, penalty: Penalty, limits: Limits, rows: Callable[[], Observations]) -> None:
        """`rows` gives those that the covariances came from."""
        self._known, self._penalty = known, penalty
        self.x_mean, self.y_mean, self.yy = known.x_mean, known.y_mean, known.yy
        self._exact = ExactNet(known.xy.size, penalty, limits, known.yy, lambda w: known.measure(rows(), w))
        self._exact.extend(known.xy, known.xx, np.arange(known.xy.size))
        self.points = self._exact.points

    def x_std(self) -> np.ndarray:
        return self._known.x_std

    def first_alpha(self) -> float:
        if self._penalty.has_free_columns:
            list(self.points(np.array([np.inf])))
        return self._penalty.first_alpha(self._exact.pulls)

    def start_from(self, coef: np.ndarray) -> None:
        self._exact.move_to(coef * (self._known.xx.diagonal() > 0))
