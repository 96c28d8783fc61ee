"""What needs no data: ½·ridge·‖w‖² + l1·‖w‖₁ and the constraints, as functions of θ = (w, b)."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .active_set import separable_step
from .constraints import Constraint
from .step import constrained_step


class Step(NamedTuple):
    direction: np.ndarray
    slope: float  # of the loss plus the penalty, along the direction
    multipliers: list[float]


class Regulariser:
    def __init__(self, ridge: float, l1: float, constraints: Sequence[Constraint], d: int, p: int) -> None:
        self.ridge, self.l1, self.d = ridge, l1, d
        on_w = np.arange(p) < d
        self.curvature, self.sharpness = ridge * on_w, l1 * on_w
        self.quadrics = [constraint._quadric(d, p) for constraint in constraints]
        self.is_free = ridge == 0 and l1 == 0 and not constraints
        self.is_smooth = l1 == 0 and not constraints
        self._norm_limit = min((quadric.norm_limit for quadric in self.quadrics), default=math.inf)
        self._multipliers = [0.0] * len(constraints)

    def ridge_term(self, theta: np.ndarray) -> float:
        return 0.5 * float((self.curvature * theta).dot(theta)) if self.ridge else 0.0

    def penalty(self, theta: np.ndarray) -> float:
        return self.ridge_term(theta) + (float(self.sharpness.dot(np.abs(theta))) if self.l1 else 0.0)

    def norm_limit(self, objective: float) -> float:
        """No feasible w is longer than this unless its objective is higher."""
        by_ridge = math.sqrt(2 * objective / self.ridge) if self.ridge else math.inf
        return min(self._norm_limit, by_ridge, objective / self.l1 if self.l1 else math.inf)

    def newton_step(self, theta: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> Step:
        """The best feasible step for a quadratic model of the loss."""
        hessian = hessian.copy()
        if self.ridge:
            gradient = gradient + self.curvature * theta
            hessian.reshape(-1)[:: theta.size + 1] += self.curvature
        inner = partial(separable_step, theta, self.sharpness) if self.l1 else None
        direction = constrained_step(gradient, hessian, theta, self.quadrics, self._multipliers, inner)
        slope = float(gradient.dot(direction))
        if self.l1:  # the chord of ‖w‖₁, without cancellation where no sign changes
            after = theta + direction
            change = np.where(after * theta > 0, np.sign(theta) * direction, np.abs(after) - np.abs(theta))
            slope += float(self.sharpness.dot(change))
        return Step(direction, slope, self._multipliers.copy())

    def pull_inside(self, theta: np.ndarray) -> np.ndarray:
        for quadric in self.quadrics:
            theta = quadric.pull_inside(theta)
        return theta
