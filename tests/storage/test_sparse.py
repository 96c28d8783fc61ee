"""What is particular to sparse X."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

import fastlin
from bench.datasets import generated_text
from fastlin._solvers import choose

from ..helpers import quick, quiet_fit
from .problems import labels, mostly_zeros, objective, untidy_csr

LARGE_MODELS = [
    fastlin.LogisticRegression(),
    fastlin.LogisticRegression(C=1000),
    fastlin.LogisticRegression(l1_ratio=1),
    fastlin.HingeClassifier(),
    fastlin.QuantileRegressor(alpha=1e-3, l1_ratio=0),
    fastlin.Ridge(),
    fastlin.Lasso(alpha=2e-4),
]


@pytest.mark.parametrize("model", LARGE_MODELS, ids=str)
def test_a_million_columns_take_a_few_vectors_and_give_the_same_bits_on_any_threads(model):
    X, y = generated_text(5000, 1_000_000, 150)
    serial = clone(model).set_params(n_jobs=1).fit(X, y)
    tracemalloc.start()
    threaded = clone(model).set_params(n_jobs=3).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 8 * X.shape[1]
    assert serial.coef_.tobytes() == threaded.coef_.tobytes()
    assert objective(serial, X, y, np.ones(len(y))) == pytest.approx(serial.result_.objective, rel=1e-10)


@settings(quick, max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(LARGE_MODELS), st.floats(-2, 2), st.booleans())
def test_badly_scaled_columns_reach_the_dense_optimum(seed, model, size, intercept):
    rng = np.random.default_rng(seed)
    X, y, weights = mostly_zeros(int(rng.integers(30, 120)), 520, rng.choice([0.005, 0.05]), seed)
    X *= 10 ** (size + rng.uniform(-1, 1, 520) * rng.integers(2))
    data, model = (labels(y) if is_classifier(model) else y, weights), clone(model).set_params(fit_intercept=intercept)
    best = quiet_fit(clone(model), X, *data).result_.objective
    result = quiet_fit(model, sparse.csr_array(X), *data).result_
    assert result.bound <= best * (1 + 1e-10)
    assert result.objective == pytest.approx(best, rel=1e-8, abs=1e-13)


@pytest.mark.parametrize("model", [LARGE_MODELS[k] for k in (0, 2, 3, 5, 6)], ids=str)
def test_a_full_column_far_from_zero_costs_no_digits(model):
    X, y, weights = mostly_zeros(150, 600, 0.04)
    X[:, 2], y = X[:, 2].round(1) * 10, labels(y) if is_classifier(model) else y
    expected = clone(model).fit(X, y, weights).result_.objective
    X[:, 2] += 1e7
    model = clone(model).fit(sparse.csr_array(X), y, weights)
    assert objective(model, X, y, weights) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("model", [fastlin.Ridge(), fastlin.LassoCV(alphas=5)], ids=str)
def test_the_gram_matrix_of_stored_values_is_the_dense_one_on_any_threads(model):
    X = sparse.random_array((20_000, 100), density=0.05, format="csr", random_state=0)
    y, weights = X @ np.arange(100.0) + np.arange(20_000) % 7, np.arange(20_000) % 3
    serial, threaded = (clone(model).set_params(n_jobs=n_jobs).fit(X, y, weights).coef_ for n_jobs in (1, 3))
    assert serial.tobytes() == threaded.tobytes()
    np.testing.assert_allclose(serial, clone(model).fit(X.toarray(), y, weights).coef_, atol=1e-9)


@pytest.mark.parametrize("model", [LARGE_MODELS[k] for k in (1, 2, 3, 6)], ids=str)
def test_a_fit_cut_short_warns_and_keeps_a_true_bound(model):
    X, y, _ = mostly_zeros(150, 600, 0.04)
    y = labels(y) if is_classifier(model) else y
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        result = clone(model).set_params(max_iter=1).fit(sparse.csr_array(X), y).result_
    assert result.bound <= clone(model).fit(X, y).result_.objective < result.objective


def test_dense_x_past_the_limit_of_a_gram_matrix_takes_the_same_steps(monkeypatch):
    X, y, weights = mostly_zeros(100, 150, 1.0)
    models = [(fastlin.Ridge(), y), (fastlin.Lasso(alpha=0.1), y), (fastlin.HingeClassifier(), labels(y))]
    exact = [clone(model).fit(X, target, weights).result_ for model, target in models]
    monkeypatch.setattr(choose, "MAX_DIMENSION", 50)
    for (model, target), result in zip(models, exact, strict=True):
        assert model.fit(X, target, weights).result_.objective == pytest.approx(result.objective, rel=1e-8)
        assert model.result_.accesses != result.accesses


@pytest.mark.parametrize("options", [{}, {"fit_intercept": True, "positive": True}])
def test_the_path_is_the_dense_one(options):
    X, y, weights = mostly_zeros(150, 600, 0.04)
    (alphas, dense, _), (same, coefs, gaps) = (
        fastlin.enet_path(form(X), y, sample_weight=weights, alphas=30, eps=0.01, **options)
        for form in (np.asarray, sparse.csc_array)
    )
    np.testing.assert_allclose(same, alphas, rtol=1e-10)
    np.testing.assert_allclose(coefs, dense, atol=2e-3)
    assert not coefs[:, 0].any()
    assert gaps.max() < 1e-8 * np.mean(y**2)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("n", "d", "spread"), [(40, 80, 0), (100, 600, 0), (100, 600, 3)])
def test_the_hard_margin_is_the_dense_one(n, d, spread, intercept):
    X, y, weights = mostly_zeros(n, d, 0.3 if d < 100 else 0.05)
    X[:, 0], X[:, 10:15] = 1, X[:, 10:15] * 10**spread
    dense, model = (
        fastlin.HardMarginClassifier(fit_intercept=intercept).fit(A, labels(y), weights)
        for A in (X, sparse.csc_array(X))
    )
    assert model.result_.bound <= dense.result_.objective * (1 + 1e-10)
    assert np.square(model.coef_).sum() / 2 == pytest.approx(dense.result_.objective, rel=1e-8)
    assert (np.where(labels(y) == "yes", 1, -1) * model.decision_function(X))[weights > 0].min() > 1 - 1e-9
    np.testing.assert_allclose(model.dual_coef_ @ X[model.support_], model.coef_, atol=1e-7)


@pytest.mark.parametrize("n", [300])
def test_a_document_with_both_labels_is_proved_not_separable(n):
    X, y = generated_text(n, 100_000, 20)
    assert fastlin.HardMarginClassifier().fit(X, y).result_.status == "optimal"
    X, y = sparse.vstack([X, X[7]]), np.append(y, 1 - y[7])
    with pytest.raises(fastlin.NotSeparableError) as caught:
        fastlin.HardMarginClassifier().fit(X, y)
    assert abs((caught.value.weights * (2 * y - 1)[caught.value.rows]) @ X[caught.value.rows]).max() < 1e-9


@quick
@given(st.integers(0, 10**6), st.sampled_from([sparse.csr_array, sparse.csc_array, untidy_csr]))
def test_stumps_are_the_dense_ones(seed, form):
    rng = np.random.default_rng(seed)
    X = rng.choice([0, 0, 0, 0, 0, -2, -1, 1, 1.5, np.nan], (60, 12)) * (rng.random(12) < 0.8)
    y, weights = np.arange(60) % 3 == 0, np.r_[1, 1, rng.integers(3, size=58)]
    dense, model = (fastlin.AdaBoostClassifier(n_estimators=15).fit(A, y, weights) for A in (X, form(X)))
    for name in ("members_", "thresholds_", "signs_", "missing_votes_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(dense, name))
    np.testing.assert_allclose(model.decision_function(form(X)), dense.decision_function(X), atol=1e-12)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_any_format_and_dtype_is_read_and_left_unchanged(form, dtype):
    X, y, _ = mostly_zeros(40, 6, 0.4)
    stored = sparse.coo_array(X.astype(dtype)).asformat(form)
    np.testing.assert_allclose(fastlin.Ridge().fit(stored, y).coef_, fastlin.Ridge().fit(X.astype(dtype), y).coef_)
    np.testing.assert_array_equal(stored.toarray(), X.astype(dtype))


def test_untidy_indices_are_left_untidy():
    X, y, _ = mostly_zeros(40, 600, 0.1)
    stored, twin = untidy_csr(X), untidy_csr(X)
    fastlin.Ridge().fit(stored, y)
    for name in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(twin, name))


@pytest.mark.parametrize(
    ("form", "name", "at", "value", "message"),
    [
        ("csr", "indices", 3, 6, "outside 0 to 5"),
        ("csr", "indices", 3, -1, "outside 0 to 5"),
        ("csc", "indices", 3, 40, "outside 0 to 39"),
        ("coo", "col", 3, 6, "outside 0 to 5"),
        ("bsr", "indices", 3, 99, "outside"),
        ("csr", "indptr", 3, 0, "does not rise"),
        ("csc", "indptr", -1, 10**6, "runs past"),
    ],
)
@pytest.mark.parametrize("width", [np.int32, np.int64])
def test_broken_indices_are_refused(form, name, at, value, message, width):
    X, y, _ = mostly_zeros(40, 6, 0.4)
    model, broken = fastlin.Ridge().fit(X, y), sparse.coo_array(X).asformat(form)
    setattr(broken, name, getattr(broken, name).astype(width))
    getattr(broken, name)[at] = value
    for call in (lambda: model.fit(broken, y), lambda: model.predict(broken)):
        with pytest.raises(ValueError, match=f"broken sparse matrix.*{message}"):
            call()


@pytest.mark.parametrize("d", [8, 600])
@pytest.mark.parametrize("model", [*LARGE_MODELS, fastlin.AdaBoostClassifier()], ids=str)
def test_infinity_is_refused_by_column(model, d):
    X, y, _ = mostly_zeros(60, d, 0.3)
    model = quiet_fit(clone(model), X, y > 0)
    X[7, 6] = np.inf
    for call in (lambda: model.fit(sparse.csr_array(X), y > 0), lambda: model.predict(sparse.csr_array(X))):
        with pytest.raises(ValueError, match="infinity in column 6"):
            call()


@pytest.mark.parametrize("model", LARGE_MODELS, ids=str)
def test_a_matrix_with_no_values_gives_the_constant_model(model):
    model = quiet_fit(clone(model), sparse.csr_array((9, 600)), np.arange(9) % 2)
    assert not model.coef_.any()


@pytest.mark.parametrize(
    "model",
    [
        fastlin.LogisticRegression(C=np.inf),
        fastlin.LogisticRegression(constraints=fastlin.CoefBounds(lower=0)),
        fastlin.QuantileRegressor(),
        fastlin.Ridge(alpha=0),
        fastlin.Lasso(alpha=0),
        fastlin.RidgeCV(),
        fastlin.BayesianRidge(),
        fastlin.MinErrorClassifier(),
    ],
    ids=str,
)
def test_what_cannot_scale_is_refused_with_the_limit(model):
    with pytest.raises(ValueError, match="at most 5000 columns"):
        model.fit(sparse.eye_array(10, 1_000_000), np.arange(10) % 2)


def test_the_augmented_matrix_stays_sparse():
    X, y, _ = mostly_zeros(30, 8, 0.3)
    stacked = fastlin.augment_to_lasso(sparse.csr_array(X), y, 2.0)[0]
    np.testing.assert_array_equal(stacked.toarray(), np.vstack([X, 2**0.5 * np.eye(8)]))


@pytest.mark.parametrize("density", [0, 0.05, 0.3, 0.9])
def test_a_sparse_row_has_the_same_score_alone_and_among_others(density):
    rng = np.random.default_rng(0)
    model = fastlin.Ridge().fit(rng.standard_normal((40, 12)), rng.standard_normal(40))
    X = sparse.random_array((60, 12), density=density, format="csr", random_state=rng)
    np.testing.assert_allclose(model.predict(X), X.toarray() @ model.coef_ + model.intercept_, atol=1e-14)
    np.testing.assert_array_equal(model.predict(X), [model.predict(X[[i]])[0] for i in range(60)])
