"""The median. It has an L1 penalty where there are too few rows to do without."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model

import fastlin

from ...suites import regressors
from ..cells import Call, Data, Entry, noisy_targets
from ..peers import LINEAR_PREDICTORS, where


def _alpha(data: Data) -> float:
    n, d = data.values.shape
    return 0.0 if n > 2 * d else 0.02


def _objective(data: Data, answer: Any) -> float:
    theta = answer() if callable(answer) else np.append(answer.coef_, answer.intercept_)
    return np.abs(data.y - data.values @ theta[:-1] - theta[-1]).mean() / 2 + _alpha(data) * np.abs(theta[:-1]).sum()


def _quantreg(method: str, least_rows: int, most_rows: float, data: Data) -> list[Call]:
    """R is handed a ready matrix, outside the timing."""
    if _alpha(data) or not least_rows <= len(data.y) <= most_rows:
        return []
    return [regressors.quantreg(method, regressors.Quantile(data.values, data.y))]


def _highs(data: Data) -> list[Call]:
    return [partial(linear_model.QuantileRegressor(alpha=_alpha(data)).fit, data.X, data.y)]


_PEERS = {
    "quantreg br": partial(_quantreg, "br", 0, 3000),
    "quantreg pfn": partial(_quantreg, "pfn", 3000, np.inf),
    "quantreg fn": partial(_quantreg, "fnb", 0, 100_000),
    "scikit-learn": where(lambda data: len(data.y) < 1000, _highs),
}

ENTRIES = {
    "QuantileRegressor": Entry(
        lambda data: fastlin.QuantileRegressor(alpha=_alpha(data)), noisy_targets, _objective, _PEERS, LINEAR_PREDICTORS
    )
}
