"""Minimise Σℓr²/2S + α·Σ factorⱼ·(ρ|wⱼ| + ½(1 − ρ)wⱼ²) along a path of α, from covariances alone.

The active-set method solves each α exactly, starting from the last. A lasso keeps one factorisation all the way.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._kernels.lasso_gap import lasso_bounds
from .._kernels.separable import L1, LOWER, RIDGE, SLOPE, STEP
from .._problem.separable import ActiveSet
from .._problem.squares import Covariances


class Net(NamedTuple):
    """The penalty, less α, and the limits on the work."""

    l1_ratio: float
    factors: np.ndarray
    positive: bool
    max_iter: int
    tol: float = 1e-8  # for the methods that are not exact

    def weights(self, alpha: float, columns: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Of |w| and of ½w². An infinite α pins the penalised coefficients at 0."""
        factors = self.factors[columns]
        if alpha == np.inf:
            return np.where(factors > 0, 1e300, 0.0), 0 * factors
        return alpha * self.l1_ratio * factors, alpha * (1 - self.l1_ratio) * factors

    def pulls(self, correlations: np.ndarray) -> np.ndarray:
        """How hard the data pulls each coefficient away from 0, given Xᵀℓr/S."""
        return correlations if self.positive else np.abs(correlations)

    def first_alpha(self, correlations: np.ndarray) -> float:
        """The least α that leaves every penalised coefficient at 0, given the correlations of the fit without them."""
        is_penalised = self.factors > 0
        return (
            float((self.pulls(correlations)[is_penalised] / self.factors[is_penalised]).max(initial=0)) / self.l1_ratio
        )


class Point(NamedTuple):
    coef: np.ndarray
    objective: float
    bound: float
    iterations: int


def solve_point(active: ActiveSet, net: Net, alpha: float, columns: np.ndarray | slice, yy: float) -> Point:
    """Move an active set over the given columns to the optimum at α."""
    terms = active.terms
    terms[L1], terms[RIDGE] = net.weights(alpha, columns)
    if net.l1_ratio < 1 or alpha == 0 or active.is_stale:
        active.restart()
    iterations = active.solve(net.max_iter)
    objective, bound = lasso_bounds(active.padded_terms, active.m, active.size, yy)
    return Point(terms[STEP].copy(), objective, bound, iterations)


class TallPath:
    def __init__(self, known: Covariances, net: Net) -> None:
        self._known, self._net = known, net
        self.x_mean, self.y_mean, self.yy = known.x_mean, known.y_mean, known.yy
        self._active = ActiveSet(known.xy.size)
        self._active.extend(-known.xy, known.xx)
        if net.positive:
            self._active.terms[LOWER] = 0.0

    def x_std(self) -> np.ndarray:
        return self._known.x_std

    def first_alpha(self) -> float:
        solve_point(self._active, self._net, np.inf, slice(None), self.yy)
        return self._net.first_alpha(-self._active.terms[SLOPE])

    def start_from(self, coef: np.ndarray) -> None:
        self._active.move_to(coef * (self._known.xx.diagonal() > 0))

    def points(self, alphas: np.ndarray) -> Iterator[Point]:
        return (solve_point(self._active, self._net, alpha, slice(None), self.yy) for alpha in alphas.tolist())
