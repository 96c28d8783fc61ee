import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from bench import datasets
from fastlin import Ball, LogisticRegression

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


@pytest.mark.parametrize("name", ["mushrooms", "leukemia", "a9a"])
def test_real_separated_sets(name):
    assert_separated(*datasets.classification(name), "column")


def test_a_slight_overlap_is_not_separation():
    model = LogisticRegression(C=np.inf).fit([[-1], [1e-4], [-1e-4], [1]], [0, 0, 1, 1])
    assert model.result_.status == "optimal"
