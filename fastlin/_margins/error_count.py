"""The minimum-error problem in the search's coordinates, and the way back to a model that survives a recount.

With w = origin + lift(v), a ball or an ellipsoid is ‖v‖ ≤ limit, and yᵢf(xᵢ) ≥ 1 is aᵢ·v + yᵢb ≥ targetᵢ.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._design.scores import table_scores
from .._design.tiles import TileDesign, new_state
from .._kernels.sweep import TARGET, WEIGHT
from .._penalties.constraints import Ball, QuadricConstraint
from .._runtime.blocks import row_chunks
from .._runtime.memory import require_memory
from .data import MarginData
from .kernels.active_set import SLACK
from .kernels.conflicts import Rows
from .plane import active_set
from .plane.working_set import of_columns, shortest

_FEASIBILITY = 1e-9  # the relative excess over a constraint that a returned model may have
_GRACE = 1e-10  # the search's share of that, so that rounding cuts off no model on the boundary
_SAME_WEIGHT = 1e-10  # two sums over many rows agree no better
_MOST_ROUNDING = 0.02  # a row further short of its target than this was given up
_SAMPLE_VALUES = 1 << 20
_VECTORS = 40  # of a value for each row, that the searches hold beside their copy of X
_EPSILON = float(np.finfo(float).eps)


class Model(NamedTuple):
    coef: np.ndarray
    intercept: float
    lost: float  # the share of the weight that counts as errors
    size: float  # 1 on the boundary of the constraint
    violation: float  # the largest 1 − yᵢf(xᵢ)
    is_hurried: bool = False  # the time ran out before its margin was widened


def _distinct(design: TileDesign) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Equal rows merged, in an order that does not depend on the one they came in.

    Returns their numbers in the table, their signs and weights, and the least and greatest value of each column.
    """
    table, (signs, weights), d = design.table, design.state[:, : design.n], design.d
    rows, ends = design.rows if design.rows.size else np.arange(design.n), np.outer((1, -1), np.full(d, math.inf))
    for run in row_chunks(design.n, d):
        some = np.ascontiguousarray(table.take(rows[run]).T)
        np.minimum(ends[0], some.min(axis=1), out=ends[0])
        np.maximum(ends[1], some.max(axis=1), out=ends[1])
    sizes = np.abs(ends).max(axis=0)
    mix = np.sin(np.arange(1, d + 1)) / np.where(sizes > 0, sizes, 1.0)
    keys = table_scores(table, mix, 0.0, design.crew.n_threads)[rows] + signs
    order = np.argsort(keys)
    keys, rows, signs = keys[order], rows[order], signs[order]
    is_new = np.append(True, (keys[1:] != keys[:-1]) | (signs[1:] != signs[:-1]))
    alike = np.flatnonzero(~is_new)
    for run in row_chunks(alike.size, d):
        is_new[alike[run]] = (table.take(rows[alike[run]]) != table.take(rows[alike[run] - 1])).any(axis=1)
    firsts = np.flatnonzero(is_new)
    return rows[firsts], signs[firsts], np.add.reduceat(weights[order], firsts), ends


class ErrorCount:
    def __init__(
        self, data: MarginData, constraint: QuadricConstraint | None, max_violation: float, ignored: Sequence[int] = ()
    ) -> None:
        """The search sees zeros in the `ignored` columns."""
        design = self._design = data.design
        self._counted = design.rows if design.rows.size else slice(None)
        self._is_free = constraint is None and max_violation == math.inf
        table, d = design.table, design.d
        what, remedy = "The search, with its dense copy of X,", "Use a sample of the rows, or HingeClassifier."
        require_memory(8 * design.n * (d + _VECTORS), what, remedy)
        rows, signs, weights, ends = _distinct(design)
        # A centre from the distinct rows is the same whether they were repeated or weighted.
        few = np.sort(table.take(rows[:: -(-rows.size // 31)]), axis=0)
        self._centre = few[(len(few) - 1) // 2] * design.intercept
        self._n, self._reach = rows.size, np.abs(ends - self._centre).max(axis=0)
        self._origin, self._lift, limit = np.zeros(design.d), np.ones(design.d), math.inf
        if constraint is None:  # any units will do, and powers of two keep ties exact
            sizes = np.abs(table.take(rows[:: 1 + rows.size * d // _SAMPLE_VALUES]) - self._centre).mean(axis=0)
            self._lift = np.ldexp(1.0, -np.frexp(np.maximum(sizes, self._reach / rows.size))[1])
        elif isinstance(constraint, Ball):
            limit = constraint.radius
        else:
            quadric = constraint._quadric(design.d, design.d)
            self._origin, self._lift, limit = quadric.centre, quadric.root, quadric.radius
        state = new_state(2, self._n + 1)
        state[WEIGHT, : self._n] = weights

        def read(run: slice) -> np.ndarray:
            X = np.subtract(table.take(rows[run]), self._centre, order="C")
            X[:, list(ignored)] = 0.0
            state[TARGET, run] = 1 - signs[run] * np.einsum("ij,j", X, self._origin)
            return X * self._lift if self._lift.ndim == 1 else X @ self._lift.T

        self.rows = Rows(active_set.signed_columns(read, signs, d), state, limit * (1 + _GRACE), max_violation)
        self.zero_model = np.append(self._as_v(np.zeros(design.d)), 0.0)

    def widest_model(self, theta: np.ndarray, lost: float, deadline: float) -> Model:
        """The model with the widest margin on the rows that θ keeps, or else the best that rounding leaves."""
        is_kept = self._kept(theta)
        try:
            return self._first_as_good(
                chain(self._widened(theta, is_kept, deadline), self._plain(theta, is_kept)), lost
            )
        except TimeoutError:
            return self.hurried_model(theta, lost)

    def hurried_model(self, theta: np.ndarray, lost: float) -> Model:
        return self._first_as_good(self._plain(theta, self._kept(theta)), lost)._replace(is_hurried=True)

    @staticmethod
    def _first_as_good(models: Iterator[Model], lost: float) -> Model:
        best = None
        for model in models:
            if model.lost <= lost * (1 + _SAME_WEIGHT):
                return model
            best = model if best is None or model.lost < best.lost else best
        if best is None:
            raise ValueError("Rounding leaves no model within max_violation. Centre and rescale the columns first.")
        return best

    def column_to_blame(self, theta: np.ndarray, model: Model, lost: float) -> int | None:
        """Where rounding cost θ's model more than `lost`, the column with the largest terms.

        With no limit on w, the search can take the rounding errors of collinear columns for a feature.
        """
        if self.rows.limit < math.inf or model.lost <= lost * (1 + _SAME_WEIGHT):
            return None
        return int((np.abs(self._in_user_units(theta)[0]) * (np.abs(self._centre) + self._reach)).argmax())

    def _kept(self, theta: np.ndarray) -> np.ndarray:
        surplus = self._surplus(theta)
        is_kept = surplus >= -2 * SLACK
        doubtful = np.flatnonzero(~is_kept & (surplus >= -_MOST_ROUNDING))
        terms = np.einsum("j,ji", np.abs(theta), np.abs(self.rows.columns[:, doubtful]))
        is_kept[doubtful] = surplus[doubtful] >= -2 * (SLACK + 32 * _EPSILON * terms)
        return is_kept

    def _widened(self, theta: np.ndarray, is_kept: np.ndarray, deadline: float) -> Iterator[Model]:
        (columns, state, limit, allowance), n, d = self.rows, self._n, self._design.d
        needs = state[TARGET, :n] - np.where(is_kept, 0.0, allowance)
        # With no constraint to measure it by, the margin is widest in the user's units.
        units = np.append(self._lift, 1.0) if limit == math.inf else np.ones(d + 1)
        for scale, spare in ((units, 0.0), (np.ones(d + 1), 2 * (SLACK + self._noise(*self._in_user_units(theta))))):
            demands = of_columns(columns, needs + spare, self._design.intercept, limit, scale)
            if (widest := shortest(demands, theta * scale, deadline)) is not None:
                yield from self._rounded(widest / scale, is_kept)

    def _plain(self, theta: np.ndarray, is_kept: np.ndarray) -> Iterator[Model]:
        if self._is_free and is_kept.any():  # the search's planes are far steeper than they need be
            yield from self._rounded(theta / (1 + self._surplus(theta)[is_kept].min()), is_kept)
        yield from self._rounded(theta, is_kept)
        for intercept in (0.0, -1.0, 1.0) if self._design.intercept else (0.0,):
            if model := self._recount(np.zeros(self._design.d), intercept):
                yield model

    def _surplus(self, theta: np.ndarray) -> np.ndarray:
        return (active_set.margins(self.rows.columns, theta) - self.rows.state[TARGET])[: self._n]

    def _as_v(self, coef: np.ndarray) -> np.ndarray:
        offset = coef - self._origin
        return offset / self._lift if self._lift.ndim == 1 else lapack.dtrtrs(self._lift, offset, lower=1, trans=1)[0]

    def _in_user_units(self, theta: np.ndarray) -> tuple[np.ndarray, float]:
        coef = self._origin + (theta[:-1] * self._lift if self._lift.ndim == 1 else theta[:-1] @ self._lift)
        return coef, float(theta[-1] - coef @ self._centre)

    def _noise(self, coef: np.ndarray, intercept: float) -> float:
        """How far rounding can move a score: in the way back from v, and in any order of adding it up."""
        terms = (np.abs(coef) + 4 * np.abs(self._origin)) @ (np.abs(self._centre) + self._reach) + abs(intercept)
        return float(2 * _EPSILON * math.sqrt(coef.size + 3) * terms)

    def _rounded(self, theta: np.ndarray, is_kept: np.ndarray) -> Iterator[Model]:
        """θ made just steep enough that the rows on its margin stay there, however the scores are computed."""
        coef, intercept = self._in_user_units(theta)
        least = 1 + float(self._surplus(theta).min(where=is_kept, initial=0.0))
        for stretch in ((1 + self._noise(coef, intercept)) / least, 1.0):
            if model := self._recount(coef * stretch, intercept * stretch):
                yield model

    def _recount(self, coef: np.ndarray, intercept: float) -> Model | None:
        """Judge a model on the user's own X. None if it breaks a constraint."""
        design, (_, _, limit, allowance) = self._design, self.rows
        signs, weights = design.state[:, : design.n]
        margins = table_scores(design.table, coef, intercept, design.crew.n_threads)[self._counted] * signs
        size = math.hypot(*self._as_v(coef).tolist()) / limit * (1 + _GRACE)
        violation = float(1 - margins.min())
        if not (size <= 1 + _FEASIBILITY / 2 and violation <= allowance + _FEASIBILITY * max(allowance, 1)):
            return None
        lost = float(weights[margins <= 0 if self._is_free else margins < 1].sum())
        return Model(coef, intercept, lost, size, violation)
