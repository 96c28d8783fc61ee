"""With more columns than rows, Newton's method runs on a smaller problem that has the same optimum."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from .._kernels.sweep import TARGET, WEIGHT
from .._penalties.penalty import Penalty
from .._runtime.long_calls import LONG, interruptible, product
from .problem import MAX_DIMENSION, Problem
from .result import Limits, Progress

Descend = Callable[[Problem, Limits], Progress]
# The problem on a matrix that stands in for X, given whose penalty its columns have, and a start of its w and b.
Pose = Callable[[Any, np.ndarray | slice, np.ndarray | None], Problem]
Reduction = tuple[Problem, Progress, Callable[[np.ndarray], np.ndarray]]  # the last maps θ to the user's w

_RANK = 1e-13
_FIRST_COLUMNS = 30
_SLACK = 1e-9  # of l1: an outside column's slope may pass it by this much


def in_row_space(
    X: np.ndarray, units: np.ndarray | None, pose: Pose, start: np.ndarray | None, descend: Descend, limits: Limits
) -> Reduction:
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

    if start is not None:
        w = start[:-1, None] * (1.0 if units is None else units[:, None])
        start = np.append(lapack.dgemqrt(reflectors, blocks, w, trans="T")[0][:n, 0] @ turn, start[-1])
    problem = pose(triangle.T if units is None else product(triangle.T, turn), slice(None), start)
    return problem, descend(problem, limits), in_columns


def _reflectors(tall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The QR factors, in place and as `dgemqrt` takes them. `dgeqrt` is the quicker, but holds the GIL."""
    d, n = tall.shape
    if (operations := 2.0 * d * n * n) < LONG:
        return lapack.dgeqrt(min(32, n), tall, overwrite_a=True)[:2]
    reflectors, scales, *_ = interruptible(operations, lapack.dgeqrf, tall, 64 * n, True)
    return reflectors, scales[None]


def by_columns(
    X: Any,
    penalty: Penalty,
    state: np.ndarray,
    intercept: bool,
    start: np.ndarray | None,
    pose: Pose,
    descend: Descend,
    limits: Limits,
) -> Reduction:
    """With an L1 term, a bound on some columns holds for all if its dual values pull no other harder than l1."""
    targets, weights = state[[TARGET, WEIGHT], : X.shape[0]]
    first_duals = weights * (targets - intercept * (weights @ targets))
    excess = np.abs(first_duals @ X) - penalty.l1
    if start is not None:
        excess[start[:-1] != 0] = np.inf
    count = min(max(_FIRST_COLUMNS, np.count_nonzero(excess == np.inf)), MAX_DIMENSION)
    kept, limits = np.argsort(-excess, kind="stable")[:count], Limits(limits.tol, limits.max_iter)
    earlier: Progress | None = None
    while True:
        own_start = None if start is None or earlier else np.append(start[kept], start[-1])
        problem = pose(X[:, kept], kept, own_start)._replace(keeps_duals=True)
        progress = descend(problem, limits.after(earlier.iterations if earlier else 0))
        if earlier:
            progress.follow(earlier)
        earlier = progress
        excess = np.zeros(X.shape[1]) if progress.duals is None else np.abs(progress.duals @ X)
        excess -= penalty.l1 * (1 + _SLACK)
        excess[kept] = -np.inf
        wanted = int(np.count_nonzero(excess > 0))
        if not wanted:
            break
        if progress.iterations_left <= 0 or kept.size >= MAX_DIMENSION:
            progress.bound = 0.0
            break
        kept = np.append(kept, np.argsort(-excess, kind="stable")[: min(wanted, kept.size, MAX_DIMENSION - kept.size)])

    def in_columns(theta: np.ndarray) -> np.ndarray:
        w = np.zeros(X.shape[1])
        w[kept] = theta[: kept.size]
        return w

    return problem, progress, in_columns
