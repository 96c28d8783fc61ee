"""The minimum-error problem in the search's coordinates, and the way back to a model that survives a recount.

With w = origin + lift(v), a ball or an ellipsoid is ‖v‖ ≤ limit, and yᵢf(xᵢ) ≥ 1 is aᵢ·v + yᵢb ≥ targetᵢ.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._design.dense import linear_scores, new_state
from .._kernels.active_set import SATISFIED, SLACK
from .._kernels.conflicts import Rows
from .._kernels.sweep import TARGET, WEIGHT
from .._problem.constraints import Ball, QuadricConstraint
from .._solvers import active_set
from .margin_data import MarginData

_FEASIBILITY = 1e-9  # the relative excess over a constraint that a returned model may have
_GRACE = 1e-10  # the search's share of that, so that rounding cuts off no model on the boundary
_SAME_WEIGHT = 1e-10  # two sums over many rows agree no better
_EPSILON = float(np.finfo(float).eps)


class Model(NamedTuple):
    coef: np.ndarray
    intercept: float
    lost: float  # the share of the weight that counts as errors
    size: float  # 1 on the boundary of the constraint


def _distinct(X: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Equal rows merged, in an order that does not depend on the one they came in."""
    keys = signs.copy()
    for j, column in enumerate(X.T if X.shape[1] <= len(X) else ()):
        keys += column * (math.sin(j + 1) / (np.abs(column).max() or 1.0))
    order = np.argsort(keys) if X.shape[1] <= len(X) else np.lexsort([*X.T[:64], signs])
    X, signs = X[order], signs[order]
    firsts = np.flatnonzero(np.append(True, (X[1:] != X[:-1]).any(axis=1) | (signs[1:] != signs[:-1])))
    return X[firsts], signs[firsts], np.add.reduceat(weights[order], firsts)


class ErrorCount:
    def __init__(self, data: MarginData, constraint: QuadricConstraint | None, max_violation: float) -> None:
        design = self._design = data.design
        self._counted = design.rows if design.rows.size else slice(None)
        self._is_free = constraint is None and max_violation == math.inf
        X = np.ascontiguousarray(design.table.take(design.rows if design.rows.size else np.arange(design.n)))
        X, signs, weights = _distinct(X, *design.state[:, : design.n])
        # A centre from the distinct rows is the same whether they were repeated or weighted.
        self._centre = np.sort(X[:: -(-len(X) // 31)], axis=0)[min(len(X), 16) // 2 - 1] * design.intercept
        X -= self._centre
        self._n, self._reach = len(X), np.abs(X).max(axis=0)
        self._origin, self._lift, limit = np.zeros(design.d), np.ones(design.d), math.inf
        if constraint is None:  # any units will do, and powers of two keep ties exact
            self._lift = np.ldexp(1.0, -np.frexp(np.abs(X).mean(axis=0))[1])
        elif isinstance(constraint, Ball):
            limit = constraint.radius
        else:
            quadric = constraint._quadric(design.d, design.d)
            self._origin, self._lift, limit = quadric.centre, quadric.root, quadric.radius
        state = new_state(2, self._n + 1)
        state[TARGET, : self._n] = 1 - signs * np.einsum("ij,j", X, self._origin)
        state[WEIGHT, : self._n] = weights
        Z = X * self._lift if self._lift.ndim == 1 else X @ self._lift.T
        self.rows = Rows(active_set.signed_columns(Z, signs), state, limit * (1 + _GRACE), max_violation)
        self.zero_model = np.append(self._as_v(np.zeros(design.d)), 0.0)

    def widest_model(self, theta: np.ndarray, lost: float) -> Model:
        """The model with the widest margin on the rows that θ keeps, or else the best that rounding leaves."""
        best = None
        for model in self._candidates(theta):
            if model.lost <= lost * (1 + _SAME_WEIGHT):
                return model
            best = model if best is None or model.lost < best.lost else best
        if best is None:
            raise ValueError("Rounding leaves no model within max_violation. Centre and rescale the columns first.")
        return best

    def _candidates(self, theta: np.ndarray) -> Iterator[Model]:
        (columns, state, limit, allowance), n, d = self.rows, self._n, self._design.d
        rounding = SLACK + 32 * _EPSILON * np.einsum("j,ji", np.abs(theta), np.abs(columns[:, :n]))
        is_kept = np.einsum("j,ji", theta, columns[:, :n]) >= state[TARGET, :n] - 2 * np.minimum(rounding, 0.01)
        needs = state[TARGET, :n] - np.where(is_kept, 0.0, allowance)
        # With no constraint to measure it by, the margin is widest in the user's units.
        units = np.append(self._lift, 1.0) if limit == math.inf else np.ones(d + 1)
        for scale, spare in ((units, 0.0), (np.ones(d + 1), 2 * (SLACK + self._noise(*self._in_user_units(theta))))):
            active = active_set.empty_set(n, d, self._design.intercept)
            outcome, widest = active_set.solve(columns / scale[:, None], needs + spare, active, limit)
            if outcome == SATISFIED:
                yield from self._rounded(widest / scale, is_kept)
        yield from self._rounded(theta, is_kept)
        for intercept in (0.0, -1.0, 1.0) if self._design.intercept else (0.0,):
            if model := self._recount(np.zeros(d), intercept):
                yield model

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
        surplus = (np.einsum("j,ji", theta, self.rows.columns) - self.rows.state[TARGET])[: self._n]
        least = 1 + float(surplus.min(where=is_kept, initial=0.0))
        for stretch in ((1 + self._noise(coef, intercept)) / least, 1.0):
            if model := self._recount(coef * stretch, intercept * stretch):
                yield model

    def _recount(self, coef: np.ndarray, intercept: float) -> Model | None:
        """Judge a model on the user's own X. None if it breaks a constraint."""
        design, (_, _, limit, allowance) = self._design, self.rows
        signs, weights = design.state[:, : design.n]
        margins = linear_scores(design.table, coef, intercept, design.crew.n_threads)[self._counted] * signs
        size = math.hypot(*self._as_v(coef).tolist()) / limit * (1 + _GRACE)
        if not (size <= 1 + _FEASIBILITY / 2 and 1 - margins.min() <= allowance + _FEASIBILITY * max(allowance, 1)):
            return None
        return Model(coef, intercept, float(weights[margins <= 0 if self._is_free else margins < 1].sum()), size)
