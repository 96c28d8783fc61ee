"""What fitted linear models share: their scores, their attributes and their warnings."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import wraps
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._design.design import Design
from .._design.scores import table_scores
from .._design.tiles import new_state
from .._input.dask.pairing import map_rows
from .._input.dask.partitions import header
from .._input.reading import as_table, check_names, column_names, is_dask
from .._input.table import Table
from .._kernels.exponential import scores_to_probabilities
from .._penalties.constraints import Constraint, as_constraints
from .._penalties.linear_constraints import MaxShare
from .._penalties.penalty import Penalty
from .._runtime.threads import thread_count
from .._solvers.result import Result
from .._solvers.task import Fit, Start
from .checks import as_labels, check_factors, check_flag, check_l1_ratio, check_rows, numeric_target
from .distributed import predict_beside

Constraints = Constraint | Sequence[Constraint] | None
Factors = ArrayLike | Mapping[Any, float] | None


def fitted_table(model: BaseEstimator, X: Any) -> Table:
    """X, once the model is known to be fitted to the same columns."""
    if not hasattr(model, "n_features_in_"):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    table = as_table(X)
    known = getattr(model, "feature_names_in_", None)
    # scikit-learn's check costs more than scoring a row, so it is left the cases where it may have something to say.
    if table.names != (None if known is None else known.tolist()) or table.shape[1] != model.n_features_in_:
        require_same_columns(model, X)
    return table


def require_same_columns(model: BaseEstimator, X: Any) -> None:
    names = column_names(X)
    validate_data(model, X if names is None else pd.DataFrame(columns=names), reset=False, skip_check_array=True)


def _columns_of(X: Any) -> dict[str, Any]:
    """The attributes that a fit to X leaves: `n_features_in_`, and `feature_names_in_` if those are text."""
    X = header(X)
    if (names := column_names(X)) is None:
        if len(getattr(X, "shape", ())) == 2:
            return {"n_features_in_": X.shape[1]}
        validate_data(probe := BaseEstimator(), X, skip_check_array=True)
        return vars(probe)
    check_names(names)
    named = {"feature_names_in_": np.array(names, dtype=object)} if isinstance(names[0], str) else {}
    return {"n_features_in_": len(names)} | named


def keep_columns(model: BaseEstimator, X: Any) -> None:
    columns = _columns_of(X)
    vars(model).pop("feature_names_in_", None)
    vars(model).update(columns)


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
        return measure(metric, None, y, predictions, sample_weight)
    return measure(metric, X, y, model.predict(X), sample_weight)


def measure(metric: Callable[..., float], X: Any, y: Any, predictions: np.ndarray, sample_weight: Any) -> float:
    """The accuracy or R², with y and the weights read as a fit reads them."""
    y, rows, weights = check_rows(X, y, sample_weight, len(predictions))
    kept = rows if rows.size else slice(None)
    y = np.asarray(as_labels(y)) if metric is accuracy_score else numeric_target(y, rows)
    return metric(y[kept], predictions[kept], sample_weight=weights if weights.size else None)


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
    # What holds for a model without the parameter, or one that was pickled without it.
    constraints: Constraints = None
    penalty_factor: Factors = None
    positive: bool = False
    warm_start: bool = False

    def _penalty(self, design: Design, strength: float, l1_ratio: Any = 0.0) -> Penalty:
        factors = check_factors(self.penalty_factor, design.table.names, design.d)
        limits = as_constraints(self.constraints), check_flag("positive", self.positive)
        return Penalty.of(strength, check_l1_ratio(l1_ratio), factors, *limits)

    def _start(self, design: Design) -> Start | None:
        if not check_flag("warm_start", self.warm_start) or getattr(self, "n_features_in_", None) != design.d:
            return None
        return self.coef_.ravel(), float(np.ravel(self.intercept_)[0])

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


def warn_unless_optimal(
    result: Result, tol: float, constraints: Any = None, separating: str = "", stacklevel: int = 3
) -> None:
    if result.status == "optimal":
        return
    if result.status == "separated":
        message = (
            f"The classes are separated along {separating}, so no finite coefficients are optimal. Use a finite C or "
            "a Ball, or drop or merge those columns."
        )
    else:
        remedy = (
            "Rounding prevents a closer proof: raise tol or the penalty, centre the columns, or drop collinear ones."
        )
        if result.status == "iteration_limit":
            has_cap = any(isinstance(c, MaxShare) for c in as_constraints(constraints))
            remedy = "Raise max_iter, or fix more signs with CoefBounds." if has_cap else "Raise max_iter."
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
        warn_unless_optimal(fit.result, self.tol, self.constraints, stacklevel=4)
        return self
