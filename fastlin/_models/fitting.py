"""From a checked table to coefficients in the user's units: what every penalised linear fit does."""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .._design.dense import ALL_ROWS, Crew, DenseDesign
from .._design.survey import Columns, check_range, median_row, survey
from .._design.table import Table, from_matrix
from .._design.threads import serial_blas
from .._problem.constraints import Ball, Constraint
from .._problem.problem import Problem
from .._problem.regulariser import Regulariser
from .._problem.result import Progress, Result

MAX_DIMENSION = 5000  # of the square matrices that a Newton step factors: 200 MB and about a second each
_NEGLIGIBLE = 1e-13
_BINDING = 1e-6


Lift = Callable[[np.ndarray], np.ndarray]


class Task(NamedTuple):
    table: Table
    rows: np.ndarray
    state: np.ndarray  # targets, and weights that sum to 1
    intercept: bool
    ridge: float
    constraints: Sequence[Constraint]
    constant_fit: tuple[float, float]  # the constant model's intercept and objective
    n_threads: int


class Fit(NamedTuple):
    coef: np.ndarray
    intercept: float
    result: Result
    iterations: int
    column_std: np.ndarray
    binding: tuple[Constraint, ...]
    separating_columns: np.ndarray


def fit_linear(
    task: Task,
    solve: Callable[[Problem], Progress],
    loss_at: Callable[[Problem, np.ndarray], float],
    as_given: bool = False,
) -> Fit:
    """`as_given` keeps the solver in the user's coordinates: X is neither centred nor rotated."""
    table, d, n = task.table, task.table.shape[1], task.rows.size or task.table.n
    rotate = not as_given and d > max(n, 64) and all(isinstance(c, Ball) for c in task.constraints)
    if (n if rotate else d) > MAX_DIMENSION:
        raise ValueError(
            f"X has {d} columns and {n} rows, but at most {MAX_DIMENSION} columns are supported (or any number "
            f"with at most {MAX_DIMENSION} rows, the default solver and no ellipsoid)."
        )
    centre = median_row(table, task.rows) if task.intercept and not as_given else np.zeros(d)
    design = DenseDesign(table, centre, task.rows, task.state, Crew(d + task.intercept, task.n_threads))
    columns = survey(design)
    check_range(table, columns)

    with serial_blas(d):
        if rotate:
            problem, in_columns = _in_row_space(task, design, columns.reach[:d])
        else:
            problem, in_columns = _problem(task, design, columns), itemgetter(slice(d))
        progress = solve(problem)
        theta = problem.regulariser.pull_inside(progress.theta)
        coef = in_columns(theta)
        intercept = float(theta[-1] - coef.dot(centre)) if task.intercept else 0.0
        if np.abs(coef).dot(np.abs(centre)) * np.finfo(float).eps > _NEGLIGIBLE * progress.scale:
            # Far from the origin the intercept loses digits, and the result must be that of what is returned.
            # If that pushes rows over their margins, a slightly steeper model brings them back.
            exact, progress.objective = theta, math.inf
            for stretch in (1.0, 1.0 + progress.tol / 5):
                trial = problem.regulariser.pull_inside(stretch * exact)
                rounded, trial[-1] = _round_intercept(in_columns(trial), trial[-1], centre)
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


def _round_intercept(coef: np.ndarray, central_score: float, centre: np.ndarray) -> tuple[float, float]:
    """The intercept in the user's units, and the score that it really gives at the centre."""
    # Halves of 26 bits have exact products, and fsum adds without rounding.
    terms = np.concatenate([w * c for w in _halves(coef) for c in _halves(centre)]).tolist()
    intercept = -math.fsum([*terms, -central_score])
    return intercept, math.fsum([*terms, intercept])


def _halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high


def _problem(task: Task, design: DenseDesign, columns: Columns) -> Problem:
    regulariser = Regulariser(task.ridge, task.constraints, design.d, design.p)
    return Problem(design, columns, regulariser, *task.constant_fit)


def _in_row_space(task: Task, design: DenseDesign, reach: np.ndarray) -> tuple[Problem, Lift]:
    """The same problem in at most n columns, and the map from its θ to the user's w.

    A part of w at right angles to every row changes no score and only adds to ‖w‖, so it is 0 at an optimum.
    """
    rows = np.ascontiguousarray(design.table.take(design.rows if design.rows.size else np.arange(design.n)))
    rows -= design.centre
    is_free = task.ridge == 0 and not task.constraints
    # With nothing to limit w any units will do, and directions that only rounding made must go.
    units = np.where(reach > 0, reach, 1.0) if is_free else np.ones(design.d)
    rows /= units
    reflectors, blocks, _ = lapack.dgeqrt(min(32, design.n), rows.T, overwrite_a=True)
    triangle = np.triu(reflectors[: design.n])
    turn = linalg.orth(triangle, _NEGLIGIBLE) if is_free and triangle.any() else np.eye(design.n)
    rank = turn.shape[1]
    table = from_matrix(triangle.T @ turn)
    crew = Crew(rank + task.intercept, task.n_threads, design.n)
    rotated = DenseDesign(table, np.zeros(rank), ALL_ROWS, task.state, crew)

    def in_columns(theta: np.ndarray) -> np.ndarray:
        padded = np.zeros((design.d, 1))
        padded[: design.n, 0] = turn @ theta[:rank]
        return lapack.dgemqrt(reflectors, blocks, padded)[0][:, 0] / units

    return _problem(task, rotated, survey(rotated)), in_columns
