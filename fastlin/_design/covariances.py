"""A least-squares problem reduced to small matrices, with the intercept taken out."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from .._runtime.long_calls import product
from .observations import Observations

_CONSTANT = 1e-14  # of the mean square: a variance this small is what rounding leaves of 0
_RESOLUTION = 2e-7


class Covariances(NamedTuple):
    """The weighted mean squared residual is yy − 2·xyᵀw + wᵀ·xx·w, at b = y_mean − x_meanᵀw."""

    xx: np.ndarray
    xy: np.ndarray
    yy: float
    x_mean: np.ndarray
    y_mean: float
    x_std: np.ndarray
    total: float  # S

    @classmethod
    def of(cls, data: Observations, moments: np.ndarray) -> "Covariances":
        d = data.d
        total = float(moments[d, d])
        shift, squares = moments[d] / total, moments.diagonal() / total
        variances = squares - shift * shift
        is_flat = variances <= _CONSTANT * squares
        variances[is_flat], used = 0.0, moments / total
        if not data.intercept:
            return cls(used[:d, :d], used[-1, :d], float(used[-1, -1]), np.zeros(d), 0.0, np.sqrt(variances[:d]), total)
        used = blas.dger(-1.0, shift, shift, a=used.T, overwrite_a=1).T
        if np.count_nonzero(is_flat) > 1:  # the column of ones always is
            used[is_flat], used[:, is_flat] = 0.0, 0.0
        means = data.centre + shift[:d], data.y_centre + float(shift[-1])
        return cls(used[:d, :d], used[-1, :d], float(used[-1, -1]), *means, np.sqrt(variances[:d]), total)

    def resolution(self, w: np.ndarray) -> float:
        """The least mean squared residual at w in which the covariances leave nine digits."""
        return _RESOLUTION * (self.yy**0.5 + float(np.abs(w) @ np.sqrt(self.xx.diagonal()))) ** 2

    def measure(self, data: Observations, w: np.ndarray) -> tuple[np.ndarray, float]:
        """xy − xx·w and the mean squared residual, with the digits that only X itself has."""
        x_shift = self.x_mean - data.centre
        sums = data.residual_sums(w, self.y_mean - data.y_centre - float(x_shift @ w)) / self.total
        mean = sums[-2] * data.intercept
        return (sums[:-2] - mean * x_shift) * (self.xx.diagonal() > 0), max(float(sums[-1] - mean * mean), 0.0)


def mean_squared_errors(
    data: Observations, moments: np.ndarray, coefs: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    """Of each model, a row of `coefs`, on the rows that gave `moments`."""
    central_scores = intercepts + coefs @ data.centre - data.y_centre
    models = np.column_stack([coefs, central_scores, -np.ones(len(coefs))])
    return np.maximum(np.einsum("ij,ij->i", product(models, moments), models), 0.0) / moments[data.d, data.d]
