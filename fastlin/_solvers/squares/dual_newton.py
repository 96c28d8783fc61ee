"""Minimise ½‖z − Zw‖² + Σ l1·|w| + ½·ridge·w², every ridge above 0, by Newton's method on its dual.

The dual is smooth in the n residuals r: maximise zᵀr − ½‖r‖² − Σ ½·ridge·w(r)², with w(r) = shrink(Zᵀr, l1)/ridge.
Its gradient is z − r − Zw(r), and half that vector's squared length is the duality gap.
"""

import numpy as np
from scipy.linalg.lapack import dpotrs

from ..._penalties.penalty import Penalty
from ..._penalties.steps.quadrics import cholesky
from ..._runtime.long_calls import product
from ..line_search import exact_length
from .elastic_net import Point

_EXACT = 1e-22  # of the objective
_MOST_STEPS = 100


def dual_newton(rows: np.ndarray, z: np.ndarray, start: np.ndarray, penalty: Penalty, max_iter: int) -> Point:
    """`rows` is Zᵀ."""
    l1, ridge = penalty.strengths(np.arange(start.size))

    def coefficients(correlations: np.ndarray) -> np.ndarray:
        return np.copysign(np.maximum(penalty.pulls(correlations) - l1, 0.0), correlations) / ridge

    r = z - start @ rows
    correlations, last_gap = rows @ r, np.inf
    limit = min(max_iter, _MOST_STEPS)
    for iteration in range(limit + 1):
        w = coefficients(correlations)
        residual = z - w @ rows
        gradient = residual - r
        objective, gap = float(0.5 * residual @ residual + l1 @ np.abs(w) + 0.5 * ridge @ w**2), gradient @ gradient / 2
        if gap <= _EXACT * objective or last_gap <= gap <= 1e-12 * objective or iteration == limit:
            break
        last_gap, support = gap, np.flatnonzero(w)
        scaled = rows[support] / np.sqrt(ridge[support, None])
        step = dpotrs(cholesky(product(scaled.T, scaled) + np.eye(z.size)), gradient, 1)[0]
        change, first_slope, bend = rows @ step, -float(gradient @ step), float(step @ step)

        def derivatives(
            length: float, at: np.ndarray = correlations, change: np.ndarray = change, w: np.ndarray = w,
            first_slope: float = first_slope, bend: float = bend,
        ) -> tuple[float, float]:  # fmt: skip
            moved = coefficients(at + length * change)
            return first_slope + length * bend + change @ (moved - w), bend + (change**2 / ridge) @ (moved != 0)

        length = exact_length(first_slope, derivatives, 1.0, 1.0)
        r, correlations = r + length * step, correlations + length * change
    return Point(w, objective, max(objective - float(gap), 0.0), iteration)
