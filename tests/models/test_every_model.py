"""Hard input that reaches every estimator, whatever its family. Each family's file has the rest."""

import multiprocessing
import os
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastlin as fl

from ..helpers import noisy_targets, quiet_fit
from ..storage.problems import untidy_csr

MODELS = [
    fl.AdaBoostClassifier(n_estimators=5),
    fl.HardMarginClassifier(),
    fl.HingeClassifier(),
    fl.LogisticRegression(),
    fl.MinErrorClassifier(),
    fl.BayesianRidge(),
    fl.ElasticNet(alpha=0.1),
    fl.ElasticNetCV(alphas=5, cv=3),
    fl.Lasso(alpha=0.1),
    fl.LassoCV(alphas=5, cv=3),
    fl.QuantileRegressor(),
    fl.Ridge(),
    fl.RidgeCV(),
]
CLASSIFIERS = [model for model in MODELS if is_classifier(model)]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


def taking(parameter):
    return each([model for model in MODELS if parameter in model.get_params()])


def data_for(model, n=41):
    """Small whole numbers, with a flag last. The search for the fewest errors gets two of them to find."""
    X, y = noisy_targets(n, 4)
    X = np.c_[np.round(8 * X[:, :3]), X[:, 3] > 0]
    if isinstance(model, fl.HardMarginClassifier | fl.MinErrorClassifier):
        flipped = (np.arange(n) < 2) & isinstance(model, fl.MinErrorClassifier)
        return X, (X[:, :3].sum(axis=1) > 1) ^ flipped
    return X, y > 3 if is_classifier(model) else y


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def fitted_scores(model, X, y, weights=None):
    return scores(clone(model).fit(X, y, weights), X)


def test_no_public_estimator_is_left_out():
    public = {kind for name in fl.__all__ if isinstance(kind := getattr(fl, name), type)}
    assert {kind for kind in public if issubclass(kind, BaseEstimator)} == set(map(type, MODELS))


@taking("alphas")
def test_a_weight_is_a_number_of_copies_when_the_copies_share_a_fold(model):
    X, y = data_for(model)
    counts, folds = np.random.default_rng(0).integers(5, size=len(y)), list(KFold(3).split(X))
    origin = np.arange(len(y)).repeat(counts)
    repeated_folds = [[np.flatnonzero(np.isin(origin, rows)) for rows in fold] for fold in folds]
    weighted = clone(model).set_params(cv=folds).fit(X, y, counts)
    repeated = clone(model).set_params(cv=repeated_folds).fit(X[origin], y[origin])
    assert weighted.alpha_ == pytest.approx(repeated.alpha_)
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-9)


@each(CLASSIFIERS)
def test_classes_of_equal_weight_are_balanced_already(model):
    X, y, weights = np.arange(10.0)[:, None], np.arange(10) == 9, [1] * 9 + [9]
    balanced = clone(model).set_params(class_weight="balanced")
    np.testing.assert_allclose(fitted_scores(balanced, X, y, weights), fitted_scores(model, X, y, weights), atol=1e-7)


@each(CLASSIFIERS)
@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([1, 1, 1, 1], None, "only one class"),
        ([0, 0, 1, 1], [1, 1, 0, 0], "one class"),
        ([0, 1, 2, 1], None, "3 class"),
    ],
)
def test_other_than_two_classes_are_refused(model, y, weights, message):
    with pytest.raises(ValueError, match=message):
        clone(model).fit([[0], [1], [2], [3]], y, weights)


@each(MODELS)
def test_malformed_input_is_refused_with_its_cause(model):
    X, y = data_for(model)
    frame = pd.DataFrame(X, columns=list("abcd"))
    faults = {
        "negative, but row 3": (X, y, np.where(np.arange(len(y)) == 3, -1, 1)),
        "0 sample": (X[:0], y[:0]),
        "X and y have inconsistent": (X, y[1:]),
        "X and sample_weight have inconsistent": (X, y, np.ones(3)),
        "not numbers in column 'b'.*OneHotEncoder": (frame.assign(b="text"), y),
        "infinity in column 'c'": (frame.assign(c=np.where(X[:, 3], np.inf, 0)), y),
    }
    if not isinstance(model, fl.AdaBoostClassifier):
        faults["NaN or infinity in columns 'a', 'd'.*SimpleImputer"] = frame.assign(a=np.nan, d=np.nan), y
    for message, data in faults.items():
        with pytest.raises(ValueError, match=message):
            clone(model).fit(*data)
    with pytest.raises(ValueError, match="same order"):
        clone(model).fit(frame, y).predict(frame[list("bacd")])


@each(MODELS)
@pytest.mark.parametrize("x", [1e150, 1e-200])
def test_an_extreme_value_gives_a_finite_fit_or_asks_for_rescaling(model, x):
    X, y = [[0], [x]], [0, 1]
    model = clone(model).set_params(cv=2) if isinstance(model, fl.ElasticNetCV | fl.LassoCV) else clone(model)
    if isinstance(model, fl.AdaBoostClassifier):
        assert list(model.fit(X, y).predict(X)) == y
    else:
        with pytest.raises(ValueError, match="Rescale"):
            model.fit(X, y)


@each([fl.HardMarginClassifier(), fl.MinErrorClassifier(), fl.AdaBoostClassifier()])
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * [50, 2500, 1, 1] + [1e3, 5e4, 0, 0],
        lambda X: X + np.array([1e9, 0, 0, 0]),
        lambda X: np.c_[X, 1 - X[:, 3], X[:, 0], 0 * X[:, 0], 0 * X[:, 0] + 0.7],
    ],
    ids=["unscaled", "far from 0", "all dummies, twin, zero and constant"],
)
def test_awkward_columns_do_not_hinder_the_searches(model, change):
    X, y = data_for(model)
    fitted = clone(model).fit(change(X), y)
    if isinstance(model, fl.HardMarginClassifier):
        assert fl.reference.check(fitted, change(X), y).ok
    else:
        assert fitted.score(change(X), y) == clone(model).fit(X, y).score(X, y)


def contents(X, *vectors):
    parts = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (np.asarray(X, dtype=float),)
    return [array.tobytes() for array in (*parts, *vectors)]


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


@each(MODELS)
@pytest.mark.parametrize("columns", [slice(None), slice(1)], ids=["four columns", "one column"])
def test_any_storage_gives_the_float64_fit_and_stays_unchanged(model, columns, tmp_path):
    X, y = data_for(model)
    if isinstance(model, fl.HardMarginClassifier):
        y = X[:, 0] > 0
    X, weights = X[:, columns], np.linspace(0.5, 2, len(y))
    expected = fitted_scores(model, X, y, weights)
    stores = [X.astype(np.int16), np.asfortranarray(X, np.float32), X.repeat(2, 1)[:, ::2], memory_mapped(X, tmp_path)]
    for stored in [*stores, pd.DataFrame(X).astype("Int64"), untidy_csr(X)]:
        before = contents(stored, y, weights)
        np.testing.assert_allclose(fitted_scores(model, stored, y, weights), expected, atol=1e-6)
        assert contents(stored, y, weights) == before
    flags = X > 0
    np.testing.assert_array_equal(*(scores(quiet_fit(clone(model), F, y), F) for F in (flags, flags * 1.0)))


@taking("max_iter")
@pytest.mark.parametrize("tol", [1e-8, 0.99])
def test_one_iteration_warns_exactly_when_the_gap_exceeds_tol(model, tol):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = clone(model).set_params(max_iter=1, tol=tol).fit(*data_for(model, 3000)).result_
    messages = [str(warning.message) for warning in caught if warning.category is ConvergenceWarning]
    assert (result.status == "optimal") == (result.gap <= tol)
    assert bool(messages) == (result.gap > tol)


def parallel_scores(model):
    """With enough rows for a pass to use its threads."""
    X, y = data_for(model, 60 if isinstance(model, fl.MinErrorClassifier) else 70_000)
    return fitted_scores(model, X, y).tobytes()


@each(MODELS)
def test_concurrent_fits_give_the_serial_bits_and_leave_the_random_state(model):
    state = pickle.dumps(np.random.get_bit_generator().state)
    serial = parallel_scores(clone(model).set_params(n_jobs=1))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(parallel_scores, [clone(model).set_params(n_jobs=2)] * 4)) == {serial}
    assert pickle.dumps(np.random.get_bit_generator().state) == state


@each(MODELS)
def test_a_search_in_other_processes_gives_the_serial_bits(model):
    data, grid = data_for(model, 60), {"n_jobs": [1, 2]}
    serial, parallel = (GridSearchCV(model, grid, cv=2, n_jobs=n, error_score="raise").fit(*data) for n in (1, 2))
    np.testing.assert_array_equal(serial.cv_results_["mean_test_score"], parallel.cv_results_["mean_test_score"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_child_fits_as_its_parent_does():
    in_parent = list(map(parallel_scores, MODELS))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(parallel_scores, MODELS).get(120) == in_parent


@each(MODELS)
def test_a_pickle_holds_no_numba_object_and_no_rows(model):
    X, y = data_for(model, 5000)
    stored = pickle.dumps(clone(model).fit(X, y))
    assert b"numba" not in stored
    assert len(stored) < len(y)


@taking("constraints")
def test_an_ellipsoid_off_the_origin_holds(model):
    X, y = data_for(model)
    ellipsoid = fl.Ellipsoid(np.eye(2), [-2, 0])
    w = np.ravel(quiet_fit(clone(model).set_params(constraints=ellipsoid), X[:, :2] / 100, y).coef_)
    assert (w[0] - 1) ** 2 + w[1] ** 2 <= 2 * (1 + 1e-9)


@each([fl.LogisticRegression(), fl.HingeClassifier(), fl.QuantileRegressor()])
def test_a_name_that_a_pipeline_prefixed_comes_with_the_fix(model):
    X, y = data_for(model)
    renaming = make_column_transformer((StandardScaler(), ["a", "b"])).set_output(transform="pandas")
    pipeline = make_pipeline(renaming, clone(model).set_params(constraints=fl.CoefBounds(lower={"a": 0})))
    with pytest.raises(ValueError, match=r"standardscaler__a.*verbose_feature_names_out=False"):
        pipeline.fit(pd.DataFrame(X, columns=list("abcd")), y)
