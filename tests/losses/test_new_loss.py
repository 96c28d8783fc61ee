"""A smooth loss that the package has never seen runs in every storage, with constraints and a proof."""

import cvxpy as cp
import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fastlin as fl

from .poisson import PoissonRegressor

STORES = {"dense": np.asarray, "sparse": sparse.csr_array, "Dask": lambda X: da.from_array(X, (70, -1))}


def counts(n, d, density=0.5):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < density)
    return X, rng.poisson(np.exp(X[:, :3] @ [0.8, -0.5, 0.3])) * 1.0


def assert_optimal(model, X, y, limits=lambda w: []):
    w, b, ratio = cp.Variable(X.shape[1]), cp.Variable(), model.l1_ratio
    scores, terms = X @ w + b, ratio * cp.norm1(w) + (1 - ratio) / 2 * cp.sum_squares(w)
    objective = cp.sum(cp.exp(scores) - cp.multiply(y, scores) + y**2) / len(y) + model.alpha * terms
    optimum = cp.Problem(cp.Minimize(objective), limits(w)).solve(solver="CLARABEL")
    w.value, b.value = model.coef_, model.intercept_
    assert model.result_.status == "optimal"
    assert [model.result_.objective, model.result_.bound, objective.value] == pytest.approx([optimum] * 3, rel=1e-7)


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(
    ("constraints", "limits"),
    [
        (None, lambda w: []),
        (fl.Ball(0.4), lambda w: [cp.norm(w) <= 0.4]),
        ([fl.CoefBounds(0), fl.CoefConstraint(np.ones(5), 2, 2)], lambda w: [w >= 0, cp.sum(w) == 2]),
    ],
)
@pytest.mark.parametrize("alpha", [0, 0.05])
def test_with_a_hessian(store, constraints, limits, alpha):
    X, y = counts(200, 5)
    assert_optimal(PoissonRegressor(alpha, 0.5, constraints).fit(STORES[store](X), y), X, y, limits)


@pytest.mark.parametrize("store", ["dense", "sparse"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_on_many_columns(store, l1_ratio):
    X, y = counts(80, 600, 0.05)
    assert_optimal(PoissonRegressor(0.02, l1_ratio).fit(STORES[store](X), y), X, y)


def test_a_column_that_only_zero_counts_have_is_found_to_have_no_best_coefficient():
    X, y = counts(200, 3)
    with pytest.warns(ConvergenceWarning):
        assert PoissonRegressor().fit(np.c_[X, (y == 0) & (X[:, 0] > 0)], y).result_.status == "separated"
