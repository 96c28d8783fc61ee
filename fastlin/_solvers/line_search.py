"""The length of a step: by trials of several at once, or as the minimum of a convex, piecewise quadratic function."""

import math
from collections.abc import Callable

import numpy as np

from .._kernels.smooth import MAX_POINTS
from .._penalties.regulariser import Step
from .result import ROUNDING

SHORTER = 0.4 ** np.arange(1, MAX_POINTS + 1)  # the lengths that one read of X tries
_ARMIJO = 1e-4
_FLAT = 0.01
_ROUNDING = 1e-14
_MAX_TRIALS = 60


def descends_enough(reached: float, objective: float, slope: float) -> bool:
    return reached <= objective * (1 + ROUNDING) + _ARMIJO * slope


def backtrack(
    objectives_at: Callable[[np.ndarray], np.ndarray],
    theta: np.ndarray,
    objective: float,
    step: Step,
    lengths: np.ndarray = SHORTER,
) -> np.ndarray | None:
    """The best point at these lengths, or else at ever shorter ones. None once rounding would hide the gain."""
    while lengths[0] * -step.slope > ROUNDING * objective:
        points = theta + lengths[:, None] * step.direction
        objectives = objectives_at(points)
        best = int(objectives.argmin())
        if descends_enough(objectives[best], objective, lengths[best] * step.slope):
            return points[best]
        lengths = lengths[-1] * SHORTER**2
    return None


def exact_length(
    first_slope: float, derivatives: Callable[[float], tuple[float, float]], length: float, longest: float
) -> float:
    """A length up to `longest` at which the slope, negative at 0, is almost 0. `length` is tried first.

    `derivatives(length)` is the slope and the curvature.
    """
    low, high = 0.0, math.inf
    for trial in range(_MAX_TRIALS):
        slope, curvature = derivatives(length)
        descends = slope < _ROUNDING * first_slope
        if abs(slope) < _FLAT * min(-first_slope, curvature * length) or (descends and length == longest):
            return length
        low, high = (length, high) if descends else (low, length)
        on_plateau = curvature == 0 and abs(slope) <= _ROUNDING * -first_slope
        if high - low <= (0.1 if on_plateau else _ROUNDING) * low:
            return high
        guess = length - slope / curvature if curvature > 0 else math.inf
        if high == math.inf:
            length = min(guess, 10 * length, longest)
        elif low < guess < high:
            length = guess
        elif low == 0:  # the secant, and ever shorter: the root may be many orders of magnitude below
            length = high * min(0.5, first_slope / (first_slope - slope)) / 2**trial
        else:
            length = math.sqrt(low * high)
    return low
