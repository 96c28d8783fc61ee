"""The part of an objective that needs no data: ½λ‖w‖² and the constraints, as functions of θ = (w, b)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .constraints import Constraint
from .step import constrained_step


class Step(NamedTuple):
    direction: np.ndarray
    slope: float  # of the loss plus the penalty, along the direction
    multipliers: list[float]


class Regulariser:
    def __init__(self, ridge: float, constraints: Sequence[Constraint], d: int, p: int) -> None:
        self.ridge, self.d = ridge, d
        self.curvature = np.zeros(p)
        self.curvature[:d] = ridge
        self.quadrics = [constraint._quadric(d, p) for constraint in constraints]
        self.is_free = ridge == 0 and not constraints
        self._norm_limit = min((quadric.norm_limit for quadric in self.quadrics), default=math.inf)
        self._multipliers = [0.0] * len(constraints)

    def penalty(self, theta: np.ndarray) -> float:
        return 0.5 * float((self.curvature * theta).dot(theta)) if self.ridge else 0.0

    def norm_limit(self, objective: float) -> float:
        """No feasible w is longer than this unless its objective is higher."""
        return min(self._norm_limit, math.sqrt(2 * objective / self.ridge) if self.ridge else math.inf)

    def newton_step(self, theta: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> Step:
        """The best feasible step for a quadratic model of the loss."""
        hessian = hessian.copy()
        if self.ridge:
            gradient = gradient + self.curvature * theta
            hessian.reshape(-1)[:: theta.size + 1] += self.curvature
        direction = constrained_step(gradient, hessian, theta, self.quadrics, self._multipliers)
        return Step(direction, float(gradient.dot(direction)), self._multipliers.copy())

    def pull_inside(self, theta: np.ndarray) -> np.ndarray:
        for quadric in self.quadrics:
            theta = quadric.pull_inside(theta)
        return theta
