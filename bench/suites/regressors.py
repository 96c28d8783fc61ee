"""Quantile regression, the lasso and ridge."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import linear_model

import fastlin
import regression

from .. import datasets
from ..case import Case
from ..r_session import r_call

Call = Callable[[], Any]
_TALL = partial(datasets.generated_targets, 463_715, 90)
_ALPHAS = np.logspace(-3, 6, 50)


def _fitting(model: Any) -> Callable[[Any], Call]:
    return lambda problem: partial(model.fit, problem[0], problem[1])


def _residuals(problem: Any, model: Any) -> np.ndarray:
    return problem[1] - np.asarray(problem[0], dtype=float) @ model.coef_ - model.intercept_


class Quantile(NamedTuple):
    X: Any
    y: np.ndarray
    tau: float = 0.5

    @property
    def with_ones(self) -> np.ndarray:
        return np.c_[self.X, np.ones(len(self.y))]

    def without_dependent_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """quantreg refuses a singular design. Return its columns, and which they are."""
        sample = self.with_ones[:5000]
        kept = np.abs(np.linalg.qr(sample / np.linalg.norm(sample, axis=0), mode="r").diagonal()) > 1e-11
        return self.with_ones[:, kept], kept


def quantile_loss(problem: Quantile, answer: Any) -> float:
    theta = answer() if callable(answer) else np.append(answer.coef_, answer.intercept_)
    residuals = problem.y - problem.with_ones @ theta
    return np.maximum(problem.tau * residuals, (problem.tau - 1) * residuals).mean()


def our_quantile(problem: Quantile) -> Call:
    return partial(fastlin.QuantileRegressor(quantile=problem.tau).fit, problem.X, problem.y)


def quantreg(method: str, problem: Quantile) -> Call:
    A, kept = problem.without_dependent_columns()
    fit = r_call("quantreg", A, problem.y, f"rq.fit.{method}(X, y, {problem.tau})", "fit$coefficients")

    def call() -> Any:
        read = fit()
        return lambda: np.eye(kept.size)[:, kept] @ read()

    return call


def statsmodels_quantile(problem: Quantile) -> Call:
    from statsmodels.regression.quantile_regression import QuantReg

    A = problem.with_ones
    return lambda: QuantReg(problem.y, A).fit(problem.tau).params.copy


def rehline_quantile(problem: Quantile) -> Call:
    from rehline import plqERM_Ridge

    # It needs a ridge term. This one is as weak as lets it end within a minute.
    model, A = plqERM_Ridge(loss={"name": "QR", "qt": problem.tau}, C=1e4, max_iter=300), problem.with_ones
    return lambda: model.fit(A, problem.y).coef_.copy


def _expansion() -> Quantile:
    X, y = (values[:: 53_940 // 40_000][:40_000] for values in datasets.regression("diamonds"))
    return Quantile(regression.expanded_model(0.03, y)[:-1].fit_transform(X), y)


class Path(NamedTuple):
    X: np.ndarray  # standardised
    y: np.ndarray  # centred
    alphas: np.ndarray

    @classmethod
    def of(cls, data: Callable[[], datasets.Data], eps: float) -> "Path":
        X, y = datasets.standardised(data()[0]), data()[1] - data()[1].mean()
        return cls(X, y, np.abs(y @ X).max() / len(y) * np.geomspace(1, eps, 100))


def path_objective(problem: Path, answer: Any) -> float:
    """The mean over the path."""
    coefs = answer().reshape(100, -1).T if callable(answer) else answer[1]
    losses = np.mean((problem.y[:, None] - problem.X @ coefs) ** 2, axis=0) / 2
    return np.mean(losses + problem.alphas * np.abs(coefs).sum(axis=0))


def _path(function: Any) -> Callable[[Path], Call]:
    return lambda problem: partial(function, problem.X, problem.y, alphas=problem.alphas)


def glmnet_path(problem: Path) -> Call:
    grid = f"exp(seq({np.log(problem.alphas[0]):.17g}, {np.log(problem.alphas[-1]):.17g}, length.out = 100))"
    fit = f"glmnet(X, y, lambda = {grid}, standardize = FALSE, intercept = FALSE)"
    return r_call("glmnet", problem.X, problem.y, fit, "as.matrix(fit$beta)")


def celer_path(problem: Path) -> Call:
    import celer

    return partial(celer.celer_path, np.asfortranarray(problem.X), problem.y, "lasso", alphas=problem.alphas)


def _sparse_truth() -> datasets.Data:
    X, rng = datasets.standardised(datasets.generated(500, 20_000)[0]), np.random.default_rng(1)
    return X, X[:, :50] @ rng.standard_normal(50) + 3 * rng.standard_normal(500)


def lasso_objective(problem: Any, model: Any) -> float:
    """At the alpha that the model chose."""
    return np.mean(_residuals(problem, model) ** 2) / 2 + model.alpha_ * np.abs(model.coef_).sum()


def ridge_objective(problem: Any, model: Any) -> float:
    """At the alpha that the model chose. scikit-learn's Bayesian model gives it as a ratio of precisions."""
    alpha = model.lambda_ / model.alpha_ if hasattr(model, "lambda_") else getattr(model, "alpha_", None) or model.alpha
    return np.sum(_residuals(problem, model) ** 2) + alpha * model.coef_ @ model.coef_


def _against_scikit(name: str, data: Any, kind: str, objective: Any, target: float, **settings: Any) -> Case:
    ours, theirs = (_fitting(getattr(library, kind)(**settings)) for library in (fastlin, linear_model))
    return Case(name, data, ours, {"scikit-learn": theirs}, objective, target)


def _quantile_case(name: str, problem: Callable[[], Quantile], peers: Any, target: float) -> Case:
    return Case(name, problem, our_quantile, peers, quantile_loss, target)


def _path_case(name: str, data: Callable[[], datasets.Data], eps: float, peers: Any) -> Case:
    return Case(name, partial(Path.of, data, eps), _path(fastlin.lasso_path), peers, path_objective, 3)


def _real_quantile(name: str, tau: float) -> Quantile:
    return Quantile(*datasets.regression(name), tau)


def _tall_as(change: Callable[[np.ndarray], Any]) -> Callable[[], Any]:
    return lambda: (change(_TALL()[0]), _TALL()[1])


_FN, _PFN = {"quantreg fn": partial(quantreg, "fnb")}, {"quantreg pfn": partial(quantreg, "pfn")}
_SMALL_PEERS = {**_FN, "statsmodels": statsmodels_quantile}
_TALL_PATHS = {"scikit-learn": _path(linear_model.lasso_path), "glmnet": glmnet_path}
_WIDE_PATHS = {**_TALL_PATHS, "celer": celer_path}

CASES = [
    _quantile_case("median, 463,715 x 90", lambda: Quantile(*_TALL()), _PFN, 30),
    *(
        _quantile_case(f"quantile {tau}, {name}", partial(_real_quantile, name, tau), _SMALL_PEERS | more, 5)
        for name, more in (("diamonds", _PFN), ("CASP", _PFN), ("King County", _PFN), ("songs", {}))
        for tau in (0.5, 0.9)
    ),
    _quantile_case(
        "median, diamonds on RBF features, 40,000 x 1,000", _expansion, {**_FN, "ReHLine": rehline_quantile}, 5
    ),
    _path_case("lasso path, 463,715 x 90", _TALL, 1e-3, _TALL_PATHS),
    _path_case("lasso path, 500 x 20,000", _sparse_truth, 1e-2, _WIDE_PATHS),
    _path_case("lasso path, riboflavin", partial(datasets.regression, "riboflavin"), 1e-2, _WIDE_PATHS),
    _against_scikit("LassoCV, 463,715 x 90", _tall_as(datasets.standardised), "LassoCV", lasso_objective, 30),
    _against_scikit("Ridge, 463,715 x 90", _TALL, "Ridge", ridge_objective, 4),
    _against_scikit("Ridge, 463,715 x 90, frame", _tall_as(pd.DataFrame), "Ridge", ridge_objective, 2),
    _against_scikit("Ridge, 463,715 x 90, float32", _tall_as(np.float32), "Ridge", ridge_objective, 2),
    _against_scikit("Ridge, King County", partial(datasets.regression, "King County"), "Ridge", ridge_objective, 2),
    _against_scikit("BayesianRidge, 463,715 x 90", _TALL, "BayesianRidge", ridge_objective, 20),
    _against_scikit("RidgeCV, 50 alphas, 463,715 x 90", _TALL, "RidgeCV", ridge_objective, 30, alphas=_ALPHAS),
]
