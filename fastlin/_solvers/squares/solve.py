"""The least-squares methods as answers to a `Task`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._design.exact import exact_dot
from ..._design.observations import Observations
from ..._input.numbers import EPSILON
from ..._runtime.threads import serial_blas
from ..result import SCALE_FLOOR, direct_result
from ..task import Fit, Task
from . import ridge
from .reduction import Solution

# Of the residuals: rounding this small moves the objective by under 1e-10. That of the intercept counts only squared.
_UNSEEN_IN_TERMS, _UNSEEN_IN_LEVEL = 1e-10, 1e-6
_WHOLE_PENALTY = np.ones(1)


def _observations(task: Task) -> Observations:
    assert isinstance(task.design, Observations)
    return task.design


def constant_columns(task: Task) -> np.ndarray:
    return _observations(task).constant_columns()


def directly(task: Task) -> Fit:
    data = _observations(task)
    with serial_blas(data.d):
        alpha = float(task.penalty.ridge) * data.total_weight()
        return ridge_fit(task, ridge.solve(data, alpha, data.known.get("covariances")))


def ridge_fit(task: Task, solution: Solution) -> Fit:
    """Of a solution whose objective is Σℓr² + α‖w‖²."""
    coef, intercept, objective, bound, constant, std = solution
    mean = 0.5 / _observations(task).total_weight()
    return _measured(task, Solution(coef, intercept, objective * mean, bound * mean, constant * mean, std), 0)


def along_path(open_path: Callable[..., Any], task: Task) -> Fit:
    data, penalty = _observations(task), task.penalty
    with serial_blas(data.d):
        path = open_path(data, penalty, task.limits)
        if task.start is not None:
            path.start_from(np.maximum(task.start[0], 0.0) if penalty.positive else task.start[0])
        ((coef, objective, bound, sweeps),) = path.points(_WHOLE_PENALTY)
        intercept = path.y_mean - float(path.x_mean @ coef)
        return _measured(task, Solution(coef, intercept, objective, bound, path.yy / 2, path.x_std()), sweeps)


def _measured(task: Task, solution: Solution, sweeps: int) -> Fit:
    """Solvers work about a centre and on small matrices. Where that has cost digits, X itself gives the objective."""
    (coef, intercept, reached, bound, constant, std), data = solution, _observations(task)
    sizes = np.abs(coef)
    near = sizes.dot(std if data.intercept else np.abs(data.few).max(axis=0) + std)
    far = sizes.dot(np.abs(data.centre)) + abs(intercept)
    doubt = EPSILON * float(near / _UNSEEN_IN_TERMS + far / _UNSEEN_IN_LEVEL)
    if doubt * doubt / 2 > max(reached, SCALE_FLOOR * constant) and coef.any():
        squares = data.sum_of_squares(coef, exact_dot(coef, data.centre, intercept, -data.y_centre))
        measured = squares / (2 * data.total_weight()) + task.penalty.value(coef)
        reached, bound = measured, max(bound - max(reached - measured, 0.0), 0.0)
    result = direct_result(reached, bound, constant, task.limits.tol, data.accesses, sweeps >= task.limits.max_iter)
    return Fit(coef, intercept, result, max(sweeps, 1), std)
