"""A loss of each row's target t and score s. It never sees X.

A row's dual value a is minus the loss's slope. For any a in the loss's box, loss(s) ≥ dual(a) − a·s at every s.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._kernels.simd import STRIP
from .._kernels.smooth import NO_GRADIENT, SmoothPasses
from .._kernels.sweep import Sweep

Ends = tuple[np.ndarray | float, np.ndarray | float]


class TargetSums(NamedTuple):
    """Under the rows' weights, which sum to 1."""

    above: float  # Σℓ·max(t, 0), which for classes is the positive one's share
    below: float  # Σℓ·max(−t, 0)
    mean_of: Callable[[Callable[[np.ndarray], np.ndarray]], float]  # any function of the targets, at the cost of a pass


class Loss(ABC):
    fields: ClassVar[int] = 2  # the values that its passes keep for each row, beginning with the target and the weight
    # Above 0, the loss depends on t − s alone, and grows with this power of it. The targets may then be centred.
    degree: ClassVar[int] = 0
    quantile: float | None = None  # of the targets, if they must be centred at exactly that
    dual_step: tuple[bool, tuple[float, float]] | None = None  # its arguments to `ascend_rows`, if that has its step

    @abstractmethod
    def values(self, targets: np.ndarray, scores: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def duals(self, targets: np.ndarray, duals: np.ndarray) -> np.ndarray:
        """The least of loss(s) + a·s for each row, which is minus the conjugate at −a."""

    @abstractmethod
    def box(self, targets: np.ndarray) -> Ends:
        """The lowest and the highest dual value of each row. 0 lies between them."""

    @abstractmethod
    def constant_fit(self, sums: TargetSums, intercept: bool) -> tuple[float, float]:
        """The intercept and the mean loss of the best model with w = 0."""

    def typical_residual(self, sums: TargetSums) -> float:
        """Of the constant model, where the loss has a kink and so changes as fast as the scores. Otherwise 0."""
        return 0.0

    @abstractmethod
    def mean_pass(self, theta: np.ndarray) -> tuple[Sweep, Any]:
        """A pass over X, and its arguments, whose first sum is the mean loss at θ."""


class SmoothLoss(Loss):
    passes: ClassVar[SmoothPasses]
    growth: ClassVar[float]  # |third derivative| ≤ growth·curvature, so 0 is a quadratic

    @abstractmethod
    def best_score(self, sums: TargetSums) -> float:
        """The constant of least mean loss."""

    def derivatives(self, targets: np.ndarray, scores: np.ndarray | float) -> np.ndarray:
        """The rows' values, slopes and curvatures."""
        n = targets.size
        triple = np.empty((3, -(-n // STRIP) * STRIP))
        triple[0, :n], triple[1, :n], triple[:2, n:] = targets, scores, 0.0
        self.passes.rows(triple)
        return triple[:, :n]

    def values(self, targets: np.ndarray, scores: np.ndarray | float) -> np.ndarray:
        return self.derivatives(targets, scores)[0]

    def constant_fit(self, sums: TargetSums, intercept: bool) -> tuple[float, float]:
        score = self.best_score(sums) if intercept else 0.0
        return score, sums.mean_of(lambda targets: self.values(targets, score))

    def mean_pass(self, theta: np.ndarray) -> tuple[Sweep, Any]:
        return self.passes.sums, (theta[None], NO_GRADIENT)
