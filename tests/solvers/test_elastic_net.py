import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, TimeSeriesSplit

from bench import datasets
from fastlin import ElasticNet, ElasticNetCV, Lasso, LassoCV, Ridge, augment_to_lasso, enet_path, lasso_path

from ..helpers import noisy_targets

TIGHT = {"tol": 1e-13, "max_iter": 100_000}
tall_and_wide = pytest.mark.parametrize("shape", [(120, 8), (30, 450)])


@tall_and_wide
def test_the_elastic_net_is_a_lasso_on_augmented_data(shape):
    (X, y), (n, d), l1, l2 = noisy_targets(*shape), shape, 9.0, 4.0
    net = ElasticNet(alpha=(l1 / 2 + l2) / n, l1_ratio=l1 / (l1 + 2 * l2), fit_intercept=False).fit(X, y)
    lasso = Lasso(alpha=l1 / (2 * (n + d)), fit_intercept=False).fit(*augment_to_lasso(X, y, l2))
    np.testing.assert_allclose(net.coef_, lasso.coef_, atol=1e-10)


@pytest.mark.parametrize("alpha", [0, 0.3])
def test_the_ends_are_ridge_and_non_negative_least_squares(alpha):
    X, y = noisy_targets()
    model = ElasticNet(alpha=alpha, l1_ratio=0)
    np.testing.assert_allclose(model.fit(X, y).coef_, Ridge(alpha=120 * alpha).fit(X, y).coef_)
    expected = nnls(*augment_to_lasso(X - X.mean(axis=0), y - y.mean(), 120 * alpha))[0]
    np.testing.assert_allclose(model.set_params(positive=True).fit(X, y).coef_, expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(120, 8), (30, 450), (10, 1500)])
@pytest.mark.parametrize("settings", [{"l1_ratio": 1}, {"l1_ratio": 0.02}, {"l1_ratio": 0.5, "positive": True}])
def test_paths_equal_scikit_learns(shape, settings):
    X, y = noisy_targets(*shape)
    alphas, coefs, gaps, iterations = enet_path(X, y, alphas=20, eps=0.03, return_n_iter=True, **settings)
    expected = linear_model.enet_path(X, y, alphas=alphas, **settings, **TIGHT)[1]
    np.testing.assert_allclose(coefs, expected, atol=1e-7)
    assert gaps.max() < 1e-10
    assert len(iterations) == 20


@tall_and_wide
@pytest.mark.parametrize("setting", ["sample_weight", "positive", "penalty_factor"])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_first_alpha_is_where_the_first_coefficient_enters(shape, setting, intercept):
    X, y = noisy_targets(*shape)
    factors = np.r_[0, 0, np.linspace(0.5, 3, shape[1] - 2)]
    values = {"sample_weight": np.arange(shape[0]) % 4, "positive": True, "penalty_factor": factors}
    options, penalised = (
        {setting: values[setting], "fit_intercept": intercept},
        slice(2 * (setting == "penalty_factor"), None),
    )
    alphas, coefs, _ = lasso_path(X, -y, alphas=2, eps=0.999, **options)
    assert coefs[penalised].any(axis=0).tolist() == [False, True]
    assert not lasso_path(X, -y, alphas=alphas[:1], **options)[1][penalised].any()


def test_a_huge_alpha_leaves_the_regression_on_the_unpenalised_column():
    X, y = noisy_targets(d=3)
    model = Lasso(alpha=1e12, penalty_factor=(0, 1, 1)).fit(X, y)
    np.testing.assert_allclose([*model.coef_, model.intercept_], np.insert(np.polyfit(X[:, 0], y, 1), 1, [0, 0]))


@tall_and_wide
@pytest.mark.parametrize("cv", [None, KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(2)])
def test_cross_validation_equals_scikit_learns(shape, cv):
    (X, y), weights = noisy_targets(shape[0] + 3, shape[1]), np.linspace(1, 3, shape[0] + 3)
    settings = {"l1_ratio": [0.4, 1], "alphas": 12, "eps": 0.05, "cv": cv}
    ours, theirs = (
        ElasticNetCV(**settings).fit(X, y, weights),
        linear_model.ElasticNetCV(**settings, **TIGHT).fit(X, y, weights),
    )
    for name in ("alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6)


def test_the_one_standard_error_rule_and_the_progress_bars(capsys):
    X, y = noisy_targets()
    model = LassoCV(rule="1se", verbose=True).fit(X, y)
    assert "500/500" in capsys.readouterr().err
    means = model.mse_path_.mean(axis=1)
    limit = means.min() + model.mse_path_[means.argmin()].std(ddof=1) / 5**0.5
    assert model.alpha_ == model.alphas_[means <= limit].max() > LassoCV().fit(X, y).alpha_
    assert not capsys.readouterr().err
    lasso_path(X, y, verbose=True)
    assert "100/100" in capsys.readouterr().err


@tall_and_wide
def test_a_warm_start_begins_at_the_last_fit(shape):
    X, y = noisy_targets(*shape)
    model = Lasso(alpha=0.1, warm_start=True)
    cold = model.fit(X, y).coef_
    np.testing.assert_allclose(model.set_params(max_iter=1).fit(X, y).coef_, cold, atol=1e-12)


@pytest.mark.parametrize("shape", [(3000, 8), (30, 450)])
def test_a_fit_too_close_for_the_covariances_is_proven_against_x(shape):
    X = noisy_targets(*shape)[0] * np.geomspace(1e-4, 1e6, shape[1])
    y = X @ (1 / X.std(axis=0))
    model = ElasticNet(alpha=1e-8).fit(X, y)
    w, residuals = model.coef_, y - model.predict(X)
    objective = np.mean(residuals**2) / 2 + 1e-8 * (np.abs(w).sum() / 2 + w @ w / 4)
    assert model.result_.objective == pytest.approx(objective, rel=1e-9, abs=1e-17 * y.var())


def test_a_column_in_tiny_units_enters_a_wide_model():
    X, y = noisy_targets(30, 450)
    X[:, 0], X[:, 1:] = 1e-9 * y, 1e6 * X[:, 1:]
    assert Lasso(alpha=1e9, penalty_factor=np.sign(np.arange(450))).fit(X, y).coef_[0] == pytest.approx(1e9)


def test_an_early_stop_warns_and_keeps_a_true_bound():
    X, y = datasets.generated_targets(600, 400)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        early = Lasso(alpha=1e-3, max_iter=1).fit(X, y).result_
    assert early.bound < Lasso(alpha=1e-3).fit(X, y).result_.objective < early.objective


def test_a_real_wide_path_satisfies_the_optimality_conditions():
    X, y = datasets.regression("riboflavin")
    alphas, coefs, _ = lasso_path(X, y, fit_intercept=True)
    residuals = y[:, None] - X @ coefs
    pulls = X.T @ (residuals - residuals.mean(axis=0)) / len(y) / alphas
    assert np.abs(pulls).max() <= 1 + 1e-8
    np.testing.assert_allclose(pulls[coefs != 0], np.sign(coefs[coefs != 0]), atol=1e-8)
