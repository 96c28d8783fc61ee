"""The hard-margin classifier."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from .._design.table import name_columns
from .._kernels.sweep import TARGET
from .._problem.constraints import InfeasibleError
from .._solvers import hard_margin
from .base import BinaryClassifier, LinearModel
from .checks import check_limits
from .margin_data import MarginData, margin_data

_SAME_POINT = 1e-9  # of a column's range


class NotSeparableError(InfeasibleError):
    """No plane separates the classes.

    Attributes
    ----------
    rows, weights : the proof. The weights sum to 1 in each class, and both classes' weighted means of these rows
        are the same point, which no plane can have on both its sides. Without an intercept the weights sum to 1
        in all, and the weighted sum of yᵢxᵢ is 0.
    """

    def __init__(self, message: str, rows: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(message)
        self.rows, self.weights = rows, weights

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.rows, self.weights)


class HardMarginClassifier(BinaryClassifier, LinearModel):
    """The widest separating plane: minimises ½‖w‖² subject to yᵢf(xᵢ) ≥ 1 for every row.

    Data that no plane separates raises `NotSeparableError`, which holds the proof.

    Parameters
    ----------
    class_weight : changes `feature_std_` alone, since every row must be satisfied whatever its weight.
    fit_intercept : False fixes b at 0.
    tol : the largest relative gap between the objective and its proven bound that counts as optimal.
    max_iter : the most passes over X.
    n_jobs : the number of threads; None is all cores. It never changes the result.

    Attributes
    ----------
    support_ : the row numbers of the support vectors, in order.
    dual_coef_ : their yᵢαᵢ, with shape (1, len(support_)), so that `coef_` is `dual_coef_ @ X[support_]`.
    margin_ : 1/‖w‖, the distance from the plane to the nearest rows.
    coef_, intercept_, classes_, n_iter_, result_, feature_std_, binding_constraints_ : see `LogisticRegression`.
    """

    def __init__(
        self,
        *,
        class_weight: str | Mapping[Any, float] | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to two classes. Rows of weight 0 are left out, and other weights change nothing."""
        check_limits(self.fit_intercept, self.tol, self.max_iter)
        data = margin_data(self, X, y, sample_weight)
        design = data.design
        picked, alpha, progress = hard_margin.solve(design, self.tol, self.max_iter)
        order = np.argsort(picked)
        order = order[alpha[order] > 0]
        picked, signed_alpha = picked[order], (alpha * design.state[TARGET, picked])[order]
        rows = design.rows[picked] if design.rows.size else picked
        if progress is None:
            raise _refusal(data, rows, signed_alpha)

        validate_data(self, X, skip_check_array=True)
        coef = progress.theta[:-1]
        self.classes_, self.coef_ = data.classes, coef[None]
        self.intercept_ = np.array([progress.theta[-1] - np.einsum("j,j", coef, design.centre)])
        self.support_, self.dual_coef_ = rows, signed_alpha[None]
        self.margin_ = 1 / math.sqrt(np.einsum("j,j", coef, coef)) if coef.any() else math.inf
        result, self.n_iter_ = progress.result(), progress.iterations
        self.result_ = result if result.objective < math.inf else replace(result, gap=math.inf)
        self.feature_std_, self.binding_constraints_ = data.columns.std[: design.d], ()
        if self.result_.status != "optimal":
            remedy = (
                "Rounding prevents a closer proof: rescale the columns"
                if progress.iterations_left
                else "Raise max_iter"
            )
            state = f"a gap of {progress.gap:.3g}" if progress.objective < math.inf else "rows on the wrong side"
            warnings.warn(f"The fit ended with {state}. {remedy}.", ConvergenceWarning, stacklevel=2)
        return self


def _refusal(data: MarginData, rows: np.ndarray, signed_alpha: np.ndarray) -> ValueError:
    """The proof of overlap, once it has been checked in every column's own units."""
    design = data.design
    signed = signed_alpha * ((1 + design.intercept) / np.abs(signed_alpha).sum())
    apart = np.abs(np.einsum("i,ij", signed, design.table.take(rows) - design.centre))
    if (unresolved := np.flatnonzero(~(apart <= _SAME_POINT * data.columns.reach[: design.d]))).size:
        return ValueError(
            f"Rounding hides whether the classes can be separated: the other columns are too much larger than "
            f"{name_columns(unresolved, design.table.names)}. Rescale the columns first."
        )
    shown = ", ".join(map(str, rows[:10])) + ", ..." * (rows.size > 10)
    message = (
        f"No plane separates the classes: they overlap in rows {shown}, as this error's `rows` and `weights` prove. "
        "Use HingeClassifier or MinErrorClassifier, which allow violations."
    )
    return NotSeparableError(message, rows, np.abs(signed))
