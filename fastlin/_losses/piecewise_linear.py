"""max(lo·r, (lo + 1)·r) of the residual r = t − s: the hinge, and the pinball loss of a quantile."""

import math
from typing import Any

import numpy as np

from .._kernels.kink import FIELDS, RESET, kink_sums
from .._kernels.sweep import Sweep
from .loss import Loss, TargetSums

_EVEN = 1e-14  # shares this close are equal


class PiecewiseLinear(Loss):
    fields = FIELDS

    def __init__(self, lows: tuple[float, float]) -> None:
        """`lows` is lo for t < 0 and for t ≥ 0."""
        self.lows, self.dual_step = lows, (False, lows)
        self.has_flat_side = 0.0 in lows  # then a row can be done with, and a fit with no penalty may grow for ever

    def values(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        r = targets - scores
        return r * (np.where(targets < 0, *self.lows) + (r > 0))

    def duals(self, targets: np.ndarray, duals: np.ndarray) -> np.ndarray:
        return duals * targets

    def box(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (lo := np.where(targets < 0, *self.lows)), lo + 1

    def typical_residual(self, sums: TargetSums) -> float:
        return sums.above + sums.below

    def mean_pass(self, theta: np.ndarray) -> tuple[Sweep, Any]:
        return kink_sums, (theta[None], self.lows, 0.0, RESET, 1.0, 1.0, False, 0.0)


class Hinge(PiecewiseLinear):
    """max(0, 1 − t·s), for targets of ±1."""

    def __init__(self) -> None:
        super().__init__((-1.0, 0.0))

    def constant_fit(self, sums: TargetSums, intercept: bool) -> tuple[float, float]:
        lead = sums.above - sums.below
        if not intercept or abs(lead) < _EVEN:
            return 0.0, 1.0
        return math.copysign(1.0, lead), 2 * min(sums.above, sums.below)


class Pinball(PiecewiseLinear):
    degree = 1
    quantile: float

    def __init__(self, quantile: float) -> None:
        super().__init__((quantile - 1, quantile - 1))
        self.quantile = quantile

    def constant_fit(self, sums: TargetSums, intercept: bool) -> tuple[float, float]:
        return 0.0, self.quantile * sums.above + (1 - self.quantile) * sums.below
