"""Minimise gᵀs + ½sᵀHs + Σ l1·|θ + s| over the steps s that keep θ + s in a polyhedron.

Each row's value is one more variable, so that all limits are bounds. Any p independent variables fix the rest: x = T·y.
The active-set method solves for y under y's own bounds, and the step goes that way until another variable meets a
bound or a kink. That one then trades places with a member of y. H is never inverted on a direction that the rows rule
out, so it may be all but singular.
"""

import numpy as np

from ..._kernels.box_quadratic import KINK, L1, LOWER, SLOPE, STEP, UPPER
from ..._runtime.long_calls import product
from ..polyhedron import Polyhedron
from .box_quadratic import BoxQuadratic
from .quadrics import Solver

_SWEEPS = 60
_CANCELLED = 1e-12  # of the terms of a sum
_SMALLEST_PIVOT = 1e-9  # of the largest, in units of curvature


class PolyhedralStep:
    """The choice of y carries over from step to step. `row_multipliers` are those of the last."""

    def __init__(self, polyhedron: Polyhedron, l1: np.ndarray) -> None:
        p, m = l1.size, len(polyhedron.rows)
        self._rows = polyhedron.rows
        self._lower = np.concatenate([polyhedron.lower, polyhedron.row_lower])
        self._upper = np.concatenate([polyhedron.upper, polyhedron.row_upper])
        self._l1, self._has_l1 = np.concatenate([l1, np.zeros(m)]), bool(l1.any())
        self._T, self._chosen = np.vstack([np.eye(p if m else 0, p), self._rows]), np.arange(p)
        self._active, self._swaps = BoxQuadratic(p), 0
        self._leanings = np.ones(p + m)  # the side that a variable at its kink last made for
        self.row_multipliers = np.zeros(m)

    def __call__(self, theta: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> tuple[np.ndarray, Solver]:
        p, values = theta.size, np.concatenate([theta, self._rows.dot(theta)])
        # A limit that rounding has crossed is never crossed further, and is not chased either.
        lower, upper, kinks = np.minimum(self._lower - values, 0.0), np.maximum(self._upper - values, 0.0), -values
        x = np.zeros(values.size)
        if values.size == p:
            return self._solve(gradient, hessian, x, lower, upper, kinks, self._l1).copy(), self._active.response

        for _ in range(20 * values.size):
            T, chosen = self._T, self._chosen
            linear, floor, ceiling = gradient.dot(T[:p]), lower, upper
            if self._has_l1:  # the others stay on their side of the kink, where the L1 term is linear
                sides = np.where(x == kinks, self._leanings, np.sign(x - kinks)) * (self._l1 > 0)
                sides[chosen] = 0.0
                linear = linear + (sides * self._l1).dot(T)
                floor = np.where(sides > 0, np.maximum(lower, kinks), lower)
                ceiling = np.where(sides < 0, np.minimum(upper, kinks), upper)
            reduced = product(T[:p].T, product(hessian, T[:p]))
            y = self._solve(linear, reduced, *(v[chosen] for v in (x, lower, upper, kinks, self._l1)))
            target = T.dot(y)
            walls = np.minimum(np.maximum(target, floor), ceiling)
            blocked = np.flatnonzero(np.abs(target - walls) > _CANCELLED * np.abs(T).dot(np.abs(y)))
            if not blocked.size:
                x = walls
                break
            lengths = (walls[blocked] - x[blocked]) / (target[blocked] - x[blocked])
            first = self._any(blocked[lengths <= max(lengths.min(), 0.0)])
            self._leanings[chosen] = np.where(y == kinks[chosen], self._leanings[chosen], np.sign(y - kinks[chosen]))
            pushes = T[first] * (y - x[chosen]) * (target[first] - walls[first])
            x = np.minimum(np.maximum(x + max(lengths.min(), 0.0) * (target - x), floor), ceiling)
            x[first] = walls[first]
            is_loose = (lower < x) & (x < upper) & ((x != kinks) | (self._l1 == 0))
            self._swap(first, is_loose[chosen], pushes > 0, reduced.diagonal())

        multipliers = np.zeros(values.size)
        multipliers[self._chosen] = -self._active.terms[SLOPE] * (self._active.is_held())
        self.row_multipliers, to_step, respond = multipliers[p:], self._T[:p], self._active.response
        return x[:p], lambda vector: to_step.dot(respond(vector.dot(to_step)))

    def _solve(self, linear: np.ndarray, hessian: np.ndarray, start: np.ndarray, *limits: np.ndarray) -> np.ndarray:
        active = self._active
        active.replace(linear, hessian, start)
        active.terms[LOWER], active.terms[UPPER], active.terms[KINK], active.terms[L1] = limits
        active.restart()
        active.solve(_SWEEPS)
        return active.terms[STEP]

    def _any(self, candidates: np.ndarray) -> int:
        """A choice that never repeats in a cycle, as a fixed rule could where many limits meet."""
        self._swaps += 1
        return int(candidates[int(self._swaps**2 * 0.6180339887498949 % 1 * candidates.size)])

    def _swap(self, entering: int, is_loose: np.ndarray, pushes: np.ndarray, curvatures: np.ndarray) -> None:
        row = self._T[entering].copy()
        # Eliminating the variable of least curvature keeps the reduced Hessian well scaled.
        sizes = np.abs(row) / np.sqrt(np.abs(curvatures) + 1e-300)
        is_usable = sizes >= _SMALLEST_PIVOT * sizes[pushes].max(initial=1e-300)
        if (is_loose & is_usable).any():
            leaving = int((sizes * is_loose).argmax())
        else:
            leaving = self._any(np.flatnonzero(pushes & is_usable if pushes.any() else is_usable))
        column = self._T[:, leaving] / row[leaving]
        change = np.outer(column, row)
        T = self._T - change
        T[np.abs(T) <= _CANCELLED * np.abs(change)] = 0.0
        T[:, leaving] = column
        self._T, self._chosen[leaving] = T, entering
