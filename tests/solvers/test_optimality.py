"""Objectives and bounds against cvxpy, on real and on generated data."""

import warnings

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning

from bench import datasets
from fastlin import Ball, CoefBounds, HingeClassifier, Lasso, LogisticRegression, reference

from ..helpers import CLASSIFIERS, awkward_columns, noisy_classes, quiet_fit, random_ellipsoid
from ..stress.families.excluded_origin import excluded_origin_problem


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("name", datasets.CLASSIFICATION)
def test_real_sets(name, scaled, weighted, kind):
    X, y = datasets.classification(name)
    X, rng = datasets.standardised(X) if scaled else X, np.random.default_rng(0)
    weights = rng.exponential(size=len(y)) if weighted else np.ones(len(y))
    model = kind(class_weight="balanced" if weighted else None)
    assert quiet_fit(model, X, y, weights).result_.status == "optimal"

    few = rng.permutation(len(y))[: 1500 if X.shape[1] < 50 else 500]
    sample = X[few], y[few], weights[few]
    report = reference.check(quiet_fit(model, *sample), *sample)
    assert report.ok
    assert report.objective == pytest.approx(report.reference_objective, rel=1e-5)


@pytest.mark.parametrize(("kind", "published"), [(HingeClassifier, 0.825228266), (LogisticRegression, 0.623007804)])
def test_the_credit_task(kind, published):
    result = kind(C=np.inf, constraints=Ball(1), class_weight="balanced").fit(*datasets.credit_task()).result_
    assert result.objective == pytest.approx(published, abs=1e-9)
    assert result.status == "optimal"
    assert result.accesses <= 10


@pytest.mark.parametrize("seed", range(40))
def test_the_intercept_is_found_behind_a_fixed_coefficient_whose_scores_are_huge(seed):
    rng = np.random.default_rng(seed)
    x, signs = 1000 * rng.lognormal(0, 2, 100), rng.choice([-1, 1], 100)
    weights = np.where(np.arange(100) < 3, 1e5, 1)
    model = LogisticRegression(C=np.inf, constraints=CoefBounds({0: 1}, {0: 1}))
    result = quiet_fit(model, x[:, None], signs, weights).result_
    best = brentq(lambda b: weights @ (signs * expit(-signs * (x + b))), -x.max() - 50, 50)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(np.average(np.logaddexp(0, -signs * (x + best)), weights=weights), 1e-8)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_constraints_that_exclude_the_origin_leave_no_logistic_fit_unproven():
    for seed in [*range(300), 11791]:  # in the last, rounding would spoil an update of the Hessian
        model, X, y, weights, _ = excluded_origin_problem(LogisticRegression, np.random.default_rng(seed))
        assert model.fit(X, y, weights).result_.status in ("optimal", "separated"), seed


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_cooling_counts_towards_max_iter():
    model, X, y, weights, _ = excluded_origin_problem(LogisticRegression, np.random.default_rng(35))
    for limit in range(1, model.fit(X, y, weights).n_iter_):
        assert model.set_params(max_iter=limit).fit(X, y, weights).n_iter_ == limit


def random_problem(kind, seed):
    rng = np.random.default_rng(seed)
    n, d = rng.choice([8, 40, 300]), rng.choice([1, 3, 12])
    X, signal = awkward_columns(rng, n, d)
    noisy = signal + rng.choice([0.1, 1, 4]) * rng.standard_normal(n)
    constraints = [c for c in (Ball(10 ** rng.uniform(-2, 1)), random_ellipsoid(rng, d)) if rng.random() < 0.4]
    is_bounded = constraints or kind is HingeClassifier
    model = kind(
        C=rng.choice([0.01, 1, 100, np.inf if is_bounded else 1]),
        l1_ratio=rng.choice([0, 0, 0.5, 1]),
        constraints=constraints,
        class_weight=[None, "balanced", {True: 3}][rng.integers(3)],
        fit_intercept=rng.random() < 0.85,
    )
    return model, (X, noisy > np.quantile(noisy, rng.choice([0.5, 0.8])), 10 ** rng.uniform(-1.5, 1.5, n))


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("seed", range(100))
def test_random_problems_are_solved_and_no_bound_on_the_way_is_false(kind, seed):
    model, data = random_problem(kind, seed)
    report = reference.check(quiet_fit(model, *data), *data)
    assert report.ok
    assert model.result_.status == "optimal"
    best = min(report.objective, report.reference_objective)
    for max_iter in (1, 2, 4, 8, 16):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            early = quiet_fit(model.set_params(max_iter=max_iter), *data)
        assert early.result_.bound <= best * (1 + 1e-10) + 1e-15
        for constraint in model.constraints:
            np.testing.assert_allclose(constraint.project(early.coef_[0]), early.coef_[0], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("seed", range(6))
def test_shortcuts_for_large_data_keep_the_optimum(kind, seed):
    """Samples and parked rows see 200 copies of each row; the reference sees each once, with weight 200."""
    rng = np.random.default_rng(seed)
    X, signal = awkward_columns(rng, 600, 14)
    X[rng.integers(600), 3] *= 1e3
    y = signal + rng.standard_normal(600) > 0.5
    settings = {
        "constraints": Ball(0.3) if seed % 2 else None,
        "class_weight": "balanced",
        "l1_ratio": seed % 3 / 2,
        "C": 1e-3,
    }
    small = quiet_fit(kind(**settings), X, y, np.full(600, 200))
    assert reference.check(small, X, y, np.full(600, 200)).ok
    large = quiet_fit(kind(**settings), np.repeat(X, 200, axis=0), np.repeat(y, 200)).result_
    assert large.objective == pytest.approx(small.result_.objective, rel=2e-8)
    assert large.bound <= small.result_.objective * (1 + 1e-12)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"C": np.inf, "constraints": Ball(0.2)},
        {"fit_intercept": False},
        {"l1_ratio": 1},
        {"l1_ratio": 0.3, "constraints": Ball(0.1)},
    ],
)
def test_wide_data(kind, settings):
    X, y = noisy_classes(25, 200)
    X[1], y[1] = X[0], 1 - y[0]
    X *= np.logspace(-2, 2, 200)
    assert reference.check(kind(**settings).fit(X, y), X, y).ok


def test_wide_data_without_a_penalty_cannot_part_equal_rows():
    X, y = noisy_classes(20, 200)
    X[1], y[1] = X[0], 1 - y[0]
    assert HingeClassifier(C=np.inf).fit(X, y).result_.objective == pytest.approx(2 / 20)


def test_coefficients_equal_scikit_learns():
    X, y = noisy_classes(300)
    pairs = [
        (
            LogisticRegression(C=0.3),
            linear_model.LogisticRegression(C=0.3, solver="newton-cholesky", tol=1e-13),
            1e-9,
        ),
        (HingeClassifier(C=0.3), svm.SVC(C=0.3, kernel="linear", tol=1e-9), 1e-5),
    ]
    for ours, theirs, tolerance in pairs:
        for model in (ours, theirs):
            model.set_params(class_weight={0: 1, 1: 2.5}).fit(X, y)
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=tolerance)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=tolerance)
    np.testing.assert_allclose(pairs[0][0].predict_proba(X), pairs[0][1].predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("name", ["bundled loans", "German credit", "leukemia"])
def test_an_l1_penalty_gives_exact_zeros_on_real_sets(kind, name):
    X, y = datasets.classification(name)
    X = datasets.standardised(X)
    model = kind(l1_ratio=1, C=20 / len(y), class_weight="balanced").fit(X, y)
    assert reference.check(model, X, y).ok
    assert 0 < np.count_nonzero(model.coef_) == np.count_nonzero(np.abs(model.coef_) > 1e-9) < X.shape[1]


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_bound_that_needs_no_last_hessian_is_true(seed, fit_intercept):
    X, y = noisy_classes(6000, 100, seed)
    X[:, ::3] += 0.5
    exact = linear_model.LogisticRegression(C=0.01, solver="newton-cholesky", tol=1e-14, fit_intercept=fit_intercept)
    margins = (2 * y - 1) * exact.fit(X, y).decision_function(X)
    optimum = np.logaddexp(0, -margins).mean() + (exact.coef_**2).sum() / (2 * 0.01 * len(y))
    result = LogisticRegression(C=0.01, fit_intercept=fit_intercept).fit(X, y).result_
    for _, objective, gap in result.history:
        assert objective * (1 - gap) <= optimum * (1 + 1e-14)
    assert result.objective <= optimum * (1 + 1e-8)


def test_the_interruptible_factorisation_of_wide_data_gives_the_same_model(monkeypatch):
    X, y = noisy_classes(40, 200)
    expected = HingeClassifier().fit(X, y).coef_
    monkeypatch.setattr("fastlin._solvers.fewer_columns.LONG", 0)
    monkeypatch.setattr("fastlin._runtime.long_calls.LONG", 0)
    np.testing.assert_allclose(HingeClassifier().fit(X, y).coef_, expected, atol=1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model", [LogisticRegression(l1_ratio=1, C=100), HingeClassifier(l1_ratio=1, C=100), Lasso(alpha=1e-3)], ids=str
)
def test_max_iter_counts_every_round_of_columns(model):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((90, 900)), rng.random(90) < 0.5
    needed = model.fit(X, y).n_iter_
    assert (model.result_.status, len(model.result_.history)) in [("optimal", needed + 1), ("optimal", 1)]
    assert model.set_params(max_iter=needed // 2).fit(X, y).n_iter_ == needed // 2
    assert model.result_.status == "iteration_limit"
