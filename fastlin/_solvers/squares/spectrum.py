"""Ridge by the singular value decomposition, which serves any rank and any number of α."""

import ctypes
from typing import NamedTuple

import numpy as np
from numba.extending import get_cython_function_address

from ..._runtime.long_calls import interruptible, product
from ..._runtime.memory import require_memory
from .reduction import Reduced, Solution

RANK = 1e-14  # of the largest singular value
_PLAIN_NOISE, _JACOBI_NOISE = 2e-15, 1e-22  # of the largest too: what each method's own rounding makes
_UNEVEN = 1e5  # a ratio of column lengths


def _decomposition_cost(R: np.ndarray) -> float:
    """In operations. It refuses a matrix whose factors would not fit."""
    side = min(R.shape)
    require_memory(8 * (3 * R.size + 6 * side**2), f"The SVD of a {R.shape} matrix", "Use fewer columns.")
    return side * (10.0 * R.size + 40 * side**2)


def svd(R: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """R = U·diag(sizes)·V"""
    return interruptible(_decomposition_cost(R), np.linalg.svd, R, False)


def _jacobi(tall: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Like `svd`, by LAPACK's dgejsv. SciPy's own wrapper of it would hold the GIL."""
    (m, n), address = tall.shape, get_cython_function_address("scipy.linalg.cython_lapack", "dgejsv")
    A, sizes, U, V = np.array(tall, order="F"), np.empty(n), np.empty((m, n), order="F"), np.empty((n, n))
    work, marks = np.empty(2 * m + 6 * n + 2 * n * n + 7), np.empty(m + 3 * n, np.intc)
    rows, columns, room, status = (np.array(count, np.intc) for count in (m, n, work.size, 0))
    arrays = rows, columns, A, rows, sizes, U, rows, V, columns, work, room, marks, status
    jobs = b"F", b"U", b"V", b"R", b"N", b"P"
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 19)(address)(*jobs, *(array.ctypes.data for array in arrays))
    return U, sizes * (work[0] / work[1]), V


def _graded_svd(R: np.ndarray, is_even: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Uᵀ, the singular values and V. Jacobi's method is slower, but keeps the digits of columns in small units."""
    if is_even:
        left, sizes, right = svd(R.T)
    elif len(R) < R.shape[1]:
        left, sizes, right = interruptible(10 * _decomposition_cost(R), _jacobi, R.T)
    else:
        U, sizes, V = interruptible(10 * _decomposition_cost(R), _jacobi, R)
        return U.T, sizes, V
    return right, sizes, left.T


class Spectrum(NamedTuple):
    """R = U·diag(sizes)·V, without the directions that only rounding made."""

    problem: Reduced
    sizes: np.ndarray
    U: np.ndarray
    V: np.ndarray
    loadings: np.ndarray  # Uᵀz
    rest: float  # Σℓr² of the least-squares fit

    @classmethod
    def of(cls, problem: Reduced) -> "Spectrum":
        norms = np.sqrt(np.einsum("ij,ij->j", problem.R, problem.R))
        is_even = norms.max() <= _UNEVEN * norms.min(initial=np.inf, where=norms > 0)
        U, sizes, V = _graded_svd(problem.R, is_even)
        reach = np.abs(V) @ np.where(norms > 0, norms, norms.max())  # a column of zeros still gets a size from rounding
        kept = (sizes > 10 * RANK * reach + (_PLAIN_NOISE if is_even else _JACOBI_NOISE) * sizes.max()) & (reach > 0)
        if not kept.all():
            U, sizes, V = U[kept], sizes[kept], V[kept]
        loadings = U @ problem.z
        missed = problem.z - loadings @ U
        return cls(problem, sizes, U.T, V, loadings, problem.rest + float(missed @ missed))

    def coefs(self, alphas: np.ndarray) -> np.ndarray:
        """A row for each α."""
        return product(self.sizes * self.loadings / (self.sizes**2 + alphas[:, None]), self.V)

    def solution(self, alpha: float) -> Solution:
        R, curvatures = self.problem.R, self.sizes**2 + alpha
        w = self.sizes * self.loadings / curvatures @ self.V
        w -= self.V @ ((R @ w - self.problem.z) @ R + alpha * w) / curvatures @ self.V
        slopes = self.V @ ((R @ w - self.problem.z) @ R + alpha * w)
        return self.problem.solution(w, alpha, float(slopes @ (slopes / curvatures)))
