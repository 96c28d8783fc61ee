"""The elastic net and the lasso."""

from typing import Any, Self

from numpy.typing import ArrayLike

from .._losses.squares import Squares
from .._solvers.solve import solve
from .base import Constraints, Factors, LinearRegressor
from .checks import check_alpha, check_limits
from .training import observe


class ElasticNet(LinearRegressor):
    """Minimises Σℓᵢrᵢ²/(2Σℓᵢ) + alpha·(l1_ratio·‖w‖₁ + ½(1 − l1_ratio)·‖w‖²).

    Parameters
    ----------
    positive : keep every coefficient at 0 or above.
    penalty_factor, constraints, warm_start, fit_intercept, tol, max_iter, n_jobs : as in `LogisticRegression`.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.5,
        penalty_factor: Factors = None,
        positive: bool = False,
        constraints: Constraints = None,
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
        self.constraints = constraints
        self.warm_start = warm_start
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A sample weight of k counts as k copies of the row."""
        alpha, limits = check_alpha(self.alpha), check_limits(self.fit_intercept, self.tol, self.max_iter)
        data = observe(X, y, sample_weight, self.fit_intercept, self.n_jobs)
        return self._keep(
            X, solve(data, Squares(), self._penalty(data, alpha, self.l1_ratio), limits, self._start(data))
        )


class Lasso(ElasticNet):
    """`ElasticNet` with `l1_ratio=1`: minimises Σℓᵢrᵢ²/(2Σℓᵢ) + alpha·‖w‖₁."""

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        penalty_factor: Factors = None,
        positive: bool = False,
        constraints: Constraints = None,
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
            constraints=constraints,
            warm_start=warm_start,
            fit_intercept=fit_intercept,
            tol=tol,
            max_iter=max_iter,
            n_jobs=n_jobs,
        )
