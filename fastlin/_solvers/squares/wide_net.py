"""The elastic net's path for wide X, on a growing working set of columns.

Checking every column is the main cost, so several α are solved first and then checked in one read. A solution that
no outside column would enter is the optimum, and its bound holds for the whole problem.
"""

from collections.abc import Iterator

import numpy as np

from ..._design.wide_columns import WideColumns
from ..._penalties.penalty import Penalty, least
from ..._runtime.long_calls import product
from ..._runtime.memory import require_memory
from ..result import Limits
from .dual_newton import dual_newton
from .elastic_net import ExactNet, Point, allowed_gap

_MOST_COLUMNS = 8000  # in a working set whose Gram matrix is formed
_BATCH = 12


class WidePath:
    def __init__(self, columns: WideColumns, penalty: Penalty, limits: Limits) -> None:
        self._columns, self._penalty, self._limits = columns, penalty, limits
        (self.x_mean, self.y_mean), self.yy, self.x_std = columns.means(), float(columns.z @ columns.z), columns.std
        self._is_strongly_convex = least(penalty.ridge) > 0
        self._kept = np.zeros(0, dtype=np.int64)
        self._Z = np.empty((0, columns.n))  # a row for each kept column, and room for more
        self._exact: ExactNet | None = None
        self._measured = columns.z  # the residuals from which it counts
        self._coef = np.zeros(0)
        self._correlations = columns.correlations(columns.z[None])
        self._doubts = columns.doubts(self._correlations[0])
        self._solved_alphas = np.array([np.inf])

    def first_alpha(self) -> float:
        if self._penalty.has_free_columns:
            list(self.points(np.array([np.inf])))
        # The margin covers the rounding between this product and the working set's own.
        return self._penalty.first_alpha(self._correlations[-1]) * (1 + 1e-12)

    def start_from(self, coef: np.ndarray) -> None:
        self._keep(np.setdiff1d(np.flatnonzero(coef), self._kept))
        self._move_to(coef[self._kept])

    def _move_to(self, coef: np.ndarray) -> None:
        self._coef = coef
        if self._exact is not None:
            self._exact.move_to(coef)

    def _keep(self, new: np.ndarray) -> None:
        old, m = self._kept.size, self._kept.size + new.size
        if not new.size:
            return
        block = self._columns.take(new).T
        with np.errstate(over="ignore"):
            if not np.isfinite(np.square(block).sum() * 1e100):
                self._columns.data.check_spreads(self._columns.std())
        if m > len(self._Z):
            room = min(self._columns.d, max(2 * m, 4 * self._columns.n if self._columns.n < 600 else 0))
            require_memory(16 * room * self._columns.n, f"A working set of {m:,} columns", "Use a larger alpha.")
            self._Z, self._exact = np.concatenate([self._Z[:old], np.empty((room - old, self._columns.n))]), None
        self._Z[old:m] = block
        self._kept, self._coef = np.append(self._kept, new), np.append(self._coef, np.zeros(new.size))

    def _measure(self, w: np.ndarray) -> tuple[np.ndarray, float]:
        self._measured = r = self._columns.z - w @ self._Z[: w.size]
        return self._Z[: w.size] @ r, float(r @ r)

    def _exact_net(self) -> ExactNet:
        m = self._kept.size
        if m > _MOST_COLUMNS:
            raise ValueError(
                f"Over {_MOST_COLUMNS} columns want to enter the model. Raise alpha, or use l1_ratio < 1 with no "
                "penalty_factor of 0."
            )
        exact, is_new = self._exact, self._exact is None
        if exact is None:
            capacity = min(len(self._Z), _MOST_COLUMNS)
            exact = self._exact = ExactNet(capacity, self._penalty, self._limits, self.yy, self._measure)
            self._measured = self._columns.z
        if exact.m < m:
            added = self._Z[exact.m : m]
            exact.extend(added @ self._measured, product(added, self._Z[:m].T), self._kept[exact.m :])
        if is_new:
            exact.move_to(self._coef)
        return exact

    def _solve(self, alphas: np.ndarray, spent: int) -> list[Point]:
        """On the working set alone. The first α has used up `spent` iterations."""
        n, m, (tol, max_iter, _) = self._columns.n, self._kept.size, self._limits
        if not m:
            return [Point(self._coef, self.yy / 2, self.yy / 2, 0)] * alphas.size
        points: list[Point] = []
        # With a ridge term the support can far outnumber the rows, and then n × n systems are the cheaper.
        if self._is_strongly_convex and (np.count_nonzero(self._coef) > 2 * n or m > 6 * n + 1000):
            for alpha in alphas[alphas > 0].tolist():
                penalty, left = self._penalty.only(self._kept).times(alpha), max_iter - spent * (not points)
                point = dual_newton(self._Z[:m], self._columns.z, self._coef, penalty, left)
                if point.objective - point.bound > allowed_gap(tol, point.objective, self.yy) and m <= _MOST_COLUMNS:
                    break  # the ridge term is too weak for the dual's digits
                points.append(point)
                self._coef, self._exact = point.coef, None
        if len(points) < alphas.size:
            points += self._exact_net().points(alphas[len(points) :], spent * (not points))
        self._coef = points[-1].coef
        return points

    def _excess(self, correlations: np.ndarray, alphas: np.ndarray) -> np.ndarray:
        """By how much each outside column may pass its threshold, a row for each α."""
        with np.errstate(over="ignore"):
            excess = np.multiply.outer(np.minimum(alphas, 1e200), np.full(self._columns.d, -self._penalty.l1))
        excess += self._doubts
        excess += self._penalty.pulls(correlations)
        excess[:, self._kept] = -np.inf
        return excess

    def _admit(self, excess: np.ndarray) -> None:
        wanted = np.flatnonzero(excess > 0)
        most = max(50, 2 * self._kept.size if self._penalty.has_ridge else self._kept.size // 2)
        if wanted.size > most:
            wanted = wanted[np.argpartition(-excess[wanted], most)[:most]]
        self._keep(np.sort(wanted))

    def _admit_likely(self, alpha: float) -> None:
        """Correlations are linear in α while the support stands, so the last two foretell who enters by α."""
        likely, known = self._correlations[-1], self._solved_alphas
        if len(self._correlations) > 1 and np.inf > known[0] > known[-1]:
            likely = likely + (likely - self._correlations[0]) * ((known[-1] - alpha) / (known[0] - known[-1]))
        self._admit(self._excess(likely[None], np.array([alpha * 0.95]))[0])

    def points(self, alphas: np.ndarray) -> Iterator[Point]:
        done = spent = 0  # α, and iterations on fewer columns for the next one
        while done < alphas.size:
            batch = alphas[done : done + _BATCH]
            self._admit_likely(batch[-1])
            points = self._solve(batch, spent)
            coefs = np.array([point.coef for point in points])
            used = np.flatnonzero(coefs.any(axis=0))
            correlations = self._columns.correlations(self._columns.z - coefs[:, used] @ self._Z[used])
            excess = self._excess(correlations, batch)
            accepted, exact = 0, allowed_gap(self._limits.tol, 0.0, self.yy)
            for point, is_open in zip(points, (excess.max(axis=1) > 0).tolist(), strict=True):
                spent += point.iterations
                if is_open and point.objective > exact and spent < self._limits.max_iter:  # else no column can help
                    break
                coef, accepted = np.zeros(self._columns.d), accepted + 1
                coef[self._kept] = point.coef
                yield Point(coef, point.objective, 0.0 if is_open else point.bound, spent)
                spent = 0
            self._correlations, self._solved_alphas = correlations[-3:], batch[-3:]
            if accepted < batch.size:
                if accepted < batch.size - 1:
                    self._move_to(points[accepted].coef)
                self._admit(excess[accepted:].max(axis=0))
            done += accepted
