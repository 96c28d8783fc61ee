"""Ridge's exact leave-one-out errors: row i's is its residual over 1 − hᵢ, where hᵢ is its leverage.

Both are written as their least-squares values plus what α adds, so that neither cancels when the fit interpolates.
"""

import numpy as np
from tqdm.auto import tqdm

from .._design.observations import Observations
from .ridge import Spectrum

_INTERPOLATED = 1e-10  # a least-squares 1 − h this small is 0


def leave_one_out_errors(data: Observations, spectrum: Spectrum, alphas: np.ndarray, bar: tqdm) -> np.ndarray:
    """The weighted mean squared error at each α > 0."""
    problem, to_u = spectrum.problem, spectrum.V.T / spectrum.sizes
    shrinkage = alphas / (spectrum.sizes[:, None] ** 2 + alphas)
    for_leverage = np.column_stack([shrinkage, np.ones(len(shrinkage))])
    for_residual = for_leverage * spectrum.loadings[:, None]
    x_shift, y_shift = problem.x_mean - data.centre, problem.y_mean - data.y_centre
    intercept, n, total_weight = data.intercept, data.n, problem.total

    def block_errors(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """And then the count of rows."""
        X -= x_shift
        if intercept and len(y) == n:
            X -= weights @ X / total_weight  # the digits that a mean far from 0 has lost
        u = X @ to_u
        residuals = u @ for_residual
        slack = np.square(u, out=u) @ for_leverage
        spare = 1 / weights - slack[:, -1] - intercept / total_weight  # (1 − h)/ℓ
        is_interpolated = np.abs(spare * weights) < _INTERPOLATED
        residuals += np.where(is_interpolated, 0.0, y - y_shift - residuals[:, -1])[:, None]
        slack += np.where(is_interpolated, 0.0, spare)[:, None]
        errors = np.divide(residuals, slack, out=residuals)
        return np.append((1 / weights) @ np.square(errors, out=errors), len(y))

    total = np.zeros(alphas.size + 1)
    for sums in data.map_blocks(block_errors):
        total += sums[:-1]
        bar.update(int(sums[-1]))
    return total[:-1] / problem.total
