"""Published answers, at default settings."""

import json

import numpy as np
import pandas as pd
import pytest

from bench.datasets import data_path, standardised
from fastlin import Lasso, QuantileRegressor, Ridge, lasso_path

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{k}" for k in range(1, 6))]


def published(name):
    return json.loads(data_path(name).read_text())


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_least_squares(name):
    certified = published("nist_strd/certified.json")[name]
    table, has_intercept = np.loadtxt(data_path(f"nist_strd/{name}.dat"), skiprows=60), "B0" in certified
    X = table[:, 1:] if name == "Longley" else table[:, 1:] ** np.arange(1, len(certified) + 1 - has_intercept)
    model = Ridge(alpha=0, fit_intercept=has_intercept).fit(X, table[:, 0])
    estimates = np.append([model.intercept_] * has_intercept, model.coef_)
    np.testing.assert_allclose(estimates, [*map(float, certified.values())], rtol=1e-5 if name == "Wampler5" else 1e-7)


@pytest.mark.parametrize(("name", "target"), [("engel", "foodexp"), ("stackloss", "STACKLOSS")])
def test_quantreg_medians(name, target):
    expected, X = (
        published("quantreg_reference/reference.json")[f"{name}_tau_0.5"],
        pd.read_csv(data_path(f"quantreg_reference/{name}.csv")),
    )
    y = X.pop(target)
    model = QuantileRegressor().fit(X, y)
    np.testing.assert_allclose(
        [model.intercept_, *model.coef_], [expected[key] for key in ["intercept", *X]], rtol=2e-7
    )


def test_glmnet_quick_start():
    expected = published("glmnet_quickstart/reference.json")
    with np.load(data_path("glmnet_quickstart/quickstart.npz")) as arrays:
        X, y = arrays["X"], arrays["y"]
    Z = standardised(X)
    alphas, coefs, _ = lasso_path(Z, y, eps=1e-4, fit_intercept=True)
    explained = 100 * (1 - (y[:, None] - Z @ coefs).var(axis=0) / y.var())
    assert list(alphas[:6].round(3)) == expected["lambda_first6"]
    assert list(np.count_nonzero(coefs, axis=0)[:6]) == expected["df_first6"]
    assert list(explained[:6].round(2)) == expected["pct_dev_first6"]

    # glmnet stops at a looser tolerance, which sets these two.
    between = np.array([np.interp(0.1, alphas[::-1], row[::-1]) for row in coefs]) / X.std(axis=0)
    interpolated = [y.mean() - X.mean(axis=0) @ between, *between[:7]]
    np.testing.assert_allclose(interpolated, expected["s0.1_intercept_V1_to_V7_interpolated"], atol=5e-5)
    model = Lasso(alpha=0.5, penalty_factor=X.std(axis=0)).fit(X, y)
    nonzero = [model.intercept_, *model.coef_[model.coef_ != 0]]
    np.testing.assert_allclose(nonzero, expected["s0.5_exact_nonzero_intercept_first"], atol=5e-6)
