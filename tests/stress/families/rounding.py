"""A column that the others give up to rounding, in every convex model and storage."""

from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_classifier

import fastlin

from ..data import hard_data
from ..verdict import SOLVED, WRONG, fit_quietly, judge


def with_rounded_column(rng, X):
    """X in some dtype, with one more column, and what that is."""
    n, d = X.shape
    dtype, offset = [(np.float32, 10 ** rng.uniform(0, 2)), (float, 10 ** rng.uniform(3, 9))][rng.integers(2)]
    X, terms = X.astype(dtype), rng.permutation(d)[: rng.integers(1, 4)]
    total = X[:, terms] @ rng.uniform(0.5, 2, terms.size).astype(dtype)
    size = 10 ** rng.uniform(-3, 9)
    size *= 4 if 2**22.5 < size < 2**24.1 else 1  # where every float32 is a whole number, and so counts as exact
    name, column = [
        ("shares", rng.dirichlet(np.ones(5), n).astype(dtype).sum(axis=1) * dtype(size)),
        ("a shifted copy", X[:, 0] + dtype(offset * X[:, 0].std())),
        ("a shifted sum", total + dtype(offset * total.std())),
    ][rng.integers(3)]
    return np.c_[X, column], f"{name} in {np.dtype(dtype)}"


def _columns(rng):
    data = hard_data(rng, rows=(60, 200, 600), columns=(1, 2, 5, 12), noises=(0.3, 1, 5))
    X = rng.standard_normal(data.X.shape) if rng.random() < 0.5 else rng.lognormal(size=data.X.shape)
    X *= 10 ** rng.uniform(-4, 4, X.shape[1]) if rng.random() < 0.4 else 1
    targets = X / X.std(axis=0) @ rng.standard_normal(X.shape[1]) / X.shape[1] ** 0.5 + rng.standard_normal(len(X))
    weights = None if data.weights is None else rng.exponential(size=len(X))
    return data._replace(X=X, targets=targets, weights=weights, traits=data.traits[:1])


def _model(kind, rng):
    is_free = rng.random() < 0.6
    if kind is fastlin.ElasticNet:
        weak = {"alpha": 1e-12, "l1_ratio": rng.choice([0, 0.5, 1])}
        return kind(alpha=0) if is_free else kind(positive=rng.random() < 0.5, **weak), is_free
    penalty = {"C": np.inf if is_free else 1e6} if is_classifier(kind()) else {"alpha": 0 if is_free else 1e-9}
    if not is_free and "constraints" in kind().get_params():
        penalty["constraints"] = [None, fastlin.Ball(1e4), fastlin.CoefBounds({0: 0})][rng.integers(3)]
    return kind(**penalty), is_free


def rounded_trial(kind, rng):
    data = _columns(rng)
    X, trait = with_rounded_column(rng, data.X)
    y, (model, is_free) = data.labels(rng) if is_classifier(kind()) else data.targets, _model(kind, rng)
    store = [np.asarray, np.asarray, pd.DataFrame, sparse.csr_array, partial(da.from_array, chunks=(len(X) // 3, -1))]
    stored = store[rng.choice(5, p=[0.3, 0.25, 0.2, 0.2, 0.05])](X)
    verdict = judge(model, stored, y, data.weights, [*data.traits, trait, type(stored).__name__, str(model)])
    if verdict.kind != SOLVED or not is_free or model.result_.status != "optimal":
        return verdict
    # The last column adds nothing, so the fit without it is an answer that owes nothing to the search for ties.
    without = fit_quietly(clone(model), X[:, :-1].astype(float), y, data.weights).result_.objective
    if not np.isclose(model.result_.objective, without, rtol=1e-4, atol=1e-9):
        return verdict._replace(kind=WRONG, details=f"{verdict.details}, but {without} without the column")
    return verdict


TRIALS = {
    "rounded-logistic": partial(rounded_trial, fastlin.LogisticRegression),
    "rounded-hinge": partial(rounded_trial, fastlin.HingeClassifier),
    "rounded-quantile": partial(rounded_trial, fastlin.QuantileRegressor),
    "rounded-ridge": partial(rounded_trial, fastlin.Ridge),
    "rounded-net": partial(rounded_trial, fastlin.ElasticNet),
}
