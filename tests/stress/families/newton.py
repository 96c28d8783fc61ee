"""Logistic, hinge and quantile fits, with every kind of convex constraint."""

from functools import partial

import numpy as np

from fastlin import Ball, CoefBounds, CoefConstraint, HingeClassifier, LogisticRegression, QuantileRegressor

from ...helpers import random_ellipsoid
from ..data import hard_data
from ..verdict import judge


def random_constraints(rng, d):
    """All hold at w = 0."""
    signs = rng.integers(3, size=d)
    choices = [
        (0.2, Ball(10 ** rng.uniform(-2, 2))),
        (0.1, random_ellipsoid(rng, d)),
        (0.15, CoefBounds(np.where(signs == 1, 0, -np.inf), np.where(signs == 2, 0, np.inf))),
        (0.08, CoefConstraint(rng.standard_normal((2, d)), upper=rng.random(2))),
    ]
    return [constraint for share, constraint in choices if rng.random() < share]


def _shared_settings(rng, d):
    return {
        "constraints": random_constraints(rng, d),
        "l1_ratio": rng.choice([0, 0, 0.5, 1]),
        "fit_intercept": rng.random() < 0.85,
    }


def _described(traits, settings):
    shown = settings | {"constraints": [type(constraint).__name__ for constraint in settings["constraints"]]}
    return [*traits, *(f"{name}={value}" for name, value in shown.items())]


def classifier_trial(kind, rng):
    data = hard_data(rng)
    settings = _shared_settings(rng, data.X.shape[1])
    settings |= {"C": rng.choice([1e-3, 1, 1, 1e3, np.inf]), "class_weight": [None, "balanced"][rng.random() < 0.25]}
    return judge(kind(**settings), data.X, data.labels(rng), data.weights, _described(data.traits, settings))


def quantile_trial(rng):
    data = hard_data(rng)
    settings = _shared_settings(rng, data.X.shape[1])
    settings |= {"alpha": rng.choice([0, 0, 1e-4, 0.01, 1]), "quantile": rng.choice([0.5, 0.5, 0.1, 0.9, 0.99])}
    y = data.scaled_targets(rng)
    return judge(QuantileRegressor(**settings), data.X, y, data.weights, _described(data.traits, settings))


TRIALS = {
    "logistic": partial(classifier_trial, LogisticRegression),
    "hinge": partial(classifier_trial, HingeClassifier),
    "quantile": quantile_trial,
}
