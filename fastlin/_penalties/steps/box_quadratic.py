"""A small dense quadratic with an L1 term and bounds, solved exactly. See _kernels.box_quadratic for the problem."""

import numpy as np
from scipy.linalg.lapack import dpotrs

from ..._kernels.box_quadratic import (
    KINK,
    L1,
    LIFT,
    LINEAR,
    LOWER,
    RIDGE,
    ROOT,
    SIDE,
    STEP,
    TERMS,
    UPPER,
    find_slopes,
    improve,
)
from ..._kernels.simd import LANES, STRIP
from ..._runtime.memory import aligned_zeros, require_memory, round_up
from .quadrics import cholesky

_COPIES = 5  # of the Hessian, while it is factored


class BoxQuadratic:
    """Holds `m` variables, with room for `capacity`. Callers fill the rows of `terms` that state the problem.

    `size` bounds the rounding of the slopes, and `linear_size` is the part of it that g came with.
    """

    def __init__(self, capacity: int) -> None:
        require_memory(_COPIES * 8 * capacity**2, f"An exact step in {capacity:,} columns", "Use a stronger penalty.")
        self.m, self.count, self.size, self.linear_size, self.is_stale = 0, 0, 0.0, 0.0, True
        room = aligned_zeros(2 * capacity + TERMS, round_up(capacity + 2, STRIP) + STRIP + LANES)
        self.hessian, self.factor, self.padded_terms = room[:capacity], room[capacity:-TERMS], room[-TERMS:]
        self.padded_terms[LOWER], self.padded_terms[UPPER] = -np.inf, np.inf
        self.free = np.zeros(2 * capacity + 1, dtype=np.int64)
        self.terms = self.padded_terms[:, :0]

    def extend(self, linear: np.ndarray, rows: np.ndarray) -> None:
        """Add variables at 0, given their rows of the Hessian."""
        old, self.m = self.m, self.m + linear.size
        self.hessian[old : self.m, : self.m] = rows
        self.hessian[:old, old : self.m] = rows[:, :old].T
        self.terms = self.padded_terms[:, : self.m]
        self.terms[LINEAR, old:], self.terms[ROOT, old:] = linear, np.sqrt(rows[:, old:].diagonal())
        self.refresh()

    def replace(self, linear: np.ndarray, hessian: np.ndarray, start: np.ndarray) -> None:
        """Take another quadratic in as many variables, at a feasible point. A `restart` must follow."""
        self.m = m = linear.size
        self.hessian[:m, :m], self.terms = hessian, self.padded_terms[:, :m]
        self.terms[LINEAR], self.terms[ROOT] = linear, np.sqrt(np.abs(hessian.diagonal()))
        self.move_to(start)

    def refresh(self) -> None:
        """Work out the slopes afresh."""
        self.size = find_slopes(self.hessian, self.m, self.padded_terms) + self.linear_size

    def is_held(self) -> np.ndarray:
        return self.terms[SIDE] == 0

    def move_to(self, start: np.ndarray) -> None:
        """Jump to a feasible point. A `restart` must follow."""
        self.terms[STEP], self.is_stale = start, True
        self.refresh()

    def choose_free(self) -> np.ndarray:
        """The first half of a `restart`. It leaves the factor at 0."""
        terms, s, self.is_stale = self.terms, self.terms[STEP], False
        is_free = (terms[LOWER] < s) & (s < terms[UPPER]) & ((s != terms[KINK]) | (terms[L1] == 0))
        free = np.flatnonzero(is_free & (terms[ROOT] + terms[RIDGE] > 0))
        self.factor[: self.count, : self.count] = 0.0
        self.count, self.free[: free.size], terms[SIDE] = free.size, free, 0.0
        terms[SIDE, free] = np.where(s[free] < terms[KINK, free], -1.0, 1.0)
        return free

    def restart(self) -> None:
        """Choose the free variables and factor afresh, as a new point or a new RIDGE requires."""
        if (free := self.choose_free()).size:
            curvature = self.hessian[free].take(free, axis=1)
            curvature.reshape(-1)[:: free.size + 1] += self.terms[RIDGE, free] + self.terms[LIFT, free]
            self.factor[: free.size, : free.size] = cholesky(curvature).T

    def solve(self, max_sweeps: int) -> int:
        """Return the number of sweeps that it took."""
        for sweep in range(max_sweeps):
            count = improve(self.hessian, self.m, self.padded_terms, self.factor, self.free, self.count, self.size)
            if count < 0:
                return sweep
            self.count = count
            self.refresh()
        return max_sweeps

    def response(self, vector: np.ndarray) -> np.ndarray:
        """How fast the solution falls as `vector` is added to g."""
        response, free = np.zeros(self.m), self.free[: self.count]
        if self.count:
            response[free] = dpotrs(self.factor[: self.count, : self.count].T, vector[free], 1)[0]
        return response
