import numpy as np
import pytest
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from fastlin import Ball, Ellipsoid, LogisticRegression

from ..helpers import noisy_classes

X, LABELS = noisy_classes(300)
X += 0.5
A, Y = np.c_[X, np.ones(300)], 2 * LABELS - 1
SETS = [Ball(0.5), Ellipsoid(np.diag([2.0, 9, 4, 20]), [1, 0, -1, 0])]
SOLVERS = ["pgd", "fista", "frank-wolfe"]


def objective(theta):
    return np.logaddexp(0, -Y * (A @ theta)).mean() + theta[:4] @ theta[:4] / 600


def gradient(theta):
    return -Y * expit(-Y * (A @ theta)) @ A / 300 + np.append(theta[:4], 0) / 300


def plain_iterates(solver, step, count):
    theta = ahead = np.zeros(5)
    t = 1
    for k in range(count + 1):
        yield theta
        last, slope = theta, gradient(ahead)
        theta = ahead - step * slope
        if solver == "frank-wolfe":
            theta[:4] = last[:4] + 2 / (k + 2) * (-0.5 * slope[:4] / np.linalg.norm(slope[:4]) - last[:4])
        else:
            theta[:4] *= min(1, 0.5 / np.linalg.norm(theta[:4]))
        last_t, t = t, (1 + np.sqrt(1 + 4 * t * t)) / 2
        ahead = theta + (last_t - 1) / t * (theta - last) * (solver == "fista")


@pytest.mark.parametrize("solver", SOLVERS)
def test_iterates_are_the_textbooks(solver):
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression(constraints=Ball(0.5), solver=solver, step_size=0.3, max_iter=12).fit(X, LABELS)
    iterates = list(plain_iterates(solver, 0.3, 12))
    np.testing.assert_allclose(np.append(model.coef_, model.intercept_), iterates[-1], atol=1e-13)
    np.testing.assert_allclose(model.result_.history["objective"], [*map(objective, iterates)], atol=1e-13)
    np.testing.assert_array_equal(model.result_.history["accesses"], np.arange(1, 14))


@pytest.mark.parametrize("constraint", SETS)
@pytest.mark.parametrize("solver", SOLVERS)
def test_each_method_reaches_newtons_optimum_with_true_gaps(solver, constraint):
    best = LogisticRegression(constraints=constraint).fit(X, LABELS).result_.objective
    result = LogisticRegression(constraints=constraint, solver=solver, tol=1e-4).fit(X, LABELS).result_
    assert result.status == "optimal"
    assert best <= result.objective <= best * (1 + 1e-4)
    assert (result.history["objective"] * (1 - result.history["gap"]) <= best + 1e-13).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("constraint", SETS)
def test_the_default_step_descends_on_unscaled_data(constraint):
    model = LogisticRegression(constraints=constraint, solver="pgd", max_iter=50).fit(X * [1, 1e3, 50, 1], LABELS)
    assert (np.diff(model.result_.history["objective"]) < 0).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_thousand_steps_make_a_thousand_accesses():
    model = LogisticRegression(C=np.inf, constraints=Ball(1), solver="pgd", step_size=1.0, max_iter=1000, tol=0)
    assert 1000 <= model.fit(X, LABELS).result_.accesses <= 1002
    assert model.result_.gap < 1e-12
