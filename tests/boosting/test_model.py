"""What AdaBoostClassifier promises with stumps."""

import _thread
import multiprocessing
import os
import pickle
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_classifiers_train, parametrize_with_checks

from fastlin import AdaBoostClassifier, evaluate

from ..helpers import noisy_classes, run_python
from ..plain_boosting import with_gaps


def gappy_classes(n=300, d=4):
    X, y = noisy_classes(n, d)
    return with_gaps(X), y


def assert_same_bits(first, second):
    for name in (name for name in vars(first) if name.endswith("_")):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.filterwarnings("ignore:Boosting stopped")
@parametrize_with_checks([AdaBoostClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_accuracy_check_passes_without_the_poor_score_tag(monkeypatch):
    tags = AdaBoostClassifier().__sklearn_tags__()
    tags.classifier_tags.poor_score = False
    monkeypatch.setattr(AdaBoostClassifier, "__sklearn_tags__", lambda self: tags)
    check_classifiers_train("AdaBoostClassifier", AdaBoostClassifier())


def test_a_class_weight_multiplies_the_sample_weights():
    X, y = gappy_classes()
    by_class, by_row = AdaBoostClassifier(class_weight={1: 4}).fit(X, y), AdaBoostClassifier().fit(X, y, 1 + 3 * y)
    assert_same_bits(by_class, by_row)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
def test_a_weight_is_a_number_of_copies(class_weight):
    X, y = gappy_classes()
    counts, make = np.random.default_rng(0).integers(5, size=len(y)), AdaBoostClassifier(class_weight=class_weight)
    probes = np.r_[X, np.full((1, 4), np.nan)]
    weighted = make.fit(X, y, counts).decision_function(probes)
    np.testing.assert_allclose(make.fit(X.repeat(counts, 0), y.repeat(counts)).decision_function(probes), weighted)


def test_a_row_of_weight_zero_affects_nothing():
    X, y = gappy_classes()
    model = AdaBoostClassifier().fit(np.r_[[[np.inf, 0, 0, 0]], X], np.r_[7, y], np.r_[0, np.ones(len(y))])
    assert_same_bits(model, AdaBoostClassifier().fit(X, y))


def test_balancing_counts_sample_weights():
    X, y, weights = noisy_classes(10)[0], [1] + [0] * 9, [9] + [1] * 9
    assert_same_bits(*(AdaBoostClassifier(class_weight=kind).fit(X, y, weights) for kind in ("balanced", None)))


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [([1, 1, 1], None, "one class"), ([0, 1, 2], None, "3 classes"), ([0, 1, 1], [1, -1, 1], "negative")],
)
def test_bad_labels_and_weights_are_refused(y, weights, message):
    with pytest.raises(ValueError, match=message):
        AdaBoostClassifier().fit([[0], [1], [2]], y, weights)


@pytest.mark.parametrize(
    "settings",
    [
        *({"n_estimators": value} for value in (0, 2.5, "9")),
        *({"learning_rate": value} for value in (0, -1, np.nan, np.inf)),
        *({"pool": value} for value in ("stumps", [], len, np.ones((2, 2)))),
        {"verbose": "yes"},
        {"n_jobs": 0},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_bad_parameters_are_refused_by_name(settings):
    with pytest.raises(ValueError, match=f"^{next(iter(settings))} must"):
        AdaBoostClassifier(**settings).fit(*noisy_classes())


def test_infinity_text_and_reordered_columns_are_refused():
    X, y = noisy_classes()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = AdaBoostClassifier().fit(frame, y)
    for use in (lambda X: AdaBoostClassifier().fit(X, y), model.predict, lambda X: list(model.staged_predict(X))):
        with pytest.raises(ValueError, match=r"infinity in column 'c'.*NaN"):
            use(frame.assign(c=np.r_[X[1:, 2], -np.inf]))
        with pytest.raises(ValueError, match="column 'b': text"):
            use(frame.assign(b="word"))
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("badc")])


@pytest.mark.parametrize(
    "store",
    [
        np.asfortranarray,
        np.float32,
        lambda X: np.nan_to_num(X).astype(np.int16),
        lambda X: X > 0,
        lambda X: X.repeat(2, 1)[::-1, ::2],
        lambda X: np.broadcast_to(X, X.shape),
        lambda X: X[:, 1:2],
        lambda X: pd.DataFrame(X).astype({1: "Int64", 2: "float32"}),
    ],
    ids=["Fortran", "float32", "integer", "boolean", "strided", "read-only", "one column", "nullable"],
)
def test_storage_does_not_change_the_fit(store):
    X, y = gappy_classes(3000)
    stored = store((9 * X).round())
    plain = np.array(pd.DataFrame(stored).astype(float), order="C")
    before = plain.copy()
    model, expected = (AdaBoostClassifier(n_estimators=15).fit(values, y) for values in (stored, plain))
    assert_same_bits(model, expected)
    np.testing.assert_array_equal(model.decision_function(stored), expected.decision_function(plain))
    np.testing.assert_array_equal(pd.DataFrame(stored).astype(float), before)


def test_constant_and_twin_columns_change_nothing_and_ties_go_to_the_first():
    X, y = gappy_classes()
    padded = np.c_[X, 0 * y, X, np.nan * y]
    model = AdaBoostClassifier().fit(padded, y)
    assert model.members_.max() < 4
    np.testing.assert_array_equal(model.decision_function(padded), AdaBoostClassifier().fit(X, y).decision_function(X))


def test_the_bits_do_not_depend_on_the_threads():
    X, y = gappy_classes(70_000, 11)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda n_jobs: AdaBoostClassifier(n_jobs=n_jobs).fit(X, y), (1, 2, 3, 8)))
    for model in models[1:]:
        assert_same_bits(model, models[0])
        np.testing.assert_array_equal(model.decision_function(X), models[0].decision_function(X))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:This process.*multi-threaded")
def test_a_forked_child_fits_as_its_parent_does():
    X, y = gappy_classes(70_000, 11)
    model = AdaBoostClassifier(n_jobs=2).fit(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same_bits(pool.apply_async(model.fit, (X, y)).get(timeout=60), model)


@pytest.mark.parametrize("pair", [(0, 1e-9), (1, np.nextafter(1, 2)), (1e308, 1.7e308), (-5e-324, 0), (0, np.nan)])
def test_one_stump_parts_any_two_values(pair):
    X = np.array(pair)[:, None]
    model = pickle.loads(pickle.dumps(AdaBoostClassifier().fit(X, ["a", "b"])))
    assert (model.stop_reason_, list(model.estimator_errors_)) == ("perfect_member", [0])
    assert list(model.predict(X)) == list(next(model.staged_predict(X))) == ["a", "b"]


@pytest.mark.filterwarnings("ignore:Boosting stopped")
@pytest.mark.parametrize(("rate", "reason"), [(1, "n_estimators"), (3, "overflow"), (1e6, "overflow")])
def test_many_rounds_stay_finite(rate, reason):
    X, y = noisy_classes(30)
    model = AdaBoostClassifier(n_estimators=20_000, learning_rate=rate).fit(X, y)
    assert model.stop_reason_ == reason
    for values in (model.estimator_weights_, model.product_bounds_, model.predict_log_proba(X), model.predict_proba(X)):
        assert np.isfinite(values).all()
    assert (model.training_errors_ <= model.product_bounds_).all()


def test_divergence_says_what_to_do():
    with pytest.warns(ConvergenceWarning, match="overflow. Use a learning_rate of at most 1"):
        AdaBoostClassifier(learning_rate=3).fit(*noisy_classes(30))


def test_no_useful_stump_gives_an_empty_model_that_says_why():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    with pytest.warns(ConvergenceWarning, match="after 0 of 50 rounds: no member has a weighted error below 50%"):
        model = AdaBoostClassifier().fit(X, [0, 1, 1, 0])
    assert (model.predict_proba(X) == 0.5).all()
    assert model.scorecard().empty
    assert not model.feature_importances_.any()


def test_a_value_first_missing_at_predict_scores_as_the_median():
    X, y = noisy_classes(301)
    scores = AdaBoostClassifier().fit(X, y).decision_function([np.median(X, axis=0), [np.nan] * 4])
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize(("d", "rounds"), [(4, 30), (2, 1500)], ids=["few steps", "many steps"])
def test_the_scorecard_and_the_stages_add_up_to_the_scores(d, rounds):
    X, y = gappy_classes(500, d)
    names = list("abcd")[:d]
    model = AdaBoostClassifier(n_estimators=rounds).fit(pd.DataFrame(X, columns=names), y)
    on_thresholds = model.thresholds_[model.thresholds_ > -np.inf, None] * np.ones(d)
    frame = pd.DataFrame(np.r_[X, on_thresholds[:200], [[np.nan] * d, [1e300] * d]], columns=names)
    card, totals = model.scorecard(), np.zeros(len(frame))
    for feature, interval, points in card.itertuples(index=False):
        x = frame[feature]
        totals += points * (x.isna() if interval == "missing" else x.between(interval.left, interval.right, "right"))
    np.testing.assert_allclose(model.decision_function(frame), totals, atol=1e-12)
    np.testing.assert_allclose(list(model.staged_decision_function(frame))[-1], totals, atol=1e-12)
    assert (card["feature"].value_counts().max() > 60) == (rounds > 1000)


def test_stages_are_the_shorter_fits():
    X, y = gappy_classes()
    model, shorter = (AdaBoostClassifier(n_estimators=rounds).fit(X, y) for rounds in (20, 7))
    np.testing.assert_array_equal(list(model.staged_predict(X))[6], shorter.predict(X))
    np.testing.assert_allclose(list(model.staged_predict_proba(X))[6], shorter.predict_proba(X))
    assert list(model.staged_score(X, y))[6] == shorter.score(X, y)


def test_probabilities_reach_each_groups_rate():
    X, y = [[0]] * 10 + [[1]] * 10, [1] * 2 + [0] * 8 + [1] * 7 + [0] * 3
    with pytest.warns(ConvergenceWarning, match="below 50%"):
        model = AdaBoostClassifier(n_estimators=500).fit(X, y)
    np.testing.assert_allclose(model.predict_proba([[0], [1]]), [[0.8, 0.2], [0.3, 0.7]])


def test_importances_leave_out_stumps_that_always_vote_alike():
    x = np.arange(30)
    model = AdaBoostClassifier().fit(np.c_[0 * x, x], (x > 12) & (x < 18))
    assert model.members_[0] == 0
    assert list(model.feature_importances_) == pytest.approx([0, 1])


def test_evaluate_takes_a_pipeline():
    X, y = gappy_classes()
    model = make_pipeline(StandardScaler(), AdaBoostClassifier()).fit(X, y)
    figures = evaluate(model, X, y)
    assert figures["error_rate"] == pytest.approx(model[-1].training_errors_[-1])
    assert figures["brier"] < 0.25


@pytest.mark.parametrize("verbose", [True, False])
def test_a_progress_bar_counts_the_rounds(verbose, capsys):
    AdaBoostClassifier(n_estimators=7, verbose=verbose).fit(*noisy_classes())
    assert ("7/7" in capsys.readouterr().err) == verbose


def test_ctrl_c_ends_a_fit():
    model, timer = AdaBoostClassifier(n_estimators=10**6), threading.Timer(0.2, _thread.interrupt_main)
    X, y = noisy_classes(70_000, 8)
    AdaBoostClassifier(n_estimators=2).fit(X, y)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(("n", "d"), [(100_000, 1), (100_000, 2), (50_000, 20), (5000, 100), (300, 2000)])
def test_extra_memory_is_less_than_x_and_six_vectors(n, d):
    X, y = gappy_classes(n, d)
    model = AdaBoostClassifier(n_estimators=5, n_jobs=8).fit(X, y)
    weights = np.arange(n) % 1000
    tracemalloc.start()
    model.fit(X, y, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * (d + 6)


def test_a_pickle_holds_no_numba_object_and_no_data():
    stored = pickle.dumps(AdaBoostClassifier().fit(*noisy_classes(20_000)))
    assert len(stored) < 10_000
    assert b"numba" not in stored


def test_a_second_process_compiles_nothing():
    AdaBoostClassifier().fit(*noisy_classes()).predict(np.eye(4))
    script = """
import fastlin, numpy as np
from numba.core import event
X = np.random.default_rng(0).random((500, 3), np.float32).T.copy().T
with event.install_recorder("numba:compile") as compiled:
    fastlin.AdaBoostClassifier(learning_rate=1).fit(X, np.arange(500) % 2, np.arange(500)).predict(X)
print(len(compiled.buffer))
"""
    assert run_python(script) == "0\n"
