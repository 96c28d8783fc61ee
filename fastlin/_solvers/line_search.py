"""The minimum of a convex, piecewise quadratic function of a step's length."""

import math
from collections.abc import Callable

_FLAT = 0.01
_ROUNDING = 1e-14
_MAX_TRIALS = 60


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
