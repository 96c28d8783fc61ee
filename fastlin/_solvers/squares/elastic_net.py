"""Minimise Σℓr²/2S + α·Σ factorⱼ·(ρ|wⱼ| + ½(1 − ρ)wⱼ²) along a path of α, from covariances alone.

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
from ..._penalties.steps.box_quadratic import BoxQuadratic
from ..result import SCALE_FLOOR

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


class Net(NamedTuple):
    """The penalty, less α, and the limits on the work."""

    l1_ratio: float
    factors: np.ndarray
    positive: bool
    max_iter: int
    tol: float

    def allowed_gap(self, objective: float | np.ndarray, yy: float) -> float | np.ndarray:
        """`yy` is twice the constant model's objective."""
        return max(self.tol, _FINEST_TOL) * np.maximum(objective, SCALE_FLOOR * yy / 2)

    def weights(self, alpha: float, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of |w| and of ½w², for columns with these factors. An infinite α pins the penalised coefficients at 0."""
        if alpha == np.inf:
            return np.where(factors > 0, 1e300, 0.0), 0 * factors
        return alpha * self.l1_ratio * factors, alpha * (1 - self.l1_ratio) * factors

    def pulls(self, correlations: np.ndarray) -> np.ndarray:
        """How hard the data pulls each coefficient away from 0, given Xᵀℓr/S."""
        return correlations if self.positive else np.abs(correlations)

    def first_alpha(self, correlations: np.ndarray) -> float:
        """The least α that leaves every penalised coefficient at 0, given the correlations of the fit without them."""
        is_penalised = self.factors > 0
        return (
            float((self.pulls(correlations)[is_penalised] / self.factors[is_penalised]).max(initial=0)) / self.l1_ratio
        )


class Point(NamedTuple):
    coef: np.ndarray
    objective: float
    bound: float
    iterations: int


class ExactNet:
    """The elastic net on the columns that have been added. Its variables count from the w last measured, at first 0."""

    def __init__(self, capacity: int, net: Net, yy: float, measure: Measure) -> None:
        self._active, self._net, self._yy, self._measure = BoxQuadratic(capacity), net, yy, measure
        self._squares, self._active.linear_size, self._factors = yy, yy**0.5, np.zeros(0)

    @property
    def m(self) -> int:
        return self._active.m

    @property
    def pulls(self) -> np.ndarray:
        """Xᵀℓr/S"""
        return -self._active.terms[SLOPE]

    def extend(self, pulls: np.ndarray, rows: np.ndarray, factors: np.ndarray) -> None:
        """Add columns, given their pulls at the w last measured and their rows of the covariances."""
        old, self._factors = self.m, np.append(self._factors, factors)
        self._active.extend(-pulls, rows)
        if self._net.positive:
            self._active.terms[LOWER, old:] = 0.0

    def move_to(self, coef: np.ndarray) -> None:
        self._active.move_to(coef + self._active.terms[KINK])

    def points(self, alphas: np.ndarray, spent: int = 0) -> Iterator[Point]:
        """The first α has used up `spent` iterations."""
        done, run = 0, _LONGEST_RUN
        while done < alphas.size:
            yield self._solve(float(alphas[done]), self._net.max_iter - spent * (not done))
            done += 1
            can_follow = self.m <= _CACHED_COLUMNS and self._net.max_iter >= EASY_SWEEPS and not self._active.is_stale
            if done < alphas.size and can_follow:
                easy = self._follow(alphas[done : done + run])
                done, run = done + len(easy), min(2 * len(easy) + 1, _LONGEST_RUN)
                yield from easy

    def _solve(self, alpha: float, most: int) -> Point:
        active, terms, net = self._active, self._active.terms, self._net
        terms[L1], terms[RIDGE] = net.weights(alpha, self._factors)
        if self.m > _CROWD and np.count_nonzero(net.pulls(self.pulls) > terms[L1]) > _CROWD + 1.5 * active.count:
            self._approach()
        if active.is_stale or (net.l1_ratio < 1 and active.count):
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
            is_lost = not point.objective + error <= 2 * before.objective + net.allowed_gap(0.0, self._yy)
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
        return np.maximum(gap, _GRAM_ERROR * size * size) <= self._net.allowed_gap(objective, self._yy)

    def _approach(self) -> None:
        """Coordinate descent, until the signs stand."""
        active, quiet = self._active, 0
        for _ in range(min(_MOST_CYCLES, self._net.max_iter)):
            quiet = 0 if cycle(active.hessian, self.m, active.padded_terms, active.size) else quiet + 1
            if quiet == _QUIET_CYCLES:
                break
        active.move_to(active.terms[STEP])

    def _measure_here(self) -> None:
        active, terms = self._active, self._active.terms
        w = terms[STEP] - terms[KINK]
        pulls, self._squares = self._measure(w)
        terms[LINEAR], terms[KINK], active.linear_size = -pulls, -w, self._squares**0.5
        if self._net.positive:
            terms[LOWER] = -w
        active.move_to(np.zeros(self.m))
        self._restart()

    def _follow(self, alphas: np.ndarray) -> list[Point]:
        """The points up to the first that takes more than a few sweeps, or more digits."""
        active, shares = self._active, np.array(self._net.weights(1.0, self._factors))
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
    def __init__(self, known: Covariances, net: Net, rows: Callable[[], Observations]) -> None:
        """`rows` gives those that the covariances came from."""
        self._known, self._net = known, net
        self.x_mean, self.y_mean, self.yy = known.x_mean, known.y_mean, known.yy
        self._exact = ExactNet(known.xy.size, net, known.yy, lambda w: known.measure(rows(), w))
        self._exact.extend(known.xy, known.xx, net.factors)
        self.points = self._exact.points

    def x_std(self) -> np.ndarray:
        return self._known.x_std

    def first_alpha(self) -> float:
        if not self._net.factors.all():
            list(self.points(np.array([np.inf])))
        return self._net.first_alpha(self._exact.pulls)

    def start_from(self, coef: np.ndarray) -> None:
        self._exact.move_to(coef * (self._known.xx.diagonal() > 0))
