"""Check a fitted model against a general solver: cvxpy with ECOS."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ._models.base import LinearRegressor
from ._models.checks import check_target, check_weights
from ._models.classifiers import LinearClassifier
from ._models.hard_margin import HardMarginClassifier
from ._models.min_error import MinErrorClassifier
from ._pipeline import final_step
from ._reference.classifiers import check_classifier
from ._reference.conic import Report
from ._reference.margin import check_hard_margin, check_min_error
from ._reference.regressors import check_regressor

__all__ = ["Report", "check"]

_MOST_DENSE = 50_000_000

# Each takes the estimator, and the float64 X, the y and the weights of the rows that count.
_CHECKS = {
    LinearClassifier: check_classifier,
    LinearRegressor: check_regressor,
    HardMarginClassifier: check_hard_margin,
    MinErrorClassifier: check_min_error,
}


def check(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Report:
    """Solve a fitted model's problem again, on the data that it was fitted to, and compare.

    `model` may be a Pipeline that ends in the model.
    """
    estimator, X = final_step(model, X)
    check_family = next((check for family, check in _CHECKS.items() if isinstance(estimator, family)), None)
    if check_family is None or not hasattr(estimator, "result_"):
        raise TypeError(
            f"check needs a fastlin model that has a result_, which this {type(estimator).__name__} has not."
        )
    n = len(estimator.predict(X))  # which checks X's names and values
    rows, weights = check_weights(sample_weight, n)
    if sparse.issparse(X):
        if n * X.shape[1] > _MOST_DENSE:
            raise ValueError(
                f"check makes X dense, so it takes at most {_MOST_DENSE:,} values. Fit and check a sample."
            )
        X = X.toarray()
    kept = rows if rows.size else slice(None)
    X, y = np.asarray(X, dtype=float)[kept], check_target(y, n)[kept]
    return check_family(estimator, X, y, weights if weights.size else np.ones(n))
