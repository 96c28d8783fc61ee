"""The choice of method for a `LargeProblem`, and the elastic net's path on one."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg

from .._design.observations import Observations
from .._design.operator import Operator
from .._design.sparse_table import compress
from .._design.threads import serial_blas
from .._problem.large import Iterate, LargeProblem
from .._problem.problem import MAX_DIMENSION
from .._problem.result import Progress
from .._problem.row_losses import Kink, Squares
from .dual_ascent import ascend
from .elastic_net import Net, Point
from .large_newton import descend, minimise_kinked, minimise_smooth, working_set

_EAGER = 1.02  # on a foretold pull: a column that is missed costs another read of them all


def solve_large(problem: LargeProblem, constant_fit: tuple[float, float], tol: float, max_iter: int) -> Progress:
    """`constant_fit` is the intercept and the objective of the best model with w = 0."""
    X, (b, objective) = problem.X, constant_fit
    at = first = Iterate(np.zeros(X.d), b, np.full(X.n, b))
    progress = Progress(np.append(at.w, b), objective, objective, tol, max_iter, lambda: X.accesses)
    if X.by_rows and objective:
        with serial_blas(math.isqrt(X.n)):  # it gives BLAS no vector of length d
            at, duals = ascend(problem, at, progress)
    if progress.is_certified or progress.iterations_left <= 0:
        return progress
    if progress.objective >= objective:
        at = first
    with serial_blas(max(X.n, X.d)):
        if isinstance(problem.loss, Kink):
            minimise_kinked(problem, at, duals, progress, 2 * objective)
        else:
            minimise_smooth(problem, at, progress)
    return progress


class LargePath:
    """Each α starts from the line through the last two solutions, which is exact while the support stands."""

    def __init__(self, data: Observations, net: Net) -> None:
        self._data, self._net, table = data, net, compress(data.table).only(data.rows)
        is_ridge = net.l1_ratio == 0 and not net.positive and (net.factors == 1).all()
        self._X = X = Operator(table, is_ridge, data.n_threads)
        y, weights = data.targets()
        shares = weights / weights.sum()
        shift = float(shares @ y) * data.intercept
        self._loss = Squares(y - shift, shares)
        self._moments = X.survey(shares, data.table.names)
        self.x_mean, self.y_mean = X.in_all_columns(self._moments[0] * data.intercept), data.y_centre + shift
        self.yy = 2 * self._loss.value(np.zeros(X.n))
        self._factors = 1.0 if (net.factors == 1).all() else net.factors[X.used]
        self._at = Iterate(np.zeros(X.d), 0.0, np.zeros(X.n))
        self._without_free_pulls = self._fit_free_columns() if not np.all(self._factors) else None
        self._first_pulls = X.pulls(shares * (self._loss.targets - self._at.scores))
        self._solved: list[tuple[float, Iterate, np.ndarray]] = []

    def _fit_free_columns(self) -> Callable[[np.ndarray], np.ndarray]:
        """Start from least squares on the unpenalised columns. Return the map to a vector's residual on them."""
        X, shares, free = self._X, self._loss.weights, np.flatnonzero(self._factors == 0)
        if free.size > MAX_DIMENSION or self._net.positive:
            raise ValueError(
                f"For an X this large, penalty_factor may be 0 for at most {MAX_DIMENSION} columns, and for none "
                "with positive=True. Use a small factor instead."
            )
        columns, means = X.some_columns(free), self._moments[0, free] * self._data.intercept
        gram = (columns.T @ (columns * shares[:, None])).toarray() - np.outer(means, means)
        scale = np.outer(*[1 / np.sqrt(np.where(self._moments[1, free] > 0, self._moments[1, free], 1.0))] * 2)
        inverse = linalg.pinvh(gram * scale, atol=1e-13) * scale

        def regress(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            w, residual = np.zeros(free.size), vector - self._data.intercept * (shares @ vector)
            for _ in range(2):  # the second refines
                step = inverse @ (columns.T @ (shares * residual))
                w, residual = w + step, residual - (columns @ step - means @ step)
            return w, residual

        w = np.zeros(X.d)
        w[free] = regress(self._loss.targets)[0]
        self._at = self._iterate(w)
        return lambda duals: regress(duals)[1]

    def _iterate(self, w: np.ndarray) -> Iterate:
        b = -float(self._moments[0] @ w) * self._data.intercept
        return Iterate(w, b, self._X.times(w) + b)

    def x_std(self) -> np.ndarray:
        return self._X.std(self._moments)

    def first_alpha(self) -> float:
        return self._net.first_alpha(self._X.in_all_columns(self._first_pulls)) * (1 + 1e-12)

    def start_from(self, coef: np.ndarray) -> None:
        self._at = self._iterate(np.array(coef[self._X.used], dtype=float))

    def points(self, alphas: np.ndarray) -> Iterator[Point]:
        return map(self._solve, alphas.tolist())

    def _solve(self, alpha: float) -> Point:
        X, net, loss = self._X, self._net, self._loss
        if alpha == 0:
            raise ValueError(f"Without a penalty X may have at most {MAX_DIMENSION} columns. Use an alpha above 0.")
        l1, ridge = (alpha * share * self._factors for share in (net.l1_ratio, 1 - net.l1_ratio))
        problem = LargeProblem(X, loss, self._data.intercept, l1, ridge, net.positive, self._without_free_pulls)
        progress = Progress(np.zeros(X.d + 1), self.yy / 2, self.yy / 2, net.tol, net.max_iter, lambda: X.accesses)
        at, pulls = minimise_smooth(problem, self._foresee(problem, alpha), progress, self._moments)
        self._at, self._solved = at, [*self._solved[-1:], (alpha, at, pulls)]
        self._data.reads.append(round(X.accesses * X.n))
        X.accesses = 0.0
        return Point(X.in_all_columns(progress.theta[:-1]), progress.objective, progress.bound, progress.iterations)

    def _foresee(self, problem: LargeProblem, alpha: float) -> Iterate:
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
        accuracy = max(self._net.tol, 1e-14) * alpha
        duals = self._loss.targets - at.scores
        return descend(problem, at, duals, self._loss.weights, (picked, accuracy), 1.0, self._moments)
