"""The methods that form a Hessian: of all the columns, or of fewer that have the same optimum."""

from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np

from .._design.compressed import Operator
from .._design.exact import exact_dot
from .._design.survey import Columns, survey
from .._design.tiles import Crew, TileDesign
from .._input.reading import as_table
from .._input.sparse_table import compress
from .._input.table import ALL_ROWS, require_room_for_copy
from .._penalties.constraints import Constraint, InfeasibleError, QuadricConstraint
from .._penalties.features import Features
from .._penalties.linear_constraints import CoefBounds, MaxShare, intersection
from .._penalties.penalty import Penalty
from .._penalties.polyhedron import Polyhedron
from .._penalties.quadric import Quadric
from .._penalties.regulariser import Regulariser
from .._runtime.blocks import row_chunks
from .._runtime.threads import serial_blas
from . import fewer_columns
from .fewer_columns import Descend, Pose, Reduction
from .problem import Problem
from .result import Limits, Progress
from .sign_search import refuse_idle_columns, search_signs
from .task import Fit, Task
from .units import in_user_units

_POSITIVE = CoefBounds(lower=0.0)


def constant_columns(task: Task) -> np.ndarray:
    return task.tiles[1].reach[: task.design.d] == 0


def in_all_columns(descend: Descend, task: Task, is_centred: bool = True) -> Fit:
    if not is_centred:
        task.tiles = task.design.tiles(task.rows, is_centred)
    (design, columns), penalty, limits = task.tiles, task.penalty, task.limits
    features, start = _features(task), _centred_start(task)
    polyhedron = intersection(penalty.constraints + (_POSITIVE,) * penalty.positive, features)
    caps = [constraint for constraint in penalty.constraints if isinstance(constraint, MaxShare)]
    quadrics = _quadrics([constraint.in_order(features) for constraint in penalty.constraints], design)

    def fit_within(within: Polyhedron | None, cutoff: float = limits.cutoff) -> tuple[Problem, Progress]:
        if within is not None and within.crossed_bounds().any():
            raise InfeasibleError("The bounds cross.")
        problem = _pose(task, design, columns, penalty, start, quadrics, within)
        return problem, descend(problem, Limits(limits.tol, limits.max_iter, cutoff))

    with serial_blas(design.d):
        if caps:
            refuse_idle_columns(design, features)
        outcome = search_signs(caps, features, polyhedron, fit_within) if caps else fit_within(polyhedron)
        fit = _as_fit(task, features, *outcome, itemgetter(slice(design.d)))
    if polyhedron is None:
        return fit
    return fit._replace(sign_bounds=fit.coef[(polyhedron.lower == 0) != (polyhedron.upper == 0)] == 0)


def in_row_space(descend: Descend, task: Task) -> Fit:
    reach, penalty = task.tiles[1].reach[: task.design.d], task.penalty
    # With nothing to limit w any units will do.
    units = None if penalty.has_terms or penalty.constraints else np.where(reach > 0, reach, 1.0)
    with serial_blas(task.design.d):
        X, start, pose = _centred_copy(task), _centred_start(task), _poser(task, task.tiles[0].crew)
        reduction = fewer_columns.in_row_space(X, units, pose, start, descend, task.limits)
        return _as_fit(task, _features(task), *reduction)


def by_dense_columns(descend: Descend, task: Task) -> Fit:
    with serial_blas(task.design.d):
        reduction = _by_columns(descend, task, _centred_copy(task), task.tiles[0].crew, _centred_start(task))
        return _as_fit(task, _features(task), *reduction)


def by_sparse_columns(descend: Descend, task: Task) -> Fit:
    design, shift = task.design, task.rows.shift
    table = compress(design.table, design.rows)
    X = Operator(table, False, design.n_threads)
    std = X.std(X.survey(task.rows.sample_shares(X.n), design.table.names))
    start = None if task.start is None else np.append(task.start[0], task.start[1] - shift)
    with serial_blas(design.d):
        _, progress, in_columns = _by_columns(descend, task, table.csc, Crew(0, design.n_threads), start)
    intercept = float(progress.theta[-1] + shift) if design.intercept else 0.0
    fit = Fit(in_columns(progress.theta), intercept, progress.result(), progress.iterations, std)
    return _with_separation(fit, progress, in_columns, std)


def _by_columns(descend: Descend, task: Task, X: np.ndarray, crew: Crew, start: np.ndarray | None) -> Reduction:
    first = task.rows.state, task.design.intercept, start
    return fewer_columns.by_columns(X, task.penalty, *first, _poser(task, crew), descend, task.limits)


def _features(task: Task) -> Features:
    return Features(task.design.table.names, task.tiles[1].std[: task.design.d])


def _centred_copy(task: Task) -> np.ndarray:
    design = task.tiles[0]
    rows = design.rows if design.rows.size else np.arange(design.n)
    require_room_for_copy(design.n, design.d)
    X = np.empty((design.n, design.d))
    for run in row_chunks(design.n, design.d):
        np.subtract(design.table.take(rows[run]), design.centre, out=X[run])
    return X


def _centred_start(task: Task) -> np.ndarray | None:
    """w and b, also where there is no intercept."""
    if task.start is None:
        return None
    coef, intercept = task.start
    return np.append(coef, exact_dot(coef, task.tiles[0].centre, intercept, -task.rows.shift))


def _poser(task: Task, crew: Crew) -> Pose:
    def pose(matrix: np.ndarray, columns: np.ndarray | slice, start: np.ndarray | None) -> Problem:
        nonlocal crew
        crew = Crew(matrix.shape[1] + task.design.intercept, crew.n_threads, crew.rows_read + matrix.shape[0])
        smaller = TileDesign(as_table(matrix), np.zeros(matrix.shape[1]), ALL_ROWS, task.rows.state, crew)
        return _pose(
            task,
            smaller,
            survey(smaller),
            task.penalty.only(columns),
            start,
            _quadrics(task.penalty.constraints, smaller),
        )

    return pose


def _quadrics(constraints: Sequence[Constraint], design: TileDesign) -> list[Quadric]:
    return [c._quadric(design.d, design.p) for c in constraints if isinstance(c, QuadricConstraint)]


def _pose(
    task: Task,
    design: TileDesign,
    columns: Columns,
    penalty: Penalty,
    start: np.ndarray | None,
    quadrics: list[Quadric],
    within: Polyhedron | None = None,
) -> Problem:
    regulariser, (b, objective) = Regulariser(penalty, quadrics, within, design.d, design.p), task.constant_fit
    theta = regulariser.feasible_point(columns.mean_square)
    is_constant = not theta.any()
    theta[design.d :] = b
    unit = task.loss.typical_residual(task.rows.sums)
    problem = Problem(design, columns, task.loss, regulariser, b, objective, theta, objective, unit)
    if start is not None and regulariser.contains(start := regulariser.pull_inside(start[: design.p])):
        problem = problem._replace(start=start)
    return problem if is_constant else problem._replace(first_objective=problem.objective_at(theta))


def _as_fit(
    task: Task, features: Features, problem: Problem, progress: Progress, in_columns: Callable[[np.ndarray], np.ndarray]
) -> Fit:
    design, columns = task.tiles
    coef, intercept = in_user_units(design.centre, task.rows.shift, problem, progress, in_columns)
    binding = tuple(c for c in task.penalty.constraints if c.binding(coef, features).any())
    fit = Fit(coef, intercept, progress.result(), progress.iterations, features.std, binding)
    return _with_separation(fit, progress, in_columns, columns.reach[: design.d])


def _with_separation(
    fit: Fit, progress: Progress, in_columns: Callable[[np.ndarray], np.ndarray], sizes: np.ndarray
) -> Fit:
    if progress.separating_direction is None:
        return fit
    effects = np.abs(in_columns(progress.separating_direction)) * sizes
    return fit._replace(separating_columns=np.argsort(-effects, kind="stable")[: np.count_nonzero(effects)])
