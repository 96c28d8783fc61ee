"""Among models that are equally optimal, prefer the one that a user would expect."""

import numpy as np
from scipy.linalg.lapack import dpotrf

from .._runtime.long_calls import interruptible
from .problem import Problem
from .result import Progress

_COLLINEAR = 3e-10  # an eigenvalue of the scaled Gram matrix
_DUST = 1e-7  # of the largest effect of a column on the scores


def prefer(problem: Problem, progress: Progress, theta: np.ndarray) -> None:
    """Move to theta if it is feasible and the bound certifies it too."""
    theta = problem.regulariser.pull_inside(theta)
    if not problem.regulariser.contains(theta):
        return
    objective = problem.objective_at(theta)
    if objective - progress.bound <= progress.allowed_gap:
        progress.move_to(theta, objective)


def break_ties(problem: Problem, progress: Progress, gram: np.ndarray) -> None:
    """Give collinear columns their shortest w, and clear what short steps left of coefficients bound for 0 or a bound.

    `gram` is AᵀA under any weights.
    """
    regulariser, theta, d = problem.regulariser, progress.theta, problem.design.d
    if regulariser.has_l1 or regulariser.polyhedron is not None:
        sizes = problem.columns.size
        dust, cleared = _DUST * (np.abs(theta) * sizes).max() / np.where(sizes > 0, sizes, np.inf), theta
        for resting in (np.where(regulariser.sharpness > 0, 0.0, np.inf), *(regulariser.polyhedron or ())[:2]):
            cleared = np.where(np.abs(theta - resting) < dust, resting, cleared)
        if (cleared != theta).any():
            prefer(problem, progress, cleared)
    elif regulariser.is_free:
        scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
        scaled = gram / scale / scale[:, None]
        np.fill_diagonal(scaled, 1.0 - _COLLINEAR)
        if dpotrf(scaled.T)[1]:
            values, vectors = interruptible(10.0 * d**3, np.linalg.eigh, scaled)
            idle = vectors[:, values <= 0] / scale[:, None]
            if idle.size:
                shares = interruptible(4.0 * d * idle.shape[1] ** 2, np.linalg.lstsq, idle[:d], theta[:d])[0]
                prefer(problem, progress, theta - idle @ shares)
