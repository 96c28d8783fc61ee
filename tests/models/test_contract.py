"""What every classifier promises, on ordinary and on hard input."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlin import Ball, Ellipsoid, HingeClassifier, LogisticRegression, reference

from ..helpers import CLASSIFIERS, noisy_classes, quiet_fit, run_python

each_classifier = pytest.mark.parametrize("kind", CLASSIFIERS)


def assert_same_model(first, second, tolerance=1e-7):
    assert first.result_.objective == pytest.approx(second.result_.objective, rel=1e-9)
    np.testing.assert_allclose(first.coef_, second.coef_, atol=tolerance)
    np.testing.assert_allclose(first.intercept_, second.intercept_, atol=tolerance)


@pytest.mark.filterwarnings("ignore:The optimal model predicts one class")
@parametrize_with_checks([kind(**settings) for kind in CLASSIFIERS for settings in ({}, {"constraints": Ball(2)})])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_classifier
@pytest.mark.parametrize("settings", [{}, {"C": np.inf, "constraints": Ball(0.3), "class_weight": "balanced"}])
def test_a_weight_is_a_number_of_copies(kind, settings):
    X, y = noisy_classes()
    counts = np.random.default_rng(0).integers(5, size=len(y))
    assert_same_model(kind(**settings).fit(X, y, counts), kind(**settings).fit(X.repeat(counts, 0), y.repeat(counts)))


@each_classifier
def test_a_row_of_weight_zero_affects_nothing(kind):
    X, y = noisy_classes()
    model = kind().fit(np.r_[[[1e300, np.nan, 0, 0]], X], np.r_[7, y], np.r_[0, np.ones(len(y))])
    assert_same_model(model, kind().fit(X, y), tolerance=0)


@each_classifier
def test_balancing_counts_sample_weights(kind):
    X, y, weights = noisy_classes(10)[0], [1] + [0] * 9, [9] + [1] * 9
    assert_same_model(kind(class_weight="balanced").fit(X, y, weights), kind().fit(X, y, weights))


@each_classifier
@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([1, 1, 1, 1], None, "only one class"),
        ([0, 0, 1, 1], [1, 1, 0, 0], "one class, 0 among the rows whose sample weight is above 0"),
        ([0, 1, 2, 1], None, "3 classes"),
        ([0.1, 0.2, 0.3, 0.4], None, "continuous"),
        ([0, 1, np.nan, 1], None, "missing"),
        ([np.nan, 1, np.nan, 1], None, "missing"),
        (pd.Series(["a", None, "b", "a"]), None, "missing"),
        (pd.Series([True, None, False, True], dtype="boolean"), None, "missing"),
        (np.array([1, "a", 1, "a"], dtype=object), None, "mixes"),
        ([0, 1, 0, 1], [1, -1, 1, 1], "negative, but row 1"),
        ([0, 1, 0, 1], [1, np.nan, 1, 1], "NaN"),
        ([0, 1, 0, 1], [1, 1, 1], "X and sample_weight .* 4 and 3"),
        ([0, 1, 0], None, "X and y .* 4 and 3"),
    ],
)
def test_bad_labels_and_weights_are_refused(kind, y, weights, message):
    with pytest.raises(ValueError, match=message):
        kind().fit([[0], [1], [2], [3]], y, weights)


@each_classifier
def test_no_rows_are_refused(kind):
    with pytest.raises(ValueError, match="0 sample"):
        kind().fit(np.empty((0, 3)), [])


@pytest.mark.parametrize(
    "settings",
    [
        *({"C": value} for value in (0, -1, np.nan, "1")),
        *({"class_weight": value} for value in ("auto", {0: 0}, {0: -1}, {"0": 2})),
        {"tol": -1},
        {"max_iter": 0},
        {"fit_intercept": "no"},
        {"n_jobs": 0},
        {"solver": "lbfgs"},
        {"step_size": 0.1},
        {"constraints": None, "solver": "pgd"},
        {"step_size": 0, "solver": "pgd", "constraints": Ball()},
    ],
    ids=str,
)
def test_bad_parameters_are_refused_by_name(settings):
    with pytest.raises(ValueError, match=f"^{next(iter(settings))} (must|names)"):
        LogisticRegression(**settings).fit(*noisy_classes())


@each_classifier
@pytest.mark.parametrize("pair", [("bad", "good"), (False, True), (-1, 1), (0.5, 2.5)])
@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, lambda y: pd.Series(y, dtype="category")])
def test_any_two_labels(kind, pair, wrap):
    X, y = noisy_classes()
    model, plain = kind().fit(X, wrap([pair[label] for label in y])), kind().fit(X, y)
    assert tuple(model.classes_) == pair
    assert list(model.predict(X)) == [pair[label] for label in plain.predict(X)]


@each_classifier
def test_a_score_of_zero_is_positive(kind):
    assert kind(fit_intercept=False).fit([[-1], [1]], ["a", "b"]).predict([[0]]) == ["b"]


@each_classifier
@pytest.mark.parametrize("C", [1, np.inf])
@pytest.mark.parametrize(
    "change",
    [
        lambda X: np.c_[X[:, 0] > 0, 1e3 + 400 * X[:, 1], 5e4 + 2e4 * X[:, 2]],
        lambda X: X + np.array([1e9, 0, 0, 0]),
        lambda X: np.c_[X, 0 * X[:, 0], 0 * X[:, 0] + 0.1, X[:, 1]],
        lambda X: np.c_[X[:, 1:], np.eye(3)[np.digitize(X[:, 0], [-0.5, 0.5])]],
        lambda X: np.c_[X, 50.1 + X[:, 0] + X[:, 1]],
        lambda X: np.r_[X[:-1], [[1e9, 0, 0, 0]]],
    ],
    ids=["unscaled", "far from 0", "zero, constant and twin", "all dummies", "a sum of others", "one huge value"],
)
def test_awkward_columns_reach_the_optimum_without_a_warning(kind, C, change):
    X, y = noisy_classes(400)
    X, y[-1] = change(X), 1
    model = kind(C=C).fit(X, y)
    assert reference.check(model, X, y).ok
    assert np.abs(model.coef_).max() < 10


@each_classifier
@pytest.mark.parametrize("x", [1e150, 1e-200])
def test_values_whose_squares_overflow_are_refused(kind, x):
    with pytest.raises(ValueError, match=r"column 0 spread over .* Rescale"):
        kind().fit([[0], [x]], [0, 1])


@each_classifier
@pytest.mark.parametrize("tol", [1e-8, 1e-3, 0.9999, 1])
@pytest.mark.parametrize("constraints", [None, Ball(0.1)])
def test_a_warning_comes_exactly_when_the_gap_exceeds_tol(kind, tol, constraints):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = kind(max_iter=1, tol=tol, constraints=constraints, class_weight="balanced").fit(*noisy_classes())
    result, messages = model.result_, [str(w.message) for w in caught if w.category is ConvergenceWarning]
    assert result.gap == pytest.approx(1 - result.bound / result.objective)
    assert result.status == ("iteration_limit" if result.gap > tol else "optimal")
    assert len(messages) == (result.gap > tol)
    assert all(f"{result.gap:.3g}, above tol={tol:g}. Raise max_iter" in message for message in messages)


@each_classifier
def test_the_history_ends_at_the_result(kind):
    model = kind().fit(*noisy_classes())
    result, history = model.result_, pd.DataFrame(model.result_.history)
    assert len(history) == model.n_iter_ + 1
    assert history["accesses"].is_monotonic_increasing
    assert tuple(history.iloc[-1]) == (result.accesses, result.objective, result.gap)


@each_classifier
def test_a_pickle_holds_no_numba_object_and_no_data(kind):
    X, y = noisy_classes(20_000)
    model = kind(constraints=[Ball(1), Ellipsoid(np.eye(4))]).fit(X, y)
    stored = pickle.dumps(model)
    assert len(stored) < 5000
    assert b"numba" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).decision_function(X), model.decision_function(X))
    assert clone(model).constraints == model.constraints


def test_importing_fastlin_loads_no_library():
    script = "import sys, fastlin; print({'numpy', 'numba', 'sklearn', 'pandas'} & set(sys.modules))"
    assert run_python(script) == "set()\n"


@each_classifier
def test_shifting_features_moves_only_the_intercept(kind):
    X, y = noisy_classes()
    model, shifted = kind().fit(X, y), kind().fit(X + 1000, y)
    assert shifted.result_.objective == pytest.approx(model.result_.objective, rel=1e-9)
    np.testing.assert_allclose(shifted.coef_, model.coef_, atol=1e-7)


@each_classifier
@pytest.mark.parametrize("k", [1e-8, 1e8])
def test_units_of_weights_and_features_do_not_matter(kind, k):
    (X, y), sigma, c = noisy_classes(), np.diag([1.0, 2, 3, 4]), np.array([1, 0, -1, 0.5])
    model = kind(C=np.inf, constraints=Ellipsoid(sigma, c)).fit(X, y)
    assert_same_model(clone(model).fit(X, y, np.full(len(y), k)), model)
    scaled = kind(C=np.inf, constraints=Ellipsoid(sigma * k**2, c * k)).fit(X * k, y)
    np.testing.assert_allclose(scaled.coef_ * k, model.coef_, atol=1e-7)


@each_classifier
def test_an_ellipsoid_off_the_origin(kind):
    X = noisy_classes(d=2)[0]
    w = kind(C=np.inf, constraints=Ellipsoid(np.eye(2), [-2, 0])).fit(X, X[:, 0] > 0).coef_[0]
    assert (w[0] - 1) ** 2 + w[1] ** 2 == pytest.approx(2, rel=1e-9)
    assert w[0] > 2


@each_classifier
def test_a_ball_too_small_to_matter_says_so(kind):
    X, y = noisy_classes(100)[0], np.arange(100) < 80
    with pytest.warns(UserWarning, match="predicts one class, True.*Widen"):
        model = kind(constraints=Ball(1e-9)).fit(X - X.mean(axis=0), y)
    assert model.intercept_[0] == pytest.approx(np.log(4) if kind is LogisticRegression else 1)


def test_hinge_on_rare_positives_says_what_helps():
    X = noisy_classes(20_000)[0]
    y = X[:, 0] + 4 * np.random.default_rng(1).standard_normal(len(X)) > 7
    with pytest.warns(UserWarning, match="predicts one class, False.*class_weight='balanced'"):
        model = HingeClassifier().fit(X, y)
    assert np.abs(model.coef_).max() < 1e-7
    assert model.result_.objective == pytest.approx(2 * y.mean())
    assert model.n_iter_ < 30


def test_a_flat_hinge_intercept_is_the_middle_one():
    # Every row violates its margin for b from −1 to 1 − 0.1 × 7.
    model = quiet_fit(HingeClassifier(C=np.inf, constraints=Ball(0.1)), [[0], [1], [2], [7]], [0, 0, 1, 1])
    assert model.intercept_[0] == pytest.approx(-0.35)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@each_classifier
def test_a_tolerance_of_zero_still_gets_a_tight_bound(kind):
    assert kind(tol=0).fit(*noisy_classes(500)).result_.gap < 1e-12
