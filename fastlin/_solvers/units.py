"""From a solver's θ, which acts on centred X and y, to the coefficients and intercept that the user gets."""

import math
import sys
from collections.abc import Callable

import numpy as np

from .._design.exact import round_intercept
from .certificate import allow_for_excess, allow_for_rounding
from .problem import Problem
from .result import Progress

_NEGLIGIBLE = 1e-13  # of the objective


def in_user_units(
    centre: np.ndarray,
    shift: float,
    problem: Problem,
    progress: Progress,
    in_columns: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, float]:
    """w and b. Far from the origin b loses digits, and `progress` is then set to the objective of what is returned."""
    regulariser = problem.regulariser
    theta = regulariser.pull_inside(progress.theta)
    coef = in_columns(theta)
    intercept = float(theta[-1] - coef.dot(centre) + shift) if problem.design.intercept else 0.0
    far_terms = float(np.abs(coef).dot(np.abs(centre))) + abs(shift)
    if far_terms * sys.float_info.epsilon <= _NEGLIGIBLE * progress.scale:
        allow_for_excess(problem, progress, far_terms)
        return coef, intercept
    progress.objective = math.inf
    # If the rounding pushes rows over their margins, a slightly steeper model brings them back.
    for stretch in (1.0, 1.0 + progress.tol / 5)[: 1 + (regulariser.polyhedron is None)]:
        trial = regulariser.pull_inside(stretch * theta)
        rounded, error = round_intercept(in_columns(trial), centre, trial[-1], shift)
        trial[-1] += error
        objective = problem.objective_at(trial)
        if objective < progress.objective:
            coef, intercept, progress.objective = in_columns(trial), rounded, objective
        if progress.is_certified:
            break
    allow_for_rounding(problem, progress, far_terms)
    allow_for_excess(problem, progress, far_terms)
    return coef, intercept
