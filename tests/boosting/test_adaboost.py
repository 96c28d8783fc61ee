"""Each round is the one that plain NumPy finds, and obeys AdaBoost's identities."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bench import datasets
from fastlin import AdaBoostClassifier
from fastlin._boosting.columns import DenseColumns
from fastlin._boosting.distribution import Distribution
from fastlin._boosting.kernels.reweighting import CURRENT
from fastlin._boosting.rounds import boost
from fastlin._boosting.sparse_columns import if_sparse
from fastlin._boosting.stumps import StumpSearch
from fastlin._input.reading import as_table
from fastlin._input.table import ALL_ROWS
from fastlin._models.checks import NO_WEIGHTS

from ..helpers import awkward_columns, quick
from ..plain_boosting import member_finder, noisy_votes, plain_rounds, stump_finder, stump_votes, with_gaps

early_stops = pytest.mark.filterwarnings("ignore:Boosting stopped")


@cache
def data(name):
    if name == "generated":
        X, y = datasets.generated_classes(30_000, 9)
        return with_gaps(X), y
    if name == "Give Me Some Credit":
        table = pd.read_csv(datasets.kaggle_path(), index_col=0, nrows=40_000)
        return table.iloc[:, 1:].to_numpy(), table.iloc[:, 0].to_numpy()
    return datasets.classification(name)


def assert_plain_rounds(X, y, rounds, rate=1.0, weights=None, pool=None):
    model = AdaBoostClassifier(n_estimators=rounds, learning_rate=rate, pool=pool).fit(X, y, weights)
    members, errors, alphas = plain_rounds(member_finder if pool else stump_finder, X, y, rounds, rate, weights)
    count = len(members)
    assert len(model.members_) == count + (model.stop_reason_ == "perfect_member")
    ours = model.members_ if pool else np.c_[model.members_, model.thresholds_, model.signs_, model.missing_votes_]
    np.testing.assert_array_equal(ours[:count].ravel(), np.ravel(members))
    np.testing.assert_allclose(model.estimator_errors_[:count], errors, rtol=1e-11)
    np.testing.assert_allclose(model.estimator_weights_[:count], alphas, atol=1e-11)


@pytest.mark.parametrize(
    ("name", "rounds"),
    [
        ("generated", 40),
        ("bundled loans", 100),
        ("Give Me Some Credit", 60),
        ("Taiwan credit", 30),
        ("German credit", 400),
        ("spambase", 50),
    ],
)
def test_stumps_match_plain_numpy_round_for_round(name, rounds):
    assert_plain_rounds(*data(name), rounds)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    n = int(10 ** rng.uniform(0.7, 3.3))
    X, signal = awkward_columns(rng, n, rng.integers(1, 11))
    y = (signal - np.median(signal) + rng.logistic(size=n) > 0).astype(int)
    y[:2] = 0, 1
    weights = rng.choice([1, 1, 2, 0.01, 50], n) if rng.random() < 0.5 else None
    return with_gaps(X, rng.choice([0, 0.1, 0.9, 1]), seed), y, rng.choice([1, 1, 0.3, 1.5]), weights


@early_stops
@quick
@given(st.integers(0, 10**6))
def test_stumps_match_plain_numpy_on_awkward_data(seed):
    X, y, rate, weights = random_problem(seed)
    assert_plain_rounds(X, y, 12, rate, weights)


@early_stops
@quick
@given(st.integers(0, 10**6), st.integers(1, 90))
def test_pools_match_plain_numpy(seed, members):
    _, y, rate, weights = random_problem(seed)
    assert_plain_rounds(noisy_votes(y, members, seed), y, 12, rate, weights, "precomputed")


def test_a_pool_over_many_blocks_matches_plain_numpy():
    y = data("generated")[1]
    assert_plain_rounds(noisy_votes(y, 75), y, 30, pool="precomputed")


@pytest.mark.parametrize("name", ["generated", "bundled loans", "Give Me Some Credit", "spambase"])
@pytest.mark.parametrize("rate", [1, 0.5])
def test_final_weights_are_the_first_times_the_exponential_loss(name, rate):
    X, y = data(name)
    search = StumpSearch(DenseColumns(as_table(X), ALL_ROWS), 2)
    distribution = Distribution(y > 0, NO_WEIGHTS, (1 / len(y), 1 / len(y)), search.codes, search.n_codes, 2)
    rounds = boost(distribution, partial(search.best, distribution), range(300), rate)
    g = sum(alpha * stump_votes(X, *stump) for alpha, stump in zip(rounds.alphas, rounds.members, strict=True))
    expected = np.exp(-(2 * y - 1) * g) / len(y) / rounds.normalizers.prod()
    weights = np.abs(distribution.state[CURRENT, : len(y)])
    np.testing.assert_allclose(weights, expected, rtol=1e-11)
    # The histograms were updated, not recounted, and must stay well within the tolerance for ties.
    for label, sign in enumerate((-1, 1)):
        for cells, codes in zip(distribution.cells[label], search.codes, strict=True):
            counted = np.bincount(codes[: len(y)], sign * weights * (y == label), len(cells))
            assert np.abs(cells - counted).sum() < 1e-13


@pytest.mark.parametrize("name", ["generated", "bundled loans", "Give Me Some Credit", "spambase"])
def test_training_error_stays_under_both_bounds(name):
    X, y = data(name)
    weights = 1 + np.arange(len(y)) % 3
    model = AdaBoostClassifier(n_estimators=100).fit(X, y, weights)
    errors, scores = model.estimator_errors_, list(model.staged_decision_function(X))
    np.testing.assert_allclose(model.normalizers_, 2 * np.sqrt(errors * (1 - errors)), rtol=1e-13)
    recounted = [np.average((g >= 0) != y, weights=weights) for g in scores]
    np.testing.assert_allclose(model.training_errors_, recounted, rtol=1e-12)
    losses = [np.average(np.exp(-(2 * y - 1) * g), weights=weights) for g in scores]
    np.testing.assert_allclose(model.product_bounds_, losses, rtol=1e-12)
    assert model.exponential_bounds_[-1] == pytest.approx(np.exp(-2 * np.sum((0.5 - errors) ** 2)))
    assert (model.training_errors_ <= model.product_bounds_).all()
    assert (model.product_bounds_ <= model.exponential_bounds_).all()


def test_sparse_columns_of_every_kind_match_plain_numpy_over_many_groups():
    rng = np.random.default_rng(0)
    X, y = data("generated")
    close = np.where(rng.random(len(y)) < 0.001, -1e300, 1 + (rng.integers(1000, size=len(y)) + 300 * y) * 2.0**-51)
    X = np.c_[np.zeros(len(y)), X, close, -1.0 * (X[:, 0] > 0), np.zeros(len(y))] * (rng.random((len(y), 13)) < 0.4)
    stored = sparse.csr_array(X)
    stored.data[::50] = 0
    models = [AdaBoostClassifier(n_estimators=25, n_jobs=n_jobs).fit(stored, y) for n_jobs in (1, 3)]
    stumps, _, alphas = plain_rounds(stump_finder, stored.toarray(), y, 25)
    ours = np.c_[models[0].members_, models[0].thresholds_, models[0].signs_, models[0].missing_votes_]
    assert 10 in models[0].members_
    np.testing.assert_array_equal(ours, stumps)
    np.testing.assert_allclose(models[0].estimator_weights_, alphas, atol=1e-11)
    np.testing.assert_array_equal(models[0].estimator_weights_, models[1].estimator_weights_)


@pytest.mark.parametrize("order", ["C", "F"])
def test_dense_columns_that_are_mostly_zero_match_plain_numpy(order):
    X, y = data("generated")
    X = np.asarray(np.where(np.random.default_rng(0).random(X.shape) < 0.08, X, 0), order=order)
    assert if_sparse(DenseColumns(as_table(X), ALL_ROWS)) is not None
    assert_plain_rounds(X, y, 10)
    kept = np.arange(len(y)) % 3 > 0
    weighted, dropped = (AdaBoostClassifier().fit(*given) for given in ((X, y, kept), (X[kept], y[kept])))
    np.testing.assert_array_equal(weighted.thresholds_, dropped.thresholds_)
