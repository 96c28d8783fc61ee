"""The active-set kernel as Python sees it: its buffers, and a run that answers Ctrl-C."""

import math
import time
from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from ..._design.tiles import new_state
from ..._kernels.simd import LANES, STRIP
from ..._runtime.blocks import paged_in, row_chunks
from ..._runtime.memory import aligned_zeros, require_memory, round_up
from ..kernels.active_set import (
    ALPHA,
    BASIS,
    LEVEL,
    NEED,
    POINT,
    SATISFIED,
    SCALARS,
    SLACK,
    TOLERANCE,
    TRIANGLE,
    UNFINISHED,
    URGENCY,
    ActiveSet,
    satisfy,
)

_FEWER = "Use fewer rows or columns, or HingeClassifier."
_REFINEMENTS = 3
_NO_HALT = np.zeros(1, bool)
_BURST_WORK = 1 << 27  # values read between two returns to Python


def new_columns(d: int, n: int) -> np.ndarray:
    """At least the last column stays zeros, to anchor a model that has no intercept."""
    require_memory(8 * (d + 1) * (n + STRIP), f"A copy of {n:,} rows of X", _FEWER)
    return paged_in(new_state(d + 1, n + 1))


def signed_columns(read: Callable[[slice], np.ndarray], signs: np.ndarray, d: int) -> np.ndarray:
    """yᵢ·(xᵢ, 1) in column i, where `read` gives a run of the rows."""
    columns = new_columns(d, signs.size)
    for chunk in row_chunks(signs.size, d):
        np.multiply(read(chunk).T, signs[chunk], out=columns[:d, chunk])
    columns[d, : signs.size] = signs
    return columns


def margins(columns: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """θ·columns, with bits that do not depend on BLAS's threads."""
    out = np.empty(columns.shape[1])
    for chunk in row_chunks(out.size, len(columns), _BURST_WORK >> 4):
        np.einsum("j,ji", theta, columns[:, chunk], out=out[chunk])
    return out


def empty_set(n: int, d: int, has_intercept: bool) -> ActiveSet:
    """The set at θ = 0, with room for any conflict among n rows."""
    room = min(n, d) + 3
    require_memory(8 * room * (d + room), "The active set", _FEWER)
    vectors = aligned_zeros(BASIS + room, round_up(d + 1, LANES))
    table = aligned_zeros(TRIANGLE + room, round_up(room, LANES))
    members = aligned_zeros(1, room + 1, np.int64)[0]
    if not has_intercept:
        members[[0, -1]] = -1, 1
    return ActiveSet(vectors, table, members)


def solve(
    columns: np.ndarray, needs: np.ndarray, active: ActiveSet, limit: float, deadline: float = math.inf
) -> tuple[int, np.ndarray]:
    """Carry on from `active` until every row's margin meets its need. Returns the outcome and θ.

    Raises `TimeoutError` if it needs another burst of work after the deadline.
    """
    demands = new_state(2, columns.shape[1])
    demands[NEED, : needs.size], demands[URGENCY, : needs.size] = needs, 1.0
    outcome = _satisfy_in_bursts(columns, demands, active, limit, deadline)
    # The kernel's tolerance leaves SLACK only where ‖v‖ is so long that the updates may have drifted.
    for _ in range(_REFINEMENTS):
        if outcome != SATISFIED or active.table[SCALARS, TOLERANCE] == SLACK or not _refine(columns, active):
            break
        outcome = _satisfy_in_bursts(columns, demands, active, limit, deadline)
    return outcome, active.vectors[POINT, : len(columns)].copy()


def _satisfy_in_bursts(
    columns: np.ndarray, demands: np.ndarray, active: ActiveSet, limit: float, deadline: float
) -> int:
    burst = 1 + _BURST_WORK // (columns.size + 4 * active.vectors.size)
    most = 1000 + 50 * min(columns.shape)  # more scans than any solve needs, unless rounding makes it cycle
    for done in range(0, most, burst):
        if done and time.perf_counter() > deadline:
            raise TimeoutError
        if (outcome := satisfy(columns, demands, active, limit, min(burst, most - done), _NO_HALT)) != UNFINISHED:
            break
    return outcome


def _refine(columns: np.ndarray, active: ActiveSet) -> bool:
    """A Newton step on the members' KKT equations, Nᵀv = levels and v = Nα, with N = QR. False if they held."""
    vectors, table, members = active
    count, d = members[-1], len(columns) - 1
    if count < 2:
        return False
    held, theta, alpha = columns[:, members[:count]], vectors[POINT, : d + 1], table[ALPHA, :count]
    flips = held[d, 1:] * held[d, 0]
    normals = held[:d, 1:] - held[:d, :1] * flips
    basis, triangle = vectors[BASIS : BASIS + count - 1, :d], table[TRIANGLE : TRIANGLE + count - 1, : count - 1].T
    misfit = table[LEVEL, 1:count] - table[LEVEL, 0] * flips - theta[:d] @ normals
    theta[:d] += lapack.dtrtrs(triangle, misfit, trans=1)[0] @ basis
    theta[d] = held[d, 0] * (table[LEVEL, 0] - theta[:d] @ held[:d, 0])
    alpha[1:] = np.maximum(alpha[1:] + lapack.dtrtrs(triangle, basis @ (theta[:d] - normals @ alpha[1:]))[0], 0.0)
    alpha[0] = max(-flips @ alpha[1:], 0.0)
    return bool(np.abs(misfit).max() > table[SCALARS, TOLERANCE] / 10)
