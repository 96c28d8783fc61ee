"""Every model, on every storage, reaches the dense fit's objective with a true bound."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold

import fastlin
from fastlin import Ball, CoefBounds, CoefConstraint, Ellipsoid

from .problems import dask_arrays, dask_frames, labels, mostly_zeros, objective, untidy_csr

NARROW, WIDE = (240, 8, 0.4), (150, 600, 0.04)


def penalised(d):
    return [
        fastlin.LogisticRegression(),
        fastlin.LogisticRegression(C=300, fit_intercept=False),
        fastlin.LogisticRegression(C=3, l1_ratio=1, class_weight="balanced"),
        fastlin.LogisticRegression(l1_ratio=0.5),
        fastlin.HingeClassifier(),
        fastlin.HingeClassifier(C=0.3, l1_ratio=1),
        fastlin.QuantileRegressor(quantile=0.3, alpha=0.01, l1_ratio=0),
        fastlin.QuantileRegressor(quantile=0.8, alpha=0.02, fit_intercept=False),
        fastlin.Ridge(),
        fastlin.RidgeCV(cv=3),
        fastlin.Lasso(alpha=0.01),
        fastlin.ElasticNet(alpha=0.02, positive=True),
        fastlin.ElasticNet(alpha=0.05, l1_ratio=0),
        fastlin.Lasso(alpha=0.03, penalty_factor=np.resize([1.0, 0, 0, 0, 0, 2, *[1] * 200], d)),
        fastlin.LassoCV(alphas=8, eps=0.05, cv=3),
        fastlin.ElasticNetCV(alphas=5, eps=0.05, cv=KFold(3, shuffle=True, random_state=0), fit_intercept=False),
    ]


NEEDS_FEW_COLUMNS = [
    fastlin.LogisticRegression(C=np.inf),
    fastlin.LogisticRegression(constraints=[Ball(1), CoefBounds(lower=-0.1)]),
    fastlin.HingeClassifier(C=np.inf, constraints=Ellipsoid(np.diag(np.arange(1.0, 9)))),
    fastlin.QuantileRegressor(),
    fastlin.QuantileRegressor(constraints=CoefConstraint([{0: 1, 2: 1}], lower=1, upper=1)),
    fastlin.Ridge(alpha=0),
    fastlin.RidgeCV(),
    fastlin.BayesianRidge(),
]


def memory_mapped(folder, X, *rest):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r"), *rest


IN_MEMORY = {
    "csr": lambda _, X, *rest: (sparse.csr_array(X), *rest),
    "csc": lambda _, X, *rest: (sparse.csc_matrix(X), *rest),
    "coo": lambda _, X, *rest: (sparse.coo_array(X), *rest),
    "untidy": lambda _, X, *rest: (untidy_csr(X), *rest),
    "memmap": memory_mapped,
}
STORAGES = IN_MEMORY | {"dask array": lambda _, *data: dask_arrays(*data), "dask frame": lambda _, *d: dask_frames(*d)}
MODELS = {NARROW: penalised(NARROW[1]) + NEEDS_FEW_COLUMNS, WIDE: penalised(WIDE[1])}
GRID = [
    pytest.param(size, k, storage, id=f"{size[1]}-{type(model).__name__}{k}-{storage}")
    for size, storages in ((NARROW, STORAGES), (WIDE, IN_MEMORY))
    for k, model in enumerate(MODELS[size])
    for storage in storages
]


@cache
def dense_fit(size, k):
    (X, y, weights), model = mostly_zeros(*size), MODELS[size][k]
    data = X, labels(y) if is_classifier(model) else y, weights
    return clone(model).fit(*data), data


@pytest.mark.parametrize(("size", "k", "storage"), GRID)
def test_storage_does_not_change_the_optimum(size, k, storage, tmp_path):
    dense, data = dense_fit(size, k)
    stored = STORAGES[storage](tmp_path, *data)
    model = clone(dense).fit(*stored)
    best, result = objective(dense, *data), model.result_
    assert result.status == "optimal"
    assert objective(model, *data) == pytest.approx(result.objective, rel=1e-10)
    assert result.objective == pytest.approx(best, rel=1e-8)
    assert result.bound <= best * (1 + 1e-12)
    np.testing.assert_allclose(model.feature_std_, dense.feature_std_, atol=1e-9)
    for name in ("mse_path_", "cv_scores_"):
        np.testing.assert_allclose(getattr(model, name, 0), getattr(dense, name, 0), rtol=1e-4)
    scores = getattr(model, "decision_function", model.predict)(stored[0])
    assert hasattr(scores, "dask") == storage.startswith("dask")
    np.testing.assert_allclose(np.asarray(scores), data[0] @ np.ravel(model.coef_) + model.intercept_, atol=1e-10)
