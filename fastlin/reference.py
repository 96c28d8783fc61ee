"""Check a fitted model against a general solver: cvxpy with ECOS."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._extras import needs_extra
from ._input.reading import as_table, is_dask
from ._margins.hard_margin import HardMarginClassifier
from ._margins.min_error import MinErrorClassifier
from ._models.base import LinearRegressor
from ._models.classifiers import LinearClassifier
from ._reports.pipeline import counted_rows, final_step
from ._runtime.memory import require_memory

with needs_extra("reference", "cvxpy"):
    from ._reference.classifiers import state_classifier
    from ._reference.conic import Report
    from ._reference.margin import state_hard_margin, state_min_error
    from ._reference.regressors import state_regressor
    from ._reference.ties import without_rounding

__all__ = ["Report", "check"]

_BYTES_PER_VALUE = 300  # of X, zeros included, in the copies that cvxpy and its solver make
_UNLUCKY = 100  # times the 1/n of the objective that a column of noise usually takes off it

# Each takes the estimator, and the float64 X, the y and the weights of the rows that count.
_STATEMENTS = {
    LinearClassifier: state_classifier,
    LinearRegressor: state_regressor,
    HardMarginClassifier: state_hard_margin,
    MinErrorClassifier: state_min_error,
}


def check(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Report:
    """Solve a fitted model's problem again, on the data that it was fitted to, and compare.

    `model` may be a Pipeline that ends in the model. Columns that are tied up to rounding count as tied exactly, unless
    that loses more than chance explains.
    """
    estimator, X = final_step(model, X)
    state = next((state for family, state in _STATEMENTS.items() if isinstance(estimator, family)), None)
    if state is None or not hasattr(estimator, "result_"):
        raise TypeError(
            f"check needs a fastlin model that has a result_, which this {type(estimator).__name__} has not."
        )
    n = len(estimator.predict(X))  # which checks X's names and values
    kept, y, weights = counted_rows(estimator, X, y, sample_weight, n)
    require_memory(_BYTES_PER_VALUE * n * estimator.n_features_in_, "reference.check", "Fit and check a sample.")
    table = as_table(X.compute() if is_dask(X) else X)
    X = table.matrix()[kept]
    given = state(estimator, X, y, weights)
    tied = None if isinstance(estimator, HardMarginClassifier) else without_rounding(estimator, X, table.grain)
    if tied is None:
        return given.report(estimator.result_, given.objective)
    shifted, exact = tied
    report = state(shifted, exact, y, weights).report(estimator.result_, given.objective)
    with suppress(RuntimeError):  # solvers often fail on nearly collinear columns
        second = given.report(estimator.result_, given.objective)
        chance = _UNLUCKY * np.count_nonzero((exact != X).any(axis=0)) * (weights @ weights) / weights.sum() ** 2
        is_signal = report.reference_objective - second.reference_objective > chance * max(
            given.typical, given.objective
        )
        # A fit with a penalty may have taken X as it is.
        return second if is_signal or (second.ok and not report.ok) else report
    return report
