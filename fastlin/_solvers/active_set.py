"""The active-set kernel as Python sees it: its buffers, and a run that answers Ctrl-C."""

import numpy as np

from .._design.dense import aligned_zeros, new_state, round_up
from .._kernels.active_set import BASIS, NEED, POINT, TRIANGLE, UNFINISHED, URGENCY, ActiveSet, satisfy
from .._kernels.simd import LANES

_BURST_WORK = 1 << 27  # values read between two returns to Python


def signed_columns(centred: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """yᵢ·(xᵢ, 1) in column i. At least the last column is zeros, to anchor a model that has no intercept."""
    n, d = centred.shape
    columns = new_state(d + 1, n + 1)
    np.multiply(centred.T, signs, out=columns[:d, :n])
    columns[d, :n] = signs
    return columns


def empty_set(n: int, d: int, has_intercept: bool) -> ActiveSet:
    """The set at θ = 0, with room for any conflict among n rows."""
    room = min(n, d) + 3
    vectors = aligned_zeros(BASIS + room, round_up(d + 1, LANES))
    table = aligned_zeros(TRIANGLE + room, round_up(room, LANES))
    members = aligned_zeros(1, room + 1, np.int64)[0]
    if not has_intercept:
        members[[0, -1]] = -1, 1
    return ActiveSet(vectors, table, members)


def scan_limit(columns: np.ndarray) -> int:
    """More scans than any solve needs, unless rounding makes it cycle."""
    return 1000 + 50 * min(columns.shape)


def solve(columns: np.ndarray, needs: np.ndarray, active: ActiveSet, limit: float) -> tuple[int, np.ndarray]:
    """Carry on from `active` until every row's margin meets its need. Returns the outcome and θ."""
    demands = new_state(2, columns.shape[1])
    demands[NEED, : needs.size], demands[URGENCY, : needs.size] = needs, 1.0
    burst = 1 + _BURST_WORK // columns.size
    for done in range(0, scan_limit(columns), burst):
        outcome = satisfy(columns, demands, active, limit, min(burst, scan_limit(columns) - done))
        if outcome != UNFINISHED:
            break
    return outcome, active.vectors[POINT, : len(columns)].copy()
