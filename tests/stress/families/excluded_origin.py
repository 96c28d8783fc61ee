"""Constraints that rule out w = 0, on skewed columns: the first scores are huge, and few rows have curvature."""

from functools import partial

import numpy as np

from fastlin import CoefBounds, CoefConstraint, HingeClassifier, LogisticRegression, QuantileRegressor

from ..verdict import judge


def _skewed_data(rng):
    n, d = int(rng.choice([30, 150, 150, 600])), int(rng.choice([1, 2, 2, 3, 5, 12]))
    logs = rng.standard_normal((n, d))
    X = np.exp(logs * rng.choice([1, 2, 2, 3])) * 10.0 ** rng.choice([0, 0, 1, 2, 4], d)
    targets = logs @ rng.standard_normal(d) / d**0.5 + rng.choice([0.3, 1]) * rng.standard_normal(n)
    weights = np.ones(n)
    weights[rng.integers(n, size=rng.choice([0, 1, 3, 3, 10]))] = 10 ** rng.uniform(2, 7)
    return X, targets, weights


def _away_from_zero(rng, d):
    """A name and a constraint."""
    size, held = 10 ** rng.uniform(-1, 1), rng.permutation(d)[: rng.integers(1, 3)].tolist()
    limits = dict.fromkeys(held, size)
    return [
        ("fixed", CoefBounds(limits, limits)),
        ("lower bounds", CoefBounds(limits)),
        ("a sum", CoefConstraint(np.ones((1, d)), lower=[size], upper=[size])),
        ("rows", CoefConstraint(rng.standard_normal((min(d, 2), d)), lower=np.full(min(d, 2), size))),
    ][rng.integers(4)]


def excluded_origin_problem(kind, rng):
    X, targets, weights = _skewed_data(rng)
    name, constraint = _away_from_zero(rng, X.shape[1])
    settings = {"l1_ratio": rng.choice([0, 0, 0, 1]), "fit_intercept": bool(rng.random() < 0.75)}
    if kind is QuantileRegressor:
        y, settings = targets, settings | {"alpha": rng.choice([0, 0.01]), "quantile": rng.choice([0.5, 0.9])}
    else:
        y, settings = targets > np.median(targets), settings | {"C": rng.choice([1, np.inf])}
    traits = [f"{len(X)} x {X.shape[1]}", name, *(f"{key}={value}" for key, value in settings.items())]
    return kind(constraints=constraint, **settings), X, y, weights, traits


def _trial(kind, rng):
    return judge(*excluded_origin_problem(kind, rng))


TRIALS = {
    "logistic-off-origin": partial(_trial, LogisticRegression),
    "hinge-off-origin": partial(_trial, HingeClassifier),
    "quantile-off-origin": partial(_trial, QuantileRegressor),
}
