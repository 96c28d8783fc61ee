"""Ridge's exact leave-one-out errors: row i's is its residual over 1 − hᵢ, where hᵢ is its leverage.

A few α take a Cholesky factor each, where that has the digits. Otherwise one spectrum serves them all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._design.covariances import Covariances
from ..._design.observations import Observations
from ..._runtime.long_calls import product
from ..._runtime.memory import require_memory
from .reduction import WELL_CONDITIONED, Factor, Solution, reduced
from .ridge import RowProducts, by_normal_equations
from .spectrum import Spectrum

_DOUBTFUL, _INTERPOLATED = 1e-5, 1e-26  # a least-squares 1 − h this small has lost digits, or is 0
_LEAST_SLACK = 1e-10  # of 1 − h times a factor's health: a smaller one may have under six digits
# A spectrum costs as much as this many factors, and a pass with it as this many passes with a triangle.
_FACTORS_PER_SPECTRUM, _PASSES_PER_SPECTRUM = 25, 4

Advance = Callable[[int], object]  # is told of each count of rows that is done


class LeftOut(NamedTuple):
    errors: np.ndarray  # the weighted mean squared error at each α
    best: Solution


def leave_one_out(data: Observations, alphas: np.ndarray, advance: Advance) -> LeftOut:
    """Every α is above 0."""
    if data.d >= data.n:
        products = RowProducts.of(data)
        if alphas.size <= _FACTORS_PER_SPECTRUM and (outcome := _by_rows(products, alphas)):
            advance(data.n)
            return outcome
        return _by_spectrum(data, Spectrum.of(products.problem), alphas, advance)
    known = Covariances.of(data, data.moments())
    are_few = alphas.size * (data.n + data.d) <= _PASSES_PER_SPECTRUM * data.n + _FACTORS_PER_SPECTRUM * data.d
    if are_few and (outcome := _by_columns(data, known, alphas, advance)):
        return outcome
    return _by_spectrum(data, Spectrum.of(reduced(data, known)), alphas, advance)


def _by_rows(products: RowProducts, alphas: np.ndarray) -> LeftOut | None:
    """With G = (RRᵀ + αI)⁻¹ less its part along q, row i's error is (Gz)ᵢ/Gᵢᵢ over √ℓᵢ."""
    problem, errors = products.problem, np.full(alphas.size, np.inf)
    for k, alpha in enumerate(alphas.tolist()):
        if (factor := Factor.of(products.K, alpha)).health < WELL_CONDITIONED:
            return None
        inverse = factor.inverse()
        whole = np.einsum("ij,ij->j", inverse, inverse)
        slack = whole - products.q**2 / (products.lift + alpha)
        if (slack * factor.health < _LEAST_SLACK * whole).any():
            return None
        errors[k] = np.square(factor.solve(problem.z) / slack).sum() / problem.total
        if errors.argmin() == k:
            best = alpha, factor
    return LeftOut(errors, products.solution(*best))


def _by_columns(data: Observations, known: Covariances, alphas: np.ndarray, advance: Advance) -> LeftOut | None:
    require_memory(8 * (alphas.size + 6) * data.d**2, "Leave-one-out", "Use fewer alphas, or give cv.")
    d, even = data.d, data.d + data.d % 2
    inverses, floors, solutions = np.zeros((alphas.size, even, even)), np.empty(alphas.size), []
    for k, alpha in enumerate(alphas.tolist()):
        factor = Factor.of(known.xx, alpha / known.total)
        if (solution := by_normal_equations(known, factor, alpha)) is None:
            return None
        inverses[k, :d, :d], floors[k] = factor.inverse(), _LEAST_SLACK / factor.health
        solutions.append(solution)
    points = np.empty((alphas.size, d + 1))
    points[:, :d], points[:, d] = [solution.coef for solution in solutions], known.y_mean - data.y_centre
    leverages = inverses, floors, known.x_mean - data.centre, float(data.intercept), 1 / float(known.total)
    errors = data.left_out_errors(points, *leverages)
    if np.isnan(errors).any():
        return None
    advance(data.n)
    return LeftOut(errors, solutions[errors.argmin()])


class _Tally(NamedTuple):
    """Of some rows."""

    errors: np.ndarray
    rows: int
    doubtful: np.ndarray  # the rows of U whose errors are not in yet

    def join(self, other: "_Tally") -> "_Tally":
        return _Tally(self.errors + other.errors, self.rows + other.rows, np.vstack([self.doubtful, other.doubtful]))


def _by_spectrum(data: Observations, spectrum: Spectrum, alphas: np.ndarray, advance: Advance) -> LeftOut:
    """The residual and 1 − h are their least-squares values plus what α adds, so neither cancels in an exact fit.

    With an intercept's column added to U, the least-squares fit is H = UUᵀ. Where h is almost 1, a second pass
    uses the other rows instead: h(1 − h) is the sum of their H², and Hr = 0.
    """
    problem, n, intercept = spectrum.problem, data.n, data.intercept
    to_u, loadings = np.pad(spectrum.V.T / spectrum.sizes, ((0, 0), (0, 1))), np.append(spectrum.loadings, 0.0)
    shrinkage = np.pad(alphas / (spectrum.sizes[:, None] ** 2 + alphas), ((0, 1), (0, 0)))
    x_shift, y_shift, total = problem.x_mean - data.centre, problem.y_mean - data.y_centre, problem.total

    def least_squares(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A block's rows of U and its residuals, both times √ℓ."""
        roots = np.sqrt(weights)
        if n <= data.d:  # R is X itself
            U = np.pad(spectrum.U, ((0, 0), (0, 1)))
        else:
            X -= x_shift
            if intercept and len(y) == n:
                X -= weights @ X / total  # the digits that a mean far from 0 has lost
            U = product(to_u.T, X.T).T
            U *= roots[:, None]
        U[:, -1] = roots * (intercept / total**0.5)
        return U, roots * (y - y_shift) - U @ loadings

    def squared_errors(U: np.ndarray, residuals: np.ndarray, slack: np.ndarray) -> np.ndarray:
        errors, slacks = (shrinkage.T * loadings) @ U.T, shrinkage.T @ np.square(U.T)
        errors += residuals
        slacks += slack
        errors /= slacks
        return np.einsum("ij,ij->i", errors, errors)

    def first_pass(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> _Tally:
        U, residuals = least_squares(X, y, weights)
        slack = 1 - np.einsum("ij,ij->i", U, U)
        doubtful = np.flatnonzero(slack < _DOUBTFUL)
        slack[doubtful] = np.inf
        return _Tally(squared_errors(U, residuals, slack), len(y), U[doubtful])

    size, tally = n if n <= data.d else data.block_rows(alphas.size), _Tally(0 * alphas, 0, to_u[:0])
    for block in data.map_blocks(first_pass, size, _Tally.join):
        tally = tally.join(block)
        advance(block.rows)
    errors, _, doubtful = tally

    def second_pass(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        U, residuals = least_squares(X, y, weights)
        H = product(doubtful, U.T)
        H[H > 0.5] = 0.0  # each row's own entry
        return np.array([-H @ residuals, np.einsum("ij,ij->i", H, H)])

    sums = np.zeros((2, len(doubtful)))
    if len(doubtful) and spectrum.sizes.size + intercept < n:
        sums = np.sum(list(data.map_blocks(second_pass, size)), axis=0) / np.einsum("ij,ij->i", doubtful, doubtful)
    errors = (errors + squared_errors(doubtful, *(sums * (sums[1] > _INTERPOLATED)))) / total
    return LeftOut(errors, spectrum.solution(alphas[errors.argmin()]))
