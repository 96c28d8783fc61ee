"""Σℓr² in at most min(n, d) rows.

A Cholesky factor of the Gram matrix is fastest but squares the condition number, so it is used only where its own
estimate of that leaves eight digits. Otherwise Householder reflections reduce X to a triangle, a block at a time.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..._design.covariances import Covariances
from ..._design.observations import Observations
from ..._design.wide_columns import WideColumns
from ..._runtime.long_calls import LONG, interruptible
from ..._runtime.memory import require_memory

WELL_CONDITIONED = 1e-8  # the least reciprocal condition number of a scaled Gram matrix
_PANEL = 64  # rows of a triangle that are multiplied at once
_PLAINLY_HEALTHY = 1e-6  # where α alone assures this much, no estimate is needed
_BLOCK_COPIES = 8  # of a d × d matrix, for each thread that reflects a block


class Solution(NamedTuple):
    coef: np.ndarray
    intercept: float
    objective: float
    bound: float  # the objective less the exact fall of a Newton step
    constant_objective: float
    x_std: np.ndarray


class Reduced(NamedTuple):
    """Σℓr² = ‖z − Rw‖² + rest, at b = y_mean − x_meanᵀw."""

    R: np.ndarray
    z: np.ndarray
    rest: float
    x_mean: np.ndarray
    y_mean: float
    x_std: np.ndarray
    total: float

    def solution(self, w: np.ndarray, alpha: float, excess: float) -> Solution:
        residual, constant = self.z - self.R @ w, float(self.z @ self.z) + self.rest
        objective = float(residual @ residual + alpha * (w @ w)) + self.rest
        return Solution(w, self.y_mean - float(self.x_mean @ w), objective, objective - excess, constant, self.x_std)


class Factor(NamedTuple):
    """LLᵀ = gram + αI, in which a zero column counts as 1."""

    L: np.ndarray
    health: float  # the reciprocal condition number, once the diagonal is scaled to 1; 0 if there is no factor

    @classmethod
    def of(cls, gram: np.ndarray, alpha: float) -> "Factor":
        diagonal = gram.diagonal() + alpha
        diagonal[diagonal == 0] = 1.0
        L = np.array(gram).T
        np.fill_diagonal(L, diagonal)
        L, failed = lapack.dpotrf(L, 1, overwrite_a=1)
        if failed:
            return cls(L, 0.0)
        if (assured := alpha / float(diagonal.max()) / diagonal.size) > _PLAINLY_HEALTHY:
            return cls(L, assured)
        units = diagonal**-0.5
        norm = float((np.abs(gram) @ units * units + alpha / diagonal).max())
        return cls(L, lapack.dpocon(L * units[:, None], max(norm, 1.0), "L")[0])

    def solve(self, vector: np.ndarray) -> np.ndarray:
        return lapack.dpotrs(self.L, vector, 1)[0]

    def inverse(self) -> np.ndarray:
        """L⁻¹"""
        inverse = np.zeros(self.L.shape)
        for first in range(0, len(inverse), _PANEL):  # LAPACK's own is slower, and cannot be interrupted
            panel = slice(first, first + _PANEL)
            inverse[panel, panel] = corner = lapack.dtrtri(self.L[panel, panel], 1)[0]
            if first:
                inverse[panel, :first] = -corner @ (self.L[panel, :first] @ inverse[:first, :first])
        return inverse


def reduced(data: Observations, known: Covariances | None = None) -> Reduced:
    if data.d >= data.n:
        return _as_it_stands(data)
    known = known or Covariances.of(data, data.moments())
    return from_covariances(known) or by_reflections(data, known)


def from_covariances(known: Covariances | None) -> Reduced | None:
    """None unless the covariances have the digits for it."""
    if known is None or (factor := Factor.of(known.xx, 0.0)).health < WELL_CONDITIONED:
        return None
    z = lapack.dtrtrs(factor.L, known.xy, 1)[0]
    if (rest := known.yy - z @ z) < known.resolution(lapack.dtrtrs(factor.L, z, 1, 1)[0]):
        return None
    root, R = known.total**0.5, factor.L.T * (known.xx.diagonal() > 0)
    return Reduced(root * R, root * z, known.total * rest, known.x_mean, known.y_mean, known.x_std, known.total)


def _triangle(matrix: np.ndarray) -> np.ndarray:
    if (operations := 2.0 * matrix.size * matrix.shape[1]) >= LONG:
        return interruptible(operations, lambda: np.asarray(np.linalg.qr(matrix, "r")))
    return np.triu(lapack.dgeqrt(min(16, *matrix.shape), matrix, overwrite_a=True)[0][: matrix.shape[1]])


def _stacked(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    return _triangle(np.vstack([upper, lower]))


def by_reflections(data: Observations, known: Covariances) -> Reduced:
    first = int(not data.intercept)

    def reduce_block(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        block = np.empty((len(y), X.shape[1] + 2), order="F")
        block[:, 0], block[:, 1:-1], block[:, -1] = 1.0, X, y
        block *= np.sqrt(weights)[:, None]
        return _triangle(block[:, first:])

    needed = 8.0 * _BLOCK_COPIES * data.d**2 * min(data.n_threads, data.n / data.d)
    require_memory(needed, f"A fit of {data.d:,} nearly collinear columns", "Lower n_jobs, or drop some columns.")
    triangle = reduce(_stacked, data.map_blocks(reduce_block, max(2 * data.d, data.block_rows()), _stacked))
    triangle = triangle[int(data.intercept) :, int(data.intercept) :]
    R = triangle[: data.d, :-1] * (known.xx.diagonal() > 0)
    rest = float(np.square(triangle[data.d :, -1]).sum())
    return Reduced(R, triangle[: data.d, -1], rest, known.x_mean, known.y_mean, known.x_std, known.total)


def _as_it_stands(data: Observations) -> Reduced:
    columns = WideColumns(data)
    root, R = columns.total**0.5, columns.take(slice(None))
    with np.errstate(over="ignore"):
        spreads = np.sqrt(np.einsum("ij,ij->j", R, R))
    data.check_spreads(spreads.copy())
    R *= root
    std = spreads if data.intercept else columns.std()
    return Reduced(R, root * columns.z, 0.0, *columns.means(), std, columns.total)
