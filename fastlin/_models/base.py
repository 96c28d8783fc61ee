"""What fitted linear models share: their scores, their attributes and their warnings."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import validate_data

from .._design.dense import linear_scores
from .._design.table import Table, as_table, name_columns
from .._design.threads import thread_count
from .fitting import Fit


class LinearModel(BaseEstimator):
    coef_: np.ndarray
    intercept_: Any
    n_jobs: int | None
    tol: float

    def _scores(self, X: Any) -> np.ndarray:
        if not hasattr(self, "coef_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        table = as_table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        scores = self._table_scores(table)
        if not np.isfinite(scores).all():
            table.refuse_nonfinite()
            raise ValueError("The scores overflow: X holds values far larger than any seen in fit.")
        return scores

    def _table_scores(self, table: Table) -> np.ndarray:
        intercept = float(np.ravel(self.intercept_)[0])
        return linear_scores(table, self.coef_.ravel(), intercept, thread_count(self.n_jobs))

    def _keep_evidence(self, fit: Fit) -> None:
        self.result_, self.n_iter_ = fit.result, fit.iterations
        self.feature_std_, self.binding_constraints_ = fit.column_std, fit.binding

    def _warn_unless_optimal(self, fit: Fit, table: Table) -> None:
        result = fit.result
        if result.status == "optimal":
            return
        if result.status == "separated":
            message = (
                f"The classes are separated along {name_columns(fit.separating_columns, table.names)}, so no "
                "finite coefficients are optimal. Use a finite C or a Ball, or drop or merge those columns."
            )
        else:
            remedy = (
                "Raise max_iter."
                if result.status == "iteration_limit"
                else "Rounding prevents a closer proof: raise tol or the penalty, or drop collinear columns."
            )
            message = f"The fit ended with a gap of {result.gap:.3g}, above tol={self.tol:g}. {remedy}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
