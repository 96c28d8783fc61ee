"""A ball or an ellipsoid as solvers see it: c(θ) = ½θᵀQθ + lᵀθ − 1 ≤ 0, with θ = (w, b) and b left free.

It is the ball of squared radius ρ² = 1 + ½lᵀQ⁻¹l about −Q⁻¹l in the norm of Q/2. So it holds θ = 0 strictly,
and any number of them have a point in common.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg


@dataclass(frozen=True)
class Quadric:
    hessian: np.ndarray  # Q
    linear: np.ndarray  # l
    root: np.ndarray  # R, with RᵀR = (Q/2)⁻¹ on w
    centre: np.ndarray
    radius: float  # ρ
    longest_axis: float  # at least the largest singular value of R
    ball_radius: float | None = None

    @classmethod
    def ball(cls, radius: float, d: int, p: int) -> "Quadric":
        identity = np.eye(p)
        identity[d:] = 0.0
        zeros = np.zeros(p)
        return cls(identity * (2 / radius**2), zeros, identity * radius, zeros, 1.0, radius, radius)

    @classmethod
    def ellipsoid(cls, sigma: np.ndarray, c: np.ndarray, p: int) -> "Quadric":
        d = c.size
        hessian, linear, root = np.zeros((p, p)), np.zeros(p), np.zeros((p, p))
        hessian[:d, :d], linear[:d] = 2 * sigma, c
        root[:d, :d] = linalg.lapack.dtrtri(linalg.lapack.dpotrf(sigma, lower=True)[0], lower=True)[0]
        offset = root @ linear / 2
        return cls(hessian, linear, root, -offset @ root, math.hypot(1, *offset), float(np.linalg.norm(root)))

    def excess(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """c(θ) and its gradient."""
        normal = self.hessian.dot(theta) + self.linear
        return 0.5 * float(theta.dot(normal + self.linear)) - 1.0, normal

    def lowest_point(self, slope: np.ndarray) -> np.ndarray:
        """The w of the set that minimises slopeᵀw, with b = 0."""
        whitened = self.root.dot(slope)
        length = math.sqrt(whitened.dot(whitened))
        return self.centre - whitened.dot(self.root) * (self.radius / length if length else 0.0)

    @property
    def norm_limit(self) -> float:
        """No w of the set is longer."""
        return math.sqrt(self.centre.dot(self.centre)) + self.radius * self.longest_axis

    def pull_inside(self, theta: np.ndarray) -> np.ndarray:
        """θ with w shrunk towards 0 as far as the set requires."""
        square, linear = 0.5 * theta.dot(self.hessian.dot(theta)), self.linear.dot(theta)
        if square + linear <= 1.0:
            return theta
        root = math.hypot(linear, 2 * math.sqrt(square))
        shrink = 2 / (linear + root) if linear > 0 else (root - linear) / (2 * square)
        return np.where(self.hessian.diagonal() > 0, shrink * theta, theta)
