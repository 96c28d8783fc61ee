"""The elastic net's path with X as an operator."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.lapack import dpotrs

from ..._design.compressed import Operator
from ..._design.observations import Observations
from ..._input.sparse_table import compress
from ..._losses.squares import Squares
from ..._penalties.penalty import Penalty
from ..._penalties.steps.quadrics import cholesky
from ..newton import minimise
from ..problem import MAX_DIMENSION
from ..result import Limits, Progress
from ..squares.elastic_net import Point
from .moves import working_set, working_set_move
from .problem import Iterate, OperatorProblem, RowLoss
from .smooth import SmoothDescent
from .steps import dense_block

_EAGER = 1.02  # on a foretold pull: a column that is missed costs another read of them all
_REFINEMENTS = 3


class _FreeColumns:
    """The unpenalised columns, which no dual values may pull unless they rest on a bound."""

    def __init__(self, X: Operator, free: np.ndarray, shares: np.ndarray, intercept: bool, positive: bool) -> None:
        if free.size > MAX_DIMENSION:
            raise ValueError(
                f"For an X this large, penalty_factor may be 0 for at most {MAX_DIMENSION} columns. Use a small "
                "factor instead."
            )
        self._free, self._shares, self._intercept, self._positive = free, shares, intercept, positive
        self._columns = X.some_columns(free)
        self._gram = dense_block(self._columns, shares, float(intercept))
        self._moving, self._factor = np.zeros(0, dtype=int), np.zeros((0, 0))

    def residual(self, duals: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Of the dual values, regressed on the intercept and the columns that can move either way from w."""
        moving = np.flatnonzero((self._gram.diagonal() > 0) & ((w[self._free] != 0) | (not self._positive)))
        if moving.size and not np.array_equal(moving, self._moving):
            self._moving, self._factor = moving, cholesky(self._gram[np.ix_(moving, moving)])
        duals, step = self._centred(duals), np.zeros(self._free.size)
        for _ in range(_REFINEMENTS if moving.size else 0):
            step[moving] = dpotrs(self._factor, self._columns.pulls(self._shares * duals)[moving], 1)[0]
            duals = self._centred(duals - self._columns.times(step))
        return duals

    def _centred(self, vector: np.ndarray) -> np.ndarray:
        return vector - self._intercept * (self._shares @ vector)


class OperatorPath:
    """Each α starts from the line through the last two solutions, which is exact while the support stands."""

    def __init__(self, data: Observations, penalty: Penalty, limits: Limits) -> None:
        X = Operator(compress(data.table, data.rows), penalty.is_plain_ridge, data.n_threads)
        self._data, self._penalty, self._limits = data, penalty.only(X.used), limits
        y, weights = data.targets()
        shares = weights / weights.sum()
        shift = float(shares @ y) * data.intercept
        self._loss = RowLoss(Squares(), y - shift, shares)
        self._moments = X.survey(shares, data.table.names)
        self.x_mean, self.y_mean = X.in_all_columns(self._moments[0] * data.intercept), data.y_centre + shift
        self._X = X.centred()[0] if data.intercept else X
        if self._X is not X:
            X, self._moments = self._X, self._X.moments(shares)
        self.yy = 2 * self._loss.value(np.zeros(X.n))
        self._at = Iterate(np.zeros(X.d), 0.0, np.zeros(X.n))
        self._without_free_pulls: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
        if self._penalty.has_free_columns:
            free = np.flatnonzero(self._penalty.strengths(np.arange(X.d)).sum(axis=0) == 0)
            self._without_free_pulls = _FreeColumns(X, free, shares, data.intercept, penalty.positive).residual
            for _ in range(2):  # the second refines
                duals = self._loss.targets - self._at.scores
                self._at = working_set_move(self._problem(1.0), self._at, duals, shares, free, 0.0, self._moments).to
        self._first_pulls = X.pulls(shares * (self._loss.targets - self._at.scores))
        self._solved: list[tuple[float, Iterate, np.ndarray]] = []

    def _problem(self, alpha: float) -> OperatorProblem:
        penalty = self._penalty.times(alpha)
        return OperatorProblem(self._X, self._loss, self._data.intercept, penalty, self._without_free_pulls)

    def _iterate(self, w: np.ndarray) -> Iterate:
        b = -float(self._moments[0] @ w) * self._data.intercept
        return Iterate(w, b, self._X.times(w) + b)

    def x_std(self) -> np.ndarray:
        return self._X.std(self._moments)

    def first_alpha(self) -> float:
        return self._penalty.first_alpha(self._first_pulls) * (1 + 1e-12)

    def start_from(self, coef: np.ndarray) -> None:
        self._at = self._iterate(np.array(coef[self._X.used], dtype=float))

    def points(self, alphas: np.ndarray) -> Iterator[Point]:
        return map(self._solve, alphas.tolist())

    def _solve(self, alpha: float) -> Point:
        X, problem = self._X, self._problem(alpha)
        if alpha == 0:
            raise ValueError(f"Without a penalty X may have at most {MAX_DIMENSION} columns. Use an alpha above 0.")
        progress = Progress(np.zeros(X.d + 1), self.yy / 2, self.yy / 2, self._limits, lambda: X.accesses)
        descent = SmoothDescent(problem, self._foresee(problem, alpha), self._moments)
        pulls = minimise(descent, progress).pulls
        self._at, self._solved = descent.at, [*self._solved[-1:], (alpha, descent.at, pulls)]
        self._data.reads.append(round(X.accesses * X.n))
        X.accesses = 0.0
        return Point(X.in_all_columns(progress.theta[:-1]), progress.objective, progress.bound, progress.iterations)

    def _foresee(self, problem: OperatorProblem, alpha: float) -> Iterate:
        """A first step that needs no read of all the columns: their pulls are foretold too."""
        if len(self._solved) < 2 or self._X.by_rows:
            return self._at
        (older_alpha, older, older_pulls), (last_alpha, last, pulls) = self._solved
        if not older_alpha > last_alpha > alpha or last_alpha - alpha > 2 * (older_alpha - last_alpha):
            return last
        share = (last_alpha - alpha) / (older_alpha - last_alpha)
        foretold = pulls * ((1 + share) * _EAGER)
        foretold -= (share * _EAGER) * older_pulls
        picked, _ = working_set(problem, last.w, foretold)
        w, now = np.zeros(last.w.size), last.w[picked]
        ahead = now + share * (now - older.w[picked])
        w[picked] = ahead = np.where(ahead * now > 0, ahead, 0.0)
        b = -float(self._moments[0, picked] @ ahead) * self._data.intercept
        at = Iterate(w, b, self._X.some_times(picked, ahead) + b)
        accuracy = max(self._limits.tol, 1e-14) * alpha
        duals = self._loss.targets - at.scores
        return working_set_move(problem, at, duals, self._loss.weights, picked, accuracy, self._moments).to
