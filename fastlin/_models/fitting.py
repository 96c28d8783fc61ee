"""From a checked table to coefficients in the user's units: what every penalised linear fit does."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .._design.compressed import Operator
from .._design.exact import exact_dot
from .._design.opening import impose, open_design, ties_of
from .._design.partitioned import PartitionedTable
from .._design.survey import Columns, centre_of, sorted_few
from .._design.tiles import Crew, TileDesign
from .._input.sparse_table import compress
from .._input.table import Table
from .._input.tie_search import Resistance
from .._losses.row_losses import Kink, Loss
from .._penalties.constraints import Ball, Constraint, InfeasibleError, QuadricConstraint
from .._penalties.features import Features
from .._penalties.linear_constraints import MaxShare, intersection
from .._penalties.penalty import Regulariser
from .._penalties.polyhedron import Polyhedron
from .._runtime.threads import serial_blas
from .._solvers.fewer_columns import by_columns, poser, solve_wide
from .._solvers.matrix_free.problem import LargeProblem
from .._solvers.matrix_free.solve import solve_large
from .._solvers.problem import Problem
from .._solvers.result import SCALE_FLOOR, Progress
from .._solvers.sign_search import refuse_idle_columns, search_signs
from .fit import Fit
from .large import is_large, refuse_large, sample_shares
from .rounding import MOST_CANCELLED, untied
from .units import in_user_units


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
    unit: float = 0.0  # for a kinked loss, the mean size of the targets that are left

    @property
    def ridge(self) -> float:
        return self.strength * (1 - self.l1_ratio)

    @property
    def l1(self) -> float:
        return self.strength * self.l1_ratio


class Method(NamedTuple):
    """A loss and its solver."""

    solve: Callable[[Problem, float, int], Progress]
    loss_at: Callable[[TileDesign, np.ndarray], float]
    row_loss: Callable[[np.ndarray, np.ndarray], Loss] | None  # None keeps X as given: neither centred nor reduced
    tol: float
    max_iter: int

    def run(self, problem: Problem, spent: int = 0) -> Progress:
        """`spent` iterations are used up already."""
        return self.solve(problem, self.tol, self.max_iter - spent)


def fit_linear(task: Task, method: Method) -> Fit:
    table, d, n = task.table, task.table.shape[1], task.rows.size or task.table.n
    as_given = method.row_loss is None
    if task.strength > 0 and not task.constraints and not as_given and is_large(table, n):
        return _fit_large(task, method)
    can_reduce = not (as_given or isinstance(table, PartitionedTable))
    is_wide = can_reduce and d > max(n, 64) and all(isinstance(c, Ball) for c in task.constraints)
    what = "a fit with constraints" if task.constraints else "a fit" if task.strength else "a fit with no penalty"
    refuse_large(table, n if is_wide else d, what, "Use fewer columns, or a penalty alone with X in memory.")
    few = sorted_few(table, task.rows)
    centre = centre_of(few, task.intercept and not as_given)
    given = _open(task, centre)
    resistance, reach = Resistance(task.l1, task.ridge * (task.unit or 1.0), task.l1 > 0), given[1].reach[:d]
    ties = (
        None if as_given else ties_of(table, task.rows, task.state, few, task.intercept, resistance, lambda: reach == 0)
    )
    if ties is None:
        return _fit_tiles(task, method, *given, is_wide)

    table, state = impose(ties, table, task.state)
    tied = _open(task._replace(table=table, state=state), centre_of(sorted_few(table, task.rows), task.intercept))
    on_given, on_tied = (partial(_objective, task, method, design) for design, _ in (given, tied))
    floor, is_free = SCALE_FLOOR * task.constant_fit[1], not (task.strength or task.constraints)
    fit = untied(_fit_tiles(task, method, *tied, is_wide), ties, on_given, on_tied, floor, method.tol, is_free)
    if is_free or not fit.needs_rounding:
        return fit
    # A penalty keeps the coefficients finite on X as it is, and constraints may.
    refit = _fit_tiles(task, method, *given, is_wide)
    is_bounded = (np.abs(refit.coef) - MOST_CANCELLED * np.abs(fit.coef)) @ fit.column_std <= 0
    return refit if task.strength or is_bounded else fit


def _objective(task: Task, method: Method, design: TileDesign, coef: np.ndarray, intercept: float) -> float:
    theta = np.append(coef, exact_dot(coef, design.centre, intercept, -task.offset))[: design.p]
    return method.loss_at(design, theta) + float(np.abs(coef) @ (task.l1 + task.ridge / 2 * np.abs(coef)))


def _open(task: Task, centre: np.ndarray) -> tuple[TileDesign, Columns]:
    crew = Crew(centre.size + task.intercept, task.n_threads)
    return open_design(task.table, task.rows, task.state, crew, task.class_factors, centre)


def _fit_tiles(task: Task, method: Method, design: TileDesign, columns: Columns, is_wide: bool) -> Fit:
    table, d, solve, loss_at = design.table, design.d, method.run, method.loss_at
    features = Features(table.names, columns.std[:d])
    polyhedron = intersection(task.constraints, features)
    caps = [constraint for constraint in task.constraints if isinstance(constraint, MaxShare)]

    pose = partial(_pose, task._replace(constraints=[c.in_order(features) for c in task.constraints]), method)

    def fit_within(within: Polyhedron | None, cutoff: float = math.inf) -> tuple[Problem, Progress]:
        if within is not None and within.crossed_bounds().any():
            raise InfeasibleError("The bounds cross.")
        problem = pose(design, columns, within)._replace(cutoff=cutoff)
        return problem, solve(problem)

    in_columns: Callable[[np.ndarray], np.ndarray] = itemgetter(slice(d))
    with serial_blas(d):
        if is_wide:
            is_free = not (task.strength or task.constraints)
            problem, progress, in_columns = solve_wide(design, columns, pose, solve, task.l1 > 0, is_free)
        elif caps:
            refuse_idle_columns(design, features)
            problem, progress = search_signs(caps, features, polyhedron, fit_within)
        else:
            problem, progress = fit_within(polyhedron)
        coef, intercept = in_user_units(design.centre, task.offset, problem, progress, in_columns, loss_at)
        binding = tuple(constraint for constraint in task.constraints if constraint.binding(coef, features).any())
        fit = Fit(coef, intercept, progress.result(), progress.iterations, features.std, binding)
        if progress.separating_direction is not None:
            effects = np.abs(in_columns(progress.separating_direction)) * columns.reach[:d]
            fit = fit._replace(separating_columns=np.argsort(-effects, kind="stable")[: np.count_nonzero(effects)])
    if polyhedron is None:
        return fit
    return fit._replace(sign_bounds=coef[(polyhedron.lower == 0) != (polyhedron.upper == 0)] == 0)


def _pose(
    task: Task, method: Method, design: TileDesign, columns: Columns, within: Polyhedron | None = None
) -> Problem:
    quadrics = [c._quadric(design.d, design.p) for c in task.constraints if isinstance(c, QuadricConstraint)]
    regulariser = Regulariser(task.ridge, task.l1, quadrics, within, design.d, design.p)
    theta = regulariser.feasible_point(columns.mean_square)
    is_constant = not theta.any()
    theta[design.d :] = task.constant_fit[0]
    problem = Problem(design, columns, regulariser, *task.constant_fit, theta, task.constant_fit[1], task.unit)
    if is_constant:
        return problem
    return problem._replace(first_objective=method.loss_at(design, theta) + regulariser.penalty(theta))


def _fit_large(task: Task, method: Method) -> Fit:
    """A penalised fit with X as an operator."""
    assert method.row_loss is not None
    table = compress(task.table, task.rows)
    X, loss = Operator(table, not task.l1, task.n_threads), method.row_loss(*task.state[:2, : table.n])
    std = X.std(X.survey(sample_shares(task.state, table.n, task.class_factors), task.table.names))
    if isinstance(loss, Kink) and task.l1:  # a linear program, which only exact steps can finish
        pose = poser(task.state, task.intercept, Crew(0, task.n_threads), partial(_pose, task, method))
        with serial_blas(table.shape[1]):
            _, progress, in_columns = by_columns(table.csc, task.state, task.intercept, pose, method.run)
        coef = in_columns(progress.theta)
    else:
        problem = LargeProblem(X, loss, task.intercept, task.l1, task.ridge)
        progress = solve_large(problem, task.constant_fit, method.tol, method.max_iter)
        coef = X.in_all_columns(progress.theta[:-1])
    intercept = float(progress.theta[-1] + task.offset) if task.intercept else 0.0
    return Fit(coef, intercept, progress.result(), progress.iterations, std)
