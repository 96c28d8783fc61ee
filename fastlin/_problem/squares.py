"""A least-squares problem reduced to small matrices, with the intercept taken out."""

from typing import NamedTuple

import numpy as np

from .._design.observations import Observations

_CONSTANT = 1e-14  # of the mean square: a variance this small is what rounding leaves of 0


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
        about_centre = moments / total
        shift = about_centre[d].copy()
        central = about_centre - np.outer(shift, shift)
        varies = central.diagonal() > _CONSTANT * about_centre.diagonal()
        central *= np.outer(varies, varies)
        used, shift = (central, shift) if data.intercept else (about_centre, 0 * shift)
        means = data.centre + shift[:d], data.y_centre + float(shift[-1])
        return cls(used[:d, :d], used[-1, :d], float(used[-1, -1]), *means, np.sqrt(central.diagonal()[:d]), total)


def mean_squared_errors(
    data: Observations, moments: np.ndarray, coefs: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    """Of each model, a row of `coefs`, on the rows that gave `moments`."""
    central_scores = intercepts + coefs @ data.centre - data.y_centre
    models = np.column_stack([coefs, central_scores, -np.ones(len(coefs))])
    return np.maximum(np.einsum("ij,ij->i", models @ moments, models), 0.0) / moments[data.d, data.d]
