"""The quantile, ridge and elastic-net objectives. A cross-validated model is checked at the penalty that it chose."""

from typing import Any

import numpy as np

from .._models.quantile import QuantileRegressor
from .._models.ridge import RidgeModel
from .conic import Statement, Unknowns, constraints_of, cp, factors_of, penalty, state_convex


def _setting(estimator: Any, name: str) -> float:
    return getattr(estimator, f"{name}_") if hasattr(estimator, f"{name}_") else getattr(estimator, name)


def state_regressor(estimator: Any, X: np.ndarray, y: Any, weights: np.ndarray) -> Statement:
    y, total = np.asarray(y, dtype=float), weights.sum()
    shares, alpha = weights / total, _setting(estimator, "alpha")
    unit = float(np.sqrt(shares @ (y - shares @ y * estimator.fit_intercept) ** 2)) or 1.0
    unknowns = Unknowns(X, estimator.fit_intercept, unit, estimator.positive)
    residuals, constraints = y / unit - unknowns.scores, constraints_of(estimator)
    factors = factors_of(estimator)

    if isinstance(estimator, QuantileRegressor):
        tau = estimator.quantile
        loss, scale = shares @ (cp.pos(residuals) + (tau - 1) * residuals), unit
        terms = penalty(unknowns.w / unit, 1.0, factors) * estimator.l1_ratio if estimator.l1_ratio else 0.0
        if estimator.l1_ratio < 1:
            terms += penalty(unknowns.w / unit, 0.0, factors) * (1 - estimator.l1_ratio) * unit
        return state_convex(
            estimator, unknowns, loss + alpha * terms if alpha else loss, constraints, min(tau, 1 - tau), scale
        )

    loss = cp.sum_squares(cp.multiply(np.sqrt(shares), residuals)) / 2
    if not isinstance(estimator, RidgeModel):
        terms, scale = penalty(unknowns.w, _setting(estimator, "l1_ratio"), factors) / unit**2, unit**2
    else:
        terms, scale = penalty(unknowns.w / unit, 0.0) / total, 2 * total * unit**2
    return state_convex(estimator, unknowns, loss + alpha * terms if alpha else loss, constraints, 0.5, scale)
