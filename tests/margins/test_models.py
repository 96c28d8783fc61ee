"""What the hard-margin and minimum-error classifiers promise, on ordinary and on hard input."""

import _thread
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastlin
from fastlin import Ball, Ellipsoid, HardMarginClassifier, InfeasibleError, MinErrorClassifier, NotSeparableError
from fastlin._runtime import jobs

from ..helpers import noisy_classes
from ..margin_answers import recount

each_kind = pytest.mark.parametrize("kind", [HardMarginClassifier, MinErrorClassifier])
ALTERNATING = np.arange(4.0)[:, None], np.array([0, 1, 0, 1])


def classes_for(kind, n=60, d=3):
    X, y = noisy_classes(n, d)
    X = np.round(8 * X)
    return X, (X.sum(axis=1) > 1).astype(int) if kind is HardMarginClassifier else y


def assert_same_bits(first, second):
    np.testing.assert_array_equal(first.coef_, second.coef_)
    np.testing.assert_array_equal(first.intercept_, second.intercept_)


@parametrize_with_checks([MinErrorClassifier(), MinErrorClassifier(constraints=Ball(2))])
def test_scikit_learn_checks_of_the_minimum_error(estimator, check):
    check(estimator)


@parametrize_with_checks([HardMarginClassifier()])
def test_scikit_learn_checks_of_the_hard_margin_fail_only_on_overlap(estimator, check, monkeypatch):
    fit, overlaps = HardMarginClassifier.fit, []

    def watched_fit(self, X, y, sample_weight=None):
        try:
            return fit(self, X, y, sample_weight)
        except NotSeparableError as error:
            signs = np.unique(np.asarray(y).ravel()[error.rows], return_inverse=True)[1] * 2 - 1
            rows = (
                np.c_[
                    np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)[error.rows], np.ones(signs.size)
                ]
                * signs[:, None]
            )
            plane = linprog(np.zeros(rows.shape[1]), -rows, -np.ones(signs.size), bounds=(None, None))
            overlaps.append(plane.status == 2)
            raise

    monkeypatch.setattr(HardMarginClassifier, "fit", watched_fit)
    try:
        check(estimator)
    except (ValueError, AssertionError):  # some checks raise their own error in place of ours
        if not overlaps:
            raise
    assert all(overlaps)


@pytest.mark.parametrize("shift", [0, 1e6])
def test_hard_margin_of_three_points(shift):
    X = np.array([[0, 0], [2, 0], [0, 2]]) + shift
    model = HardMarginClassifier().fit(X, ["no", "yes", "yes"])
    np.testing.assert_allclose([*model.coef_[0], model.intercept_[0], model.margin_], [1, 1, -1 - 2 * shift, 0.5**0.5])
    np.testing.assert_allclose(model.dual_coef_, [[-1, 0.5, 0.5]])
    assert model.support_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("X", "y", "point"),
    [([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1], [0.5, 0.5]), ([[3, 4], [9, 9], [3, 4]], [0, 1, 1], [3, 4])],
)
def test_overlap_is_refused_with_a_point_in_both_hulls(X, y, point):
    with pytest.raises(InfeasibleError, match="No plane separates") as caught:
        HardMarginClassifier().fit([[7, 7], *X], [0, *y], [0] + [1] * len(y))
    error = pickle.loads(pickle.dumps(caught.value))
    for label in (0, 1):
        weights = error.weights * (np.take(y, error.rows - 1) == label)
        np.testing.assert_allclose(weights @ np.take(X, error.rows - 1, axis=0), point)


@pytest.mark.parametrize("size", [1e9, 1e40])
def test_columns_of_vastly_unequal_sizes_get_the_widest_plane(size):
    X = np.array([[0, 0], [3, 0], [1, 1], [2, 1]]) * [size, 1 / size] + [0.1, 0]
    model = HardMarginClassifier().fit(X, [0, 0, 1, 1])
    assert model.result_.status == "optimal"
    assert model.margin_ * size == pytest.approx(0.5)


def test_hard_margin_warns_when_it_runs_out_of_passes():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = HardMarginClassifier(max_iter=1).fit(*classes_for(HardMarginClassifier, 20_000, 12))
    assert model.result_.status == "iteration_limit"
    assert model.result_.gap > model.tol


@pytest.mark.parametrize("max_violation", [None, 1e2, 1e6, 1e12])
def test_a_huge_big_m_hides_no_error(max_violation):
    model = MinErrorClassifier(max_violation=max_violation).fit(*ALTERNATING)
    assert model.result_.objective == model.result_.bound == recount(model, *ALTERNATING) == 1


@pytest.mark.parametrize(("constraints", "errors"), [(Ball(1), 1), (None, 0), (Ball(10), 0), (Ball(9.999999), 1)])
def test_a_constraint_makes_margin_violations_count(constraints, errors):
    X, y = np.array([[-0.1], [0.1]]), [0, 1]
    model = MinErrorClassifier(constraints=constraints).fit(X, y)
    assert model.result_.objective == recount(model, X, y) == errors
    assert bool(model.binding_constraints_) == (constraints == Ball(10))


def test_a_big_m_that_no_model_meets_is_refused():
    with pytest.raises(InfeasibleError, match=r"max_violation=0\.99"):
        MinErrorClassifier(max_violation=0.99).fit(*ALTERNATING)
    assert MinErrorClassifier(max_violation=1).fit(*ALTERNATING).result_.objective == 4


def test_an_ellipsoid_off_the_origin_is_obeyed():
    X, y = noisy_classes(40, 2)
    model = MinErrorClassifier(constraints=Ellipsoid(np.eye(2), [-2, 0])).fit(X, y)
    assert np.sum((model.coef_ - [1, 0]) ** 2) <= 2 * (1 + 1e-9)
    scaled = MinErrorClassifier(constraints=Ellipsoid(np.eye(2) * 64, [-16, 0])).fit(8 * X, y)
    np.testing.assert_allclose(scaled.coef_ * 8, model.coef_)


@pytest.mark.parametrize("settings", [{}, {"constraints": Ball(3), "max_violation": 6}])
def test_the_time_limit_leaves_a_model_and_a_true_bound(settings, capsys):
    X, y = noisy_classes(2000, 7)
    with pytest.warns(ConvergenceWarning, match="Raise time_limit"):
        model = MinErrorClassifier(time_limit=0.2, verbose=True, **settings).fit(X, y)
    result = model.result_
    assert result.status == "time_limit"
    assert result.bound < result.objective == (recount(model, X, y) if settings else np.sum(model.predict(X) != y))
    assert result.objective < min(y.sum(), len(y) - y.sum())
    assert f"best {result.objective:g}, bound {result.bound:g}" in capsys.readouterr().err


@pytest.mark.parametrize("shape", [(2000, 7), (1500, 500)])
def test_ctrl_c_ends_a_search_that_has_no_time_limit(shape):
    X, y = noisy_classes(*shape)[0], np.arange(shape[0]) % 2
    MinErrorClassifier().fit(*ALTERNATING)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        MinErrorClassifier(time_limit=None).fit(X, y)
    assert not jobs._running


@pytest.mark.parametrize(("kind", "n"), [(HardMarginClassifier, 100_000), (MinErrorClassifier, 110)])
def test_threads_change_no_bit(kind, n):
    X, y = classes_for(kind, n, 5)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda n_jobs: kind(n_jobs=n_jobs).fit(X, y), [1, 2, 3, 8]))
    for model in models[1:]:
        assert_same_bits(model, models[0])


@each_kind
@pytest.mark.parametrize("scale", [1, 1e-8, 1e8])
def test_a_weight_is_a_number_of_copies(kind, scale):
    X, y = classes_for(kind)
    counts = np.random.default_rng(0).integers(5, size=len(y))
    repeated = kind().fit(X.repeat(counts, 0), y.repeat(counts))
    X[counts == 0] = np.nan
    weighted = kind().fit(X, y, counts * scale)
    unit = scale if kind is MinErrorClassifier else 1
    assert weighted.result_.objective == pytest.approx(repeated.result_.objective * unit, rel=1e-9)
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-9)


@each_kind
@pytest.mark.parametrize(
    "store", [np.float32, np.int16, np.asfortranarray, pd.DataFrame, lambda X: X.repeat(2, 1)[:, ::2]]
)
def test_storage_changes_no_bit(kind, store):
    X, y = classes_for(kind)
    X.flags.writeable = False
    assert_same_bits(kind().fit(store(X), y), kind().fit(X, y))


@each_kind
@pytest.mark.parametrize(
    "change",
    [lambda X: X + 1000, lambda X: X + np.array([1e9, 0, 0]), lambda X: np.c_[X, 0 * X[:, 0], 0 * X[:, 0] + 0.7]],
)
def test_shifts_and_constant_columns_change_no_objective(kind, change):
    X, y = classes_for(kind)
    assert kind().fit(change(X), y).result_.objective == pytest.approx(kind().fit(X, y).result_.objective, rel=1e-7)


def test_units_and_duplicated_columns_change_no_error_count():
    X, y = noisy_classes(60, 3)
    changed = np.c_[X * [1e-6, 1e3, 5e4], X[:, 0], X[:, 0] + X[:, 1]]
    model = MinErrorClassifier().fit(changed, y)
    assert model.result_.objective == recount(model, changed, y) == MinErrorClassifier().fit(X, y).result_.objective


def test_rows_that_are_all_the_same_get_the_heavier_class():
    assert MinErrorClassifier().fit(np.ones((5, 2)), [0, 1, 1, 0, 1]).predict([[1, 1]]) == [1]


@each_kind
@pytest.mark.parametrize("x", [1e150, 1e-200, 1e90, 1e-90])
def test_extreme_values_are_fitted_or_refused(kind, x):
    if 1e-100 < x < 1e100:
        assert kind().fit([[0], [x]], [0, 1]).coef_[0, 0] == pytest.approx(2 / x)
    else:
        with pytest.raises(ValueError, match="Rescale"):
            kind().fit([[0], [x]], [0, 1])


@each_kind
def test_reports_and_pickles(kind):
    X, y = classes_for(kind)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = pickle.loads(pickle.dumps(kind().fit(frame, y)))
    np.testing.assert_allclose(model.feature_std_, X.std(axis=0))
    assert fastlin.summary(model)["coef"].to_dict() == dict(zip("abc", model.coef_[0], strict=True))
    errors = model.result_.objective if kind is MinErrorClassifier else 0
    assert fastlin.evaluate(model, frame, y)["error_rate"] == pytest.approx(errors / len(y))
    with pytest.raises(ValueError, match="NaN or infinity in column 'b'"):
        kind().fit(frame.assign(b=np.nan), y)


@pytest.mark.parametrize(
    "settings",
    [{"constraints": [Ball(1), Ball(2)]}, {"max_violation": -1}, {"max_violation": np.nan}, {"time_limit": "1 s"}],
)
def test_bad_parameters_are_named(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must be"):
        MinErrorClassifier(**settings).fit(*ALTERNATING)
