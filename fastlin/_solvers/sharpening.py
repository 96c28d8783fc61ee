"""A start for nearly separable classes in many columns, where random moves find little.

Newton's steps on the logistic loss of the rows near the plane make it ever steeper. A row that is far on the wrong
side then stops counting, which is what the count of errors asks for.
"""

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from .._kernels.conflicts import Rows
from .._kernels.sweep import WEIGHT
from .active_set import margins
from .conflict_tree import row_count
from .working_set import nearest

_FEW_COLUMNS = 16  # in which annealing needs no help
_CLEAN = 0.05  # the most weight in error of classes that may be nearly separable
_ROWS_PER_COLUMN = 20
_GIVEN_UP = -3.0  # a margin
_MOST_STEPS, _IDLE_STEPS = 40, 4
_MOST_WORK = 1 << 34  # products: some tenths of a second, which the time limit cannot cut short


def sharpened(rows: Rows, theta: np.ndarray, has_intercept: bool) -> np.ndarray:
    """The point of fewest errors on the way from a logistic fit."""
    n, p = row_count(rows), len(rows.columns) - (not has_intercept)
    weights, size = rows.state[WEIGHT, :n], min(n, _ROWS_PER_COLUMN * p)
    best, least, idle = theta, np.inf, 0
    for _ in range(min(_MOST_STEPS, _MOST_WORK // (p * (size * p + 16 * n))) * (p > _FEW_COLUMNS)):
        reached = margins(rows.columns, theta)[:n]
        lost = float(weights.sum(where=~(reached > 0)))
        best, least, idle = (theta, lost, 0) if lost < least else (best, least, idle + 1)
        if not 0 < least < _CLEAN or idle == _IDLE_STEPS:
            break
        near = nearest(np.abs(reached), size)
        near = near[reached[near] > _GIVEN_UP]
        doubt, A = expit(-reached[near]), rows.columns[:p, near]
        pull = A @ (weights[near] * doubt)
        A *= np.sqrt(weights[near] * doubt * (1 - doubt))
        hessian = A @ A.T
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-8) + (hessian.diagonal() == 0))
        _, step, failed = dposv(hessian, pull)
        if failed:
            break
        theta = theta + np.append(step, [0.0] * (not has_intercept))
    return best
