import numpy as np
import pytest
from scipy import stats
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, ShuffleSplit

from fastlin import BayesianRidge, Ridge, RidgeCV

from ..helpers import noisy_targets


def plain_ridge(X, y, weights, alpha, intercept=True):
    x_mean, y_mean = (intercept * np.average(values, axis=0, weights=weights) for values in (X, y))
    roots, d = np.sqrt(weights), X.shape[1]
    w = np.linalg.lstsq(
        np.r_[(X - x_mean) * roots[:, None], alpha**0.5 * np.eye(d)], np.r_[(y - y_mean) * roots, np.zeros(d)]
    )[0]
    return w, y_mean - x_mean @ w


@pytest.mark.parametrize("alpha", [0, 1e-5, 1, 1e6])
@pytest.mark.parametrize("shape", [(50, 6), (8, 20), (6, 6), (30_000, 9)])
@pytest.mark.parametrize("intercept", [True, False])
def test_ridge_and_the_shortest_least_squares_fit(alpha, shape, intercept):
    X, y = noisy_targets(*shape)
    X[:, -1], weights = 3 * X[:, 0], np.linspace(1, 3, len(y))
    model = Ridge(alpha=alpha, fit_intercept=intercept).fit(X, y, weights)
    np.testing.assert_allclose(
        [*model.coef_, model.intercept_], np.append(*plain_ridge(X, y, weights, alpha, intercept)), atol=1e-6
    )


def test_over_a_thousand_columns_solve_the_normal_equations():
    X, y = noisy_targets(2100, 1010)
    weights = np.linspace(1, 3, len(y))
    model = Ridge().fit(X, y, weights)
    np.testing.assert_allclose((weights * (y - model.predict(X))) @ X, model.coef_, atol=1e-8)


@pytest.mark.parametrize("shape", [(20, 5), (9, 12)])
def test_leave_one_out_keeps_its_digits_on_a_row_that_fits_itself(shape):
    X, y = noisy_targets(*shape)
    X[3, 0], X[7] = 1e6, X[8]
    refits = [plain_ridge(np.delete(X, i, 0), np.delete(y, i), np.ones(len(y) - 1), 1.0) for i in range(len(y))]
    expected = np.mean([(y[i] - X[i] @ w - b) ** 2 for i, (w, b) in enumerate(refits)])
    assert RidgeCV(alphas=[1.0]).fit(X, y).best_score_ == pytest.approx(-expected, rel=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [np.ones(8), np.arange(1.0, 9)])
@pytest.mark.parametrize(
    "X", [np.random.default_rng(0).integers(9, size=(8, 3)), noisy_targets(8, 20)[0], noisy_targets(8, 7)[0]]
)
def test_leave_one_out_equals_eight_refits(X, weights, intercept):
    y, alphas = noisy_targets(8)[1], np.logspace(-6, 3, 10)

    def error(alpha, i):
        w, b = plain_ridge(*(np.delete(values, i, axis=0) for values in (X, y, weights)), alpha, intercept)
        return (y[i] - X[i] @ w - b) ** 2

    expected = [-np.average([error(alpha, i) for i in range(8)], weights=weights) for alpha in alphas]
    model = RidgeCV(alphas=alphas, fit_intercept=intercept).fit(X, y, weights)
    np.testing.assert_allclose(model.cv_scores_, expected, rtol=1e-7)
    assert model.alpha_ == alphas[np.argmax(expected)]
    few = RidgeCV(alphas=alphas[5:8], fit_intercept=intercept).fit(X, y, weights)  # which take a factor each
    np.testing.assert_allclose(few.cv_scores_, expected[5:8], rtol=1e-9)


@pytest.mark.parametrize("cv", [None, 4, ShuffleSplit(3, test_size=0.3, random_state=0)])
@pytest.mark.parametrize("shape", [(50_001, 6), (200, 140), (70, 420)])
def test_ridge_cv_equals_scikit_learns(cv, shape, capsys):
    X, y = noisy_targets(*shape)
    ours, theirs = (kind(alphas=np.logspace(-1, 4, 6), cv=cv) for kind in (RidgeCV, linear_model.RidgeCV))
    assert ours.set_params(verbose=True).fit(X, y).alpha_ == theirs.fit(X, y).alpha_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=1e-9)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert "100%" in capsys.readouterr().err


def test_groups_reach_the_splitter():
    (X, y), groups = noisy_targets(), np.arange(120) % 4
    explicit = RidgeCV(cv=list(GroupKFold(4).split(X, y, groups))).fit(X, y)
    assert RidgeCV(cv=GroupKFold(4)).fit(X, y, groups=groups).best_score_ == explicit.best_score_


def test_the_posterior_mode_is_ridge():
    X, y = noisy_targets()
    for model in (BayesianRidge(prior_variance=0.1, noise_variance=3), BayesianRidge()):
        alpha = model.fit(X, y).noise_variance_ / model.prior_variance_
        np.testing.assert_allclose(model.coef_, plain_ridge(X, y, np.ones(120), alpha)[0])


@pytest.mark.parametrize("shape", [(40, 5), (15, 30)])
@pytest.mark.parametrize("given", [{}, {"prior_variance": 0.3}, {"noise_variance": 2.0}])
def test_chosen_variances_maximise_the_evidence(shape, given):
    X, y = noisy_targets(*shape)
    contrasts = np.linalg.svd(np.ones((1, len(y))))[2][1:]  # what a flat prior on the intercept leaves

    def evidence(prior_variance, noise_variance):
        covariance = prior_variance * contrasts @ X @ X.T @ contrasts.T + noise_variance * np.eye(len(y) - 1)
        return stats.multivariate_normal(cov=covariance).logpdf(contrasts @ y)

    model = BayesianRidge(**given).fit(X, y)
    best = {"prior_variance": model.prior_variance_, "noise_variance": model.noise_variance_}
    assert best == pytest.approx(best | given)
    for name in best.keys() - given.keys():
        for factor in (0.01, 0.999, 1.001, 100):
            assert evidence(**best | {name: best[name] * factor}) <= evidence(**best) + 1e-9


def test_the_predictive_spread_is_least_at_the_training_mean_and_scales_with_y():
    rng = np.random.default_rng(0)
    X = rng.uniform(990, 1010, (30, 1))
    y, probes = 0.3 * X[:, 0] + rng.standard_normal(30), X.mean() + np.array([[-0.1], [0], [0.1], [-1000]])
    model, scaled = BayesianRidge().fit(X, y), BayesianRidge().fit(X, 1e6 * y)
    spread = model.predict(probes, return_std=True)[1]
    assert spread.argmin() == 1
    assert spread[1] ** 2 == pytest.approx(model.noise_variance_ * 31 / 30)
    np.testing.assert_allclose(scaled.coef_, 1e6 * model.coef_)
    np.testing.assert_allclose(scaled.predict(probes, return_std=True)[1], 1e6 * spread)


def test_the_posterior_covariance_of_wide_data():
    (X, y), probes = noisy_targets(5, 12), noisy_targets(4, 12, seed=1)[0]
    model = BayesianRidge(prior_variance=2, noise_variance=0.5, fit_intercept=False).fit(X, y)
    covariance = np.linalg.inv(np.eye(12) / 2 + X.T @ X / 0.5)
    np.testing.assert_allclose(model.sigma_, covariance, atol=1e-12)
    np.testing.assert_allclose(
        model.predict(probes, return_std=True)[1] ** 2, 0.5 + np.diag(probes @ covariance @ probes.T)
    )
