import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import datasets
from fastlin import (
    Ball,
    CoefBounds,
    CoefConstraint,
    Ellipsoid,
    HingeClassifier,
    InfeasibleError,
    LogisticRegression,
    MaxShare,
    QuantileRegressor,
    reference,
    summary,
)

from ..helpers import CLASSIFIERS, awkward_columns, noisy_classes, random_ellipsoid

pytestmark = pytest.mark.filterwarnings("ignore:The optimal model predicts one class")

MODELS = [*CLASSIFIERS, QuantileRegressor]
VALUES, Y = noisy_classes(300)  # the true coefficients are 1, 0.5, 0 and −0.5
X = pd.DataFrame(VALUES, columns=["debt", "late", "noise", "income"])


def random_mix(rng, d):
    """Constraints that an inner point meets, many of them exactly, some twice over."""
    point = rng.standard_normal(d) * (rng.random(d) < 0.7) * rng.choice([0, 0.3])

    def limits(values):
        room = rng.choice([0, 0.1, np.inf, np.inf], (2, values.size))
        return values - room[0], values + room[1]

    A = rng.integers(-1, 2, (rng.integers(1, 2 * d + 1), d)) * rng.choice([1, 1, 0.37])
    A = np.r_[A, A[:1], A[:1] + A[-1:]]
    ellipsoid = random_ellipsoid(rng, d)
    level = point @ ellipsoid.sigma @ point + abs(ellipsoid.c @ point) + 0.5
    candidates = [
        (CoefBounds(*limits(point)), 0.6),
        (CoefConstraint(A, *limits(A @ point)), 0.7),
        (Ball(np.linalg.norm(point) + rng.choice([0.05, 1])), 0.4),
        (Ellipsoid(ellipsoid.sigma / level, ellipsoid.c / level), 0.2),
    ]
    return [constraint for constraint, chance in candidates if rng.random() < chance]


def random_fit(rng, d, constraints, columns):
    X, signal = columns(rng, rng.choice([60, 250]), d)
    y, ratio = signal + rng.logistic(size=len(X)), rng.choice([0, 0, 0.5, 1])
    kind = MODELS[rng.integers(3)]
    if kind is QuantileRegressor:
        return kind(quantile=0.3, alpha=rng.choice([0, 0.02]), l1_ratio=ratio, constraints=constraints), X, y
    return kind(C=rng.choice([0.1, 100]), l1_ratio=ratio, constraints=constraints), X, y > np.median(y)


def plain_columns(rng, n, d):
    X = (rng.standard_normal((n, d)) + 0.5 * rng.standard_normal((n, 1))) * 10 ** rng.uniform(-0.5, 0.5, d)
    return X, X @ (rng.standard_normal(d) / X.std(axis=0))


@pytest.mark.filterwarnings("ignore:Every sign bound binds")
@pytest.mark.parametrize("seed", range(300))
def test_random_mixes_match_cvxpy(seed):
    rng = np.random.default_rng(seed)
    d = rng.choice([2, 4, 9])
    model, X, y = random_fit(rng, d, random_mix(rng, d), awkward_columns if seed % 3 == 0 else plain_columns)
    assert reference.check(model.fit(X, y), X, y).ok


@pytest.mark.filterwarnings("ignore:Every sign bound binds")
@pytest.mark.parametrize("seed", range(60))
def test_share_caps_match_the_best_of_all_sign_patterns(seed):
    rng = np.random.default_rng(seed)
    caps = [MaxShare(j, rng.choice([0, 0.1, 0.3, 0.45]), rng.random() < 0.5) for j in range(rng.integers(1, 3))]
    others = [[], [Ball(0.7)], [CoefBounds({3: 0}, {2: -0.05})], [CoefConstraint([0, 0, 1, -1], lower=0)]][seed % 4]
    model, X, y = random_fit(rng, 4, caps + others, plain_columns)
    report = reference.check(model.fit(X, y), X, y)
    assert report.ok
    assert report.objective == pytest.approx(report.reference_objective, rel=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_a_set_is_refused_exactly_when_it_is_empty(seed):
    rng = np.random.default_rng(seed)
    A, lower = rng.standard_normal((8, 4)), rng.standard_normal(8)
    model = HingeClassifier(constraints=CoefConstraint(A, lower))
    if linprog(np.zeros(4), -A, -lower, bounds=(None, None)).success:
        assert reference.check(model.fit(X, Y), X, Y).ok
    else:
        with pytest.raises(InfeasibleError):
            model.fit(X, Y)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([CoefBounds({"debt": 1}), CoefBounds(upper=0.5)], "coefficient of column 'debt'"),
        ([CoefBounds(0.6), Ball(1)], "ball or ellipsoid"),
        (CoefConstraint([[0, 0, 0, 0]], 1), "bounds and linear"),
        (CoefConstraint([[1, 1, 0, 0]], 1, 0), "bounds and linear"),
        ([CoefBounds({"debt": 1}, 1.5), CoefBounds(-0.1), MaxShare("debt", 0.01)], "share caps"),
    ],
)
def test_empty_sets_are_named(constraints, message):
    with pytest.raises(InfeasibleError, match=message):
        LogisticRegression(constraints=constraints).fit(X, Y)


@pytest.mark.parametrize("kind", MODELS)
def test_a_coefficient_at_its_bound_equals_it(kind):
    model = kind(constraints=[CoefBounds({"income": 0, 2: 0.31}, pd.Series({"debt": 0.1})), Ball(9)]).fit(X, Y)
    table = summary(model)
    assert table["coef"].drop("late").to_dict() == {"debt": 0.1, "noise": 0.31, "income": 0}
    assert list(table["binding"]) == ["CoefBounds", "", "CoefBounds", "CoefBounds"]


def test_rows_by_name_as_a_frame_and_as_a_matrix_agree():
    forms = [[{"late": 1, "debt": -1}], pd.DataFrame({"late": [1], "debt": [-1]}), [[-1, 1, 0, 0]]]
    models = [LogisticRegression(constraints=CoefConstraint(A, lower=0)).fit(X, Y) for A in forms]
    assert len({model.coef_.tobytes() for model in models}) == 1
    assert models[0].coef_[0, 0] == pytest.approx(models[0].coef_[0, 1], rel=1e-12)
    assert list(summary(models[0])["binding"]) == ["CoefConstraint", "CoefConstraint", "", ""]


@pytest.mark.parametrize(
    "make", [lambda: CoefBounds({"a": 0}, [1, None]), lambda: CoefConstraint([{"a": 1}], 0), lambda: MaxShare("a", 0.5)]
)
def test_constraints_are_immutable_values(make):
    constraint = make()
    assert {make(), copy.deepcopy(constraint), pickle.loads(pickle.dumps(constraint))} == {constraint}
    assert constraint != CoefBounds({"a": 1}, [1, None])
    with pytest.raises(TypeError):
        CoefBounds({"a": 0}).lower["a"] = 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CoefBounds({"dept": 0}), r"'dept', but the columns are \['debt', 'late', 'noise', 'income'\]"),
        (lambda: MaxShare(4, 0.5), "feature 4"),
        (lambda: CoefBounds({"debt": 0, 0: 1}), "twice"),
        (lambda: CoefBounds([0, 0]), "2 entries, but there are 4 features"),
        (lambda: CoefBounds(np.nan), "NaN"),
        (lambda: CoefConstraint(np.eye(3), 0), "3 columns"),
        (lambda: CoefConstraint(np.eye(4), [0, 0]), "4 rows in A"),
        (lambda: CoefConstraint(np.eye(4)), "needs lower"),
        (lambda: MaxShare("debt", 25), "share must"),
    ],
)
def test_bad_constraints_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(constraints=make()).fit(X, Y)


def test_a_number_that_is_both_a_name_and_an_index_is_refused():
    with pytest.raises(ValueError, match="ambiguous"):
        LogisticRegression(constraints=CoefBounds({1: 0})).fit(X.set_axis([1, 2, 3, 4], axis=1), Y)


@pytest.mark.parametrize(("output", "seen"), [("default", "0 to 3, unnamed"), ("pandas", "standardscaler__debt")])
def test_names_lost_in_a_pipeline_come_with_the_fix(output, seen):
    columns = make_column_transformer((StandardScaler(), list(X))).set_output(transform=output)
    with pytest.raises(ValueError, match=f"{seen}.*set_output.*verbose_feature_names_out=False"):
        make_pipeline(columns, HingeClassifier(constraints=CoefBounds({"debt": 0}))).fit(X, Y)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_signs_meant_for_the_other_class_bring_a_warning(kind):
    with pytest.warns(UserWarning, match="Every sign bound binds.*positive class is 'good'"):
        kind(constraints=CoefBounds({"debt": 0, "late": 0}, {"income": 0})).fit(X, np.where(Y, "bad", "good"))


def test_a_sign_can_rule_out_separation_or_allow_it():
    flagged = X.assign(flag=(Y == 1) & (np.arange(300) < 20))
    assert LogisticRegression(C=np.inf, constraints=CoefBounds(upper={"flag": 0})).fit(flagged, Y).coef_[0, -1] == 0
    with pytest.warns(ConvergenceWarning, match="separated along column 'flag'"):
        LogisticRegression(C=np.inf, constraints=CoefBounds({"flag": 0})).fit(flagged, Y)


@pytest.mark.parametrize(
    ("extra", "named"), [(7.0, "column 'extra'"), (X["late"] + X["noise"], "columns 'late', 'noise', 'extra'")]
)
def test_columns_that_would_void_a_cap_are_refused(extra, named):
    with pytest.raises(ValueError, match=f"constant or collinear {named}:"):
        LogisticRegression(constraints=MaxShare("debt", 0.3)).fit(X.assign(extra=extra), Y)


def test_a_standardised_cap_uses_the_columns_own_spread():
    scaled = X * [1, 100, 1, 0.01]
    model = LogisticRegression(C=np.inf, class_weight={1: 5}, constraints=MaxShare("debt", 0.3, True)).fit(scaled, Y)
    sizes = np.abs(model.coef_[0]) * scaled.std()
    assert sizes["debt"] / sizes.sum() == pytest.approx(0.3, rel=1e-9)
    assert list(summary(model)["binding"]) == ["MaxShare", "", "", ""]


def test_too_many_free_signs_give_a_feasible_model_and_an_honest_bound():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 30))
    y = 3 * X[:, 0] + rng.logistic(size=300) > 0
    with pytest.warns(ConvergenceWarning, match="fix more signs"):
        model = LogisticRegression(constraints=MaxShare(0, 0.05)).fit(X, y)
    assert summary(model)["share"].iloc[0] <= 0.05 + 1e-10
    assert (
        LogisticRegression().fit(X, y).result_.objective <= model.result_.bound * (1 + 1e-8) < model.result_.objective
    )


def test_the_credit_tasks_published_cap():
    model = LogisticRegression(C=np.inf, class_weight="balanced", constraints=[Ball(1), MaxShare(0, 0.25)])
    assert model.fit(*datasets.credit_task()).result_.objective == pytest.approx(0.637055587, abs=2e-9)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("name", ["bundled loans", "Give Me Some Credit", "Taiwan credit", "German credit"])
def test_signs_and_ordered_coefficients_on_real_credit_sets(kind, name):
    X, y = datasets.classification(name)
    d, few = X.shape[1], np.random.default_rng(0).permutation(len(y))[:1500]
    constraints = [
        CoefBounds(dict.fromkeys(range(0, d, 3), 0)),
        CoefConstraint(np.diff(np.eye(d)[-5:], axis=0), lower=0),
    ]
    model = kind(class_weight="balanced", constraints=constraints)
    assert model.fit(X, y).result_.status == "optimal"
    assert reference.check(model.fit(X[few], y[few]), X[few], y[few]).ok
