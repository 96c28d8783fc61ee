"""Among models that are equally optimal, prefer the one that a user would expect."""

from collections.abc import Callable

import numpy as np
from scipy import linalg
from scipy.linalg.lapack import dpotrf

from .._problem.problem import Problem
from .._problem.result import Progress

Loss = Callable[[np.ndarray], float]

_COLLINEAR = 3e-10  # an eigenvalue of the scaled Gram matrix
_DUST = 1e-7  # of the largest effect of a column on the scores


def prefer(problem: Problem, progress: Progress, theta: np.ndarray, loss: Loss) -> None:
    """Move to theta if the bound certifies it too."""
    objective = loss(theta) + problem.regulariser.penalty(theta)
    if objective - progress.bound <= progress.allowed_gap:
        progress.move_to(theta, objective)


def tidy(problem: Problem, progress: Progress, gram: np.ndarray, loss: Loss) -> None:
    """Give collinear columns their shortest w, and clear what short steps left of coefficients bound for 0.

    `gram` is AᵀA under any weights.
    """
    regulariser, theta, d = problem.regulariser, progress.theta, problem.design.d
    if regulariser.l1:
        effects = np.abs(theta) * np.sqrt(problem.columns.mean_square)
        is_dust = (effects < _DUST * effects.max()) & (regulariser.sharpness > 0) & (theta != 0)
        if is_dust.any():
            prefer(problem, progress, regulariser.pull_inside(np.where(is_dust, 0.0, theta)), loss)
    elif regulariser.is_free:
        scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
        scaled = gram / scale / scale[:, None]
        np.fill_diagonal(scaled, 1.0 - _COLLINEAR)
        if dpotrf(scaled.T)[1]:
            idle = linalg.eigh(scaled, subset_by_value=(-np.inf, 0.0), check_finite=False)[1] / scale[:, None]
            if idle.size:
                prefer(problem, progress, theta - idle @ linalg.lstsq(idle[:d], theta[:d])[0], loss)
