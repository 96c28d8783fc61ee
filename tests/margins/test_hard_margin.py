"""The KKT conditions, or the proof that no plane exists, checked in plain NumPy."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from bench import datasets
from fastlin import HardMarginClassifier, NotSeparableError, reference

from ..helpers import awkward_columns
from ..margin_answers import grid_classes, separable_classes


def assert_kkt(model, X, y):
    signs, w, dual = 2 * y - 1, model.coef_[0], model.dual_coef_[0]
    margins, support = signs * (X @ w + model.intercept_[0]), X[model.support_]
    assert model.result_.status == "optimal"
    assert margins.min() >= 1 - 1e-8
    np.testing.assert_allclose(margins[model.support_], 1, atol=1e-8)
    assert (dual * signs[model.support_] > 0).all()
    assert not model.fit_intercept or abs(dual.sum()) <= 1e-12 * np.abs(dual).sum()
    rounding = 1e-13 * np.abs(dual) @ np.abs(support)
    assert (np.abs(dual @ support - w) <= 1e-8 * np.linalg.norm(w) + rounding).all()


def assert_proof(error, X, y):
    assert (error.weights > 0).all()
    np.testing.assert_allclose(np.bincount(y[error.rows], error.weights), 1, rtol=1e-12)
    apart = (error.weights * (2 * y[error.rows] - 1)) @ X[error.rows]
    assert (np.abs(apart) <= 1e-9 * np.ptp(X, axis=0) + 1e-14 * np.abs(X).max(axis=0)).all()


def assert_solved_or_refused(X, y):
    """Either answer carries its own proof. Returns whether there is a plane."""
    try:
        model = HardMarginClassifier().fit(X, y)
    except NotSeparableError as error:
        assert_proof(error, X, y)
        return False
    assert_kkt(model, X, y)
    return True


def test_awkward_columns_are_solved_or_refused_with_proof():
    outcomes = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        X, signal = awkward_columns(rng, rng.choice([5, 30, 300, 3000]), rng.choice([1, 2, 7, 8, 20, 40]))
        y = (signal + rng.choice([0, 0, 0.1]) * rng.standard_normal(len(X)) > np.mean(signal)).astype(int)
        if 0 < y.sum() < len(y):
            outcomes.append(assert_solved_or_refused(X, y))
    assert 0.5 < np.mean(outcomes) < 0.95


def test_grids_full_of_ties_are_solved_or_refused_with_proof():
    rngs = map(np.random.default_rng, range(300))
    outcomes = [
        assert_solved_or_refused(*grid_classes(rng, rng.integers(3, 14), rng.integers(1, 7), 3)) for rng in rngs
    ]
    assert 0.2 < np.mean(outcomes) < 0.8


@pytest.mark.parametrize("seed", range(8))
def test_the_reference_solver_agrees(seed):
    X, y = separable_classes(np.random.default_rng(seed), 60, 4)
    model = HardMarginClassifier().fit(X, y)
    report = reference.check(model, X, y)
    assert report.ok
    assert report.objective == pytest.approx(report.reference_objective, rel=1e-5)
    model.coef_, model.intercept_ = model.coef_ * 1.01, model.intercept_ * 1.01
    assert not reference.check(model, X, y).ok


def test_a_million_rows_take_few_passes_and_one_flipped_label_is_found():
    X, score = datasets.generated(1_000_000, 5)
    y = (score > 0.3).astype(int)
    model = HardMarginClassifier().fit(X, y)
    assert_kkt(model, X, y)
    assert model.result_.accesses < 10
    y[np.argmin(np.abs(score - 0.5))] = 0
    assert not assert_solved_or_refused(X, y)


@pytest.mark.parametrize(
    ("name", "is_separable"), [("leukemia", True), ("mushrooms", True), ("spambase", False), ("Taiwan credit", False)]
)
def test_real_data(name, is_separable):
    assert assert_solved_or_refused(*datasets.classification(name)) == is_separable


def test_without_an_intercept():
    X = np.random.default_rng(0).standard_normal((2000, 5))
    y = (X.sum(axis=1) > 0).astype(int)
    model = HardMarginClassifier(fit_intercept=False).fit(X, y)
    assert_kkt(model, X, y)
    assert model.intercept_[0] == 0
    with pytest.raises(NotSeparableError) as caught:
        model.fit([[1], [3]], [0, 1])
    np.testing.assert_allclose(caught.value.weights, [0.75, 0.25])


@pytest.mark.parametrize("spread", [0, 5])
def test_wide_data_meets_the_kkt_conditions_whether_or_not_inner_products_suffice(spread):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((30, 450)) + 50, np.arange(30) % 2
    X[:, :3] *= 10.0**spread
    model = HardMarginClassifier().fit(X, y)
    assert_kkt(model, X, y)
    assert (model.result_.accesses == 3) == (spread == 0)
    np.testing.assert_allclose(model.feature_std_, X.std(axis=0))
    X[1] = X[0]
    assert not assert_solved_or_refused(X, y)
    X[4, 7] = np.nan
    with pytest.raises(ValueError, match="NaN or infinity in column 7"):
        model.fit(X, y)


def assert_feasible_in_exact_arithmetic(X, y, store=np.asarray):
    """Returns the status."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model, exact = HardMarginClassifier().fit(store(X), y), np.vectorize(Fraction)
    used = X.any(axis=0)
    scores = exact(X[:, used]) @ exact(model.coef_[0, used]) + Fraction(model.intercept_[0])
    assert ((2 * y - 1) * scores).min() >= 1 - 1e-9
    assert model.result_.objective == pytest.approx(np.sum(model.coef_**2) / 2, rel=1e-13)
    return model.result_.status


@pytest.mark.parametrize("shape", [(20, 1), (20, 2), (200, 6), (10, 420)])
@pytest.mark.parametrize("offset", [1e6, 1e8, 1e10, 1e12, 1e14])
def test_a_plane_far_from_the_origin_keeps_its_margin_in_exact_arithmetic(offset, shape):
    for seed in range(5):
        X = np.random.default_rng(seed).standard_normal(shape)
        y = (X[:, 0] > np.median(X[:, 0])).astype(int)
        X[:, 0] += y
        assert assert_feasible_in_exact_arithmetic(X + offset, y) == "optimal" or offset > 1e8


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("gap", [1e-6, 1e-8, 1e-10])
def test_classes_that_nearly_touch_keep_their_margin_in_exact_arithmetic(gap, store):
    for seed in range(10):
        along, y = np.random.default_rng(seed).standard_normal(30), np.arange(30) % 2
        assert_feasible_in_exact_arithmetic(np.c_[along, 0.7 * along + gap * y], y, store)
