"""The hard margin, the minimum error and AdaBoost."""

from functools import partial
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.svm import SVC
from xgboost import XGBClassifier

import fastlin

from ...suites import margins
from ..cells import Data, Entry, noisy_classes
from ..peers import LINEAR_PREDICTORS, fitting

_WRONG_ROWS = 3
_STUMPS = {
    "XGBoost": partial(XGBClassifier, n_estimators=50, max_depth=1),
    "LightGBM": partial(LGBMClassifier, n_estimators=50, num_leaves=2, max_depth=1, verbose=-1),
}


def _separable(score: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (score > 0.5).astype(int)


def _nearly_separable(score: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    y = _separable(score, rng)
    y[rng.choice(y.size, _WRONG_ROWS, replace=False)] ^= 1
    return y


def _half_square(data: Data, model: Any) -> float:
    w = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    least = np.min((2 * data.y - 1) * (data.values @ w.ravel() + model.intercept_))
    return float(np.sum((w / least) ** 2) / 2) if least > 0 else np.inf


def _errors(data: Data, model: Any) -> float:
    return np.count_nonzero((data.scores(model) >= 0) != data.y)


def _stumps_fitted(make: Any, data: Data, model: Any) -> Any:
    return make().fit(data.X[:5000], data.y[:5000])


_HARD = {
    "SVC": fitting(partial(SVC, kernel="linear", C=1e10), (1e-5, 1e-7)),
    "Clarabel": lambda data: [margins.clarabel((data.values, data.y))],
}
_SCIP = {"SCIP": lambda data: [partial(margins.big_m, (data.values, data.y), radius=None, solver="SCIP")]}

ENTRIES = {
    "HardMarginClassifier": Entry(
        lambda _: fastlin.HardMarginClassifier(), _separable, _half_square, _HARD, LINEAR_PREDICTORS
    ),
    "MinErrorClassifier": Entry(
        lambda _: fastlin.MinErrorClassifier(time_limit=1), _nearly_separable, _errors, _SCIP, LINEAR_PREDICTORS
    ),
    "AdaBoostClassifier": Entry(
        lambda _: fastlin.AdaBoostClassifier(),
        noisy_classes,
        None,
        {name: fitting(make, ()) for name, make in _STUMPS.items()},
        {name: partial(_stumps_fitted, make) for name, make in _STUMPS.items()},
    ),
}
