"""Bounds, linear rows, share caps and inference."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

import fastlin

from .. import datasets
from ..case import Case
from .classifiers import Problem, objective

Call = Callable[[], Any]

_SIGNS = np.array([1, -1, 1, -1, -1, -1, 1])  # of the credit task's features, as a modeller might expect them
_BOUNDS = fastlin.CoefBounds(np.where(_SIGNS > 0, 0, -np.inf), np.where(_SIGNS > 0, np.inf, 0))
_ROWS = fastlin.CoefConstraint([{0: -1, 2: 4}, {3: 1, 1: -1}, {4: 1, 5: 1}], [0, -np.inf, 0], [np.inf, 0, 0])
_CAP = fastlin.MaxShare(0, 0.25)
_LOWER = np.array([0, -np.inf, 0, -np.inf, 0, 0, 0, 0, 0, 0])  # for all ten columns


def _task(is_hinge: bool) -> Problem:
    return Problem(*datasets.credit_task(), is_hinge, np.inf, "balanced", 1.0)


def _all_rows(is_hinge: bool, C: float = 1.0, class_weight: str | None = "balanced") -> Problem:
    X, y = datasets.classification("Give Me Some Credit")
    return Problem(datasets.standardised(X), y, is_hinge, C, class_weight)


def ours(constraints: list[Any], problem: Problem) -> Call:
    kind = fastlin.HingeClassifier if problem.is_hinge else fastlin.LogisticRegression
    listed = constraints + [fastlin.Ball(1)] * (problem.radius is not None)
    return lambda: kind(C=problem.C, constraints=listed, class_weight=problem.class_weight).fit(problem.X, problem.y)


def capped_conic(solver: str, problem: Problem) -> Call:
    """One solve, with the signs fixed."""
    import cvxpy as cp

    def solve() -> Any:
        w, b = cp.Variable(7), cp.Variable()
        total = problem.weights @ cp.logistic(-cp.multiply(2 * problem.y - 1, problem.X @ w + b))
        limits = [cp.norm(w) <= 1, cp.multiply(_SIGNS, w) >= 0, w[0] <= 0.25 * _SIGNS @ w]
        cp.Problem(cp.Minimize(total), limits).solve(solver=solver)
        return SimpleNamespace(coef_=w.value, intercept_=b.value)

    return solve


def glum_bounded(problem: Problem) -> Call:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=1 / len(problem.y), l1_ratio=0, lower_bounds=_LOWER)
    return partial(model.fit, problem.X, problem.y, sample_weight=problem.weights)


def rehline_signed(problem: Problem) -> Call:
    from rehline import plqERM_Ridge

    with_ones, signs, weights = np.c_[problem.X, np.ones(len(problem.y))], 2.0 * problem.y - 1, problem.weights
    rows = np.eye(11)[:10][_LOWER == 0]
    limit = {"name": "custom", "A": rows, "b": np.zeros(len(rows))}

    def fit() -> Any:
        theta = (
            plqERM_Ridge(loss={"name": "svm"}, constraint=[limit]).fit(with_ones, signs, sample_weight=weights).coef_
        )
        return SimpleNamespace(coef_=np.maximum(theta[:-1], _LOWER), intercept_=theta[-1])

    return fit


def our_inference(problem: Problem) -> Call:
    def fit() -> Any:
        model = fastlin.LogisticRegression(C=np.inf).fit(problem.X, problem.y)
        fastlin.inference(model, problem.X, problem.y)
        return model

    return fit


def statsmodels_inference(problem: Problem) -> Call:
    from statsmodels.discrete.discrete_model import Logit

    with_ones = np.c_[problem.X, np.ones(len(problem.y))]

    def fit() -> Any:
        fitted = Logit(problem.y, with_ones).fit(disp=False)
        table = fitted.bse, fitted.pvalues, fitted.conf_int()
        return SimpleNamespace(coef_=fitted.params[:-1], intercept_=fitted.params[-1], table=table)

    return fit


_CONIC = {"ECOS": partial(capped_conic, "ECOS"), "Clarabel": partial(capped_conic, "CLARABEL")}
_WITHOUT, _STATSMODELS = {"fastlin without them": partial(ours, [])}, {"statsmodels": statsmodels_inference}

CASES = [
    *(
        Case(
            f"{loss}, credit task, {name}", partial(_task, loss == "hinge"), partial(ours, [added]), _WITHOUT, None, 0.5
        )
        for loss in ("logistic", "hinge")
        for name, added in (("sign bounds", _BOUNDS), ("linear rows", _ROWS))
    ),
    Case(
        "MaxShare, credit task, signs fixed",
        partial(_task, False),
        partial(ours, [_BOUNDS, _CAP]),
        _CONIC,
        objective,
        100,
    ),
    Case("MaxShare, credit task, signs free", partial(_task, False), partial(ours, [_CAP]), _CONIC, objective, 10),
    Case(
        "bounded logistic, Give Me Some Credit",
        partial(_all_rows, False),
        partial(ours, [fastlin.CoefBounds(_LOWER)]),
        {"glum": glum_bounded},
        objective,
        5,
    ),
    Case(
        "signed hinge, Give Me Some Credit",
        partial(_all_rows, True),
        partial(ours, [fastlin.CoefBounds(_LOWER)]),
        {"ReHLine": rehline_signed},
        objective,
        10,
    ),
    Case(
        "fit and inference, credit task",
        lambda: Problem(*datasets.credit_task(), False, np.inf),
        our_inference,
        _STATSMODELS,
        objective,
        10,
    ),
    Case(
        "fit and inference, Give Me Some Credit",
        partial(_all_rows, False, np.inf, None),
        our_inference,
        _STATSMODELS,
        objective,
        10,
    ),
]
