"""The two methods for hinge and quantile fits, each alone, on inputs that once left them without a proof."""

import numpy as np
import pytest

from fastlin import CoefConstraint, HingeClassifier, LogisticRegression, QuantileRegressor, reference
from fastlin._solvers import choose
from fastlin._solvers.kinked import descent as kink

from ..helpers import noisy_classes, noisy_targets


@pytest.fixture(params=["interior point", "augmented Lagrangian"])
def one_method(request, monkeypatch):
    if request.param == "interior point":
        monkeypatch.delattr(kink, "_warm_rounds")
    else:
        monkeypatch.setattr(choose, "_suits_interior", lambda problem: False)


@pytest.mark.usefixtures("one_method")
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_each_method_alone_reaches_the_optimum(seed, l1_ratio):
    weights = np.random.default_rng(seed).exponential(size=150)
    for model, (X, y) in (
        (HingeClassifier(C=0.05, l1_ratio=l1_ratio), noisy_classes(150, 9, seed)),
        (QuantileRegressor(quantile=0.8, alpha=0.03 * (seed % 2), l1_ratio=l1_ratio), noisy_targets(150, 9, seed)),
    ):
        assert reference.check(model.fit(X, y, weights), X, y, weights).ok
        assert not ((model.coef_ != 0) & (np.abs(model.coef_) < 1e-9)).any()


@pytest.mark.usefixtures("one_method")
@pytest.mark.parametrize("seed", range(10))
def test_a_flag_set_in_one_row_fits_that_row_exactly(seed):
    X, y = noisy_targets(100, 2, seed)
    X = np.c_[X, np.arange(100) == 7]
    model = QuantileRegressor().fit(X, y)
    assert model.result_.status == "optimal"
    assert model.predict(X)[7] == pytest.approx(y[7])


@pytest.mark.parametrize("n", [50, 40_000])
@pytest.mark.parametrize("quantile", [0.5, 0.99])
def test_an_exact_fit_far_from_the_origin_is_optimal(n, quantile):
    X, slopes = noisy_targets(n, 4)[0] + 300, np.array([1.1, -2.3, 0.7, 3.0])
    model = QuantileRegressor(quantile=quantile).fit(X, 1e4 + X @ slopes)
    assert model.result_.status == "optimal"
    assert model.result_.bound < 1e-10
    np.testing.assert_allclose(model.coef_, slopes, rtol=1e-9)


@pytest.mark.parametrize("kind", [HingeClassifier, LogisticRegression])
def test_a_constant_column_frees_the_constraint_that_it_is_in(kind):
    X, y = noisy_classes(80, 3)
    limited = kind(C=np.inf, constraints=CoefConstraint([1, 1, 1, 0.01], upper=-5)).fit(np.c_[X, np.ones(80)], y)
    assert limited.result_.objective == pytest.approx(kind(C=np.inf).fit(X, y).result_.objective, rel=1e-8)
