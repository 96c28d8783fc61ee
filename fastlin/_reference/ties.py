"""X with its tied columns made exact. The search for them is a fit's own, so what it finds is tested here."""

import copy
from typing import Any

import numpy as np

from .._design.exact import exact_dot
from .._input.table import ALL_ROWS, from_matrix
from .._input.tie_search import find_ties

_MOST_GRAINS = 1000


def without_rounding(estimator: Any, X: np.ndarray, grain: Any) -> tuple[Any, np.ndarray] | None:
    """A copy of the estimator that suits that X, and that X. None if there are no ties."""
    table = from_matrix(X, None, grain)
    ties = find_ties(lambda function: [function(table, ALL_ROWS)], table.shape, grain, bool(estimator.fit_intercept))
    if ties is None:
        return None
    exact = X.copy()
    exact[:, ties.columns] = (X[:, ties.basis] - ties.centre) @ ties.rules
    rounding = (np.abs(X) + np.abs(X).mean(axis=0)) * np.maximum(grain, np.finfo(float).eps)
    misses = np.abs(X[:, ties.columns] - ties.levels - exact[:, ties.columns])
    if (misses > _MOST_GRAINS * (rounding[:, ties.columns] + rounding[:, ties.basis] @ np.abs(ties.rules))).any():
        return None
    shifted, intercept = copy.copy(estimator), float(np.ravel(estimator.intercept_)[0])
    shifted.intercept_ = np.array([exact_dot(estimator.coef_.ravel()[ties.columns], ties.levels, intercept)])
    return shifted, exact
