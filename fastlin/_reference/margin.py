"""The hard-margin quadratic program, and the minimum-error problem in its big-M form."""

import math
import time
import warnings
from typing import Any

import numpy as np

from .._design.exact import margin_shortfall
from .._penalties.constraints import Constraint, QuadricConstraint
from .classifiers import signs_and_weights
from .conic import Statement, Unknowns, constraints_of, cp, set_size, solve_conic

MAX_ROWS = 1000  # a general solver proves about 100 noisy rows, and finds little of use past this
_SCIP_SECONDS = 60
_MOST_CUTS = 100
_ECOS_NODES = 100_000
_LARGEST_M = 1e4  # a larger one defeats the solvers' tolerances
_BLAMELESS = 1e-7  # a row whose multiplier is less than this share of the largest is no part of a conflict
_TOUCHING = 1e-7  # a convex solver places a margin no closer than this


def state_hard_margin(estimator: Any, X: np.ndarray, y: Any, weights: np.ndarray) -> Statement:
    signs, _ = signs_and_weights(estimator, y, weights)
    unknowns = Unknowns(X, estimator.fit_intercept)
    margins, ours = cp.multiply(signs, unknowns.scores), float(np.sum(estimator.coef_**2) / 2)

    def solve() -> tuple[float, str, float]:
        # Conic solvers are most accurate when the objective is near 1.
        problem = cp.Problem(cp.Minimize(cp.sum_squares(unknowns.w / np.sqrt(2 * ours))), [margins >= 1])
        _, solver, seconds = solve_conic(problem, unknowns, ())
        if margins.value is None or margins.value.min() <= 0:
            raise RuntimeError(f"{solver} found no separating plane, so the model is not checked.")
        return float(np.sum((unknowns.w.value / margins.value.min()) ** 2) / 2), solver, seconds

    # Far from the origin, float64 would add more rounding to the scores than the model may have.
    return Statement(ours, margin_shortfall(X, signs, estimator.coef_[0], estimator.intercept_[0]), 0.0, 0.0, solve)


def state_min_error(estimator: Any, X: np.ndarray, y: Any, weights: np.ndarray) -> Statement:
    if len(X) > MAX_ROWS:
        raise ValueError(f"A mixed-integer solver can check at most {MAX_ROWS} rows, not {len(X)}.")
    signs, weights = signs_and_weights(estimator, y, weights)
    constraints = constraints_of(estimator)
    allowance = np.inf if estimator.max_violation is None else estimator.max_violation

    def solve() -> tuple[float, str, float]:
        began = time.perf_counter()
        dropped, solver = _fewest_errors(X, signs, weights, constraints, allowance, estimator.fit_intercept)
        return float(weights @ dropped), solver, time.perf_counter() - began

    margins = signs * (X @ estimator.coef_[0] + estimator.intercept_[0])
    ours = float(weights @ (margins < 1 if constraints or allowance < np.inf else margins <= 0))
    excesses = [float(set_size(constraint, cp.Constant(estimator.coef_[0])).value) - 1 for constraint in constraints]
    if allowance < np.inf:
        excesses.append(float(1 - margins.min() - allowance) / max(allowance, 1.0))
    return Statement(ours, max([0.0, *excesses]), weights.min(), 0.0, solve)


def _big_m(X: np.ndarray, constraints: tuple[Constraint, ...], has_intercept: bool) -> float:
    """Some optimal model violates no margin by more: it has a score within ±1 somewhere among the rows."""
    if not constraints:
        return math.inf
    assert isinstance(constraints[0], QuadricConstraint)
    longest = np.linalg.norm(X - X.mean(axis=0) * has_intercept, axis=1).max()
    return float(2 + 2 * longest * constraints[0]._quadric(X.shape[1], X.shape[1]).norm_limit)


def _fewest_errors(
    X: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    constraints: tuple[Constraint, ...],
    allowance: float,
    has_intercept: bool,
) -> tuple[np.ndarray, str]:
    """Which rows the best model found gives up, and the solver that found it."""
    settings: dict[str, Any]
    if "SCIP" in cp.installed_solvers():
        solver, settings = "SCIP", {"scip_params": {"limits/time": _SCIP_SECONDS}}
    elif "ECOS_BB" in cp.installed_solvers():
        solver, settings = "ECOS_BB", {"mi_max_iters": _ECOS_NODES, "mi_rel_eps": 1e-8, "mi_int_tol": 1e-7}
    else:
        raise ImportError("Checking a MinErrorClassifier needs SCIP or ECOS. Run: pip install pyscipopt")
    unknowns, drops = Unknowns(X, has_intercept), cp.Variable(len(X), boolean=True)
    margins = cp.multiply(signs, unknowns.scores)
    big_m = min(allowance, _big_m(X, constraints, has_intercept), _LARGEST_M)
    inside = [set_size(constraint, unknowns.w) <= 1 for constraint in constraints]
    conditions = [1 - margins <= big_m * drops, *inside]
    for _ in range(_MOST_CUTS):
        problem = cp.Problem(cp.Minimize(weights / weights.mean() @ drops), conditions)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(solver=solver, **settings)
        if drops.value is None:
            raise RuntimeError(f"{solver} found no model, so this one is not checked.")
        dropped = drops.value > 0.5
        # A tolerance on the drops, times M, lets rows cheat. So confirm the choice without M, or forbid its conflict.
        shortfall = cp.Variable(nonneg=True)
        met = 1 - margins <= big_m * dropped + shortfall
        if solve_conic(cp.Problem(cp.Minimize(shortfall), [met, *inside]), unknowns, ())[0] <= _TOUCHING:
            return dropped, solver
        blame = np.ones(len(X)) if met.dual_value is None else met.dual_value * ~dropped
        conditions.append(cp.sum(drops[~dropped & (blame >= _BLAMELESS * blame.max())]) >= 1)
    raise RuntimeError(f"None of {solver}'s models held up without its tolerances, so this one is not checked.")
