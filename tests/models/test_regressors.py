"""What every regressor promises, on ordinary and on hard input."""

import pickle
import tracemalloc
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastlin
from bench import datasets
from fastlin import (
    BayesianRidge,
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    QuantileRegressor,
    Ridge,
    RidgeCV,
    reference,
)

from ..helpers import noisy_targets

PLAIN = [
    QuantileRegressor(),
    QuantileRegressor(quantile=0.8, alpha=0.02, l1_ratio=0.5),
    Ridge(),
    Ridge(alpha=0),
    BayesianRidge(),
    ElasticNet(alpha=0.1),
    Lasso(alpha=0.05),
]
ALL = [*PLAIN, RidgeCV(), RidgeCV(cv=3), LassoCV(alphas=10), ElasticNetCV(alphas=5, l1_ratio=[0.2, 0.9])]


def each(models):
    return lambda test: pytest.mark.parametrize("make", [partial(clone, m) for m in models], ids=map(repr, models))(
        test
    )


@parametrize_with_checks(
    [QuantileRegressor(), Ridge(), RidgeCV(), BayesianRidge(), ElasticNet(), Lasso(), ElasticNetCV(), LassoCV()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each(PLAIN)
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("name", datasets.REGRESSION)
def test_real_sets(make, name, scaled):
    X, y = datasets.regression(name)
    X = datasets.standardised(X) if scaled else X
    assert make().fit(X, y).result_.status == "optimal"
    few = np.random.default_rng(0).permutation(len(y))[: 1000 if X.shape[1] < 50 else 200 if X.shape[1] < 100 else 25]
    assert reference.check(make().fit(X[few], y[few]), X[few], y[few]).ok


@each(PLAIN)
@pytest.mark.parametrize("d", [5, 410])
def test_a_weight_is_a_number_of_copies(make, d):
    X, y = noisy_targets(61, d)
    counts = np.random.default_rng(0).integers(5, size=len(y))
    spoilt = np.where(counts[:, None] > 0, X, np.nan), np.where(counts > 0, y, np.inf)
    weighted, repeated = make().fit(*spoilt, counts), make().fit(X.repeat(counts, 0), y.repeat(counts))
    assert weighted.result_.objective == pytest.approx(repeated.result_.objective, rel=1e-8, abs=1e-12)
    np.testing.assert_allclose(weighted.predict(X[counts > 0]), repeated.predict(X[counts > 0]), atol=1e-6)


@each(ALL)
@pytest.mark.parametrize(
    "change",
    [
        lambda X: np.c_[X[:, 0] > 0, 1e3 + 400 * X[:, 1], 5e4 + 2e4 * X[:, 2]],
        lambda X: X + np.array([1e9, 0, 0, 0, 0]),
        lambda X: np.c_[X, 0 * X[:, 0], 0 * X[:, 0] + 0.1, X[:, 1]],
        lambda X: np.c_[X[:, 1:], np.eye(3)[np.digitize(X[:, 0], [-0.5, 0.5])]],
        lambda X: np.c_[X, 5000.1 + X[:, 0] + X[:, 1]],
        lambda X: np.c_[X, np.where(np.arange(len(X)) < 20, X[:, 0], 0.7)],
        lambda X: X[:, :1],
    ],
    ids=[
        "unscaled",
        "far from 0",
        "zero, constant and twin",
        "all dummies",
        "a sum",
        "constant in a fold",
        "one column",
    ],
)
def test_awkward_columns_reach_the_optimum_without_a_warning(make, change):
    X, y = noisy_targets(401)
    model = make().fit(change(X), y)
    assert reference.check(model, change(X), y).ok
    assert np.abs(model.coef_).max() < 10


@each(ALL)
@pytest.mark.parametrize("d", [5, 410])
def test_constant_y(make, d):
    model = make().fit(noisy_targets(30, d)[0], np.full(30, 0.1), np.linspace(1, 2, 30))
    assert (np.abs(model.coef_).max(), model.intercept_, model.result_.gap) == (0, 0.1, 0)


@each(ALL)
@pytest.mark.parametrize("shape", [(3001, 5), (20, 410)])
def test_storage_does_not_matter(make, shape):
    X, y = noisy_targets(*shape)
    X = np.round(4 * X)
    expected = make().fit(X, y)
    for stored in (
        np.asfortranarray(X, np.float32),
        X.astype(np.int8),
        X[::-1].copy()[::-1],
        pd.DataFrame(X).astype({0: "Int64"}),
    ):
        model = make().fit(stored, pd.Series(y, dtype="Float64"))
        np.testing.assert_allclose(model.predict(stored), expected.predict(X), rtol=1e-9, atol=1e-9)
        np.testing.assert_allclose(model.feature_std_, X.std(axis=0))
        np.testing.assert_array_equal(np.asarray(stored, dtype=float), X)


@each(ALL)
@pytest.mark.parametrize("d", [3, 410])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN or infinity in column 'x1'"), (-np.inf, "NaN"), (1e150, "Rescale")]
)
def test_bad_columns_are_refused_by_name(make, d, value, message):
    X, y = noisy_targets(20, d)
    X[7, 1] = value
    with pytest.raises(ValueError, match=message):
        make().fit(pd.DataFrame(X).add_prefix("x"), y)


@each(PLAIN)
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0], [1e-200]], [0, 1], "Rescale"),
        ([[0], [1]], [0, np.nan], "y holds missing"),
        ([[0], [1]], [0, None], "y holds missing"),
        ([[0], [1]], pd.Series(["1", "2"]), "y must hold real numbers"),
        ([[0], [1]], [[0, 1], [1, 0]], "1d array"),
        ([[0], [1]], [0, 1, 2], "inconsistent"),
    ],
)
def test_bad_input_is_refused(make, X, y, message):
    with pytest.raises(ValueError, match=message):
        make().fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        *(QuantileRegressor(quantile=value) for value in (0, 1, np.nan)),
        Ridge(alpha=-1),
        RidgeCV(alphas=[0, 1]),
        BayesianRidge(noise_variance=0),
        ElasticNet(l1_ratio=2),
        Lasso(penalty_factor=[1, 1]),
        Lasso(penalty_factor=[1, 1, 1, 1, -1]),
        LassoCV(rule="best"),
        LassoCV(cv=1),
        LassoCV(eps=0),
    ],
    ids=repr,
)
def test_bad_parameters_are_refused_by_name(model):
    with pytest.raises(ValueError, match=f"^{repr(model).split('(')[1].split('=')[0]} must"):
        model.fit(*noisy_targets())


@each([*ALL, LassoCV(cv=KFold(3, shuffle=True, random_state=0))])
def test_tall_fits_copy_nothing_and_ignore_the_thread_count(make):
    X, y = datasets.generated_targets(200_000, 70)
    serial = make().set_params(n_jobs=1).fit(X, y)
    tracemalloc.start()
    model = make().set_params(n_jobs=3).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5
    assert model.coef_.tobytes() == serial.coef_.tobytes()
    assert len(pickle.dumps(model)) < 60_000


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (partial(fastlin.lasso_path, alphas=10**9), (20, 5)),
        (LassoCV(alphas=10**9).fit, (20, 5)),
        (RidgeCV(alphas=np.ones(10**5)).fit, (20, 5)),
        (Lasso().fit, (5001, 5000)),
        (Ridge().fit, (1000, 100_000)),
        (Lasso().fit, (1000, 100_000)),
        (partial(fastlin.augment_to_lasso, l2=1.0), (2, 100_000)),
        (lambda X, y: BayesianRidge().fit(X, y).sigma_, (3, 20_000)),
    ],
)
def test_what_memory_cannot_hold_is_refused_before_it_is_allocated(call, shape, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    X = np.broadcast_to(np.arange(shape[0], dtype=np.float32)[:, None], shape)
    tracemalloc.start()
    with pytest.raises(MemoryError, match="GB is free"):
        call(X, np.arange(shape[0]) % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**8


def test_reports():
    X, y = noisy_targets()
    model = Lasso(alpha=0.5).fit(pd.DataFrame(X, columns=list("abcde")), y)
    predicted, frame = X @ model.coef_ + model.intercept_, pd.DataFrame(X, columns=list("abcde"))
    expected = {
        "mae": np.abs(y - predicted).mean(),
        "rmse": np.sqrt(np.mean((y - predicted) ** 2)),
        "r2": metrics.r2_score(y, predicted),
    }
    assert fastlin.evaluate(model, frame, y).to_dict() == pytest.approx(expected)
    assert fastlin.summary(model)["share"].idxmax() == "a"


@each(PLAIN)
def test_the_reference_check_can_fail(make):
    X, y = noisy_targets()
    assert not reference.check(make().fit(X[1:], y[1:]), X, y).ok


@pytest.mark.parametrize("seed", range(20))
def test_a_column_of_zeros_changes_no_leave_one_out_error(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.standard_normal((9, 4)), rng.standard_normal(9), 10 ** rng.uniform(-5, 5, 9)
    model = fastlin.RidgeCV(alphas=np.logspace(-2, 3, 30), fit_intercept=seed % 2 == 0)
    expected = model.fit(X, y, weights).cv_scores_
    np.testing.assert_allclose(model.fit(np.insert(X, 1, 0, axis=1), y, weights).cv_scores_, expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_one_large_column_of_a_wide_x_leaves_the_left_out_errors_those_of_refits(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((9, 12)) * np.append(np.ones(11), 3e4), rng.standard_normal(9)
    model = fastlin.RidgeCV(alphas=np.logspace(-3, 1, 30)).fit(X, y)
    refits = [fastlin.Ridge(alpha=model.alpha_).fit(X, y, kept).predict(X) for kept in 1 - np.eye(9)]
    assert -model.best_score_ == pytest.approx(np.mean((y - np.diag(refits)) ** 2), rel=1e-5)
