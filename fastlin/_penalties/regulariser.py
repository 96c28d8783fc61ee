"""A penalty and its convex constraints as functions of θ = (w, b), with the steps of a solver that has a Hessian."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .constraints import InfeasibleError
from .penalty import Penalty, least
from .polyhedron import Polyhedron
from .quadric import Quadric
from .steps.polyhedral import PolyhedralStep
from .steps.quadrics import constrained_step

_FEASIBLE = 1e-10


class Step(NamedTuple):
    direction: np.ndarray
    slope: float  # of the loss plus the penalty, along the direction
    multipliers: list[float]  # of the quadrics
    row_multipliers: np.ndarray | None = None


class Regulariser:
    def __init__(
        self, penalty: Penalty, quadrics: Sequence[Quadric], polyhedron: Polyhedron | None, d: int, p: int
    ) -> None:
        self.quadrics, self.polyhedron = quadrics, None if polyhedron is None else polyhedron.padded(p)
        self.sharpness, self.curvature = np.zeros((2, p))
        self.sharpness[:d], self.curvature[:d] = penalty.l1, penalty.ridge
        self.has_l1, self.has_ridge = penalty.has_l1, penalty.has_ridge
        self.least_l1, self.least_ridge = least(penalty.l1), least(penalty.ridge)
        self.may_run_off = not (self.least_l1 or self.least_ridge or quadrics)
        self.is_free = not (penalty.has_terms or quadrics) and polyhedron is None
        self.is_smooth = not (self.has_l1 or quadrics) and polyhedron is None
        self._norm_limit = min((quadric.norm_limit for quadric in quadrics), default=math.inf)
        self._multipliers = [0.0] * len(quadrics)
        self._inner = None
        if self.has_l1 or polyhedron is not None:
            self._inner = PolyhedralStep(self.polyhedron or Polyhedron.everything(p), self.sharpness)

    @property
    def is_unpenalised(self) -> np.ndarray:
        return self.sharpness + self.curvature == 0

    def ridge_term(self, theta: np.ndarray) -> float:
        return 0.5 * float((self.curvature * theta).dot(theta)) if self.has_ridge else 0.0

    def penalty(self, theta: np.ndarray) -> float:
        return self.ridge_term(theta) + (float(self.sharpness.dot(np.abs(theta))) if self.has_l1 else 0.0)

    def norm_limit(self, objective: float) -> float:
        """No feasible w is longer than this unless its objective is higher."""
        by_ridge = math.sqrt(2 * objective / self.least_ridge) if self.least_ridge else math.inf
        return min(self._norm_limit, by_ridge, objective / self.least_l1 if self.least_l1 else math.inf)

    def newton_step(self, theta: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> Step:
        """The best feasible step for a quadratic model of the loss."""
        hessian = hessian.copy()
        if self.has_ridge:
            gradient = gradient + self.curvature * theta
            hessian.reshape(-1)[:: theta.size + 1] += self.curvature
        inner = partial(self._inner, theta) if self._inner else None
        direction = constrained_step(gradient, hessian, theta, self.quadrics, self._multipliers, inner)
        slope = float(gradient.dot(direction))
        if self.has_l1:  # the chord of ‖w‖₁, without cancellation where no sign changes
            after = theta + direction
            change = np.where(after * theta > 0, np.sign(theta) * direction, np.abs(after) - np.abs(theta))
            slope += float(self.sharpness.dot(change))
        return Step(direction, slope, self._multipliers.copy(), self._inner.row_multipliers if self._inner else None)

    def contains(self, theta: np.ndarray) -> bool:
        in_polyhedron = self.polyhedron is None or self.polyhedron.contains(theta, _FEASIBLE)
        return in_polyhedron and all(quadric.excess(theta)[0] <= _FEASIBLE for quadric in self.quadrics)

    def pull_inside(self, theta: np.ndarray) -> np.ndarray:
        """Undo the rounding that has left θ just outside a set, or just off a bound."""
        if self.polyhedron is not None:  # which need not hold the origin that a quadric would shrink towards
            return self.polyhedron.snap(theta)
        for quadric in self.quadrics:
            theta = quadric.pull_inside(theta)
        return theta

    def feasible_point(self, scales: np.ndarray) -> np.ndarray:
        """The origin, or else a point near it in the norm with these squared scales."""
        theta = np.zeros(scales.size)
        if self.polyhedron is None or self.polyhedron.contains(theta, 0.0):
            return theta
        theta, step = _vertex(self.polyhedron), PolyhedralStep(self.polyhedron, 0 * theta)

        def descend(gradient: np.ndarray, hessian: np.ndarray, within: Sequence[Quadric]) -> np.ndarray:
            direction = constrained_step(gradient, hessian, theta, within, [0.0] * len(within), partial(step, theta))
            return self.pull_inside(theta + direction)

        for k, quadric in enumerate(self.quadrics):
            for _ in range(2):  # the second step refines
                if (excess := quadric.excess(theta))[0] > 0:
                    theta = descend(excess[1], quadric.hessian.copy(), self.quadrics[:k])
            if quadric.excess(theta)[0] > _FEASIBLE:
                raise InfeasibleError(
                    "No coefficients within the bounds and linear constraints lie in the ball or ellipsoid."
                )
        return descend(scales * theta, np.diag(scales), self.quadrics)


def _vertex(polyhedron: Polyhedron) -> np.ndarray:
    lower, upper, rows, row_lower, row_upper = polyhedron
    theta = np.clip(0.0, lower, upper)
    if polyhedron.contains(theta, 0.0):
        return theta
    from scipy.optimize import linprog

    # The solver's tolerances are absolute, so it gets rows and limits of size 1.
    lengths = np.abs(rows).max(axis=1, initial=0.0)
    signed = np.vstack([rows, -rows]) / np.tile(np.where(lengths > 0, lengths, 1.0), 2)[:, None]
    limits = np.concatenate([row_upper, -row_lower]) / np.tile(np.where(lengths > 0, lengths, 1.0), 2)
    if (limits > -np.inf).all():
        signed, limits = signed[limits < np.inf], limits[limits < np.inf]
        unit = max((signed @ theta - limits).max(), 1e-300)
        options = {"primal_feasibility_tolerance": 1e-10}
        found = linprog(0 * theta, signed, limits / unit, bounds=np.c_[lower, upper] / unit, options=options)
        if found.success:
            return polyhedron.snap(found.x * unit)
    raise InfeasibleError("No coefficients satisfy all the bounds and linear constraints at once.")
