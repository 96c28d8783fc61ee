"""exp on strips, to the last digit."""

import math

import numpy as np

from .jit import inlined, kernel
from .simd import STRIP, Strip, absolute, as_exponent, load, polynomial, store, where

_UNDERFLOW = 708.0
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole number, and applies the exponent's bias
_LN2_HIGH = float(np.float32(math.log(2)))  # so few bits that its multiples are exact
_LN2_LOW = -1.904654299957768e-09
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13))  # on |x| ≤ ½ ln 2


@inlined
def exp_minus(x: Strip, cutoff: float) -> Strip:
    """exp(−x) for x of −708 or more, and 0 past the cutoff, which is at most 708."""
    rounded = _ROUNDER - x * (1 / math.log(2))
    power = _ROUNDER - rounded
    rest = power * _LN2_HIGH - x + power * _LN2_LOW
    return where(x > cutoff, 0.0, polynomial(rest, _EXP_SERIES) * as_exponent(rounded))


@kernel
def scores_to_probabilities(pair: np.ndarray) -> None:
    """Replace the log odds in pair[1] with both classes' probabilities."""
    for i in range(0, pair.shape[1], STRIP):
        score = load(pair, 1, i)
        e = exp_minus(absolute(score), _UNDERFLOW)
        likelier = 1.0 / (1.0 + e)
        store(pair, 0, i, where(score < 0.0, likelier, e * likelier))
        store(pair, 1, i, where(score < 0.0, e * likelier, likelier))
