"""Constraints, penalty factors and warm starts work alike on every model that takes them, by every method."""

import pickle
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import lsq_linear
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

import fastlin as fl

from ..helpers import noisy_classes, noisy_targets, quiet_fit
from .test_every_model import each

SQUARES = [fl.Ridge(alpha=0), fl.Ridge(alpha=5), fl.Lasso(alpha=0.05), fl.ElasticNet(alpha=0.05, positive=True)]
PENALISED = [fl.LogisticRegression(C=0.5), fl.HingeClassifier(C=0.3), fl.QuantileRegressor(quantile=0.7, alpha=0.02)]
STORES = {"dense": np.asarray, "sparse": sparse.csr_array, "Dask": lambda X: da.from_array(X, (50, -1))}
CONSTRAINTS = [
    fl.Ball(0.7),
    fl.Ellipsoid(np.diag([1.0, 2, 3, 4, 5]), np.ones(5)),
    fl.CoefBounds(0.1, 1),
    [fl.CoefConstraint(np.ones(5), 1, 1), fl.Ball(1)],
    fl.MaxShare(0, 0.2),
]
# The storage and the shape that reach each method.
SHAPES = [("dense", 150, 6), ("Dask", 150, 6), ("dense", 40, 90), ("sparse", 60, 520)]


def data(model, n, d):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < np.maximum(30 / d, np.arange(d) < 3))
    y = X[:, :3] @ [1, -1, 0.5] + 2 * rng.logistic(size=n)
    return X, y > 0 if is_classifier(model) else y + 100


@each(SQUARES)
@pytest.mark.parametrize("constraints", CONSTRAINTS, ids=lambda c: type(c).__name__)
@pytest.mark.parametrize("store", STORES)
def test_least_squares_takes_every_constraint(model, constraints, store):
    (X, y), weights = noisy_targets(), np.arange(120) % 4.0
    model = clone(model).set_params(constraints=constraints).fit(STORES[store](X), y, weights)
    assert model.binding_constraints_
    assert fl.reference.check(model, X, y, weights).ok


@each(SQUARES)
def test_constant_targets_are_met_under_constraints(model):
    model = clone(model).set_params(constraints=fl.Ball(1)).fit(noisy_targets()[0], np.full(120, 3.0))
    assert (model.coef_.tolist(), model.intercept_, model.result_.status) == ([0] * 5, 3, "optimal")


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("offset", [1e5, 1e8])
def test_a_long_step_on_a_hessian_that_cancels_proves_no_false_bound(seed, offset):
    X, y = noisy_targets(100, 5, seed)
    model = fl.Ridge(alpha=0, constraints=fl.CoefConstraint(np.ones(5), 1, 1), fit_intercept=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        result = model.fit(X := X + offset, y).result_
    optimum = np.linalg.lstsq(X[:, 1:] - X[:, :1], y - X[:, 0])[1][0]  # with the first coefficient eliminated
    assert result.bound <= optimum * (1 + 1e-9)


def test_an_idle_constraint_costs_no_proof_on_powers_of_a_year():
    rng = np.random.default_rng(0)
    years, z, noise = rng.uniform(1990, 2020, 300), *rng.standard_normal((2, 300))
    X, y = np.c_[np.vander(years, 5)[:, :-1], z], np.sin(0.3 * years) + z + 0.01 * noise
    result = fl.Ridge(alpha=0, constraints=fl.CoefBounds({4: 0})).fit(X, y).result_
    assert (result.status, result.objective) == (
        "optimal",
        pytest.approx(fl.Ridge(alpha=0).fit(X, y).result_.objective),
    )


def test_factors_of_zero_leave_no_penalty_to_bias_the_standard_errors():
    X, y = noisy_classes()
    models = fl.LogisticRegression(penalty_factor=[0] * 4), fl.LogisticRegression(C=np.inf)
    pd.testing.assert_frame_equal(*(fl.inference(model.fit(X, y), X, y) for model in models))


def test_bounded_least_squares_agrees_with_scipy():
    X, y = noisy_targets(300, 8)
    model = fl.Ridge(alpha=0, constraints=fl.CoefBounds(-0.5, 1), fit_intercept=False).fit(X, y)
    expected = lsq_linear(X, y, (-0.5, 1), "bvls")
    np.testing.assert_allclose(model.coef_, expected.x, atol=1e-12)
    assert model.result_.objective == pytest.approx(2 * expected.cost, rel=1e-12)


@each(PENALISED)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("least", [0, 0.1])
@pytest.mark.parametrize(("store", "n", "d"), SHAPES)
def test_penalty_factors_reach_the_optimum(model, l1_ratio, least, store, n, d):
    X, y = data(model, n, d)
    model = clone(model).set_params(l1_ratio=l1_ratio, penalty_factor=np.append([least] * 2, 1 + np.arange(d - 2) % 3))
    assert fl.reference.check(quiet_fit(model, STORES[store](X), y), X, y).ok


@each(PENALISED)
def test_a_factor_by_name_is_a_rescaled_column(model):
    X, y = data(model, 150, 4)
    frame, model = pd.DataFrame(X, columns=list("abcd")), clone(model).set_params(l1_ratio=0)
    scaled = quiet_fit(clone(model), X * [1, 0.5, 1, 1], y)
    named = quiet_fit(model.set_params(penalty_factor={"b": 4}), frame, y)
    np.testing.assert_allclose(named.coef_, scaled.coef_ * [1, 0.5, 1, 1], atol=1e-6)


def test_only_an_unpenalised_column_can_separate():
    X, y = noisy_classes()
    X = np.c_[X, y * (X[:, 0] > 1)]
    assert fl.LogisticRegression(penalty_factor={0: 0}).fit(X, y).result_.status == "optimal"
    with pytest.warns(ConvergenceWarning, match="separated along column 4,"):
        fl.LogisticRegression(penalty_factor={4: 0}).fit(X, y)


@each(PENALISED)
@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(("store", "n", "d"), SHAPES)
def test_a_warm_start_from_any_model_ends_at_the_same_optimum(model, l1_ratio, store, n, d):
    X, y = data(model, n, d)
    cold = quiet_fit(clone(model).set_params(l1_ratio=l1_ratio), X := STORES[store](X), y)
    warm = quiet_fit(clone(cold).set_params(warm_start=True), X, y[::-1])
    for size in (1, 1e6):
        warm.coef_ = warm.coef_ * size
        assert quiet_fit(warm, X, y).result_.objective == pytest.approx(cold.result_.objective, rel=2e-8)


@each(PENALISED)
def test_a_warm_start_near_the_optimum_saves_passes_and_keeps_to_new_constraints(model):
    X, y = data(model, 3000, 6)
    model = quiet_fit(clone(model).set_params(warm_start=True, constraints=fl.Ball(50)), X, y)
    cold = model.result_.accesses
    assert quiet_fit(model, X, y).result_.accesses < cold
    assert np.linalg.norm(quiet_fit(model.set_params(constraints=fl.Ball(0.1)), X, y).coef_) == pytest.approx(0.1)


@each([*PENALISED, fl.Ridge(), fl.Lasso(alpha=0.1)])
def test_a_pickle_without_the_newer_parameters_has_their_defaults(model, tmp_path):
    old = quiet_fit(clone(model), *data(model, 150, 4))
    for name in ("penalty_factor", "warm_start", "constraints", *["max_iter"] * isinstance(model, fl.Ridge)):
        vars(old).pop(name, None)
    fl.save(old := pickle.loads(pickle.dumps(old)), tmp_path / "model")
    assert old.get_params() == fl.load(tmp_path / "model").get_params() == model.get_params()
