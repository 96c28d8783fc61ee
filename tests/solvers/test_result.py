import numpy as np
import pytest

import fastlin
from fastlin._solvers import newton
from fastlin._solvers.result import ProofError, direct_result
from fastlin._solvers.squares import elastic_net

from ..helpers import noisy_classes, noisy_targets


def test_a_bound_may_pass_the_objective_by_rounding_alone():
    result = direct_result(1.0, 1 + 1e-13, 2.0, 1e-8, 1.0)
    assert (result.bound, result.gap, result.status) == (1.0, 0.0, "optimal")
    with pytest.raises(ProofError, match="above its objective"):
        direct_result(1.0, 1 + 1e-7, 2.0, 1e-8, 1.0)


def test_a_solver_with_a_false_bound_returns_no_model(monkeypatch):
    true_bound, model = newton.lower_bound, fastlin.LogisticRegression()
    monkeypatch.setattr(newton, "lower_bound", lambda *arguments: 1.001 * true_bound(*arguments))
    with pytest.raises(ProofError):
        model.fit(*noisy_classes())
    assert not hasattr(model, "coef_")


def test_one_false_bound_on_a_path_is_found(monkeypatch):
    true_points = elastic_net.ExactNet.points

    def points(self, alphas):
        return (point._replace(bound=point.bound * (1 + (k == 3))) for k, point in enumerate(true_points(self, alphas)))

    monkeypatch.setattr(elastic_net.ExactNet, "points", points)
    with pytest.raises(ProofError):
        fastlin.lasso_path(*noisy_targets(), alphas=np.logspace(0, -2, 9))
