"""Penalty factors and warm starts for the Newton solvers, and constraints for least squares."""

from contextlib import nullcontext
from functools import partial
from unittest import mock

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

import fastlin
from fastlin._solvers import choose

from ..data import hard_data
from ..verdict import fit_quietly, judge
from .newton import random_constraints


def factors_trial(kind, rng):
    is_sparse = rng.random() < 0.25
    data = hard_data(rng, rows=(20, 60, 200), columns=(2, 5, 12, 40, 80))
    X, d, model = data.X, data.X.shape[1], kind(l1_ratio=rng.choice([0, 0.5, 1]), fit_intercept=rng.random() < 0.85)
    if is_classifier(model):
        y, model.C = data.labels(rng), rng.choice([1e-3, 1, 1, 100])
    else:
        y, model.alpha = data.scaled_targets(rng), rng.choice([1e-4, 0.01, 1])
    if rng.random() < 0.8:
        model.penalty_factor = rng.choice([0.01, 0.5, 1, 1, 1, 100], d) * (rng.random(d) > rng.choice([0, 0.1]))
    if is_sparse:
        X = sparse.csr_array(X * (rng.random(X.shape) < rng.choice([0.1, 0.3, 1], d)))
    elif rng.random() < 0.5:
        model.constraints = random_constraints(rng, d)
    with mock.patch.object(choose, "MOST_GRAM_COLUMNS", 0) if is_sparse else nullcontext():
        if rng.random() < 0.5:
            fit_quietly(model.set_params(warm_start=True), X, y, rng.exponential(size=len(y)))
        shown = {name: value for name, value in model.get_params().items() if np.isscalar(value)}
        has_zero = model.penalty_factor is not None and not model.penalty_factor.all()
        return judge(model, X, y, data.weights, [*data.traits, f"{is_sparse=}, {has_zero=}, {shown}"])


def constrained_squares_trial(rng):
    data = hard_data(rng)
    y, d = data.scaled_targets(rng), data.X.shape[1]
    if rng.random() < 0.5:
        model = fastlin.Ridge(alpha=rng.choice([0, 1e-6, 1, 1e4]))
    else:
        model = fastlin.ElasticNet(l1_ratio=rng.choice([0.5, 1]), positive=rng.random() < 0.2)
        model.alpha = rng.choice([1e-4, 0.01, 0.1]) * (y.std() or 1)
    model.set_params(constraints=random_constraints(rng, d) or fastlin.Ball(10), fit_intercept=rng.random() < 0.85)
    shared = 10 ** rng.uniform(2, 5) * rng.standard_normal((len(y), 1)) * (rng.random() < 0.1)
    X = data.X + shared * data.X.std(axis=0)
    return judge(model, X, y, data.weights, [*data.traits, f"alpha={model.alpha}, shared={shared.std():.0g}"])


TRIALS = {
    "logistic-factors": partial(factors_trial, fastlin.LogisticRegression),
    "hinge-factors": partial(factors_trial, fastlin.HingeClassifier),
    "quantile-factors": partial(factors_trial, fastlin.QuantileRegressor),
    "constrained-squares": constrained_squares_trial,
}
