"""What fitted linear models share: their scores, their attributes and their warnings."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._design.dense import new_state
from .._design.pairing import in_memory, map_rows
from .._design.partitions import header
from .._design.reading import as_table, column_names, is_dask
from .._design.scores import table_scores
from .._design.table import Table
from .._design.threads import thread_count
from .._kernels.logistic import scores_to_probabilities
from .._problem.result import Result
from .distributed import predict_beside
from .fitting import Fit


def fitted_table(model: BaseEstimator, X: Any) -> Table:
    """X, once the model is known to be fitted to the same columns."""
    if not hasattr(model, "n_features_in_"):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    table = as_table(X)
    known = getattr(model, "feature_names_in_", None)
    # scikit-learn's check costs more than scoring a row, so it is left the cases where it may have something to say.
    if table.names != (None if known is None else known.tolist()) or table.shape[1] != model.n_features_in_:
        validate_data(model, X, reset=False, skip_check_array=True)
    return table


def keep_columns(model: BaseEstimator, X: Any) -> None:
    """Set `n_features_in_` and `feature_names_in_`."""
    X = header(X)
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        model.n_features_in_ = X.shape[1]
        vars(model).pop("feature_names_in_", None)
    elif (names := column_names(X)) and set(map(type, names)) == {str} and len(set(names)) == len(names):
        model.n_features_in_, model.feature_names_in_ = len(names), np.array(names, dtype=object)
    else:
        validate_data(model, X, skip_check_array=True)


def by_partition(method: Callable[[Any, Any], np.ndarray]) -> Callable[[Any, Any], Any]:
    """Let a method that answers for each row of X give a lazy Dask array for a Dask collection."""

    @wraps(method)
    def either(self: Any, X: Any) -> Any:
        if not is_dask(X):
            return method(self, X)
        # One row of zeros shows the answer's type, and raises now what the wrong columns would raise later.
        empty = header(X)
        row = empty.reindex([0]).astype(float).fillna(0) if hasattr(empty, "columns") else np.zeros((1, empty.shape[1]))
        return map_rows(getattr(_for_workers(self), method.__name__), X, method(self, row))

    return either


def _for_workers(model: Any) -> Any:
    serial = copy(model)  # which a later fit cannot change
    serial.n_jobs = 1
    return serial


def _score(metric: Callable[..., float], model: Any, X: Any, y: Any, sample_weight: Any) -> float:
    if is_dask(X):
        y, predictions, sample_weight = predict_beside(_for_workers(model).predict, X, y, sample_weight)
    else:
        y, predictions, sample_weight = in_memory(y, "y"), model.predict(X), in_memory(sample_weight, "sample_weight")
    return metric(y, predictions, sample_weight=sample_weight)


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Both classes' probabilities, a row for each score."""
    pair = new_state(2, log_odds.size)
    pair[1, : log_odds.size] = log_odds
    scores_to_probabilities(pair)
    return pair[:, : log_odds.size].T


class BinaryClassifier(ClassifierMixin):
    """Predictions from the `_scores` method of an estimator."""

    classes_: np.ndarray
    _scores: Callable[..., np.ndarray]

    @by_partition
    def decision_function(self, X: Any) -> np.ndarray:
        """The scores. A score of 0 or more predicts `classes_[1]`."""
        return self._scores(X)

    @by_partition
    def predict(self, X: Any) -> np.ndarray:
        return self._labels(self._scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return _score(accuracy_score, self, X, y, sample_weight)

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        return self.classes_.take((scores >= 0).view(np.uint8))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class LinearModel(BaseEstimator):
    coef_: np.ndarray
    intercept_: Any
    n_jobs: int | None
    tol: float

    def _scores(self, X: Any) -> np.ndarray:
        table = fitted_table(self, X)
        scores = self._table_scores(table)
        if not np.isfinite(scores).all():
            table.refuse_nonfinite()
            raise ValueError("The scores overflow: X holds values far larger than any seen in fit.")
        return scores

    def _table_scores(self, table: Table) -> np.ndarray:
        intercept = float(np.ravel(self.intercept_)[0])
        return table_scores(table, self.coef_.ravel(), intercept, thread_count(self.n_jobs))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _keep_evidence(self, fit: Fit) -> None:
        self.result_, self.n_iter_ = fit.result, fit.iterations
        self.feature_std_, self.binding_constraints_ = fit.column_std, fit.binding


def warn_unless_optimal(result: Result, tol: float, separating_columns: str = "", stacklevel: int = 3) -> None:
    if result.status == "optimal":
        return
    if result.status == "separated":
        message = (
            f"The classes are separated along {separating_columns}, so no finite coefficients are optimal. Use a "
            "finite C or a Ball, or drop or merge those columns."
        )
    else:
        remedy = (
            "Raise max_iter or, with MaxShare, fix more signs with CoefBounds."
            if result.status == "iteration_limit"
            else "Rounding prevents a closer proof: raise tol or the penalty, or drop collinear columns."
        )
        message = f"The fit ended with a gap of {result.gap:.3g}, above tol={tol:g}. {remedy}"
    warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)


class LinearRegressor(RegressorMixin, LinearModel):
    @by_partition
    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        return _score(r2_score, self, X, y, sample_weight)

    def _keep(self, X: Any, fit: Fit) -> Self:
        keep_columns(self, X)
        self.coef_, self.intercept_ = fit.coef, fit.intercept
        self._keep_evidence(fit)
        warn_unless_optimal(fit.result, self.tol, stacklevel=4)
        return self
