"""The elastic net and the lasso."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._design.observations import Observations
from .._runtime.threads import serial_blas
from .._solvers.squares.elastic_net import Net
from .._solvers.squares.reduction import Solution
from .base import LinearRegressor
from .checks import check_alpha, check_limits
from .fit import Fit
from .paths import Factors, Path, as_ridge, check_net, net_ties, open_path
from .rounding import SquaresObjective, squares_fit
from .training import observe


class ElasticNetModel(LinearRegressor):
    l1_ratio: Any
    penalty_factor: Factors
    positive: bool
    fit_intercept: bool
    max_iter: int

    def _observe(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Observations:
        check_limits(self.fit_intercept, self.tol, self.max_iter)
        return observe(X, y, sample_weight, self.fit_intercept, self.n_jobs)

    def _net(self, l1_ratio: float, data: Observations) -> Net:
        return check_net(l1_ratio, self.penalty_factor, self.positive, self.max_iter, self.tol, data)

    def _fit_at(self, data: Observations, path: Path, net: Net, alpha: float) -> Fit:
        (point,) = path.points(np.array([alpha]))
        coef, objective, bound, sweeps = point
        solution = Solution(coef, path.y_mean - float(path.x_mean @ coef), objective, bound, path.yy / 2, path.x_std())
        return self._fit_of(data, solution, net, alpha, sweeps)

    def _fit_of(self, data: Observations, solution: Solution, net: Net, alpha: float, sweeps: int = 0) -> Fit:
        objective = SquaresObjective(0.5 / data.total_weight(), *net.weights(alpha, net.factors), net.positive)
        fit = squares_fit(data, solution, objective, self.tol, sweeps, net.max_iter)
        if fit.needs_rounding and alpha and data.untied:  # a penalty keeps the coefficients finite on X as it is
            return self._fit_at(given := data.untied[0], open_path(given, net), net, alpha)
        return fit


class ElasticNet(ElasticNetModel):
    """Minimises Σℓᵢrᵢ²/(2Σℓᵢ) + alpha·(l1_ratio·‖w‖₁ + ½(1 − l1_ratio)·‖w‖²).

    Parameters
    ----------
    penalty_factor : a factor of 0 or more on each feature's share of the penalty. They are not rescaled.
        A Series or a dict is matched to X's columns by its labels.
    positive : keep every coefficient at 0 or above.
    warm_start : start from the last fit's coefficients.
    fit_intercept, tol, max_iter, n_jobs : as in `LogisticRegression`.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.5,
        penalty_factor: Factors = None,
        positive: bool = False,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.warm_start = warm_start
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A sample weight of k counts as k copies of the row."""
        alpha, data = check_alpha(self.alpha), self._observe(X, y, sample_weight)
        net = self._net(self.l1_ratio, data)
        data = net_ties(data, [net], alpha)
        with serial_blas(data.d):
            if (solution := as_ridge(data, net, alpha)) is not None:
                fit = self._fit_of(data, solution, net, alpha)
            else:
                path = open_path(data, net)
                if self.warm_start and getattr(self, "n_features_in_", None) == data.d:
                    path.start_from(np.maximum(self.coef_, 0.0) if net.positive else self.coef_)
                fit = self._fit_at(data, path, net, alpha)
        return self._keep(X, fit)


class Lasso(ElasticNet):
    """`ElasticNet` with `l1_ratio=1`: minimises Σℓᵢrᵢ²/(2Σℓᵢ) + alpha·‖w‖₁."""

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        penalty_factor: Factors = None,
        positive: bool = False,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            alpha=alpha,
            l1_ratio=1.0,
            penalty_factor=penalty_factor,
            positive=positive,
            warm_start=warm_start,
            fit_intercept=fit_intercept,
            tol=tol,
            max_iter=max_iter,
            n_jobs=n_jobs,
        )
