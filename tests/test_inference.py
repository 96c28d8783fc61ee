import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import datasets
from fastlin import (
    Ball,
    CoefBounds,
    HingeClassifier,
    Lasso,
    LogisticRegression,
    Ridge,
    inference,
    reference,
    refit_intercept,
)

from .helpers import noisy_classes, noisy_targets

X, Y = noisy_classes(300)
X = X * [1, 1e4, 1, 1e-3] + [0, 5e4, 100, 0]
TARGETS = noisy_targets(300, 4)[1]
COUNTS = np.arange(300) % 4


def assert_equals_statsmodels(table, fitted, confidence=0.95, rtol=2e-6):
    expected = np.column_stack([fitted.params, fitted.bse, fitted.pvalues, fitted.conf_int(1 - confidence)])
    np.testing.assert_allclose(table, expected, rtol=rtol, atol=1e-12)


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("counts", [None, COUNTS])
def test_tables_equal_statsmodels_on_the_repeated_rows(robust, intercept, counts):
    repeats = 1 if counts is None else counts
    A = (np.c_[X, np.ones(300)] if intercept else X).repeat(repeats, axis=0)
    logistic = LogisticRegression(C=np.inf, fit_intercept=intercept).fit(X, Y, counts)
    theirs = sm.Logit(Y.repeat(repeats), A).fit(disp=False, cov_type="HC0" if robust else "nonrobust")
    assert_equals_statsmodels(
        inference(logistic, X, Y, counts, weights="counts", robust=robust, confidence=0.9), theirs, 0.9
    )
    theirs = sm.OLS(TARGETS.repeat(repeats), A).fit(method="qr", cov_type="HC1" if robust else "nonrobust", use_t=True)
    for kind in (Ridge, Lasso):
        model = kind(alpha=0, fit_intercept=intercept).fit(X, TARGETS, counts)
        assert_equals_statsmodels(inference(model, X, TARGETS, counts, weights="counts", robust=robust), theirs)


def test_real_credit_data_through_a_pipeline():
    values, y = datasets.classification("Taiwan credit")
    frame = pd.DataFrame(values).add_prefix("X")
    model = make_pipeline(StandardScaler(), LogisticRegression(C=np.inf, constraints=Ball(50))).fit(frame, y)
    table = inference(model, frame, y)
    assert (list(table.index), table.columns.name) == ([*frame, "intercept"], "positive class: 1")
    assert_equals_statsmodels(
        table, sm.Logit(y, np.c_[datasets.standardised(values), np.ones(len(y))]).fit(disp=False), rtol=1e-4
    )


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_class_weights_get_sandwich_errors():
    model = LogisticRegression(C=np.inf, class_weight={1: 3}).fit(X, Y)
    theirs = sm.GLM(Y, np.c_[X, np.ones(300)], sm.families.Binomial(), var_weights=1 + 2 * Y).fit(
        cov_type="HC0", tol=1e-13
    )
    assert_equals_statsmodels(inference(model, X, Y, robust=True), theirs)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("scale", [1, 1e-6, 1e6])
def test_sampling_weights_get_sandwich_errors_at_any_scale(scale):
    A, weights = np.c_[X, np.ones(300)][COUNTS > 0], COUNTS[COUNTS > 0] ** 2
    for model, y, theirs in [
        (
            LogisticRegression(C=np.inf),
            Y,
            sm.GLM(Y[COUNTS > 0], A, sm.families.Binomial(), var_weights=weights).fit(cov_type="HC0", tol=1e-13),
        ),
        (Ridge(alpha=0), TARGETS, sm.WLS(TARGETS[COUNTS > 0], A, weights).fit("qr", "HC1", use_t=True)),
    ]:
        data = X, y, scale * COUNTS**2
        assert_equals_statsmodels(inference(model.fit(*data), *data, weights="sampling"), theirs)


def test_undersampled_goods_get_the_errors_of_the_bootstrap():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100_000, 2))
    y = X @ [0.6, -0.3] - 4 + rng.logistic(size=len(X)) > 0
    kept = y | (rng.random(len(y)) < 0.02)
    X, y, weights = X[kept], y[kept], np.where(y[kept], 1, 50)
    model = LogisticRegression(C=np.inf)
    draws = (rng.multinomial(len(y), np.full(len(y), 1 / len(y))) for _ in range(400))
    spread = np.std([[*model.fit(X, y, weights * draw).coef_[0], *model.intercept_] for draw in draws], axis=0)
    model.fit(X, y, weights)
    np.testing.assert_allclose(inference(model, X, y, weights, weights="sampling")["std_err"], spread, rtol=0.1)
    assert (inference(model, X, y, weights, weights="counts")["std_err"] < 0.8 * spread).all()


@pytest.mark.parametrize(
    ("weights", "message"), [(None, "Say what sample_weight means"), ("survey", "weights must be")]
)
def test_weights_must_say_what_they_are(weights, message):
    with pytest.raises(ValueError, match=message):
        inference(Ridge(alpha=0).fit(X, TARGETS, COUNTS), X, TARGETS, COUNTS, weights=weights, robust=True)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "penalty.*C=np.inf"),
        (Ridge(), "penalty.*alpha=0"),
        (LogisticRegression(C=np.inf, constraints=CoefBounds(upper={0: 0.1})), "constraint binds"),
        (Lasso(alpha=0, positive=True), "constraint binds"),
        (LogisticRegression(C=np.inf, class_weight="balanced"), "robust=True"),
        (HingeClassifier(), "not HingeClassifier"),
    ],
)
def test_invalid_errors_are_refused(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        inference(model.fit(X, Y), X, Y)


@pytest.mark.parametrize("model", [LogisticRegression(C=np.inf), Ridge(alpha=0)])
def test_other_data_and_collinear_columns_are_refused(model):
    with pytest.raises(ValueError, match="that the model was fitted to"):
        inference(model.fit(X, Y), X[:200], Y[:200])
    twins = np.c_[X, X[:, 0]]
    with pytest.raises(ValueError, match="collinear columns 'x0', 'x4'"):
        inference(model.fit(twins, Y), twins, Y)


def test_separation_is_refused():
    data = [[-1], [0], [0], [1]], [0, 0, 1, 1]
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression(C=np.inf).fit(*data)
    with pytest.raises(ValueError, match="separated"):
        inference(model, *data)


def test_a_refitted_intercept_gives_the_observed_rate_and_leaves_the_original():
    model = make_pipeline(StandardScaler(), LogisticRegression(C=np.inf, class_weight={1: 9})).fit(X, Y)
    before, refitted = model.predict_proba(X), refit_intercept(model, X, Y, COUNTS)
    assert np.average(refitted.predict_proba(X)[:, 1] - Y, weights=COUNTS) == pytest.approx(0, abs=1e-13)
    np.testing.assert_array_equal(model.predict_proba(X), before)
    np.testing.assert_array_equal(refitted[-1].coef_, model[-1].coef_)
    with pytest.raises(ValueError, match="refitted"):
        inference(refitted, X, Y, robust=True)
    with pytest.raises(TypeError, match="result_"):
        reference.check(refitted, X, Y)
    with pytest.raises(ValueError, match="one class"):
        refit_intercept(model, X, 0 * Y)
