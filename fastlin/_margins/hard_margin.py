"""The hard-margin classifier."""

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .._design.compressed import Operator
from .._design.design import Classes
from .._design.exact import margin_shortfall, round_intercept
from .._input.sparse_table import SparseTable, compress
from .._input.table import Table, name_columns
from .._kernels.sweep import TARGET
from .._models.base import BinaryClassifier, LinearModel, keep_columns
from .._models.checks import check_limits
from .._penalties.constraints import InfeasibleError
from .._runtime.blocks import row_chunks
from .._runtime.threads import serial_blas
from .._solvers.choose import needs_operator
from .._solvers.result import Progress
from .data import margin_classes, margin_data, tied_columns
from .plane import matrix_free as large_margin
from .plane import row_span
from .plane import widest as hard_margin

_HUGE_TERMS = 1e5  # in a score, whose rounding is then no longer far below 1e-9
_SHORTFALL = 5e-10  # of a margin: half of what is promised, and the rest is for terms that are not huge
_TELLING = 0.25  # of a margin: rounding that can move it this far may be all that makes it
_NUDGES = np.arange(256) * 2.0**-51
_STEEPENINGS = 40  # each at least doubles the last
_WIDE, _MANY_COLUMNS = 2, 400  # columns for each row, and in all, from which inner products are the quicker way
_MOST_COPIED, _MOST_PRODUCTS = 1 << 26, 1 << 34  # for that way, whose steps cannot be interrupted


class _Attempt(NamedTuple):
    solution: hard_margin.Multipliers
    centre: np.ndarray
    std: np.ndarray
    ranges: np.ndarray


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
        data = margin_classes(self, X, y, sample_weight)
        for attempt in self._attempts(data):
            if attempt.solution.is_final(attempt.ranges):
                break
        (picked, alpha, progress, _), centre, std, ranges = attempt
        order = np.argsort(picked)
        order = order[alpha[order] > 0]
        picked, signed_alpha = picked[order], (alpha * data.state[TARGET, picked])[order]
        rows = data.rows[picked] if data.rows.size else picked
        if progress is None:
            raise _refusal(
                data.table, rows, alpha[order], bool(self.fit_intercept), attempt.solution.unresolved(ranges)
            )

        self._refuse_rounding(data, np.abs(progress.theta[:-1]) * (np.abs(centre) + ranges) * data.table.grain)
        coef, intercept = _feasible_plane(data, progress, centre, ranges)
        result = progress.result()
        keep_columns(self, X)
        self.classes_, self.coef_, self.intercept_ = data.labels, coef[None], np.array([intercept])
        self.support_, self.dual_coef_ = rows, signed_alpha[None]
        self.margin_ = 1 / math.sqrt(np.einsum("j,j", coef, coef)) if coef.any() else math.inf
        self.n_iter_ = progress.iterations
        self.result_ = result if result.objective < math.inf else replace(result, gap=math.inf)
        self.feature_std_, self.binding_constraints_ = std, ()
        if self.result_.status != "optimal":
            remedy = (
                "Rounding prevents a closer proof: centre and rescale the columns"
                if progress.iterations_left
                else "Raise max_iter"
            )
            state = f"a gap of {progress.gap:.3g}" if progress.objective < math.inf else "rows on the wrong side"
            warnings.warn(f"The fit ended with {state}. {remedy}.", ConvergenceWarning, stacklevel=2)
        return self

    def _refuse_rounding(self, data: Classes, moves: np.ndarray) -> None:
        """`moves` is how far each column's rounding can move a margin."""
        if moves.max() > _TELLING and not needs_operator(data, has_choice=False):
            tied = tied_columns(data)
            if (blamed := tied[moves[tied] > _TELLING]).size:
                raise ValueError(
                    f"Rounding alone separates the classes: {name_columns(blamed, data.table.names)} is constant, or a "
                    "sum of others, but for its last digits. Drop it."
                )

    def _attempts(self, data: Classes) -> Iterator[_Attempt]:
        """The quickest way first, and the surest last."""
        n, d = data.n, data.d
        if needs_operator(data):
            yield self._as_operator(data)
            if needs_operator(data, has_choice=False):
                return
        elif d >= max(_WIDE * n, _MANY_COLUMNS) and n * d <= _MOST_COPIED and n * n * d <= _MOST_PRODUCTS:
            yield from self._in_row_span(data, n, d)
        design, columns, *_ = margin_data(data)
        solution = hard_margin.solve(design, columns.reach[:d], self.tol, self.max_iter)
        yield _Attempt(solution, design.centre, columns.std[:d], columns.reach[:d])

    def _as_operator(self, data: Classes) -> _Attempt:
        X = Operator(compress(data.table, data.rows), True, data.n_threads)
        with serial_blas(X.d):
            moments = X.survey(data.row_state().sample_shares(X.n), data.table.names)
            signs, intercept = data.state[TARGET, : X.n], bool(self.fit_intercept)
            solution = large_margin.solve(X, signs, intercept, self.tol, self.max_iter)
        return _Attempt(solution, np.zeros(X.d), X.std(moments), np.sqrt(moments[1] * X.n))

    def _in_row_span(self, data: Classes, n: int, d: int) -> Iterator[_Attempt]:
        """Nothing unless it is certified: the surest way also finds what is wrong with X."""
        X, intercept = data.table.take(data.rows if data.rows.size else np.arange(n)), bool(self.fit_intercept)
        shares, centre = data.row_state().sample_shares(n), X[0] * intercept
        with serial_blas(d), np.errstate(all="ignore"):
            X -= centre
            solution = row_span.solve(X, data.state[TARGET, :n], intercept, self.tol, self.max_iter)
            mean, mean_square = shares @ X, shares @ np.square(X, out=X)
        if solution.progress and solution.progress.is_certified:
            yield _Attempt(solution, centre, np.sqrt(np.maximum(mean_square - mean**2, 0.0)), np.sqrt(X.max(axis=0)))


def _feasible_plane(
    data: Classes, progress: Progress, centre: np.ndarray, ranges: np.ndarray
) -> tuple[np.ndarray, float]:
    """w and b, steepened until their rounding leaves no margin short. `progress` is set to their objective."""
    theta = progress.theta
    near_terms, far_terms = np.einsum("j,kj", np.abs(theta[:-1]), np.array([ranges, np.abs(centre)]))
    plain = theta[:-1], float(theta[-1] - np.einsum("j,j", theta[:-1], centre))
    if near_terms + far_terms < _HUGE_TERMS or progress.objective == math.inf:
        return plain
    spare = 0.0
    for _ in range(_STEEPENINGS):
        coef, intercept, error = _uncentred(theta * (1 + spare), centre)
        # If the scores about the centre were sound, only the rounding of b can have moved them.
        shortfall = abs(error) - spare if near_terms < _HUGE_TERMS else _shortfall(data, coef, intercept)
        if shortfall <= _SHORTFALL:
            progress.objective = float(np.einsum("j,j", coef, coef)) / 2
            return coef, intercept
        spare = max(2 * spare, shortfall / 4)  # less than it lacks, since the next rounding may be kinder
    progress.objective = math.inf
    return plain


def _uncentred(theta: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, float, float]:
    """w, b and the rounding of b, for θ steepened a hair until that is least."""
    intercept, error = round_intercept(theta[:-1], centre, theta[-1])
    nudged = np.outer(1 + _NUDGES, theta)
    moves = np.einsum("kj,j", nudged - theta, np.append(-centre, 1.0)) - error  # small, so float64 holds them well
    best = nudged[np.abs((intercept + moves) - intercept - moves).argmin()]
    return best[:-1].copy(), *round_intercept(best[:-1], centre, best[-1])


def _shortfall(data: Classes, coef: np.ndarray, intercept: float) -> float:
    table, rows = data.table, data.rows if data.rows.size else np.arange(data.table.n)
    signs = data.state[TARGET, : rows.size]
    if isinstance(table, SparseTable):
        return margin_shortfall(table.csr[rows], signs, coef, intercept)
    runs = row_chunks(rows.size, coef.size)
    return max(margin_shortfall(table.take(rows[run]), signs[run], coef, intercept) for run in runs)


def _refusal(table: Table, rows: np.ndarray, alpha: np.ndarray, intercept: bool, unresolved: np.ndarray) -> ValueError:
    if unresolved.size:
        return ValueError(
            f"Rounding hides whether the classes can be separated: the other columns are too much larger than "
            f"{name_columns(unresolved, table.names)}. Rescale the columns first."
        )
    shown = ", ".join(map(str, rows[:10])) + ", ..." * (rows.size > 10)
    message = (
        f"No plane separates the classes: they overlap in rows {shown}, as this error's `rows` and `weights` prove. "
        "Use HingeClassifier or MinErrorClassifier, which allow violations."
    )
    return NotSeparableError(message, rows, alpha * ((1 + intercept) / alpha.sum()))
