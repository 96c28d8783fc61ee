"""Ridge regression, and its choice of alpha by cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._design.covariances import Covariances
from .._design.observations import Observations
from .._input.tie_search import Resistance
from .._runtime.threads import serial_blas
from .._solvers.matrix_free.path import LargePath
from .._solvers.squares import ridge
from .._solvers.squares.elastic_net import Net
from .._solvers.squares.leave_one_out import leave_one_out
from .._solvers.squares.reduction import Solution, from_covariances, reduced
from .._solvers.squares.spectrum import Spectrum
from .base import LinearRegressor
from .checks import check_alpha, check_limits, check_numbers, require
from .fit import Fit
from .folds import Fold, Folds, RoutesGroups
from .large import needs_operator, refuse_large
from .paths import progress_bar, require_room
from .rounding import SquaresObjective, squares_fit, with_ties
from .training import observe

_MOST_STEPS = 200  # of conjugate gradients, each with hundreds of products


def ridge_fit(solution: Solution, data: Observations, alpha: float, tol: float, steps: int = 1) -> Fit:
    return squares_fit(data, solution, SquaresObjective(1.0, 0.0, 2 * alpha), tol, steps, _MOST_STEPS + 1)


def _observe(model: Any, X: Any, y: Any, sample_weight: Any, least_alpha: float) -> Observations:
    data = observe(X, y, sample_weight, model.fit_intercept, model.n_jobs)
    if needs_operator(data, least_alpha):
        return data
    return with_ties(data, Resistance(ridge=least_alpha / data.total_weight()))


def _large_path(data: Observations, tol: float) -> LargePath:
    return LargePath(data, Net(0.0, np.ones(data.d), False, _MOST_STEPS, tol))


def _large_fit(data: Observations, alpha: float, tol: float) -> Fit:
    path, total = _large_path(data, tol), data.total_weight()
    ((coef, objective, bound, steps),) = path.points(np.array([alpha / total]))
    values = 2 * total * objective, 2 * total * bound, total * path.yy
    solution = Solution(coef, path.y_mean - float(path.x_mean @ coef), *values, path.x_std())
    return ridge_fit(solution, data, alpha, tol, steps)


def _fit_at(data: Observations, alpha: float, tol: float, known: Covariances | None = None) -> Fit:
    if needs_operator(data, alpha):
        return _large_fit(data, alpha, tol)
    return _checked(ridge_fit(ridge.solve(data, alpha, known), data, alpha, tol), data, alpha, tol)


def _checked(fit: Fit, data: Observations, alpha: float, tol: float) -> Fit:
    """Where ties mislead, a penalty keeps the coefficients finite on X as it is."""
    return _fit_at(data.untied[0], alpha, tol) if fit.needs_rounding and alpha and data.untied else fit


class Ridge(LinearRegressor):
    """Minimises Σℓᵢrᵢ² + alpha·‖w‖². `alpha=0` is least squares, and of equally good fits gives the shortest.

    The solve is direct, and `tol` only decides whether `result_` counts as optimal. A sparse X of over 500 columns
    takes conjugate gradients instead, until the gap is within `tol`.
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
        alpha = check_alpha(self.alpha)
        data = _observe(self, X, y, sample_weight, alpha)
        with serial_blas(data.d):
            fit = _fit_at(data, alpha, self.tol)
        return self._keep(X, fit)


class RidgeCV(RoutesGroups, LinearRegressor):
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
        """Rows are held out whole, with their weight. With `groups`, a number of folds keeps each group whole."""
        check_limits(self.fit_intercept, self.tol)
        alphas = check_numbers("alphas", self.alphas, "finite numbers above 0")
        require("alphas", self.alphas, bool(alphas.all()), "finite numbers above 0")
        if groups is not None and self.cv is None:
            raise ValueError("Leave-one-out would split the groups. Give a number of folds, such as cv=5.")
        data = _observe(self, X, y, sample_weight, float(alphas.min()))
        require_room(alphas.size, data.d)
        with serial_blas(data.d if self.cv is None else data.blas_dimension):
            if self.cv is None:
                scores, fit = self._leave_one_out(data, alphas)
            else:
                scores, fit = self._by_folds(data, Folds(data, self.cv, X, groups), alphas)
        self.alpha_, self.best_score_, self.cv_scores_ = float(alphas[scores.argmax()]), float(scores.max()), scores
        return self._keep(X, fit)

    def _leave_one_out(self, data: Observations, alphas: np.ndarray) -> tuple[np.ndarray, Fit]:
        if data.n < 2:
            raise ValueError("Leave-one-out needs two rows, but there is only 1 sample.")
        refuse_large(data.table, data.n, "leave-one-out", "Give a number of folds, such as cv=5.")
        with progress_bar(self.verbose, data.n, "row") as advance:
            errors, best = leave_one_out(data, alphas, advance)
        alpha = float(alphas[errors.argmin()])
        return -errors, _checked(ridge_fit(best, data, alpha, self.tol), data, alpha, self.tol)

    def _by_folds(self, data: Observations, folds: Folds, alphas: np.ndarray) -> tuple[np.ndarray, Fit]:
        scores, is_large = np.zeros(alphas.size), needs_operator(data)
        with progress_bar(self.verbose, len(folds), "fold") as advance:
            for fold in folds:
                models = self._large_models(fold.train(), alphas) if is_large else _models(fold, alphas)
                errors, variance = fold.errors(*models), fold.test.target_variance()
                scores += (1 - errors / variance if variance else errors == 0) / len(folds)
                advance(1)
        if not scores.any():  # no fold's y varies, so R² cannot choose
            require("cv", self.cv, not data.target_variance(), "folds in which y varies, or None for leave-one-out")
        alpha = float(alphas[scores.argmax()])
        return scores, _fit_at(data, alpha, self.tol, folds.known)

    def _large_models(self, train: Observations, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # A score is only as exact as the coefficients, which have half the digits of the gap.
        path, order = _large_path(train, max(self.tol**2, 1e-13)), np.argsort(-alphas)
        coefs = np.empty((alphas.size, train.d))
        for at, point in zip(order, path.points(alphas[order] / train.total_weight()), strict=True):
            coefs[at] = point.coef
        return coefs, path.y_mean - coefs @ path.x_mean


def _models(fold: Fold, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row of coefficients and an intercept for each alpha."""
    problem = from_covariances(fold.known) or reduced(fold.train(), fold.known)
    coefs = Spectrum.of(problem).coefs(alphas)
    return coefs, problem.y_mean - coefs @ problem.x_mean
