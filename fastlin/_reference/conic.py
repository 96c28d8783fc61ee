"""What the checks of all convex models share: the unknowns, the constraints, the solvers and the verdict."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._problem.constraints import Ball, Constraint, Ellipsoid

try:
    import cvxpy as cp
except ImportError as error:
    raise ImportError(
        "fastlin.reference needs cvxpy and ECOS. In fastlin's source folder, run: pip install '.[reference]'"
    ) from error

_AGREEMENT = 1e-7
_FEASIBILITY = 1e-9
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
        self.scores = (X - self._centre) / self._scale @ self._slopes
        if has_intercept:
            self.scores = self.scores + self._level

    def set(self, coef: np.ndarray, intercept: float) -> None:
        self._slopes.value = (np.maximum(coef, 0) if self.is_positive else coef) * self._scale / self.unit
        self._level.value = float(intercept + coef.astype(np.longdouble) @ self._centre) / self.unit

    def pull_inside(self, constraints: tuple[Constraint, ...]) -> None:
        """A solver's tolerance must not buy it a lower objective."""
        for constraint in constraints:
            assert isinstance(constraint, Ball | Ellipsoid)
            size = set_size(constraint, self.w).value
            if size > 1:
                self._slopes.value = constraint.project(self.w.value) * self._scale / self.unit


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


def _solve(problem: cp.Problem, model: Unknowns, constraints: tuple[Constraint, ...]) -> tuple[float, str, float]:
    """The lowest objective found, by which solver, and in how many seconds."""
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
            found.append((float(problem.objective.value), solver, seconds))
        if problem.status == cp.OPTIMAL:
            break
    if not found:
        raise RuntimeError("Neither ECOS nor Clarabel could solve the problem, so the model is not checked.")
    return min(found)


def compare(
    estimator: Any,
    unknowns: Unknowns,
    objective: cp.Expression,
    constraints: tuple[Constraint, ...],
    typical: float,
    scale: float = 1.0,
) -> Report:
    """Judge the estimator by `scale` times a mean over the rows. `typical` is that mean for a constant model."""
    n, sizes = unknowns.scores.size, [set_size(constraint, unknowns.w) for constraint in constraints]
    # Conic solvers are most accurate when each row's cost is near 1.
    problem = cp.Problem(cp.Minimize(n * objective), [size <= 1 for size in sizes])
    total, solver, seconds = _solve(problem, unknowns, constraints)
    unknowns.set(estimator.coef_.ravel(), float(np.ravel(estimator.intercept_)[0]))
    negative_share = unknowns.is_positive * -estimator.coef_.min() / (np.abs(estimator.coef_).max() or 1.0)
    violation = max([0.0, float(negative_share), *(float(size.value) - 1 for size in sizes)])
    ours, reference = scale * float(objective.value), scale * total / n
    return Report(
        is_confirmed(estimator.result_, ours, reference, violation, scale * typical),
        ours,
        reference,
        violation,
        solver,
        seconds,
    )


def is_confirmed(result: Any, objective: float, reference: float, violation: float, typical: float) -> bool:
    allowed = _AGREEMENT * max(reference, 1e-6 * typical)
    is_optimal = violation <= _FEASIBILITY and objective <= reference + allowed
    is_honest = abs(result.objective - objective) <= allowed and result.bound <= reference + allowed
    return bool(is_optimal and is_honest)
