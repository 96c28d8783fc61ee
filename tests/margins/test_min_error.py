"""The minimum-error search against brute force and general solvers."""

import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from bench import datasets
from fastlin import (
    Ball,
    HardMarginClassifier,
    HingeClassifier,
    LogisticRegression,
    MinErrorClassifier,
    reference,
    summary,
)
from fastlin._margins.data import margin_classes, margin_data
from fastlin._margins.error_count import ErrorCount
from fastlin._margins.plane import active_set
from fastlin._margins.search import rounds as min_error
from fastlin._margins.search import sharpening
from fastlin._margins.search.subset_bounds import GroupBound

from ..helpers import awkward_columns, noisy_classes, random_ellipsoid
from ..margin_answers import fewest_errors_in_the_plane, grid_classes, random_error_problem, recount


@pytest.mark.parametrize("radius", [None, 0.5, 1, 2, 3])
def test_grids_full_of_ties_reach_the_brute_force_optimum(radius):
    model = MinErrorClassifier(constraints=radius and Ball(radius))
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, y = grid_classes(rng, 12 if seed % 4 else 40, 2, side=4 if seed % 4 else 6)
        weights = rng.integers(1, 2 + seed % 3, len(y))
        result = model.fit(X, y, weights).result_
        assert result.status == "optimal"
        assert result.objective == recount(model, X, y, weights) == fewest_errors_in_the_plane(X, y, weights, radius)
        assert radius is None or np.linalg.norm(model.coef_) <= radius * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_a_mixed_integer_solver_agrees(seed):
    model, *data = random_error_problem(seed, 10)
    report = reference.check(model.fit(*data), *data)
    assert report.ok
    assert report.objective == pytest.approx(report.reference_objective)


def test_the_reference_rejects_a_worse_model_and_refuses_a_large_problem():
    X, y = noisy_classes(14, 2)
    model = MinErrorClassifier(constraints=Ball(5)).fit(X, y)
    model.coef_ = -model.coef_
    assert not reference.check(model, X, y).ok
    with pytest.raises(ValueError, match="at most 1000 rows"):
        reference.check(model, *noisy_classes(1001, 2))


def test_one_column_gets_the_best_threshold():
    X, y = noisy_classes(600, 1)
    ordered = y[np.argsort(X[:, 0])]
    rising = np.append(0, np.cumsum(2 * ordered - 1)) + np.sum(y == 0)
    assert MinErrorClassifier().fit(X, y).result_.objective == min(rising.min(), (len(y) - rising).min())


def test_a_few_flipped_labels_among_many_rows_are_proven():
    X = np.random.default_rng(0).standard_normal((20_000, 3))
    X = X[np.abs(X.sum(axis=1)) > 0.1]
    y = (X.sum(axis=1) > 0) ^ (np.arange(len(X)) < 5)
    model = MinErrorClassifier().fit(X, y)
    assert (model.result_.objective, model.result_.status) == (5, "optimal")
    np.testing.assert_allclose(model.coef_, HardMarginClassifier().fit(X[5:], y[5:]).coef_, rtol=1e-8)


def test_the_bound_from_groups_is_true_and_of_use():
    X, y = noisy_classes(300, 2)
    model = MinErrorClassifier(constraints=Ball(8)).fit(X, y)
    groups = GroupBound(
        ErrorCount(margin_data(margin_classes(model, X, y, None)), Ball(8), np.inf).rows, True, np.zeros(1, bool)
    )
    groups.job(1 << 29)()
    assert 0.7 * model.result_.objective < groups.bound * len(y) <= model.result_.objective + 1e-9


def test_the_credit_task_gets_fewer_errors_than_convex_losses_at_their_best_threshold():
    X, y = datasets.credit_task()
    with pytest.warns(ConvergenceWarning):  # the first round runs whatever the limit
        ours = MinErrorClassifier(class_weight="balanced", time_limit=0).fit(X, y).result_.objective
    signed = np.where(y == 1, 0.5 / y.mean(), -0.5 / (1 - y.mean()))
    for kind in (HingeClassifier, LogisticRegression):
        scores = kind(C=np.inf, class_weight="balanced").fit(X, y).decision_function(X)
        assert ours < len(y) / 2 + np.cumsum(signed[np.argsort(scores)]).min()


@pytest.mark.parametrize("max_violation", [1, 2, 5, None])
def test_an_ellipsoid_off_the_origin_on_awkward_columns_is_proven_and_survives_a_recount(max_violation):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X, signal = awkward_columns(rng, 30, 4)
        y = (signal + rng.standard_normal(30) > np.median(signal)).astype(int)
        model = MinErrorClassifier(constraints=random_ellipsoid(rng, 4), max_violation=max_violation).fit(X, y)
        assert model.result_.bound == model.result_.objective == recount(model, X, y)


@pytest.mark.parametrize("settings", [{}, {"constraints": Ball(300), "max_violation": 150}])
def test_a_core_of_many_rows_proves_the_optimum_of_the_whole_tree(monkeypatch, settings):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((6000, 3))
    y = (X.sum(axis=1) + 0.004 * rng.standard_normal(6000) > 0).astype(int)
    y[np.argsort(np.abs(X.sum(axis=1) - 0.3))[:2]] = 0
    weights = rng.integers(1, 4, 6000)
    results = []
    for tall in (1, 6000):
        monkeypatch.setattr(min_error, "_TALL", tall)
        results.append(MinErrorClassifier(time_limit=None, **settings).fit(X, y, weights).result_)
    assert [result.status for result in results] == ["optimal"] * 2
    assert results[0].objective == results[1].objective > 2


@pytest.mark.filterwarnings("ignore:The search ended")
def test_the_rounding_of_collinear_columns_never_costs_the_model():
    for seed in range(25):
        X, y = noisy_classes(30, 2, seed)
        plain = MinErrorClassifier(max_violation=4).fit(X, y)
        padded = np.c_[X, X.sum(axis=1)] + np.array([3e5, 2e5, 1e5])
        assert MinErrorClassifier(max_violation=4).fit(padded, y).result_.objective <= plain.result_.objective


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_first_round_finds_a_few_wrong_labels_among_many_columns(fit_intercept):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((6000, 80))
    y = (X @ rng.standard_normal(80) > 0) ^ (np.arange(6000) < 4)
    with warnings.catch_warnings(action="ignore"):
        model = MinErrorClassifier(fit_intercept=fit_intercept, time_limit=1e-9).fit(X, y)
    assert np.count_nonzero(model.predict(X) != y) <= 4


def first_round(X, y, **settings):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return MinErrorClassifier(time_limit=0, **settings).fit(X, y)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("ball", [None, Ball(3)])
@pytest.mark.parametrize("shape", [(3000, 5), (2000, 120), (1500, 620), (150, 2000)])
def test_the_first_round_is_no_worse_than_a_logistic_fit_at_any_width(shape, ball, fit_intercept):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) + rng.standard_normal((shape[0], 1))
    y = (X @ rng.standard_normal(shape[1]) / shape[1] ** 0.5 + 2 * rng.standard_normal(shape[0]) > 0).astype(int)
    settings = {"constraints": ball, "fit_intercept": fit_intercept}
    ours, logistic = first_round(X, y, **settings), LogisticRegression(**settings).fit(X, y)
    errors = [recount(model, X, y) if ball else np.sum(model.predict(X) != y) for model in (ours, logistic)]
    assert ours.result_.objective == errors[0] <= errors[1]


def test_with_no_time_for_a_newton_step_the_model_still_beats_a_constant(monkeypatch):
    monkeypatch.setattr(sharpening, "_SURE_WORK", 0)
    X, y = noisy_classes(600, 40)
    assert first_round(X, y).result_.objective < 0.5 * min(y.sum(), len(y) - y.sum())


def test_the_time_limit_cuts_the_widening_short_and_says_so(monkeypatch):
    X = np.random.default_rng(0).standard_normal((200, 30))
    y = (X.sum(axis=1) > 0).astype(int)
    monkeypatch.setattr(active_set, "_BURST_WORK", 1 << 12)
    with pytest.warns(ConvergenceWarning, match="no time was left to widen"):
        model = MinErrorClassifier(time_limit=0).fit(X, y)
    assert model.result_.objective == recount(model, X, y) == 0
    assert ((2 * y - 1) * model.decision_function(X)).min() == pytest.approx(1)


@pytest.mark.parametrize("radius", [None, 3])
def test_max_violation_binds_when_it_costs_errors_or_a_row_is_at_it(radius):
    kinds = set()
    for seed in range(40):
        X, y = grid_classes(np.random.default_rng(seed), 14, 2, side=6)
        limit = [2, 3.3, 5.7, 1000][seed % 4]
        model = MinErrorClassifier(constraints=radius and Ball(radius), max_violation=limit).fit(X, y)
        costs = model.result_.objective > fewest_errors_in_the_plane(X, y, np.ones(14), radius)
        touches = np.isclose(1 - ((2 * y - 1) * model.decision_function(X)).min(), limit)
        assert summary(model)["binding"].str.contains("MaxViolation").all() == (costs or touches)
        kinds.add((costs, touches))
    assert kinds >= {(False, False), (True, False)}
