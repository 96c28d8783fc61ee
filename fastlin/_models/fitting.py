"""From a checked table to coefficients in the user's units: what every penalised linear fit does."""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .._design.dense import Crew, DenseDesign
from .._design.survey import Columns, check_range, median_row, survey
from .._design.table import Table
from .._design.threads import serial_blas
from .._problem.constraints import Ball, Constraint
from .._problem.problem import MAX_DIMENSION, Problem
from .._problem.regulariser import Regulariser
from .._problem.result import Progress, Result
from .._solvers.wide import solve_wide

_NEGLIGIBLE = 1e-13
_BINDING = 1e-6


class Task(NamedTuple):
    table: Table
    rows: np.ndarray
    state: np.ndarray  # targets, and weights that sum to 1
    intercept: bool
    strength: float  # of the penalty P(w)
    l1_ratio: float
    constraints: Sequence[Constraint]
    constant_fit: tuple[float, float]  # the constant model's intercept and objective
    n_threads: int
    offset: float = 0.0  # taken off the targets, and to be added to the intercept


class Fit(NamedTuple):
    coef: np.ndarray
    intercept: float
    result: Result
    iterations: int
    column_std: np.ndarray
    binding: tuple[Constraint, ...] = ()
    separating_columns: np.ndarray = np.zeros(0, dtype=int)


def fit_linear(
    task: Task,
    solve: Callable[[Problem], Progress],
    loss_at: Callable[[Problem, np.ndarray], float],
    as_given: bool = False,
) -> Fit:
    """`as_given` keeps the solver in the user's coordinates: X is neither centred nor reduced."""
    table, d, n = task.table, task.table.shape[1], task.rows.size or task.table.n
    is_wide = not as_given and d > max(n, 64) and all(isinstance(c, Ball) for c in task.constraints)
    if (n if is_wide else d) > MAX_DIMENSION:
        raise ValueError(
            f"X has {d} columns and {n} rows, but at most {MAX_DIMENSION} columns are supported (or any number "
            f"with at most {MAX_DIMENSION} rows, the default solver and no ellipsoid)."
        )
    centre = median_row(table, task.rows) if task.intercept and not as_given else np.zeros(d)
    design = DenseDesign(table, centre, task.rows, task.state, Crew(d + task.intercept, task.n_threads))
    columns = survey(design)
    check_range(table, columns.reach[:d])

    ridge, l1 = task.strength * (1 - task.l1_ratio), task.strength * task.l1_ratio

    def pose(design: DenseDesign, columns: Columns) -> Problem:
        return Problem(
            design, columns, Regulariser(ridge, l1, task.constraints, design.d, design.p), *task.constant_fit
        )

    with serial_blas(d):
        if is_wide:
            is_free = not (task.strength or task.constraints)
            problem, progress, in_columns = solve_wide(design, columns, pose, solve, l1 > 0, is_free)
        else:
            problem, in_columns = pose(design, columns), itemgetter(slice(d))
            progress = solve(problem)
        theta = problem.regulariser.pull_inside(progress.theta)
        coef = in_columns(theta)
        intercept = float(theta[-1] - coef.dot(centre) + task.offset) if task.intercept else 0.0
        if (np.abs(coef).dot(np.abs(centre)) + abs(task.offset)) * np.finfo(float).eps > _NEGLIGIBLE * progress.scale:
            # Far from the origin the intercept loses digits, and the result must be that of what is returned.
            # If that pushes rows over their margins, a slightly steeper model brings them back.
            exact, progress.objective = theta, math.inf
            for stretch in (1.0, 1.0 + progress.tol / 5):
                trial = problem.regulariser.pull_inside(stretch * exact)
                rounded, trial[-1] = _round_intercept(in_columns(trial), trial[-1], centre, task.offset)
                objective = loss_at(problem, trial) + problem.regulariser.penalty(trial)
                if objective < progress.objective:
                    theta, coef, intercept, progress.objective = trial, in_columns(trial), rounded, objective
                if progress.is_certified:
                    break
        direction = progress.separating_direction
        effects = np.zeros(0) if direction is None else np.abs(in_columns(direction)) * columns.reach[:d]
        excesses = [quadric.excess(theta)[0] for quadric in problem.regulariser.quadrics]
    binding = tuple(c for c, excess in zip(task.constraints, excesses, strict=True) if excess > -_BINDING)
    culprits = np.argsort(-effects, kind="stable")[: np.count_nonzero(effects)]
    result = progress.result()
    return Fit(coef, intercept, result, progress.iterations, columns.std[:d], binding, culprits)


def _round_intercept(coef: np.ndarray, central_score: float, centre: np.ndarray, offset: float) -> tuple[float, float]:
    """The intercept in the user's units, and the score that it really gives at the centre."""
    # Halves of 26 bits have exact products, and fsum adds without rounding.
    terms = np.concatenate([w * c for w in _halves(coef) for c in _halves(centre)]).tolist()
    terms.append(-offset)
    intercept = -math.fsum([*terms, -central_score])
    return intercept, math.fsum([*terms, intercept])


def _halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high
