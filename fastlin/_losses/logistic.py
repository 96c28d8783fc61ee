"""log(1 + exp(−t·s)), for targets of ±1."""

import math

import numpy as np
from scipy.special import entr

from .._kernels.exponential import exp_minus
from .._kernels.simd import Strip, absolute, maximum, polynomial, where
from .._kernels.smooth import smooth_passes
from .loss import Ends, SmoothLoss, TargetSums

_SATURATED = 200.0  # exp(−margin) is taken as 0 past this, which keeps slow subnormal numbers out
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(16))  # of 2·atanh(z)/z in z², on z ≤ ⅓


@smooth_passes
def logistic(target: Strip, score: Strip) -> tuple[Strip, Strip, Strip]:
    margin = target * score
    e = exp_minus(absolute(margin), _SATURATED)
    # One division gives both 1/(1 + e) and z = e/(2 + e), and log(1 + e) = 2·atanh(z).
    inverse = 1.0 / ((1.0 + e) * (2.0 + e))
    likelier, z = (2.0 + e) * inverse, e * (1.0 + e) * inverse
    value = z * polynomial(z * z, _ATANH_SERIES) + maximum(0.0 - margin, 0.0)
    return value, target * likelier * where(margin < 0.0, -1.0, 0.0 - e), likelier * likelier * e


class Logistic(SmoothLoss):
    passes = logistic
    growth = 1.0
    dual_step = True, (0.0, 0.0)

    def duals(self, targets: np.ndarray, duals: np.ndarray) -> np.ndarray:
        wrong = np.abs(duals)
        return entr(wrong) - (1 - wrong) * np.log1p(-np.minimum(wrong, 1 - 1e-16))

    def box(self, targets: np.ndarray) -> Ends:
        return np.minimum(targets, 0.0), np.maximum(targets, 0.0)

    def best_score(self, sums: TargetSums) -> float:
        return math.log(sums.above / sums.below)
