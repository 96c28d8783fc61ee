"""The elastic net and the lasso at the best alpha of a path, by cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._losses.squares import Squares
from .._penalties.penalty import Penalty
from .._runtime.threads import serial_blas
from .._solvers.choose import choose_path
from .._solvers.result import Limits, Result
from .._solvers.solve import solve
from .._solvers.squares.elastic_net import TallPath
from .base import Factors, LinearRegressor, warn_unless_optimal
from .checks import check_limits, check_numbers, require
from .folds import Fold, Folds, RoutesGroups
from .paths import alpha_grid, for_paths, progress_bar, require_room, trace
from .training import observe


class ElasticNetCV(RoutesGroups, LinearRegressor):
    """`ElasticNet` at the alpha, and the l1_ratio, of least cross-validated mean squared error.

    Parameters
    ----------
    l1_ratio : one value or several.
    alphas, eps : as in `enet_path`.
    cv : a number of unshuffled folds (5 by default), a scikit-learn splitter, or (train, test) pairs.
    rule : "min", or "1se" for the largest alpha whose error is within one standard error of the least.
    verbose : show a progress bar.

    Attributes
    ----------
    alpha_, l1_ratio_ : the choice.
    alphas_, mse_path_ : the alphas, and the error at each in each fold. Several l1_ratio add a first axis.
    """

    alphas_: np.ndarray
    mse_path_: np.ndarray

    def __init__(
        self,
        *,
        l1_ratio: float | ArrayLike = 0.5,
        alphas: int | ArrayLike = 100,
        eps: float = 1e-3,
        cv: Any = None,
        rule: str = "min",
        penalty_factor: Factors = None,
        positive: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.alphas = alphas
        self.eps = eps
        self.cv = cv
        self.rule = rule
        self.penalty_factor = penalty_factor
        self.positive = positive
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Rows are held out whole, with their weight. With `groups`, a number of folds keeps each group whole."""
        require("rule", self.rule, self.rule in ("min", "1se"), "'min' or '1se'")
        limits = check_limits(self.fit_intercept, self.tol, self.max_iter)
        data = observe(X, y, sample_weight, self.fit_intercept, self.n_jobs)
        ratios = check_numbers("l1_ratio", self.l1_ratio).tolist()
        penalties = [self._penalty(data, 1.0, ratio) for ratio in ratios]
        data = for_paths(data, penalties, self.alphas)
        with serial_blas(data.blas_dimension):
            folds = Folds(data, self.cv, X, groups)
            paths = (choose_path(data, penalty, limits) for penalty in penalties)
            grids = np.array(
                [alpha_grid(*pair, data.d, self.alphas, self.eps) for pair in zip(paths, ratios, strict=True)]
            )
            errors = self._errors(folds, penalties, limits, grids, data.d)
            means = errors.mean(axis=2)
            ratio, best = np.unravel_index(means.argmin(), means.shape)
            if self.rule == "1se":
                require("rule", self.rule, len(folds) > 1, "'min' with a single split")
                standard_error = errors[ratio, best].std(ddof=1) / len(folds) ** 0.5
                best = (means[ratio] <= means[ratio, best] + standard_error).argmax()
            alpha = float(grids[ratio, best])
            fit = solve(data, Squares(), penalties[ratio].times(alpha), limits)
        self.alpha_, self.l1_ratio_ = alpha, ratios[ratio]
        self.alphas_, self.mse_path_ = (grids, errors) if len(ratios) > 1 else (grids[0], errors[0])
        return self._keep(X, fit)

    def _errors(self, folds: Folds, penalties: list[Penalty], limits: Limits, grids: np.ndarray, d: int) -> np.ndarray:
        """By l1_ratio, alpha and fold."""
        require_room(grids.size, len(folds))

        def score(fold: Fold) -> list[tuple[np.ndarray, Result]]:
            outcomes = []
            for penalty, grid in zip(penalties, grids, strict=True):
                known = fold.known
                path = (
                    choose_path(fold.train(), penalty, limits)
                    if known is None
                    else TallPath(known, penalty, limits, fold.train)
                )
                coefs, _, _, worst = trace(path, limits, grid, d, advance)
                outcomes.append((fold.errors(coefs, path.y_mean - coefs @ path.x_mean), worst))
            return outcomes

        with progress_bar(self.verbose, grids.size * len(folds), "fit") as advance:
            outcomes = list(folds.map(score))
        worst = max((result for fold in outcomes for _, result in fold), key=lambda result: result.gap)
        warn_unless_optimal(worst, self.tol, stacklevel=4)
        return np.stack([[errors for errors, _ in fold] for fold in outcomes], axis=2)


class LassoCV(ElasticNetCV):
    """`ElasticNetCV` with `l1_ratio=1`."""

    def __init__(
        self,
        *,
        alphas: int | ArrayLike = 100,
        eps: float = 1e-3,
        cv: Any = None,
        rule: str = "min",
        penalty_factor: Factors = None,
        positive: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            l1_ratio=1.0,
            alphas=alphas,
            eps=eps,
            cv=cv,
            rule=rule,
            penalty_factor=penalty_factor,
            positive=positive,
            fit_intercept=fit_intercept,
            tol=tol,
            max_iter=max_iter,
            verbose=verbose,
            n_jobs=n_jobs,
        )
