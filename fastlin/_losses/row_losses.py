"""Losses of a whole vector of scores, for the solvers that treat X as an operator.

The weights ℓ sum to 1. A row's dual value a is minus its loss's slope, and loss(s) ≥ dual(a) − Σℓas for all s,
as long as a is inside the loss's box.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

_SATURATED = 200.0  # margins are cut here in an exponential, which keeps slow subnormal numbers out


class Logistic(NamedTuple):
    targets: np.ndarray
    weights: np.ndarray

    def value(self, scores: np.ndarray) -> float:
        margins = self.targets * scores
        tails = np.log1p(np.exp(-np.minimum(np.abs(margins), _SATURATED)))
        return float(self.weights @ (tails - np.minimum(margins, 0.0)))

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The dual values, and the curvatures."""
        odds = np.exp(np.clip(self.targets * scores, -_SATURATED, _SATURATED))
        wrong = 1 / (1 + odds)
        return self.targets * wrong, wrong * wrong * odds

    def dual(self, duals: np.ndarray) -> float:
        wrong = np.abs(duals)
        return float(self.weights @ (entr(wrong) - (1 - wrong) * np.log1p(-np.minimum(wrong, 1 - 1e-16))))

    def boxed(self, duals: np.ndarray) -> np.ndarray:
        return self.targets * np.clip(self.targets * duals, 0.0, 1.0)


class Squares(NamedTuple):
    """Half the squared residual."""

    targets: np.ndarray
    weights: np.ndarray

    def value(self, scores: np.ndarray) -> float:
        return float(self.weights @ np.square(self.targets - scores)) / 2

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.targets - scores, np.ones(scores.size)

    def dual(self, duals: np.ndarray) -> float:
        return float((self.weights * duals) @ (self.targets - duals / 2))

    def boxed(self, duals: np.ndarray) -> np.ndarray:
        return duals


class Kink(NamedTuple):
    """See _kernels.kink for the symbols."""

    targets: np.ndarray
    weights: np.ndarray
    lows: tuple[float, float]

    def lower_ends(self) -> np.ndarray:
        return np.where(self.targets < 0, *self.lows)

    def value(self, scores: np.ndarray) -> float:
        r = self.targets - scores
        return float(self.weights @ (r * (self.lower_ends() + (r > 0))))

    def dual(self, duals: np.ndarray) -> float:
        return float((self.weights * duals) @ self.targets)


class SmoothedKink(NamedTuple):
    """The augmented Lagrangian of a kinked loss."""

    targets: np.ndarray
    weights: np.ndarray
    lo: np.ndarray
    multipliers: np.ndarray
    h: float | np.ndarray

    def value(self, scores: np.ndarray) -> float:
        a = self.derivatives(scores)[0]
        return float(self.weights @ (a * (self.targets - scores) - self.h / 2 * np.square(a - self.multipliers)))

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        free = self.multipliers + (self.targets - scores) / self.h
        a = np.clip(free, self.lo, self.lo + 1)
        return a, (a == free) / self.h

    def boxed(self, duals: np.ndarray) -> np.ndarray:
        return np.clip(duals, self.lo, self.lo + 1)


Loss = Logistic | Squares | Kink
SmoothLoss = Logistic | Squares | SmoothedKink
