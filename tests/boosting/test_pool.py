"""What AdaBoostClassifier promises with a pool."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from fastlin import AdaBoostClassifier, evaluate

from ..helpers import noisy_classes
from ..plain_boosting import noisy_votes

Y = np.array([1, 1, 0, 0])


def precomputed(**settings):
    return AdaBoostClassifier(pool="precomputed", **settings)


def trees(X, y):
    return [DecisionTreeClassifier(max_depth=1, random_state=0).fit(X[k::50], y[k::50]) for k in range(11)]


def test_a_member_wrong_on_a_quarter_has_the_textbook_weight():
    model = precomputed(n_estimators=1).fit([[1, 1], [-1, 1], [1, -1], [-1, 1]], Y)
    assert (model.members_[0], model.estimator_weights_[0]) == (1, pytest.approx(0.5493, abs=1e-4))


def test_a_perfect_member_ends_the_fit_with_a_finite_weight():
    votes = np.c_[[1, 1, 1, -1], 2 * Y - 1]
    model = precomputed().fit(votes, Y)
    assert (list(model.members_), model.stop_reason_) == ([1], "perfect_member")
    assert 0 < model.estimator_weights_[0] < 20
    assert model.score(votes, Y) == 1


def test_members_no_better_than_chance_stop_the_fit():
    votes = np.c_[[1, -1, 1, -1], 1 - 2 * Y]
    with pytest.warns(ConvergenceWarning, match="no member has a weighted error below 50%"):
        model = precomputed().fit(votes, Y)
    assert (model.stop_reason_, list(model.decision_function(votes))) == ("no_better_than_chance", [0] * 4)


@pytest.mark.parametrize("store", [np.array, np.int8, np.asfortranarray, pd.DataFrame])
def test_scores_are_the_weighted_votes(store):
    y = noisy_classes(2100)[1]
    votes, weights = noisy_votes(y, 43), np.arange(2100) % 3
    model = precomputed().fit(store(votes), y, weights)
    stages = np.cumsum(votes[:, model.members_] * model.estimator_weights_, axis=1).T
    np.testing.assert_allclose(model.decision_function(store(votes)), stages[-1], atol=1e-12)
    np.testing.assert_allclose(list(model.staged_decision_function(store(votes))), stages, atol=1e-12)
    repeated = precomputed().fit(votes.repeat(weights, 0), y.repeat(weights))
    np.testing.assert_allclose(model.feature_importances_, repeated.feature_importances_)


@pytest.mark.parametrize("bad", [0, 0.5, 2, np.nan, np.inf])
def test_votes_other_than_plus_and_minus_one_are_refused(bad):
    y = noisy_classes()[1]
    votes = noisy_votes(y, 20)
    model = precomputed(n_estimators=3).fit(votes, y)
    votes[-1, 17] = bad
    for use in (lambda: precomputed().fit(votes, y), lambda: model.predict(votes)):
        with pytest.raises(ValueError, match=r"-1 and \+1.* column 17"):
            use()


@pytest.mark.parametrize("labels", [("bad", "good"), (0, 1), (1, 2), (-1, 1), (False, True)])
def test_classifiers_and_callables_vote_as_their_matrix_does(labels):
    X, y = noisy_classes(400)
    y, classes = np.take(labels, y), np.array(labels)
    rules = [lambda X: X[:, 0] > 0, lambda X: np.sign(X[:, 1]), lambda X: classes[(X[:, 3] < 0).astype(int)]]
    says = [tree.predict(X) == labels[1] for tree in trees(X, y)] + [X[:, 0] > 0, X[:, 1] > 0, X[:, 3] < 0]
    votes = np.where(says, 1, -1).T
    model = AdaBoostClassifier(n_estimators=10, pool=trees(X, y) + rules).fit(X, y)
    expected = precomputed(n_estimators=10).fit(votes, y).decision_function(votes)
    assert 12 in model.members_
    np.testing.assert_array_equal(model.decision_function(X), expected)
    # On one row, a vote of +1 looks like the label 1.
    assert [model.decision_function(X[i : i + 1])[0] for i in range(9)] == list(expected[:9])


def test_each_member_is_asked_once_and_sees_x_as_given():
    frame, calls = pd.DataFrame({"word": list("aabbab"), "size": [1, 5, 2, 6, 7, 3]}), []

    def rule(name, test):
        return lambda X: (calls.append(name), test(X))[1]

    tests = {"word": lambda X: X["word"] == "a", "size": lambda X: X["size"] > 4, "poor": lambda X: X["size"] < 2}
    y = [0, 1, 0, 0, 1, 1]
    model = AdaBoostClassifier(n_estimators=2, pool=[rule(*item) for item in tests.items()]).fit(frame, y)
    assert calls == ["word", "size", "poor"]
    model.predict(frame)
    assert calls[3:] == ["word", "size"]
    assert evaluate(model, frame, y)["error_rate"] == pytest.approx(model.training_errors_[-1])


def test_cross_validation_keeps_the_members_fitted():
    X, y = noisy_classes(400)
    assert cross_val_score(AdaBoostClassifier(n_estimators=8, pool=trees(X, y)), X, y).mean() > 0.6


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (DecisionTreeClassifier(), "is not fitted"),
        (DecisionTreeClassifier, "must be a fitted classifier or a callable"),
        (3, "must be a fitted classifier or a callable"),
        (lambda X: X[:, 0], "answers .* must answer with the labels"),
        (lambda X: [None] * len(X), "answers"),
        (lambda X: X > 0, "must give one answer for each of 200 rows"),
    ],
)
def test_a_bad_member_is_named(member, message):
    with pytest.raises(ValueError, match=rf"pool\[1\] {message}"):
        AdaBoostClassifier(pool=[lambda X: X[:, 0] > 0, member]).fit(*noisy_classes())


def test_a_pool_has_no_scorecard_even_after_a_fit_to_stumps():
    y = noisy_classes()[1]
    votes = noisy_votes(y, 20)
    model = AdaBoostClassifier(n_estimators=5).fit(votes, y).set_params(pool="precomputed").fit(votes, y)
    assert not hasattr(model, "thresholds_")
    with pytest.raises(ValueError, match="pool=None"):
        model.scorecard()
