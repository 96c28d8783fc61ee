"""What rounding left of a column is no feature, and a result is that of the model that is returned."""

import warnings
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

import fastlin as fl
from fastlin._input import tie_search
from fastlin._input.reading import as_table
from fastlin._input.table import ALL_ROWS
from fastlin._input.tie_search import find_ties

from .test_every_model import MODELS, data_for, each, scores

FREE = [
    fl.LogisticRegression(C=np.inf),
    fl.HingeClassifier(C=np.inf),
    fl.QuantileRegressor(),
    fl.Ridge(alpha=0),
    fl.Lasso(alpha=0),
]
WEAK = [
    fl.LogisticRegression(C=np.inf, constraints=fl.CoefBounds({0: 0})),
    fl.LogisticRegression(C=1e14),
    fl.Lasso(alpha=0, positive=True),
    fl.Lasso(alpha=1e-14),
    fl.LassoCV(alphas=[1e-14]),
    fl.RidgeCV(alphas=[1e-14]),
    fl.RidgeCV(alphas=[1e-14], cv=3),
    fl.BayesianRidge(prior_variance=1e14),
]
STORES = {
    "array": np.asarray,
    "frame": lambda X: pd.DataFrame(X).astype({0: float}),
    "polars": lambda X: pl.DataFrame(X).cast({"column_0": float}),
    "sparse": sparse.csr_array,
    "Dask": lambda X: da.from_array(X, (300, -1)),
}


def problem(model, n=800, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    y = X @ [2, 1, 3] + rng.standard_normal(n)
    return X, y > 3 if is_classifier(model) else y, rng.dirichlet(np.ones(4), n)


def fitted(model, X, y):
    model = clone(model).fit(X, y)
    return model.coef_.ravel(), model.result_.objective


@each(FREE + WEAK)
@pytest.mark.parametrize(("dtype", "size"), [(float, 1), (float, 1e18), (np.float32, 1)])
def test_a_sum_of_shares_gets_no_weight(model, dtype, size):
    X, y, shares = problem(model)
    X = X.astype(dtype)
    coef, objective = fitted(model, np.c_[X, shares.astype(dtype).sum(axis=1) * dtype(size)], y)
    without, expected = fitted(model, X, y)
    np.testing.assert_allclose(coef, [*without, 0], rtol=1e-5)
    assert objective == pytest.approx(expected, rel=1e-8)


@each(FREE)
@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(("dtype", "offset"), [(float, 1e5), (np.float32, 2)])
def test_a_shifted_copy_shares_the_weight_in_every_storage(model, store, dtype, offset):
    X, y, _ = problem(model)
    X = np.c_[X, X[:, 2] + offset].astype(dtype)
    without, expected = fitted(model, X[:, :3], y)
    model = clone(model).fit(stored := STORES[store](X), y)
    np.testing.assert_allclose(model.coef_.ravel(), [*without[:2], without[2] / 2, without[2] / 2], rtol=1e-3)
    assert model.result_.objective == pytest.approx(expected, rel=1e-6)
    report = fl.reference.check(model, stored, y)
    assert (report.ok, report.objective) == (True, pytest.approx(model.result_.objective, rel=1e-10))


@each(WEAK)
def test_a_weak_penalty_or_a_sign_lets_no_rounding_in(model):
    X, y, _ = problem(model)
    X = np.c_[X, X[:, 1] + X[:, 2]].astype(np.float32)
    model, plain = clone(model).fit(X, y), clone(model).fit(X[:, :3], y)
    assert np.abs(model.coef_).max() < 2 * np.abs(plain.coef_).max()
    np.testing.assert_allclose(scores(model, X), scores(plain, X[:, :3]), atol=1e-3)


@each(FREE)
def test_a_small_term_of_a_sum_keeps_its_own_coefficient(model):
    X, y, _ = problem(model)
    X *= [1e-5, 1, 1]
    X = np.c_[X, X[:, 0] + X[:, 1]].astype(np.float32)
    np.testing.assert_allclose(fitted(model, X, y)[1], fitted(model, X[:, :3], y)[1], rtol=1e-6)


@pytest.mark.parametrize("model", [fl.Ridge(alpha=0), fl.QuantileRegressor()], ids=str)
def test_a_wide_x_of_low_rank_is_not_interpolated_by_its_rounding(model):
    rng = np.random.default_rng(0)
    factors, y = rng.standard_normal((40, 4)), rng.standard_normal(40)
    X = (factors @ rng.standard_normal((4, 200))).astype(np.float32)
    assert fitted(model, X, y)[1] == pytest.approx(fitted(model, factors, y)[1], rel=1e-5)


def tied_count(X):
    table = as_table(X)
    ties = find_ties(lambda function: [function(table, ALL_ROWS)], table.shape, table.grain, True)
    return 0 if ties is None else ties.columns.size


@pytest.mark.parametrize("n", [30, 5000])
@pytest.mark.parametrize("seed", range(5))
def test_ties_are_told_from_real_differences(seed, n):
    rng = np.random.default_rng(seed)
    U, amounts = rng.random((n, 3)), rng.lognormal(8, 2, (n, 3))
    rare, is_coded = U * (rng.random((n, 3)) < min(200 / n, 0.6)), rng.random((n, 1)) < [0.05, 0.7][seed % 2]
    tied = [
        np.c_[amounts, U, amounts.sum(axis=1)],
        StandardScaler().fit_transform(np.c_[U + 1, (U + 1).sum(axis=1)].astype(np.float32)),
        np.c_[rare, rare.sum(axis=1), U],
        np.c_[U * [1e-9, 1e6, 1], U[:, 2] + 1e4],
    ]
    real = [
        np.c_[U[:, 1:], U[:, 0] + 1e6],
        np.where(is_coded, 999_999_999, U),
        np.c_[U, U[:, 2] + 2 + 0.01 * (np.arange(n) == 17)],
        np.c_[U[:, 1:], U[:, 2] + 1e-4 * U[:, 0]],
        np.c_[U[:, 1:], 8_000_000 + (U[:, 0] > 0.5)],
    ]
    assert [tied_count(X.astype(np.float32)) for X in tied + real] == [1] * len(tied) + [0] * len(real)


def test_inference_and_share_caps_name_tied_columns_as_collinear():
    X, y, shares = problem(fl.Ridge())
    for Z, names in ((np.c_[X, shares.sum(axis=1)], "3"), (np.c_[X, X[:, 0] + 2].astype(np.float32), "0.*3")):
        for model, targets in ((fl.Ridge(alpha=0), y), (fl.LogisticRegression(C=np.inf), y > 3)):
            with pytest.raises(ValueError, match=f"constant or collinear.*{names}"):
                fl.inference(model.fit(Z, targets), Z, targets)
        with pytest.raises(ValueError, match=f"constant or collinear.*{names}"):
            fl.QuantileRegressor(constraints=fl.MaxShare(1, 0.1)).fit(Z, y)


def test_rounding_separates_no_classes():
    x = np.random.default_rng(0).random(12).astype(np.float32)
    X = np.c_[x, x + np.float32(2)]
    y = X[:, 1].astype(float) - x > 2
    assert (
        fl.MinErrorClassifier().fit(X, y).result_.objective
        == fl.MinErrorClassifier().fit(X[:, :1], y).result_.objective
        > 0
    )
    with pytest.raises(ValueError, match=r"Rounding alone separates.*column 1"):
        fl.HardMarginClassifier().fit(np.c_[x, np.where(y, np.nextafter(1, 2), 1)], y)


@pytest.mark.parametrize("kind", [fl.Ridge, fl.Lasso])
@pytest.mark.parametrize(("offset", "closeness"), [(0, 1e-11), (1e12, 1), (1e6, 1e-6)])
def test_the_objective_is_that_of_the_coefficients_where_they_cancel(kind, offset, closeness):
    X, y, _ = problem(kind(), 60)
    X[:, 1] = X[:, 0] + closeness * X[:, 1]
    X, exact = X + offset, np.vectorize(Fraction)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = kind(alpha=0).fit(X, y)
    squares = float(((exact(y) - exact(X) @ exact(model.coef_) - Fraction(model.intercept_)) ** 2).sum())
    allowed = 1e-12 + 1e-15 / closeness  # the rounding of scores about the centre, which no float64 sum avoids
    assert model.result_.objective == pytest.approx(squares / (1 if kind is fl.Ridge else 120), rel=allowed)


@each(MODELS)
@pytest.mark.parametrize(
    "store",
    [np.asarray, np.ndarray.tolist, sparse.csr_array, lambda X: pd.DataFrame(X).astype({0: float}), pl.DataFrame],
)
def test_integers_that_float64_would_blur_are_refused(model, store):
    X, y = data_for(model)
    X = X.astype(np.int64)
    X[:, 1] += 2**60
    with pytest.raises(ValueError, match=r"integers past 2\*\*53 in column.*1"):
        clone(model).fit(store(X), y)


def test_time_stamps_in_nanoseconds_fit_but_are_not_searched():
    X, y, _ = problem(fl.Ridge())
    stamps = 1_700_000_000 * 10**9 + (X * 86_400e9).astype(np.int64)
    np.testing.assert_allclose(fl.Ridge(alpha=0).fit(stamps, y).coef_ * 86_400e9, fl.Ridge(alpha=0).fit(X, y).coef_)
    with pytest.raises(ValueError, match="integers past"):
        fl.HardMarginClassifier().fit(stamps, X[:, 0] > 0.5)


def amounts_and_fees(n=500):
    rng = np.random.default_rng(0)
    amounts = np.where(rng.random(n) < 0.5, 0, rng.lognormal(14, 0.5, n))
    fees = (amounts == 0) * (rng.random(n) < 0.5) * 0.99
    return np.c_[amounts, amounts + fees].astype(np.float32), 5 * fees + 0.1 * rng.standard_normal(n)


@each([fl.Ridge(), fl.Lasso(alpha=1e-4), fl.QuantileRegressor(), fl.LogisticRegression()])
def test_large_values_excuse_no_difference_between_small_ones(model):
    X, y = amounts_and_fees()
    y = y > 2 if is_classifier(model) else y
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        assert clone(model).fit(X, y).score(X, y) > 0.99


def test_the_reference_sees_through_a_false_tie(monkeypatch):
    X, y = amounts_and_fees()
    at = tie_search._Rounding.at
    monkeypatch.setattr(tie_search._Rounding, "at", lambda self, values: at(self.loosened(), values))
    model = fl.Ridge().fit(X, y)
    assert model.score(X, y) < 0.5
    assert not fl.reference.check(model, X, y).ok


@pytest.mark.parametrize(("dtype", "first"), [(np.float16, 2019), (np.float32, 10**7)])
def test_whole_numbers_are_exact_as_far_as_their_dtype_holds_them(dtype, first):
    steps = np.arange(200) % 5
    assert fl.Ridge(alpha=0).fit((first + steps).astype(dtype)[:, None], steps).coef_ == pytest.approx([1])


@each(FREE)
def test_constant_columns_may_be_tied_without_an_intercept(model):
    X, y, _ = problem(model)
    X = np.c_[np.ones(len(X)), np.full(len(X), 1e5), X[:, 2] > 0.5].astype(np.float32)
    without = clone(model).set_params(fit_intercept=False)
    assert fitted(without, X, y)[1] == pytest.approx(fitted(model, X[:, 2:], y)[1], rel=1e-7)


@pytest.mark.parametrize("constraint", [fl.Ball(3), fl.CoefBounds(lower=0)], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_constraints_that_bound_w_let_a_fit_take_coarse_columns_as_they_are(constraint, seed):
    x, noise = np.random.default_rng(seed).standard_normal((2, 200))
    model = fl.LogisticRegression(C=np.inf, constraints=constraint)
    assert model.fit(np.c_[x, x + 1e5].astype(np.float32), 3 * x + noise > 0).result_.status == "optimal"


def test_objects_keep_the_grain_of_their_type():
    X, y, shares = problem(fl.Ridge())
    objects = np.array(
        [[*row, np.float32(part.astype(np.float32).sum())] for row, part in zip(X, shares, strict=True)], object
    )
    assert fl.Ridge(alpha=0).fit(objects, y).coef_[3] == 0


def test_large_integers_are_judged_by_their_own_differences():
    rng = np.random.default_rng(0)
    starts, lengths = 17 * 10**17 + rng.integers(0, 10**16, 200), rng.integers(0, 1000, 200)
    for X in (np.c_[starts, starts + lengths], np.c_[(2**60 + lengths) * (rng.random(200) < 0.4)]):
        with pytest.raises(ValueError, match="integers past"):
            fl.Ridge().fit(X, lengths)


def test_time_stamps_that_often_share_one_gap_fit():
    rng = np.random.default_rng(0)
    created, delays = 17 * 10**17 + rng.integers(0, 10**16, 400), rng.integers(0, 10**15, 400) * (rng.random(400) < 0.4)
    X = np.c_[created, created + delays, created + 86_400 * 10**9]
    assert fl.Ridge(alpha=0).fit(X, delays).score(X, delays) == pytest.approx(1)


def test_a_huge_step_whose_terms_cancel_proves_nothing():
    rng = np.random.default_rng(120)
    X, y = rng.normal(size=(4, 10)) * 10.0 ** rng.integers(-6, 7, 10), np.arange(4) % 2
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = fl.LogisticRegression(l1_ratio=1, constraints=fl.CoefBounds(lower=0.1)).fit(X, y)
    assert model.result_.bound <= fl.reference.check(model, X, y).reference_objective * (1 + 1e-7)
