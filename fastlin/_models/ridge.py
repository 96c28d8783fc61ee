"""Ridge regression, and its choice of alpha by cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from .._design.observations import Observations
from .._design.threads import serial_blas
from .._problem.result import direct_result
from .._solvers import ridge
from .._solvers.leave_one_out import leave_one_out_errors
from .base import LinearRegressor
from .checks import check_alpha, check_limits, check_numbers, observe, require
from .fitting import Fit
from .folds import Folds


def ridge_fit(solution: ridge.Solution, data: Observations, tol: float) -> Fit:
    result = direct_result(solution.objective, solution.bound, solution.constant_objective, tol, data.accesses)
    return Fit(solution.coef, solution.intercept, result, 1, solution.x_std)


class Ridge(LinearRegressor):
    """Minimises Σℓᵢrᵢ² + alpha·‖w‖². `alpha=0` is least squares, and of equally good fits gives the shortest.

    The solve is direct: `tol` only decides whether `result_` counts as optimal.
    """

    def __init__(
        self, *, alpha: float = 1.0, fit_intercept: bool = True, tol: float = 1e-8, n_jobs: int | None = None
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A sample weight of k counts as k copies of the row."""
        check_limits(self.fit_intercept, self.tol)
        alpha, data = check_alpha(self.alpha), observe(X, y, sample_weight, self.fit_intercept, self.n_jobs)
        with serial_blas(data.blas_dimension):
            solution = ridge.solve(data, alpha)
        return self._keep(X, ridge_fit(solution, data, self.tol))


class RidgeCV(LinearRegressor):
    """`Ridge` at the best of `alphas`.

    Parameters
    ----------
    alphas : the candidates, each above 0.
    cv : None for exact leave-one-out, by mean squared error. Otherwise a number of folds or a scikit-learn
        splitter, by mean R².
    verbose : show a progress bar.

    Attributes
    ----------
    alpha_, best_score_ : the choice and its score, which for leave-one-out is minus the error.
    cv_scores_ : the score of each of `alphas`.
    """

    def __init__(
        self,
        *,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        cv: Any = None,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Rows are held out whole, with their weight. `groups` goes to the splitter."""
        check_limits(self.fit_intercept, self.tol)
        alphas = check_numbers("alphas", self.alphas, "finite numbers above 0")
        require("alphas", self.alphas, bool(alphas.all()), "finite numbers above 0")
        data = observe(X, y, sample_weight, self.fit_intercept, self.n_jobs)
        with serial_blas(data.blas_dimension):
            if self.cv is None:
                spectrum, scores = self._leave_one_out(data, alphas)
            else:
                spectrum, scores = self._by_folds(data, Folds(data, self.cv, X, groups), alphas)
            best = int(scores.argmax())
            solution = spectrum.solution(alphas[best])
        self.alpha_, self.best_score_, self.cv_scores_ = float(alphas[best]), float(scores[best]), scores
        return self._keep(X, ridge_fit(solution, data, self.tol))

    def _leave_one_out(self, data: Observations, alphas: np.ndarray) -> tuple[ridge.Spectrum, np.ndarray]:
        if data.n < 2:
            raise ValueError("Leave-one-out needs two rows, but there is only 1 sample.")
        with tqdm(total=data.n, unit="row", disable=not self.verbose) as bar:
            spectrum = ridge.Spectrum.of(ridge.reduced(data))
            return spectrum, -leave_one_out_errors(data, spectrum, alphas, bar)

    def _by_folds(self, data: Observations, folds: Folds, alphas: np.ndarray) -> tuple[ridge.Spectrum, np.ndarray]:
        scores = np.zeros(alphas.size)
        for k, fold in enumerate(tqdm(folds, unit="fold", disable=not self.verbose)):
            problem = ridge.from_covariances(fold.known) or ridge.reduced(fold.train or folds.train(k), fold.known)
            coefs = ridge.Spectrum.of(problem).coefs(alphas)
            errors, (y, weights) = fold.errors(coefs, problem.y_mean - coefs @ problem.x_mean), fold.test.targets()
            variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights) if np.ptp(y) else 0.0
            scores += (1 - errors / variance if variance else errors == 0) / len(folds)
        if not scores.any():  # no fold's y varies, so R² cannot choose
            require("cv", self.cv, not np.ptp(data.targets()[0]), "folds in which y varies, or None for leave-one-out")
        return ridge.Spectrum.of(ridge.reduced(data, folds.known)), scores
