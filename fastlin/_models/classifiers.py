"""The logistic and hinge classifiers."""

import math
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit

from .._design.design import Classes
from .._design.partitioned import PartitionedTable
from .._input.sparse_table import SparseTable
from .._input.table import name_columns
from .._losses.logistic import Logistic
from .._losses.loss import Loss
from .._losses.piecewise_linear import Hinge
from .._penalties.constraints import QuadricConstraint
from .._penalties.penalty import Penalty
from .._solvers.choose import refuse_large
from .._solvers.on_tiles import in_all_columns
from .._solvers.smooth import first_order
from .._solvers.solve import solve
from .._solvers.task import Method
from .base import (
    BinaryClassifier,
    Constraints,
    Factors,
    LinearModel,
    by_partition,
    keep_columns,
    probabilities,
    warn_unless_optimal,
)
from .checks import check_limits, is_number, require
from .distributed import score_ranges
from .training import read_classes

ClassWeight = str | Mapping[Any, float] | None


class LinearClassifier(BinaryClassifier, LinearModel):
    C: float
    l1_ratio: float
    class_weight: ClassWeight
    fit_intercept: bool
    max_iter: int

    _loss: ClassVar[Loss]

    def _method(self, data: Classes, penalty: Penalty) -> Method | None:
        """None leaves the choice to the solver."""
        return None

    def _one_class_advice(self) -> str | None:
        """What to tell a user whose model predicts one class, if that is a fault."""
        if any(isinstance(constraint, QuadricConstraint) for constraint in self.binding_constraints_):
            return "Widen the constraints, scale the features up, or use class_weight='balanced'."
        return None

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to two classes. A sample weight of k counts as k copies of the row."""
        require("C", self.C, is_number(self.C, 1e-100), "a number above 0, or np.inf for no penalty")
        limits = check_limits(self.fit_intercept, self.tol, self.max_iter)
        data = read_classes(self, X, y, sample_weight, self._loss.fields)
        penalty, classes = self._penalty(data, 1 / (float(self.C) * data.weighing.total), self.l1_ratio), data.labels
        fit = solve(data, self._loss, penalty, limits, self._start(data), self._method(data, penalty))

        keep_columns(self, X)
        self.classes_, self.coef_, self.intercept_ = classes, fit.coef[None], np.array([fit.intercept])
        self._keep_evidence(fit)
        warn_unless_optimal(
            fit.result, self.tol, self.constraints, name_columns(fit.separating_columns, data.table.names)
        )
        if fit.sign_bounds.size >= min(2, fit.coef.size) and fit.sign_bounds.all():
            warnings.warn(
                f"Every sign bound binds, so those coefficients are all 0. The positive class is "
                f"{classes.tolist()[1]!r}: if the signs were meant for the other, turn them or recode y.",
                stacklevel=2,
            )
        elif fit.result.status == "optimal" and (advice := self._one_class_advice()):
            self._warn_if_one_class(data, advice)
        return self

    def _warn_if_one_class(self, data: Classes, advice: str) -> None:
        table, rows = data.table, data.rows
        if not isinstance(table, SparseTable):
            few = np.einsum("ij,j", table.spread_rows(rows), self.coef_[0]) + self.intercept_[0]
            if few.min() < 0 <= few.max():
                return
        if isinstance(table, PartitionedTable):
            scores = score_ranges(table, data.state, self.coef_[0], self.intercept_[0])
        else:
            scores = self._table_scores(table)
        scores = scores[rows] if rows.size else scores
        if not scores.min() < 0 <= scores.max():
            label = self.classes_.tolist()[int(scores[0] >= 0)]
            warnings.warn(f"The optimal model predicts one class, {label!r}, for every row. {advice}", stacklevel=3)


class LogisticRegression(LinearClassifier):
    """Binary logistic regression: minimises (Σℓᵢ·log(1 + exp(−yᵢf(xᵢ))) + P(w)/C) / Σℓᵢ.

    Parameters
    ----------
    C : the inverse strength of the penalty; np.inf is no penalty.
    l1_ratio : the mix in the penalty P(w) = l1_ratio·‖w‖₁ + ½(1 − l1_ratio)·‖w‖².
    penalty_factor : a factor of 0 or more on each feature's share of the penalty. They are not rescaled.
        A Series or a dict is matched to X's columns by its labels.
    constraints : a Ball, Ellipsoid, CoefBounds, CoefConstraint or MaxShare, or a list of them.
        The intercept is never penalised or constrained.
    solver : "auto" (Newton's method), or for one constraint "pgd", "fista" or "frank-wolfe".
    step_size : the constant step of those three (Frank-Wolfe's for b alone); by default one sure to descend.
    class_weight : "balanced", or a dict by class. ℓᵢ is the sample weight times the class weight.
    warm_start : start from the last fit's coefficients.
    fit_intercept : False fixes b at 0.
    tol : the largest relative gap between the objective and its proven bound that counts as optimal.
    max_iter : the most iterations.
    n_jobs : the number of threads; None is all cores. It never changes the result.

    Attributes
    ----------
    coef_, intercept_, classes_, n_features_in_, feature_names_in_, n_iter_ : as in scikit-learn.
    result_ : a Result, with the objective, its bound and the status.
    feature_std_ : the standard deviation of each column, under the sample weights.
    binding_constraints_ : the constraints whose boundary the model lies on.
    """

    _loss = Logistic()

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        penalty_factor: Factors = None,
        constraints: Constraints = None,
        solver: str = "auto",
        step_size: float | None = None,
        class_weight: ClassWeight = None,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.constraints = constraints
        self.solver = solver
        self.step_size = step_size
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def _method(self, data: Classes, penalty: Penalty) -> Method | None:
        solver, step, solvers = self.solver, self.step_size, ["auto", *first_order.METHODS]
        require("solver", solver, solver in solvers, f"one of {solvers}")
        if solver == "auto":
            require("step_size", step, step is None, "None with solver='auto', which chooses its own steps")
            return None
        require("l1_ratio", self.l1_ratio, self.l1_ratio == 0, f"0 for {solver!r}")
        require("warm_start", self.warm_start, not self.warm_start, f"False for {solver!r}, which starts at 0")
        require("step_size", step, step is None or is_number(step, math.ulp(0), 1e100), "a number above 0")
        is_one_quadric = len(penalty.constraints) == 1 and isinstance(penalty.constraints[0], QuadricConstraint)
        require("constraints", self.constraints, is_one_quadric, f"one Ball or Ellipsoid for {solver!r}")
        refuse_large(data.table, data.d, "a fit with constraints", "Use fewer columns.")
        return Method(partial(in_all_columns, partial(first_order.solve, solver, step), is_centred=False))

    @by_partition
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        return probabilities(self._scores(X))

    @by_partition
    def predict_log_proba(self, X: Any) -> np.ndarray:
        return log_expit(np.multiply.outer(self._scores(X), (-1.0, 1.0)))


class HingeClassifier(LinearClassifier):
    """The linear soft-margin SVM: minimises (Σℓᵢ·max(0, 1 − yᵢf(xᵢ)) + P(w)/C) / Σℓᵢ.

    By default this is the problem of scikit-learn's `SVC(kernel="linear")`. The parameters and
    attributes are those of `LogisticRegression`, less `solver` and `step_size`.
    """

    _loss = Hinge()

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        penalty_factor: Factors = None,
        constraints: Constraints = None,
        class_weight: ClassWeight = None,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.constraints = constraints
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def _one_class_advice(self) -> str:
        loosen = "Widen the constraints" if self.constraints else "Raise C"
        return f"{loosen}, or use class_weight='balanced' if the other class is rare."
