"""What the checks of all convex models share: the unknowns, the constraints, the solvers and the verdict."""

import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from .._design.exact import exact_dot
from .._models.checks import check_factors
from .._penalties.constraints import Ball, Constraint, Ellipsoid, as_constraints
from .._penalties.features import Features
from .._penalties.linear_constraints import MaxShare, intersection

_AGREEMENT = 1e-7
_FEASIBILITY = 1e-9
_MOST_ROUNDING = 1e-9
_MOST_SIGNS = 10
_SOLVERS: dict[str, dict[str, Any]] = {
    "ECOS": {"abstol": 1e-9, "reltol": 1e-9, "feastol": 1e-9, "max_iters": 500},
    "CLARABEL": {},
}


@dataclass(frozen=True)
class Report:
    """The outcome of `check`.

    Attributes
    ----------
    ok : the model is feasible to 1e-9, its objective is within 1e-7 of the reference's or lower, and its
        `result_` holds that objective and a bound that the reference does not undercut.
    objective : the model's objective, computed afresh from `coef_` and `intercept_`.
    reference_objective : the objective of the reference solver's model.
    violation : the model's worst relative excess over a constraint.
    solver : "ECOS", or "CLARABEL" where ECOS failed or was inaccurate.
    seconds : the time that this solver took, through cvxpy.
    """

    ok: bool
    objective: float
    reference_objective: float
    violation: float
    solver: str
    seconds: float


class Unknowns:
    """The unknowns w and b. Inside they act on standardised columns, which conic solvers need."""

    def __init__(self, X: np.ndarray, has_intercept: bool, unit: float = 1.0, is_positive: bool = False) -> None:
        """`scores` is in multiples of `unit`."""
        self.unit, self.is_positive = unit, is_positive
        self._centre = X.mean(axis=0) if has_intercept else np.zeros(X.shape[1])
        spread = np.sqrt(np.mean((X - self._centre) ** 2, axis=0))
        self._scale = np.maximum(spread, 1.0)
        self._slopes, self._level = cp.Variable(X.shape[1], nonneg=is_positive), cp.Variable()
        self.w = self._slopes / (self._scale / unit)
        self._column_sizes = np.abs(X).mean(axis=0)
        self.scores = (X - self._centre) / self._scale @ self._slopes
        if has_intercept:
            self.scores = self.scores + self._level

    def set(self, coef: np.ndarray, intercept: float) -> None:
        self._slopes.value = (np.maximum(coef, 0) if self.is_positive else coef) * self._scale / self.unit
        self._level.value = exact_dot(coef, self._centre, intercept) / self.unit

    def rounding(self, coef: np.ndarray, intercept: float) -> float:
        """Of a model's scores, in multiples of `unit`. It has a cap, or huge coefficients would excuse themselves."""
        terms = 1 + (np.abs(coef) @ self._column_sizes + abs(intercept)) / self.unit
        return min(8 * np.finfo(float).eps * terms, _MOST_ROUNDING)

    def below(self, rows: np.ndarray, limits: np.ndarray) -> list[Any]:
        """rows·w ≤ limits, at a scale that gives a solver's tolerance its meaning."""
        rows = rows * (self.unit / self._scale)
        sizes = np.abs(rows).max(axis=1, initial=1e-300)
        return [rows / sizes[:, None] @ self._slopes <= limits / sizes] * bool(limits.size)

    def pull_inside(self, constraints: tuple[Constraint, ...]) -> None:
        """A solver's tolerance must not buy it a lower objective."""
        for constraint in constraints:
            if isinstance(constraint, Ball | Ellipsoid) and set_size(constraint, self.w).value > 1:
                self._slopes.value = constraint.project(self.w.value) * self._scale / self.unit


def features_of(estimator: Any) -> Features:
    return Features(getattr(estimator, "feature_names_in_", None), estimator.feature_std_)


def factors_of(estimator: Any) -> np.ndarray | float:
    return check_factors(estimator.penalty_factor, features_of(estimator).names, estimator.n_features_in_)


def constraints_of(estimator: Any) -> tuple[Constraint, ...]:
    return tuple(c.in_order(features_of(estimator)) for c in as_constraints(estimator.constraints))


def set_size(constraint: Constraint, w: cp.Expression) -> cp.Expression:
    """At most 1 inside the set."""
    if isinstance(constraint, Ball):
        return cp.norm(w) / constraint.radius
    assert isinstance(constraint, Ellipsoid)
    root = np.linalg.cholesky(constraint.sigma)
    offset = np.linalg.solve(root, constraint.c / 2)
    return cp.norm(root.T @ w + offset) / np.sqrt(1 + offset @ offset)


def penalty(w: cp.Expression, l1_ratio: float, factors: np.ndarray | float = 1.0) -> cp.Expression:
    """P(w), with a factor on each coefficient's terms."""
    l1, ridge = cp.norm1(cp.multiply(factors, w)), cp.sum_squares(cp.multiply(np.sqrt(factors), w)) / 2
    return l1 if l1_ratio == 1 else ridge if l1_ratio == 0 else l1_ratio * l1 + (1 - l1_ratio) * ridge


def solve_conic(problem: cp.Problem, model: Unknowns, constraints: tuple[Constraint, ...]) -> tuple[float, str, float]:
    """The lowest objective found (infinity if the set is empty), by which solver, and in how many seconds."""
    found = []
    for solver, settings in _SOLVERS.items():
        began = time.perf_counter()
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Solution may be inaccurate")
                problem.solve(solver=solver, **settings)
        except cp.SolverError:
            continue
        seconds = time.perf_counter() - began
        if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            model.pull_inside(constraints)
            # What is left of any violation is charged at its price.
            charge = sum(float(np.sum(np.abs(c.dual_value) * c.violation())) for c in problem.constraints)
            found.append((float(problem.objective.value) + charge, solver, seconds))
        elif problem.status == cp.INFEASIBLE:
            found.append((np.inf, solver, seconds))
        if problem.status == cp.OPTIMAL:
            break
    if not found:
        raise RuntimeError("Neither ECOS nor Clarabel could solve the problem, so the model is not checked.")
    return min(found)


class Statement(NamedTuple):
    """A problem with a model put into it."""

    objective: float
    violation: float
    typical: float  # the objective of a constant model
    rounding: float
    solve: Callable[[], tuple[float, str, float]]  # gives what `solve_conic` does

    def report(self, result: Any, reached: float) -> Report:
        """`reached` is the model's objective on X as it was given, which ties may have parted from this problem's."""
        reference, solver, seconds = self.solve()
        if reference == np.inf and self.violation <= _FEASIBILITY:
            raise RuntimeError(f"{solver} found no feasible model, though this one is. So it is not checked.")
        reference += reached - self.objective
        allowed = _AGREEMENT * max(reference, 1e-6 * self.typical) + self.rounding
        is_optimal = self.violation <= _FEASIBILITY and reached <= reference + allowed
        is_honest = abs(result.objective - reached) <= allowed and result.bound <= reference + allowed
        return Report(bool(is_optimal and is_honest), float(reached), float(reference), self.violation, solver, seconds)


def state_convex(
    estimator: Any,
    unknowns: Unknowns,
    objective: cp.Expression,
    constraints: tuple[Constraint, ...],
    typical: float,
    scale: float = 1.0,
) -> Statement:
    """The objective is `scale` times a mean over the rows. `typical` is that mean for a constant model."""
    n, w, coef, features = unknowns.scores.size, unknowns.w, estimator.coef_.ravel(), features_of(estimator)
    sizes = [set_size(constraint, w) for constraint in constraints if isinstance(constraint, Ball | Ellipsoid)]
    rows, limits = _inequalities(constraints, features)
    convex = [size <= 1 for size in sizes] + unknowns.below(rows, limits)
    caps = [constraint.terms(features) for constraint in constraints if isinstance(constraint, MaxShare)]

    def solve() -> tuple[float, str, float]:
        # Conic solvers are most accurate when each row's cost is near 1.
        problems = (cp.Problem(cp.Minimize(n * objective), convex + piece) for piece in _pieces(caps, w, rows, limits))
        found = [solve_conic(problem, unknowns, constraints) for problem in problems]
        total, solver, _ = min(found)
        return scale * total / n, solver, sum(seconds for _, _, seconds in found)

    intercept = float(np.ravel(estimator.intercept_)[0])
    unknowns.set(coef, intercept)
    excesses = [
        *(float(size.value) - 1 for size in sizes),
        *((rows @ coef - limits) / (np.abs(rows) @ np.abs(coef) + np.abs(limits) + 1e-300)),
        *(-c @ np.abs(coef) / (np.abs(c) @ np.abs(coef) or 1.0) for _, c in caps),
        unknowns.is_positive * -coef.min() / (np.abs(coef).max() or 1.0),
    ]
    rounding = scale * unknowns.rounding(coef, intercept)
    return Statement(scale * float(objective.value), float(max(0.0, *excesses)), scale * typical, rounding, solve)


def _inequalities(constraints: tuple[Constraint, ...], features: Features) -> tuple[np.ndarray, np.ndarray]:
    """The bounds and linear rows, as rows·w ≤ limits."""
    if (polyhedron := intersection(constraints, features)) is None:
        return np.zeros((0, features.d)), np.zeros(0)
    rows = np.vstack([np.eye(features.d), polyhedron.rows])
    limits = np.concatenate([polyhedron.upper, polyhedron.row_upper, -polyhedron.lower, -polyhedron.row_lower])
    return np.vstack([rows, -rows])[limits < np.inf], limits[limits < np.inf]


def _pieces(
    caps: list[tuple[int, np.ndarray]], w: cp.Expression, rows: np.ndarray, limits: np.ndarray
) -> Iterator[list[Any]]:
    """Convex sets whose union meets the share caps: |wⱼ| is the larger of ±wⱼ, so each pattern of signs gives one."""
    if not caps:
        yield []
        return
    signs = -np.sign(rows[(limits <= 0) & (np.count_nonzero(rows, axis=1) == 1)].sum(axis=0))
    free = np.flatnonzero((signs == 0) & np.any([c > 0 for _, c in caps], axis=0))
    if free.size > _MOST_SIGNS:
        raise ValueError(f"check solves one problem for each pattern of signs, so at most {_MOST_SIGNS} may be free.")
    for pattern in itertools.product((1.0, -1.0), repeat=free.size):
        signs[free] = pattern
        yield [-c[j] * cp.abs(w[j]) <= (np.maximum(c, 0) * signs) @ w for j, c in caps]
