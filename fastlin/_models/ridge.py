"""Ridge regression, and its choice of alpha by cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._design.observations import Observations
from .._losses.squares import Squares
from .._penalties.penalty import Penalty
from .._runtime.threads import serial_blas
from .._solvers.choose import needs_operator, refuse_large
from .._solvers.matrix_free.path import OperatorPath
from .._solvers.result import Limits, scaled
from .._solvers.solve import solve, without_rounding
from .._solvers.squares import solve as squares
from .._solvers.squares.leave_one_out import leave_one_out
from .._solvers.squares.reduction import Solution, from_covariances, reduced
from .._solvers.squares.spectrum import Spectrum
from .._solvers.task import Fit, Method, Task
from .base import Constraints, LinearRegressor
from .checks import check_alpha, check_limits, check_numbers, require
from .folds import DECLINING, Fold, Folds, RoutesGroups
from .paths import progress_bar, require_room
from .training import observe


class RidgeModel(LinearRegressor):
    fit_intercept: bool
    max_iter: int = 1000  # where it is no parameter

    def _observe(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Observations, Limits]:
        limits = check_limits(self.fit_intercept, self.tol, self.max_iter)
        return observe(X, y, sample_weight, self.fit_intercept, self.n_jobs), limits

    def _fit_at(self, data: Observations, alpha: float, limits: Limits, found: Solution | None = None) -> Fit:
        """The objective is a sum, and the solver's a halved mean. `found` is the solution, if that is known."""

        def reuse(task: Task) -> Fit:
            return squares.ridge_fit(task, found) if found and task.design is data else squares.directly(task)

        total, method = data.total_weight(), Method(reuse, squares.constant_columns) if found else None
        fit = solve(data, Squares(), self._penalty(data, alpha / total), limits, method=method)
        return fit._replace(result=scaled(fit.result, 2 * total))


class Ridge(RidgeModel):
    """Minimises Σℓᵢrᵢ² + alpha·‖w‖². `alpha=0` is least squares, and of equally good fits gives the shortest.

    The solve is direct, and `tol` only decides whether `result_` counts as optimal. With `constraints`, which are as in
    `LogisticRegression`, or a sparse X of over 500 columns, it iterates until the gap is within `tol`.
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        constraints: Constraints = None,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.constraints = constraints
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A sample weight of k counts as k copies of the row."""
        alpha, (data, limits) = check_alpha(self.alpha), self._observe(X, y, sample_weight)
        return self._keep(X, self._fit_at(data, alpha, limits))


class RidgeCV(RoutesGroups, RidgeModel):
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
        alphas = check_numbers("alphas", self.alphas, "finite numbers above 0")
        require("alphas", self.alphas, bool(alphas.all()), "finite numbers above 0")
        if groups is not None and self.cv is None:
            raise ValueError(f"Leave-one-out would split the groups. Give a number of folds, such as cv=5. {DECLINING}")
        data, limits = self._observe(X, y, sample_weight)
        data = without_rounding(data, Squares(), Penalty(ridge=float(alphas.min()) / data.total_weight()))
        require_room(alphas.size, data.d)
        with serial_blas(data.d if self.cv is None else data.blas_dimension):
            if self.cv is None:
                scores, found = self._leave_one_out(data, alphas)
            else:
                scores, found = self._by_folds(data, Folds(data, self.cv, X, groups), alphas), None
            fit = self._fit_at(data, alpha := float(alphas[scores.argmax()]), limits, found)
        self.alpha_, self.best_score_, self.cv_scores_ = alpha, float(scores.max()), scores
        return self._keep(X, fit)

    def _leave_one_out(self, data: Observations, alphas: np.ndarray) -> tuple[np.ndarray, Solution | None]:
        if data.n < 2:
            raise ValueError("Leave-one-out needs two rows, but there is only 1 sample.")
        refuse_large(data.table, data.n, "leave-one-out", "Give a number of folds, such as cv=5.")
        with progress_bar(self.verbose, data.n, "row") as advance:
            errors, best = leave_one_out(data, alphas, advance)
        return -errors, best

    def _by_folds(self, data: Observations, folds: Folds, alphas: np.ndarray) -> np.ndarray:
        scores, is_large = np.zeros(alphas.size), needs_operator(data)
        with progress_bar(self.verbose, len(folds), "fold") as advance:
            for fold in folds:
                models = self._large_models(fold.train(), alphas) if is_large else _models(fold, alphas)
                errors, variance = fold.errors(*models), fold.test.target_variance()
                scores += (1 - errors / variance if variance else errors == 0) / len(folds)
                advance(1)
        if not scores.any():  # no fold's y varies, so R² cannot choose
            require("cv", self.cv, not data.target_variance(), "folds in which y varies, or None for leave-one-out")
        return scores

    def _large_models(self, train: Observations, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # A score is only as exact as the coefficients, which have half the digits of the gap.
        limits, order = Limits(max(self.tol**2, 1e-13), self.max_iter), np.argsort(-alphas)
        path = OperatorPath(train, Penalty(ridge=1.0), limits)
        coefs = np.empty((alphas.size, train.d))
        for at, point in zip(order, path.points(alphas[order] / train.total_weight()), strict=True):
            coefs[at] = point.coef
        return coefs, path.y_mean - coefs @ path.x_mean


def _models(fold: Fold, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row of coefficients and an intercept for each alpha."""
    problem = from_covariances(fold.known) or reduced(fold.train(), fold.known)
    coefs = Spectrum.of(problem).coefs(alphas)
    return coefs, problem.y_mean - coefs @ problem.x_mean
