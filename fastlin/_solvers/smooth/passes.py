"""Reads of X that ask a smooth loss for less than its expansion."""

import numpy as np

from ..._kernels.smooth import LARGEST_CHANGE, LARGEST_FALL, NO_GRADIENT
from ..._kernels.sweep import SCALARS
from ..problem import Problem


def losses_at(problem: Problem, points: np.ndarray) -> np.ndarray:
    return problem.design.sweep(problem.loss.passes.sums, (points, NO_GRADIENT))[SCALARS, : len(points)]


def score_extremes(
    problem: Problem, theta: np.ndarray, direction: np.ndarray, wants_fall: bool = True
) -> tuple[float, float]:
    """Along a direction: the largest change in a score that is curved at theta, and the largest towards a high loss."""
    design, arguments = problem.design, (np.array([theta, direction]), wants_fall)
    extremes = design.block_sums(problem.loss.passes.changes, arguments, design.state)[:, SCALARS].max(0)
    return float(extremes[LARGEST_CHANGE]), float(extremes[LARGEST_FALL])
