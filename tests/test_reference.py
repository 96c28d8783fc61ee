"""The check must be able to fail."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlin import Ball, reference

from .helpers import CLASSIFIERS, noisy_classes

pytestmark = pytest.mark.parametrize("kind", CLASSIFIERS)

X, Y = noisy_classes()


def test_a_pipeline_is_confirmed(kind):
    model = make_pipeline(StandardScaler(), kind(constraints=Ball(0.5))).fit(X, Y)
    report = reference.check(model, X, Y)
    assert (report.ok, report.solver) == (True, "ECOS" if find_spec("ecos") else "CLARABEL")
    assert report.reference_objective == pytest.approx(model[-1].result_.objective, rel=1e-8)


def test_a_worse_model_fails_even_if_it_admits_its_objective(kind):
    model = kind().fit(X, Y)
    model.intercept_ += 0.01
    model.result_ = replace(model.result_, objective=reference.check(model, X, Y).objective)
    assert not reference.check(model, X, Y).ok


def test_an_infeasible_model_fails(kind):
    report = reference.check(kind(constraints=Ball(0.6)).fit(X, Y).set_params(constraints=Ball(0.5)), X, Y)
    assert not report.ok
    assert report.violation == pytest.approx(0.2)


@pytest.mark.parametrize("field", ["objective", "bound"])
def test_a_false_result_fails(kind, field):
    model = kind().fit(X, Y)
    model.result_ = replace(model.result_, **{field: model.result_.objective + 1e-5})
    assert not reference.check(model, X, Y).ok


def test_sparse_input_is_confirmed(kind):
    stored = sparse.csr_array(X * (X > 0))
    assert reference.check(kind().fit(stored, Y), stored, Y).ok


def test_other_data_fails(kind):
    assert not reference.check(kind().fit(X, Y), X, Y, np.linspace(0, 1, len(Y))).ok
