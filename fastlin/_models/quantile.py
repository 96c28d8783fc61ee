"""Quantile regression, on the hinge's solver."""

from typing import Any, Self

from numpy.typing import ArrayLike

from .._losses.piecewise_linear import Pinball
from .._solvers.solve import solve
from .base import Constraints, Factors, LinearRegressor
from .checks import check_alpha, check_limits, is_number, require
from .training import observe


class QuantileRegressor(LinearRegressor):
    """Minimises Σℓᵢ·max(τrᵢ, (τ − 1)rᵢ)/Σℓᵢ + alpha·P(w). The default is the least mean absolute error.

    Parameters
    ----------
    quantile : τ, between 0 and 1.
    alpha : the strength of the penalty. Unlike scikit-learn's, it is 0 by default.
    l1_ratio : the mix in P(w) = l1_ratio·‖w‖₁ + ½(1 − l1_ratio)·‖w‖².
    penalty_factor, constraints, warm_start, fit_intercept, tol, max_iter, n_jobs : as in `LogisticRegression`, whose
        attributes it has too.
    """

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 0.0,
        l1_ratio: float = 1.0,
        penalty_factor: Factors = None,
        constraints: Constraints = None,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.constraints = constraints
        self.warm_start = warm_start
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A sample weight of k counts as k copies of the row."""
        is_inside = is_number(self.quantile, 0, 1) and 0 < self.quantile < 1
        require("quantile", self.quantile, is_inside, "a number above 0 and below 1")
        alpha, limits = check_alpha(self.alpha), check_limits(self.fit_intercept, self.tol, self.max_iter)
        data = observe(X, y, sample_weight, self.fit_intercept, self.n_jobs)
        penalty = self._penalty(data, alpha, self.l1_ratio)
        return self._keep(X, solve(data, Pinball(float(self.quantile)), penalty, limits, self._start(data)))
