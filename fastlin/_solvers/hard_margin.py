"""Minimise ½‖w‖² subject to yᵢ(w·xᵢ + b) ≥ 1.

The active-set method solves a working set of rows. A pass over X then finds the rows nearest to that plane, which
join the support vectors as the next working set. The dual objective rises in every round, so the rounds end.
"""

import math
from typing import NamedTuple

import numpy as np

from .._design.dense import DenseDesign, new_state
from .._kernels.active_set import ALPHA, CONFLICT, DUAL, SCALARS, SCANS, TOLERANCE
from .._kernels.linear import score_rows
from .._kernels.sweep import TARGET
from .._problem.result import ROUNDING, Progress
from . import active_set

_LEAST_ROWS, _ROWS_PER_COLUMN = 256, 4  # of a working set
_THINNING = 16
_SAMPLE_ROWS = 8192  # a sample this large shows where to cut the margins, which saves a partition of them all


class Solution(NamedTuple):
    """Without `progress` the multipliers prove that no plane separates the rows."""

    rows: np.ndarray
    multipliers: np.ndarray
    progress: Progress | None


def _centred(design: DenseDesign, picked: np.ndarray) -> np.ndarray:
    return design.table.take(design.rows[picked] if design.rows.size else picked) - design.centre


def _nearest(margins: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` least margins are, or somewhat fewer of the least."""
    stride = margins.size // _SAMPLE_ROWS
    near = np.arange(0)
    if stride > 1 and count < margins.size // 2:
        rank = count // stride + 2
        near = np.flatnonzero(margins <= np.partition(margins[::stride], rank)[rank])
    if not near.size:
        near = np.arange(margins.size)
    return near if near.size <= count else near[np.argpartition(margins[near], count)[:count]]


def solve(design: DenseDesign, tol: float, max_iter: int) -> Solution:
    n, d, signs = design.n, design.d, design.state[TARGET, : design.n]
    size = _LEAST_ROWS + _ROWS_PER_COLUMN * d + math.isqrt(n)
    if n > 4 * _THINNING * size:  # a sample's plane is wrong on few rows, which saves passes over them all
        sample = np.arange(0, n, _THINNING)
        working = sample[solve(design.subset(sample), tol, max_iter).rows]
    else:
        working = np.arange(0, n, -(-n // size))
    active, scores = active_set.empty_set(n, d, design.intercept), new_state(1, n)
    _, table, members = active
    real = slice(0 if design.intercept else 1, None)  # the members other than an anchor of zeros
    progress = Progress(np.zeros(d + 1), 0.0, 0.0, tol, max_iter, lambda: design.accesses)
    progress.move_to(progress.theta, math.inf)
    progress.record()
    while True:
        columns = active_set.signed_columns(_centred(design, working), signs[working])
        dual_before, table[SCALARS, SCANS] = table[SCALARS, DUAL], 0
        outcome, theta = active_set.solve(columns, np.ones(working.size), active, math.inf)
        design.crew.rows_read += int(table[SCALARS, SCANS]) * working.size
        held = members[: members[-1]][real]
        support, alpha = working[held], table[ALPHA, : members[-1]][real].copy()
        if outcome == CONFLICT:
            return Solution(support, _balanced(alpha, signs[support], design.intercept), None)

        alpha = _balanced(alpha, signs[support], design.intercept)
        progress.raise_bound(_dual_objective(columns[:d, held], alpha, theta[:d]))
        design.block_sums(score_rows, (theta[None, : design.p], 0.0), scores)
        margins = np.multiply(scores[0, :n], signs, out=scores[0, :n])
        least = float(margins.min())
        if least > 0:
            progress.move_to(theta / least, float(np.square(theta[:d]).sum()) / (2 * least * least))
        else:
            progress.move_to(theta, math.inf)
        progress.record()
        is_stuck = progress.iterations > 1 and table[SCALARS, DUAL] <= dual_before
        if least >= 1 - 2 * table[SCALARS, TOLERANCE] or is_stuck or not progress.iterations_left:
            return Solution(support, alpha, progress)

        margins[support] = math.inf
        working = np.concatenate([support, _nearest(margins, min(size, n - support.size))])
        held[:] = np.arange(support.size)


def _dual_objective(signed_rows: np.ndarray, alpha: np.ndarray, w: np.ndarray) -> float:
    """Σα − ½‖z‖² with z = Σαᵢyᵢxᵢ. The square of what mere rounding puts between z and w is not charged."""
    residual = np.einsum("ji,i", signed_rows, alpha) - w
    real = np.where(np.abs(residual) <= ROUNDING * np.einsum("ji,i", np.abs(signed_rows), alpha), 0.0, residual)
    return float(alpha.sum() - (w * (w / 2 + residual) + real * real / 2).sum())


def _balanced(alpha: np.ndarray, signs: np.ndarray, has_intercept: bool) -> np.ndarray:
    """Multipliers are dual feasible only if both classes have the same total, which rounding disturbs."""
    totals = np.bincount(signs > 0, alpha, 2)
    if not (has_intercept and totals.all()):
        return alpha
    return alpha * (totals.mean() / totals)[(signs > 0).astype(int)]
