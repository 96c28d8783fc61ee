"""Least squares with every penalty, and the solvers for many sparse columns."""

import warnings
from functools import partial
from unittest import mock

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, ShuffleSplit

import fastlin
from fastlin._solvers import choose

from ..data import hard_data
from ..verdict import FAULTS, NOT_FINITE, UNPROVEN, WRONG, Verdict, fit_quietly, judge

_WIDE = {"rows": (6, 20, 40), "columns": (101, 130)}


def _judge(kind, settings, data, y, rng):
    settings["fit_intercept"] = rng.random() < 0.85
    shown = [f"{name}={value if np.ndim(value) == 0 else '...'}" for name, value in settings.items()]
    model = kind(**settings)
    return model, judge(model, data.X, y, data.weights, [*data.traits, *shown])


def _net_settings(rng, d):
    factors = rng.choice([0, 0.5, 1, 1, 1, 1, 1, 10], d) if rng.random() < 0.25 else None
    return {"l1_ratio": rng.choice([0.05, 0.5, 1, 1]), "positive": rng.random() < 0.25, "penalty_factor": factors}


def ridge_trial(rng):
    data = hard_data(rng)
    settings = {"alpha": rng.choice([0, 1e-6, 1, 1, 1e4])}
    return _judge(fastlin.Ridge, settings, data, data.scaled_targets(rng), rng)[1]


def bayesian_trial(rng):
    data = hard_data(rng)
    y = data.scaled_targets(rng)
    names = ["prior_variance", "noise_variance"]
    settings = {name: 10 ** rng.uniform(-3, 3) * (y.var() or 1) for name in names if rng.random() < 0.2}
    if data.weights is not None:  # which count observations, and the noise needs more than one
        data = data._replace(weights=data.weights * max(1, 2 / data.weights.sum()))
    model, verdict = _judge(fastlin.BayesianRidge, settings, data, y, rng)
    is_finite = np.isfinite(model.predict(data.X, return_std=True)).all() and np.isfinite(model.sigma_).all()
    return verdict if is_finite else verdict._replace(kind=NOT_FINITE)


def _with_scores(verdict, scores):
    return verdict if np.isfinite(scores).all() else verdict._replace(kind=NOT_FINITE)


def _splitter(rng):
    return [3, KFold(3, shuffle=True, random_state=0), ShuffleSplit(2, test_size=0.3, random_state=0)][rng.integers(3)]


def _error_of_refits(model, data, y):
    weights = np.ones(len(y)) if data.weights is None else data.weights
    scores = [fit_quietly(model, data.X, y, weights * kept).predict(data.X) for kept in 1 - np.eye(len(y))]
    return np.average((y - np.diag(scores)) ** 2, weights=weights)


def ridge_cv_trial(rng):
    data = hard_data(rng, rows=(9, 20, 60, 200, 600))
    y = data.scaled_targets(rng)
    cv = _splitter(rng) if rng.random() < 0.4 and np.unique(y).size == y.size else None
    settings = {"alphas": 10 ** rng.uniform(-4, 4, 3), "cv": cv}
    model, verdict = _judge(fastlin.RidgeCV, settings, data, y, rng)
    if cv is None and len(y) <= 20 and verdict.kind not in FAULTS:
        refitted = _error_of_refits(fastlin.Ridge(alpha=model.alpha_, fit_intercept=model.fit_intercept), data, y)
        if not np.isclose(-model.best_score_, refitted, rtol=1e-4, atol=1e-10 * np.mean(y**2)):
            return Verdict(WRONG, f"{verdict.details} score {model.best_score_}, but {-refitted} by refits")
    return _with_scores(verdict, model.cv_scores_)


def net_trial(sizes, rng):
    data = hard_data(rng, **sizes)
    y, settings = data.scaled_targets(rng), _net_settings(rng, data.X.shape[1])
    settings["alpha"] = rng.choice([0, 1e-4, 1e-4, 0.01, 0.01, 0.1, 1]) * (y.std() if rng.random() < 0.7 else 1)
    settings["l1_ratio"] *= rng.random() > 0.1
    return _judge(fastlin.ElasticNet, settings, data, y, rng)[1]


def wide_net_trial(rng):
    """The working sets, on few enough columns for cvxpy to be quick."""
    with mock.patch.object(choose, "FEW_COLUMNS", 0):
        return net_trial(_WIDE, rng)


def net_cv_trial(rng):
    """The fits in the folds must be proven too."""
    data = hard_data(rng, **_WIDE if rng.random() < 0.15 else {})
    y, settings = data.scaled_targets(rng), _net_settings(rng, data.X.shape[1])
    settings |= {"alphas": 10, "cv": _splitter(rng), "rule": rng.choice(["min", "1se"])}
    model, verdict = _judge(fastlin.ElasticNetCV, settings, data, y, rng)
    try:
        with warnings.catch_warnings(action="error", category=ConvergenceWarning):
            model.fit(data.X, y, data.weights)
    except ConvergenceWarning as warning:
        verdict = verdict if verdict.kind in FAULTS else Verdict(UNPROVEN, f"{verdict.details} {warning}")
    return _with_scores(verdict, model.mse_path_)


def _sparse_settings(kind, rng, data):
    if kind is fastlin.LogisticRegression or kind is fastlin.HingeClassifier:
        ratios = [0, 0, 0.5, 1] if kind is fastlin.LogisticRegression else [0, 0, 0, 1]
        return data.labels(rng), {"C": rng.choice([1e-3, 1, 1, 100]), "l1_ratio": rng.choice(ratios)}
    y = data.scaled_targets(rng)
    if kind is fastlin.Ridge:
        return y, {"alpha": rng.choice([1e-4, 1, 1, 1e4])}
    return y, _net_settings(rng, data.X.shape[1]) | {"alpha": rng.choice([1e-4, 0.01, 0.1, 1]) * (y.std() or 1)}


def sparse_trial(kind, rng):
    """The methods for many columns, on few enough for cvxpy to be quick. Some columns stay full."""
    data = hard_data(rng, rows=(6, 20, 60, 200), columns=(2, 5, 12, 40, 80))
    is_stored = rng.random(data.X.shape) < rng.choice([0.03, 0.1, 0.3, 1], data.X.shape[1])
    data = data._replace(X=sparse.csr_array(data.X * is_stored))
    y, settings = _sparse_settings(kind, rng, data)
    with mock.patch.object(choose, "MOST_GRAM_COLUMNS", 0):
        return _judge(kind, settings, data, y, rng)[1]


TRIALS = {
    "ridge": ridge_trial,
    "ridge-cv": ridge_cv_trial,
    "bayesian": bayesian_trial,
    "net": partial(net_trial, {}),
    "wide-net": wide_net_trial,
    "net-cv": net_cv_trial,
    "sparse-logistic": partial(sparse_trial, fastlin.LogisticRegression),
    "sparse-hinge": partial(sparse_trial, fastlin.HingeClassifier),
    "sparse-ridge": partial(sparse_trial, fastlin.Ridge),
    "sparse-net": partial(sparse_trial, fastlin.ElasticNet),
}
