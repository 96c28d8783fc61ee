"""Bayesian ridge regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._design.observations import Observations
from .._input.table import ALL_ROWS
from .._input.tie_search import Resistance
from .._runtime.memory import require_memory
from .._runtime.threads import serial_blas, thread_count
from .._solvers.choose import refuse_large
from .._solvers.result import Limits
from .._solvers.squares.evidence import best_variances
from .._solvers.squares.reduction import reduced
from .._solvers.squares.spectrum import Spectrum
from .._solvers.task import Fit
from .base import by_partition, fitted_table
from .checks import is_number, require
from .ridge import RidgeModel


class BayesianRidge(RidgeModel):
    """The posterior of w under wⱼ ~ N(0, τ²) and noise ~ N(0, σ²), with a flat prior on the intercept.

    `coef_` and `result_` are those of `Ridge(alpha=σ²/τ²)`.

    Parameters
    ----------
    prior_variance, noise_variance : τ² and σ². One that is None is chosen to maximise the evidence.

    Attributes
    ----------
    prior_variance_, noise_variance_ : the variances used.
    alpha_ : σ²/τ². (scikit-learn's `alpha_` is 1/σ².)
    sigma_ : the posterior covariance of w.
    """

    def __init__(
        self,
        *,
        prior_variance: float | None = None,
        noise_variance: float | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        n_jobs: int | None = None,
    ) -> None:
        self.prior_variance = prior_variance
        self.noise_variance = noise_variance
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A sample weight of k counts as k observations, so weights that sum to 1 are one observation."""
        given = {"prior_variance": self.prior_variance, "noise_variance": self.noise_variance}
        for name, value in given.items():
            require(name, value, value is None or is_number(value, 1e-150, 1e150), "None or a finite number above 0")
        data, limits = self._observe(X, y, sample_weight)
        refuse_large(data.table, data.n, "the posterior", "Ridge and RidgeCV(cv=5) give its mean for any number.")
        if self.noise_variance is None and (total := data.total_weight()) - data.intercept < 1e-9:
            raise ValueError(
                f"The noise cannot be estimated from 1 sample or less, and the weights sum to {total:g}. Scale "
                "them to count observations, or give noise_variance."
            )
        return self._keep(X, self._fit_posterior(data.without_rounding(Resistance(), data.constant_columns), limits))

    def _fit_posterior(self, data: Observations, limits: Limits) -> Fit:
        with serial_blas(data.d):
            spectrum = Spectrum.of(reduced(data))
            total = spectrum.problem.total
            alpha, noise = best_variances(spectrum, total - data.intercept, self.prior_variance, self.noise_variance)
            fit = self._fit_at(data, alpha, limits, spectrum.solution(alpha))
        if data.untied and fit.kept_rounding:
            return self._fit_posterior(data.untied[0], limits)
        self.alpha_, self.noise_variance_ = alpha, noise
        self.prior_variance_ = self.prior_variance or noise / alpha
        # The covariance in factors, since for wide X it would dwarf the data.
        self.axes_, self.axis_variances_ = spectrum.V, noise / (spectrum.sizes**2 + alpha)
        self.feature_mean_, self.level_variance_ = spectrum.problem.x_mean, data.intercept * noise / total
        if data.untied:
            self.feature_mean_[data.untied[1].columns] += data.untied[1].levels
        return fit

    @property
    def sigma_(self) -> np.ndarray:
        rank, d = self.axes_.shape
        require_memory(4 * 8 * d**2, f"The covariance of {d:,} coefficients", "predict(return_std=True) needs none.")
        unseen = self.prior_variance_ * (np.eye(d) - self.axes_.T @ self.axes_) if rank < d else 0.0
        return self.axes_.T * self.axis_variances_ @ self.axes_ + unseen

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictive mean and, if asked, the standard deviation of a new observation."""
        means = super().predict(X)
        return (means, self._predictive_std(X)) if return_std else means

    @by_partition
    def _predictive_std(self, X: Any) -> np.ndarray:
        def variances(centred: np.ndarray, *_: np.ndarray) -> np.ndarray:
            along = centred @ self.axes_.T
            seen = along**2 @ self.axis_variances_
            if len(self.axes_) == centred.shape[1]:
                return seen
            return seen + self.prior_variance_ * np.square(centred - along @ self.axes_).sum(axis=1)

        table, threads = fitted_table(self, X), thread_count(self.n_jobs)
        data = Observations(table, ALL_ROWS, np.zeros(table.n), None, True, self.feature_mean_, 0.0, threads)
        spread = np.concatenate(list(data.map_blocks(variances)))
        return np.sqrt(spread + self.level_variance_ + self.noise_variance_)
