"""The smoothed kinked loss at one point, summed over all rows or only over those near the kink.

A row far from the kink adds a linear term, so such rows can be parked in one affine function. That function
never exceeds their true loss: bounds found with parked rows hold for the whole problem, objectives do not.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._design.tiles import TileDesign
from ..._kernels.kink import (
    CARRY,
    LOSS,
    MEAN_MOVE,
    MULTIPLIER,
    RESIDUAL,
    intercept_room,
    kink_sums,
    line_sums,
    mark_near,
    start_line,
)
from ..._kernels.sweep import GRADIENT, GRAM, MAGNITUDE, SCALARS, TARGET, WEIGHT
from ..certificate import Minorant

Lows = tuple[float, float]

_FLAT = 1e-13
_FEW_IN_BAND = 0.125  # a share of the rows, for planning a pass


class Band:
    """See _kernels.kink for the symbols. The attributes describe the point of the last `expand`."""

    def __init__(self, design: TileDesign, lows: Lows) -> None:
        self.design, self.lows = design, lows
        self.h, self.band_rows = 1.0, float(design.n)
        self.memory = 0.0
        self._parked: _Parked | None = None
        self._marks: Any = None  # the design's own

    def expand(self, theta: np.ndarray, length: float, mode: int, h: float, wants_hessian: bool = True) -> None:
        design, p = self.design, self.design.p
        gram_share = wants_hessian * (
            1.0 if self.memory or self.band_rows > 2 * _FEW_IN_BAND * design.n else _FEW_IN_BAND
        )
        sums = design.sweep(
            kink_sums, (theta[None], self.lows, length, mode, self.h, h, wants_hessian, self.memory), gram_share
        )
        if (parked := self._parked) is not None:
            sums[:GRAM] += parked.sums
            sums[SCALARS, LOSS] += parked.sums[GRADIENT, :p].dot(theta - parked.theta)
        self.theta, self.h, self._sums = theta, h, sums
        scalars = sums[SCALARS, : MEAN_MOVE + 1].tolist()
        self.loss, self.slack, self.band_rows, self.mean_move = scalars
        self.gradient, self.magnitude = sums[GRADIENT, :p], sums[MAGNITUDE, :p]

    def minorant(self) -> Minorant:
        """Σℓur"""
        return Minorant(self.theta, self.loss - self.slack, self.gradient, self.magnitude)

    def duals(self) -> np.ndarray:
        """−ℓu, where no rows are parked."""
        t, weights, r, a = self.design.state[[TARGET, WEIGHT, RESIDUAL, MULTIPLIER], : self.design.n]
        lo = np.where(t < 0, *self.lows)
        return -weights * np.clip(a + r * (1 / self.h), lo, lo + 1)

    def gram(self, scale: float) -> np.ndarray:
        """Aᵀ diag(ℓ) A over the rows in the band, times `scale`."""
        return self.design.gram(self._sums, scale)

    def start_line(self, direction: np.ndarray, length: float) -> list[float]:
        """Aim along a direction, and do as `along_line`."""
        return self.design.sweep(start_line, (direction[None], (self.lows, length, self.h)))[SCALARS, :2].tolist()

    def along_line(self, length: float) -> list[float]:
        """How far the smoothed loss's slope has risen at this length, and its curvature there."""
        return self.design.sweep(line_sums, (self.lows, length, self.h))[SCALARS, :2].tolist()

    def flat_middle(self, rounding: float) -> float:
        """How far the intercept is from the middle of an interval on which the true loss is flat, or 0."""
        sums = self.design.block_sums(intercept_room, (self.lows, rounding), self.design.state)
        slopes, nearness = sums[:, :2, 0].sum(axis=0).tolist(), sums[:, :2, 1].max(axis=0).tolist()
        up, down = (
            1 / near if near and abs(slope) < _FLAT else 0.0 for slope, near in zip(slopes, nearness, strict=True)
        )
        return (up - down) / 2

    def near_rows(self, margin: float, factor: float, fewest: float, most: float) -> "Band | None":
        """The same loss with the far rows parked (see `mark_near`), if between `fewest` and `most` remain.

        A row that was near once is never parked again, so repeated calls cannot cycle.
        """
        marks, count = self.design.mark(mark_near, (self.lows, self.h, margin, factor), self._marks)
        if not fewest <= count <= most:
            return None
        self._marks = marks
        near = Band(self.design.marked(marks), self.lows)
        near.expand(self.theta, 0.0, CARRY, self.h, wants_hessian=False)
        parked = self._sums[:GRAM] - near._sums[:GRAM]
        parked[SCALARS, LOSS + 1 :] = 0.0
        vars(near).update(vars(self), design=near.design, _parked=_Parked(self.theta, parked))
        return near


class _Parked(NamedTuple):
    theta: np.ndarray
    sums: np.ndarray
