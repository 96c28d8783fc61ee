"""The logistic and hinge classifiers, at C = 1."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from rehline import plqERM_Ridge
from sklearn import linear_model, svm

import fastlin

from ...suites import classifiers
from ..cells import Call, Data, Entry, noisy_classes
from ..peers import LINEAR_PREDICTORS, TOLERANCES, fitting, is_dense, where

# These peers penalise the intercept. A larger constant in its column weakens that, but slows them.
_ONES = (1.0, 5.0)


def _objective(is_hinge: bool, data: Data, model: Any) -> float:
    return classifiers.objective(classifiers.Problem(data.values, data.y, is_hinge), model)


def _glum(data: Data) -> list[Call]:
    make = partial(GeneralizedLinearRegressor, family="binomial", alpha=1 / len(data.y), l1_ratio=0)
    return list(fitting(make, name="gradient_tol")(data))


def _rehline(ones: float, data: Data) -> list[Call]:
    def fit(tol: float) -> Any:
        X = np.c_[np.asarray(data.X, dtype=float), np.full(len(data.y), ones)]
        theta = plqERM_Ridge(loss={"name": "svm"}, tol=tol, max_iter=10**6).fit(X, 2.0 * data.y - 1).coef_
        return SimpleNamespace(coef_=theta[:-1], intercept_=theta[-1] * ones)

    return [partial(fit, tol) for tol in TOLERANCES]


_LOGISTIC = {
    solver: fitting(partial(linear_model.LogisticRegression, solver=solver, max_iter=10_000))
    for solver in ("newton-cholesky", "lbfgs")
} | {"glum": where(lambda data: not hasattr(data.X, "iter_columns"), _glum)}
_LIBLINEAR = partial(svm.LinearSVC, loss="hinge", max_iter=10**6, random_state=0)
_HINGE = {
    "SVC": where(lambda data: len(data.y) < 10_000, fitting(partial(svm.SVC, kernel="linear"))),
    **{f"LIBLINEAR ({ones:g})": fitting(partial(_LIBLINEAR, intercept_scaling=ones)) for ones in _ONES},
    **{f"ReHLine ({ones:g})": where(is_dense, partial(_rehline, ones)) for ones in _ONES},
}

ENTRIES = {
    "LogisticRegression": Entry(
        lambda _: fastlin.LogisticRegression(), noisy_classes, partial(_objective, False), _LOGISTIC, LINEAR_PREDICTORS
    ),
    "HingeClassifier": Entry(
        lambda _: fastlin.HingeClassifier(), noisy_classes, partial(_objective, True), _HINGE, LINEAR_PREDICTORS
    ),
}
