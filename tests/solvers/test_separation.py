import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from bench import datasets
from fastlin import Ball, CoefBounds, LogisticRegression

from ..helpers import noisy_classes


def assert_separated(X, y, message):
    with pytest.warns(ConvergenceWarning, match=f"separated along {message}"):
        model = LogisticRegression(C=np.inf).fit(X, y)
    assert model.result_.status == "separated"
    assert np.isfinite(model.coef_).all()
    return model


def test_a_ball_gives_separated_classes_an_optimum():
    X, y = [[-2], [-1], [1], [2]], [0, 0, 1, 1]
    model = LogisticRegression(C=np.inf, constraints=Ball(3)).fit(X, y)
    np.testing.assert_allclose([model.coef_[0, 0], model.intercept_[0]], [3, 0], atol=1e-9)
    assert list(assert_separated(X, y, "column 0").predict(X)) == y


def test_separation_with_ties():
    model = assert_separated(pd.DataFrame({"x": [-1, 0, 0, 1]}), [0, 0, 1, 1], "column 'x'")
    assert model.result_.objective == pytest.approx(np.log(2) / 2)


@pytest.mark.parametrize("n", [200, 200_000])
@pytest.mark.parametrize("usual", [0, 1])
def test_a_flag_seen_in_one_class_is_named_alone(n, usual):
    X, y = noisy_classes(n)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(flag=usual)
    frame.loc[np.flatnonzero(y)[:3], "flag"] = 1 - usual
    assert_separated(frame, y, "column 'flag', so")


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("pure", [[3], [3, 9]])
def test_of_full_sets_of_dummies_only_the_levels_seen_in_one_class_are_named(pure, seed, fit_intercept):
    (X, y), rng = noisy_classes(1500, seed=seed), np.random.default_rng(seed)
    levels = pd.DataFrame({"job": rng.integers(14, size=1500), "region": rng.integers(5, size=1500)})
    y[levels["job"].isin(pure)] = seed % 2
    frame = pd.get_dummies(levels, columns=["job", "region"]).assign(x=X[:, 0])
    with pytest.warns(ConvergenceWarning, match="separated along") as caught:
        LogisticRegression(C=np.inf, fit_intercept=fit_intercept).fit(frame, y)
    message = str(caught[0].message)
    assert [name for name in frame if repr(name) in message] == [f"job_{level}" for level in pure]
    assert "more" not in message


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_column_that_gives_the_label_away_is_named_alone(fit_intercept):
    X, y = noisy_classes(300, 8)
    X[:, 5] = np.abs(X[:, 5]) * (2 * y - 1) + 7 * fit_intercept
    with pytest.warns(ConvergenceWarning, match="separated along column 5, so"):
        LogisticRegression(C=np.inf, fit_intercept=fit_intercept).fit(X, y)


@pytest.mark.parametrize("name", ["mushrooms", "leukemia", "a9a"])
def test_real_separated_sets(name):
    assert_separated(*datasets.classification(name), "column")


def test_separation_is_seen_where_a_bound_makes_the_scores_huge():
    X, y = noisy_classes(60, 2)
    X[:, 0], X[:, 1] = 1e4 * np.exp(2 * X[:, 0]), y * (np.arange(60) < 10)
    with pytest.warns(ConvergenceWarning, match="separated along column 1, so"):
        LogisticRegression(C=np.inf, constraints=CoefBounds({0: 1})).fit(X, y, 1 + 1e5 * (np.arange(60) > 56))


def test_a_slight_overlap_is_not_separation():
    model = LogisticRegression(C=np.inf).fit([[-1], [1e-4], [-1e-4], [1]], [0, 0, 1, 1])
    assert model.result_.status == "optimal"
