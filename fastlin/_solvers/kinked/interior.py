"""A small kinked problem with no constraints, solved in one call by _kernels.interior.

It needs a full Gram matrix in every step, but few steps and no Python between them. An L1 term is one more row for
each coefficient. The barrier is weighted as the rows are, so a weight of k takes the same path as k copies.
"""

import numpy as np

from ..._design.tiles import new_state
from ..._kernels.interior import (
    ABOVE,
    BELOW,
    COLUMN_FIELDS,
    DUAL,
    FALL,
    LOW,
    RIDGE,
    RISE,
    ROW_FIELDS,
    THETA,
    follow_path,
)
from ..._kernels.kink import MULTIPLIER, RESIDUAL, UPDATE
from ..._kernels.products import GRAM_BATCH
from ..._kernels.simd import LANES, STRIP
from ..._kernels.sweep import GRAM, TARGET, WEIGHT
from ..._runtime.memory import aligned_zeros, round_up
from ..certificate import allow_for_rounding, lower_bound
from ..problem import Problem
from ..result import Progress
from .band import Band

_MOST_STEPS = 60
_READS_PER_STEP = 6
_CLOSENESS = 1e-5  # of tol: the last steps each gain three digits, and settle which rows lie at the kink
_SOFTNESS = 1e-7  # of a typical residual
_UNMOVED = 1e40  # a band so wide, in typical residuals, leaves the multipliers as they are


def solve_interior(problem: Problem, band: Band, unit: float, progress: Progress) -> None:
    """Offer its model and its bound. `band` is left at that model, with all rows in it."""
    design, regulariser = problem.design, problem.regulariser
    n, d, p = design.n, design.d, design.p
    extra, l1 = d * regulariser.has_l1, regulariser.sharpness[:d]
    A, rows = new_state(p, n + extra), new_state(ROW_FIELDS, n + extra)
    design.copy_into(A)
    A[:, n:] = 0.0
    rows[: WEIGHT + 1, :n] = design.state[: WEIGHT + 1, :n]
    rows[LOW] = np.where(rows[TARGET] < 0, *band.lows)
    if extra:
        A[:d, n : n + d].flat[:: d + 1] = 2 * d * l1
        rows[WEIGHT, n : n + d], rows[LOW, n:] = 1 / d, -0.5
    rows[RISE : FALL + 1], rows[ABOVE : BELOW + 1], rows[DUAL] = 0.5, unit, rows[LOW] + 0.5
    columns, width = aligned_zeros(COLUMN_FIELDS, round_up(p, STRIP) + STRIP), round_up(p, STRIP) + LANES
    columns[RIDGE, :p] = regulariser.curvature
    batch = aligned_zeros(p + LANES, min(GRAM_BATCH, A.shape[1]) + STRIP + LANES)
    buffers = batch, aligned_zeros(GRAM + p + LANES, width), aligned_zeros(p, width)
    limits = (
        max(_CLOSENESS * progress.tol, 1e-15),
        progress.floor,
        4.0 if extra else 2.0,
        _SOFTNESS * unit,
        not regulariser.least_ridge,
    )
    objectives = np.empty(min(_MOST_STEPS, progress.iterations_left) + 1)
    steps = follow_path(A, p, rows, columns, buffers, limits, objectives)

    progress.record_steps(objectives[:steps].tolist(), _READS_PER_STEP)
    design.crew.rows_read += _READS_PER_STEP * steps * n
    theta = columns[THETA, :p]
    if not objectives[steps] < np.inf:
        return
    if extra:  # a coefficient's row lies at its kink if its multiplier is further from the ends than it is from 0
        inside = 0.5 - np.abs(rows[DUAL, n : n + d])
        theta[:d][(np.abs(theta[:d]) * (2 * d * l1) < inside * objectives[steps]) & (l1 > 0)] = 0.0
    design.state[MULTIPLIER, :n], design.state[RESIDUAL] = rows[DUAL, :n], 0.0
    band.expand(theta, 0.0, UPDATE, _UNMOVED * unit, wants_hessian=regulariser.is_free)
    progress.offer(theta, band.loss + regulariser.penalty(theta))
    progress.raise_bound(lower_bound(problem, band.minorant(), progress.objective))
    if problem.keeps_duals:
        progress.duals = band.duals()
    allow_for_rounding(problem, progress)
    progress.record()
