"""Which method fits which problem, and which problems are refused. The first line that applies wins."""

from dataclasses import replace
from functools import partial

from .._design.covariances import Covariances
from .._design.design import Design
from .._design.observations import Observations
from .._design.wide_columns import WideColumns
from .._input.sparse_table import SparseTable
from .._input.table import Table
from .._losses.loss import SmoothLoss
from .._losses.squares import Squares
from .._penalties.constraints import Ball
from .._penalties.features import Features
from .._penalties.penalty import Penalty
from .._runtime.memory import require_memory
from . import on_tiles
from .kinked import descent as kinked
from .matrix_free import solve as matrix_free
from .matrix_free.path import OperatorPath
from .problem import MAX_DIMENSION, Problem
from .result import Limits, Progress
from .smooth import descent as smooth
from .squares import solve as squares
from .squares.elastic_net import TallPath
from .squares.wide_net import WidePath
from .task import Fit, Method, Task

Path = TallPath | WidePath | OperatorPath

MOST_GRAM_COLUMNS = 500  # of a sparse X, where a fit has the choice
MOST_DENSE_VALUES = 1 << 28  # of a dense X that is compressed: the copy takes 12 bytes for each
FEW_COLUMNS = 400  # whose Gram matrix costs less than the search for a working set
_UNREDUCED_COLUMNS = 64  # whose Hessian costs less than the calls that would reduce them
_MATRICES = 10  # of d × d, that a solver may hold at once
# The augmented Lagrangian is quicker past this size, unless so few rows reach its band that it takes many steps.
_INTERIOR_VALUES, _VALUES_PER_COLUMN, _FEW_ROWS_PER_COLUMN = 1 << 17, 2000, 20
_MOST_INTERIOR_WORK = 1 << 28  # products in one Gram matrix: the whole call must end soon after a Ctrl-C


def choose(task: Task) -> Method:
    design, loss, penalty = task.design, task.loss, task.penalty
    is_smooth, is_squares = isinstance(loss, SmoothLoss), isinstance(loss, Squares) and not penalty.constraints
    is_large = penalty.has_terms and not penalty.constraints and needs_operator(design)
    only_balls = not penalty.positive and all(isinstance(constraint, Ball) for constraint in penalty.constraints)
    is_wide = design.d > max(design.n, _UNREDUCED_COLUMNS) and design.is_local and only_balls

    if is_large and is_squares:
        return _OPERATOR_PATH
    if is_large and (penalty.is_plain_ridge or (is_smooth and not penalty.has_free_columns)):
        return _MATRIX_FREE
    if is_large and penalty.has_l1:  # a linear program or a free column, which only exact steps can finish
        return _SPARSE_COLUMNS
    is_reduced = is_wide and (penalty.has_l1 or penalty.is_even)
    if not (is_squares and penalty.has_terms):
        _refuse_hessian(design, penalty, design.n if is_reduced or is_squares else design.d)
    if is_squares:
        return _NORMAL_EQUATIONS if penalty.is_plain_ridge else _ACTIVE_SET
    if is_reduced:
        return _DENSE_COLUMNS if penalty.has_l1 else _ROW_SPACE
    return _CONSTRAINED_SQUARES if isinstance(loss, Squares) else _NEWTON


def choose_path(data: Observations, penalty: Penalty, limits: Limits) -> Path:
    """For least squares at many multiples of a penalty without constraints."""
    if needs_operator(data):
        return OperatorPath(data, penalty, limits)
    return _exact_path(data, penalty, limits)


def _exact_path(data: Observations, penalty: Penalty, limits: Limits) -> Path:
    if (known := data.known.get("covariances")) is None and not _has_cheap_gram(data):
        return WidePath(WideColumns(data), penalty, limits)
    return TallPath(known or Covariances.of(data, data.moments()), penalty, limits, lambda: data)


def descend(problem: Problem, limits: Limits) -> Progress:
    """With a Hessian, on all of X or on the columns that stand in for it."""
    if isinstance(problem.loss, SmoothLoss):
        return smooth.solve(problem, limits)
    return kinked.solve(problem, limits, _suits_interior(problem))


def _suits_interior(problem: Problem) -> bool:
    design, regulariser = problem.design, problem.regulariser
    n, p = design.n, design.p
    if regulariser.quadrics or regulariser.polyhedron is not None or not design.is_local:
        return False
    if regulariser.may_run_off and problem.loss.has_flat_side:
        return False
    is_quicker = n * (p + 8) <= _INTERIOR_VALUES + _VALUES_PER_COLUMN * p or n <= _FEW_ROWS_PER_COLUMN * p
    return is_quicker and (n + p) * p * p <= _MOST_INTERIOR_WORK


def _newton_or_unconstrained(task: Task) -> Fit:
    """A Hessian squares the condition number. Where that spoils the proof, the constraints may yet be idle."""
    fit, constraints = _NEWTON.run(task), task.penalty.constraints
    if fit.result.status != "stalled" or not (task.design.is_local or task.design.n > task.design.d):
        return fit
    free = replace(task, penalty=task.penalty._replace(constraints=()))
    relaxed, features = choose(free).run(free), Features(task.design.table.names, fit.column_std)
    is_inside = not any(constraint.binding(relaxed.coef, features).any() for constraint in constraints)
    return relaxed if is_inside and relaxed.result.gap < fit.result.gap else fit


_NEWTON = Method(partial(on_tiles.in_all_columns, descend), on_tiles.constant_columns)
_CONSTRAINED_SQUARES = Method(_newton_or_unconstrained, on_tiles.constant_columns)
_ROW_SPACE = Method(partial(on_tiles.in_row_space, descend), on_tiles.constant_columns)
_DENSE_COLUMNS = Method(partial(on_tiles.by_dense_columns, descend), on_tiles.constant_columns)
_SPARSE_COLUMNS = Method(partial(on_tiles.by_sparse_columns, descend))
_MATRIX_FREE = Method(matrix_free.solve)
_NORMAL_EQUATIONS = Method(squares.directly, squares.constant_columns)
_ACTIVE_SET = Method(partial(squares.along_path, _exact_path), squares.constant_columns)
_OPERATOR_PATH = Method(partial(squares.along_path, OperatorPath))


def _has_cheap_gram(data: Design) -> bool:
    return data.d < data.n or data.d <= FEW_COLUMNS


def is_tall(data: Design) -> bool:
    """Whether a d × d Gram matrix is the cheapest form of X."""
    return _has_cheap_gram(data) and not needs_operator(data)


def needs_operator(design: Design, has_choice: bool = True) -> bool:
    """Whether it must be fitted without a d × d matrix, or is better so."""
    return _is_large(design.table, design.n, has_choice)


def _is_large(table: Table, n: int, has_choice: bool) -> bool:
    d = table.shape[1]
    if isinstance(table, SparseTable):
        return d > (MOST_GRAM_COLUMNS if has_choice else MAX_DIMENSION)
    if min(n, d) > MAX_DIMENSION and table.n * d > MOST_DENSE_VALUES:
        raise ValueError(
            f"X has shape {table.shape}, but a dense X must have at most {MAX_DIMENSION} columns, at most as many "
            f"rows, or at most {MOST_DENSE_VALUES:,} values. If most of them are 0, pass a sparse matrix."
        )
    return min(n, d) > MAX_DIMENSION


def _refuse_hessian(design: Design, penalty: Penalty, side: int) -> None:
    if penalty.constraints:
        what, remedy = "a fit with constraints", "Use fewer columns, or a penalty alone with X in memory."
    elif penalty.is_even:
        what, remedy = "a fit" if penalty.has_terms else "a fit with no penalty", "Use fewer columns, or a penalty."
    else:
        what, remedy = "this fit with a penalty_factor", "Use fewer columns, or an l1_ratio above 0."
    refuse_large(design.table, side, what, remedy)


def refuse_large(table: Table, n: int, what: str, remedy: str) -> None:
    """`n` is the rows that count, or the columns where nothing reduces them to those."""
    if _is_large(table, n, has_choice=False):
        raise ValueError(
            f"X has shape {table.shape}, but {what} needs a d × d matrix, and so supports at most {MAX_DIMENSION} "
            f"columns. {remedy}"
        )
    require_memory(8 * _MATRICES * min(n, table.shape[1]) ** 2, f"For X of shape {table.shape}, {what}", remedy)
