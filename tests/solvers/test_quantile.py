import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model, metrics

from fastlin import Ball, QuantileRegressor, reference
from fastlin._design.quantiles import quantile as find_quantile

from ..helpers import noisy_targets, quick


@pytest.mark.parametrize("quantile", [0.01, 0.5, 0.95])
@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_mostly_zero_targets_on_flags_match_a_linear_program(quantile, alpha):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1500, 6))
    y = (rng.random(1500) < 0.05 + 0.1 * X[:, 0]) * rng.exponential(100, 1500)
    peer = linear_model.QuantileRegressor(quantile=quantile, alpha=alpha).fit(X, y)
    expected = metrics.mean_pinball_loss(y, peer.predict(X), alpha=quantile) + alpha * np.abs(peer.coef_).sum()
    assert QuantileRegressor(quantile=quantile, alpha=alpha).fit(X, y).result_.objective == pytest.approx(
        expected, rel=1e-8
    )


def test_a_ball_and_targets_far_from_zero():
    X, y = noisy_targets(501)
    near, far = (QuantileRegressor(constraints=Ball(1)).fit(X, y + shift) for shift in (0, 1e8))
    assert reference.check(near, X, y).ok
    np.testing.assert_allclose(far.coef_, near.coef_, atol=1e-6)


@quick
@given(
    seed=st.integers(0, 999),
    n=st.sampled_from([1, 5, 1001, 30_000]),
    tau=st.floats(0.001, 0.999),
    digits=st.integers(0, 3),
)
def test_the_weighted_quantile_splits_the_weight(seed, n, tau, digits):
    rng = np.random.default_rng(seed)
    values, weights = rng.standard_normal(n).round(digits), rng.exponential(size=n) ** 4
    found = find_quantile(values, weights if weights.size else None, tau)
    assert weights[values < found].sum() <= tau * weights.sum() <= weights[values <= found].sum()
