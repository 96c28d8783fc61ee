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
from .._problem.constraints import Ball, Constraint, InfeasibleError, QuadricConstraint
from .._problem.features import Features
from .._problem.linear_constraints import MaxShare, intersection
from .._problem.polyhedron import Polyhedron
from .._problem.problem import MAX_DIMENSION, Problem
from .._problem.regulariser import Regulariser
from .._problem.result import Progress, Result
from .._solvers.sign_search import refuse_idle_columns, search_signs
from .._solvers.wide import solve_wide

_NEGLIGIBLE = 1e-13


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
    class_factors: tuple[float, float] = (1.0, 1.0)  # which turn the weights into shares of the sample weight
    offset: float = 0.0  # taken off the targets, and to be added to the intercept


class Fit(NamedTuple):
    coef: np.ndarray
    intercept: float
    result: Result
    iterations: int
    column_std: np.ndarray
    binding: tuple[Constraint, ...] = ()
    separating_columns: np.ndarray = np.zeros(0, dtype=int)
    sign_bounds: np.ndarray = np.zeros(0, dtype=bool)  # for each bound at 0, whether it binds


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
            f"with at most {MAX_DIMENSION} rows, the default solver and no constraint but balls)."
        )
    centre = median_row(table, task.rows) if task.intercept and not as_given else np.zeros(d)
    design = DenseDesign(table, centre, task.rows, task.state, Crew(d + task.intercept, task.n_threads))
    columns = survey(design, task.class_factors)
    check_range(table, columns.reach[:d])

    features, (ridge, l1) = (
        Features(table.names, columns.std[:d]),
        (task.strength * share for share in (1 - task.l1_ratio, task.l1_ratio)),
    )
    polyhedron = intersection(task.constraints, features)
    caps = [constraint for constraint in task.constraints if isinstance(constraint, MaxShare)]

    def pose(design: DenseDesign, columns: Columns, within: Polyhedron | None = polyhedron) -> Problem:
        quadrics = [c._quadric(design.d, design.p) for c in task.constraints if isinstance(c, QuadricConstraint)]
        regulariser = Regulariser(ridge, l1, quadrics, within, design.d, design.p)
        theta = regulariser.feasible_point(columns.mean_square)
        is_constant = not theta.any()
        theta[design.d :] = task.constant_fit[0]
        problem = Problem(design, columns, regulariser, *task.constant_fit, theta, task.constant_fit[1])
        return (
            problem
            if is_constant
            else problem._replace(first_objective=loss_at(problem, theta) + regulariser.penalty(theta))
        )

    def fit_within(within: Polyhedron | None, cutoff: float = math.inf) -> tuple[Problem, Progress]:
        if within is not None and within.crossed_bounds().any():
            raise InfeasibleError("The bounds cross.")
        problem = pose(design, columns, within)._replace(cutoff=cutoff)
        return problem, solve(problem)

    in_columns: Callable[[np.ndarray], np.ndarray] = itemgetter(slice(d))
    with serial_blas(d):
        if is_wide:
            is_free = not (task.strength or task.constraints)
            problem, progress, in_columns = solve_wide(design, columns, pose, solve, l1 > 0, is_free)
        elif caps:
            refuse_idle_columns(design, features)
            problem, progress = search_signs(caps, features, polyhedron, fit_within)
        else:
            problem, progress = fit_within(polyhedron)
        coef, intercept = _in_user_units(task, centre, problem, progress, in_columns, loss_at)
        binding = tuple(constraint for constraint in task.constraints if constraint.binding(coef, features).any())
        direction = progress.separating_direction
        effects = np.zeros(0) if direction is None else np.abs(in_columns(direction)) * columns.reach[:d]
    culprits = np.argsort(-effects, kind="stable")[: np.count_nonzero(effects)]
    fit = Fit(coef, intercept, progress.result(), progress.iterations, features.std, binding, culprits)
    if polyhedron is None:
        return fit
    return fit._replace(sign_bounds=coef[(polyhedron.lower == 0) != (polyhedron.upper == 0)] == 0)


def _in_user_units(
    task: Task,
    centre: np.ndarray,
    problem: Problem,
    progress: Progress,
    in_columns: Callable[[np.ndarray], np.ndarray],
    loss_at: Callable[[Problem, np.ndarray], float],
) -> tuple[np.ndarray, float]:
    """w and b. Far from the origin b loses digits, and `progress` is then set to the objective of what is returned."""
    regulariser = problem.regulariser
    theta = regulariser.pull_inside(progress.theta)
    coef = in_columns(theta)
    intercept = float(theta[-1] - coef.dot(centre) + task.offset) if task.intercept else 0.0
    if (np.abs(coef).dot(np.abs(centre)) + abs(task.offset)) * np.finfo(float).eps <= _NEGLIGIBLE * progress.scale:
        return coef, intercept
    progress.objective = math.inf
    # If the rounding pushes rows over their margins, a slightly steeper model brings them back.
    for stretch in (1.0, 1.0 + progress.tol / 5)[: 1 + (regulariser.polyhedron is None)]:
        trial = regulariser.pull_inside(stretch * theta)
        rounded, trial[-1] = _round_intercept(in_columns(trial), trial[-1], centre, task.offset)
        objective = loss_at(problem, trial) + regulariser.penalty(trial)
        if objective < progress.objective:
            coef, intercept, progress.objective = in_columns(trial), rounded, objective
        if progress.is_certified:
            break
    return coef, intercept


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
