"""Half the squared residual."""

import numpy as np

from .._kernels.simd import Strip, splat
from .._kernels.smooth import smooth_passes
from .loss import Ends, SmoothLoss, TargetSums


@smooth_passes
def squares(target: Strip, score: Strip) -> tuple[Strip, Strip, Strip]:
    miss = score - target
    return 0.5 * miss * miss, miss, splat(1.0)


class Squares(SmoothLoss):
    passes = squares
    growth = 0.0
    degree = 2

    def duals(self, targets: np.ndarray, duals: np.ndarray) -> np.ndarray:
        return duals * (targets - duals / 2)

    def box(self, targets: np.ndarray) -> Ends:
        return -np.inf, np.inf

    def best_score(self, sums: TargetSums) -> float:
        return sums.above - sums.below
