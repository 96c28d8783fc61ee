"""Separation: the unpenalised logistic loss has no minimum if some direction raises a margin and lowers none."""

import numpy as np

from .._design.dense import DenseDesign
from .._design.survey import typical_sizes
from .._kernels.logistic import LARGEST_CHANGE, LARGEST_FALL, margin_changes
from .._kernels.sweep import SCALARS
from .._problem.problem import Problem

_NOISE = 1e-6  # of the largest effect of a column on a score
_NO_FALL = 1e-9  # of a typical row's terms


def margin_extremes(design: DenseDesign, theta: np.ndarray, direction: np.ndarray) -> tuple[float, float]:
    """Along a direction: the largest change in a margin that is curved at theta, and the largest fall."""
    extremes = design.block_sums(margin_changes, np.array([theta, direction]), design.state)[:, SCALARS].max(0)
    return float(extremes[LARGEST_CHANGE]), float(extremes[LARGEST_FALL])


def separating_direction(problem: Problem, theta: np.ndarray, step: np.ndarray) -> np.ndarray | None:
    """The Newton step or theta itself, if it separates. Such a step raises the nearest margins by about 1."""
    # Typical sizes, not ranges: one huge value that is classed correctly must not pass for separation.
    sizes = typical_sizes(problem.design)
    for candidate in (step, theta):
        effects = np.abs(candidate) * problem.columns.reach
        direction = np.where(effects > _NOISE * effects.max(), candidate, 0.0)
        polyhedron = problem.regulariser.polyhedron
        if polyhedron is not None and not polyhedron.cone().contains(direction, _NOISE):
            continue
        change, fall = margin_extremes(problem.design, theta, direction)
        if change > 0.5 and fall <= _NO_FALL * np.abs(direction).dot(sizes):
            return direction
    return None
