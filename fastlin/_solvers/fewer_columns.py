"""With more columns than rows, Newton's method runs on a smaller problem that has the same optimum."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from .._design.survey import Columns, survey
from .._design.tiles import Crew, TileDesign
from .._input.reading import as_table
from .._input.table import ALL_ROWS, require_room_for_copy
from .._kernels.sweep import TARGET, WEIGHT
from .._runtime.blocks import row_chunks
from .._runtime.long_calls import LONG, interruptible, product
from .problem import MAX_DIMENSION, Problem
from .result import Progress

Solve = Callable[[Problem, int], Progress]  # the second argument is the iterations that are used up
Pose = Callable[[np.ndarray], Problem]
Reduction = tuple[Problem, Progress, Callable[[np.ndarray], np.ndarray]]  # the last maps θ to the user's w

_RANK = 1e-13
_FIRST_COLUMNS = 30
_SLACK = 1e-9  # of l1: an outside column's slope may pass it by this much


def solve_wide(
    design: TileDesign,
    columns: Columns,
    pose: Callable[[TileDesign, Columns], Problem],
    solve: Solve,
    has_l1: bool,
    is_free: bool,
) -> Reduction:
    """The only constraints are balls."""
    rows = design.rows if design.rows.size else np.arange(design.n)
    require_room_for_copy(design.n, design.d)
    X = np.empty((design.n, design.d))
    for run in row_chunks(design.n, design.d):
        np.subtract(design.table.take(rows[run]), design.centre, out=X[run])
    pose_on = poser(design.state, design.intercept, design.crew, pose)
    if has_l1:
        return by_columns(X, design.state, design.intercept, pose_on, solve)
    # With nothing to limit w any units will do.
    reach = columns.reach[: design.d]
    return _in_row_space(X, np.where(reach > 0, reach, 1.0) if is_free else None, pose_on, solve)


def poser(state: np.ndarray, intercept: bool, crew: Crew, pose: Callable[[TileDesign, Columns], Problem]) -> Pose:
    """The problem on a matrix that stands in for X."""

    def pose_on(matrix: Any) -> Problem:
        nonlocal crew
        crew = Crew(matrix.shape[1] + intercept, crew.n_threads, crew.rows_read + matrix.shape[0])
        smaller = TileDesign(as_table(matrix), np.zeros(matrix.shape[1]), ALL_ROWS, state, crew)
        return pose(smaller, survey(smaller))

    return pose_on


def _in_row_space(X: np.ndarray, units: np.ndarray | None, pose: Pose, solve: Solve) -> Reduction:
    """A part of w at right angles to every row changes no score and only adds to ‖w‖, so it is 0 at an optimum."""
    n, d = X.shape
    if units is not None:
        X /= units
    reflectors, blocks = _reflectors(X.T)
    triangle = np.triu(reflectors[:n])
    # An unpenalised fit would use the directions that only rounding made.
    turn = np.eye(n)
    if units is not None and triangle.any():
        turn, values, _ = interruptible(20.0 * n**3, np.linalg.svd, triangle)
        turn = turn[:, values > _RANK * values[0]]

    def in_columns(theta: np.ndarray) -> np.ndarray:
        padded = np.zeros((d, 1))
        padded[:n, 0] = turn @ theta[: turn.shape[1]]
        return lapack.dgemqrt(reflectors, blocks, padded)[0][:, 0] / (1.0 if units is None else units)

    problem = pose(triangle.T if units is None else product(triangle.T, turn))
    return problem, solve(problem, 0), in_columns


def _reflectors(tall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The QR factors, in place and as `dgemqrt` takes them. `dgeqrt` is the quicker, but holds the GIL."""
    d, n = tall.shape
    if (operations := 2.0 * d * n * n) < LONG:
        return lapack.dgeqrt(min(32, n), tall, overwrite_a=True)[:2]
    reflectors, scales, *_ = interruptible(operations, lapack.dgeqrf, tall, 64 * n, True)
    return reflectors, scales[None]


def by_columns(X: Any, state: np.ndarray, intercept: bool, pose: Pose, solve: Solve) -> Reduction:
    """With an L1 term, a bound on some columns holds for all if its dual values pull no other harder than l1."""
    targets, weights = state[[TARGET, WEIGHT], : X.shape[0]]
    first_duals = weights * (targets - intercept * (weights @ targets))
    kept = np.argsort(-np.abs(first_duals @ X), kind="stable")[:_FIRST_COLUMNS]
    earlier: Progress | None = None
    while True:
        problem = pose(X[:, kept])._replace(keeps_duals=True)
        progress = solve(problem, earlier.iterations if earlier else 0)
        if earlier:
            progress.follow(earlier)
        earlier = progress
        pulls = np.zeros(X.shape[1]) if progress.duals is None else np.abs(progress.duals @ X)
        pulls[kept] = 0.0
        wanted = int(np.count_nonzero(pulls > problem.regulariser.l1 * (1 + _SLACK)))
        if not wanted:
            break
        if progress.iterations_left <= 0 or kept.size >= MAX_DIMENSION:
            progress.bound = 0.0
            break
        kept = np.append(kept, np.argsort(-pulls, kind="stable")[: min(wanted, kept.size, MAX_DIMENSION - kept.size)])

    def in_columns(theta: np.ndarray) -> np.ndarray:
        w = np.zeros(X.shape[1])
        w[kept] = theta[: kept.size]
        return w

    return problem, progress, in_columns
