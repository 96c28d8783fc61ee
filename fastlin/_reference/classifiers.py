"""The logistic and hinge objectives."""

from typing import Any

import numpy as np

from .._models.classifiers import LogisticRegression
from .conic import Statement, Unknowns, constraints_of, cp, factors_of, penalty, state_convex


def signs_and_weights(estimator: Any, positive: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels of ±1, and the sample weights times the class weights."""
    if estimator.class_weight == "balanced":
        factors = weights.sum() / (2 * np.bincount(positive, weights))
    else:
        factors = [(estimator.class_weight or {}).get(label, 1.0) for label in estimator.classes_.tolist()]
    return np.where(positive, 1.0, -1.0), weights * np.where(positive, factors[1], factors[0])


def state_classifier(estimator: Any, X: np.ndarray, y: Any, weights: np.ndarray) -> Statement:
    signs, weights = signs_and_weights(estimator, y, weights)
    unknowns, total = Unknowns(X, estimator.fit_intercept), weights.sum()
    margins = cp.multiply(signs, unknowns.scores)
    losses = cp.logistic(-margins) if isinstance(estimator, LogisticRegression) else cp.pos(1 - margins)
    objective = (weights / total) @ losses
    if np.isfinite(estimator.C):
        objective += penalty(unknowns.w, estimator.l1_ratio, factors_of(estimator)) / (estimator.C * total)
    rarer_share = np.bincount(signs > 0, weights).min() / total
    return state_convex(estimator, unknowns, objective, constraints_of(estimator), rarer_share)
