"""Input is read as what it is, or refused with its cause. Nothing is read as something else."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold, cross_validate

import fastlin as fl

from ..models.test_every_model import CLASSIFIERS, MODELS, data_for, each, scores, taking

NAMES = list("abcd")
REGRESSORS = [model for model in MODELS if not is_classifier(model)]


def named_data(model, n=41):
    X, y = data_for(model, n)
    return pd.DataFrame(X, columns=NAMES), y


ODD_COLUMNS = {
    "pandas categories": lambda X: X.assign(b=X.b.astype(int).astype("category")),
    "pandas dictionary": lambda X: X.assign(b=pd.arrays.ArrowExtensionArray(pa.array(X.b).dictionary_encode())),
    "pandas lists": lambda X: X.assign(b=[[value] for value in X.b]),
    "pandas arrays": lambda X: X.assign(b=list(X[["b"]].to_numpy())),
    "pandas durations": lambda X: X.assign(b=pd.to_timedelta(X.b, "D")),
    "pandas one date": lambda X: X.assign(b=[np.datetime64("2020-01-01"), *X.b[1:]]),
    "pandas periods": lambda X: X.assign(b=pd.period_range("2020", periods=len(X), freq="D")),
    "polars struct": lambda X: pl.from_pandas(X).with_columns(b=pl.struct("c", "b")),
    "polars array": lambda X: pl.from_pandas(X).with_columns(b=pl.Series(np.ones((len(X), 2)))),
    "polars empty array": lambda X: pl.from_pandas(X).with_columns(
        b=pl.Series([[]] * len(X), dtype=pl.Array(float, 0))
    ),
    "polars list": lambda X: pl.from_pandas(X).with_columns(b=pl.concat_list("b")),
    "polars times": lambda X: pl.from_pandas(X).with_columns(b=datetime.time(9)),
    "Arrow dictionary": lambda X: pa.table({**X, "b": pa.array(X.b).dictionary_encode()}),
    "Arrow struct": lambda X: pa.table({**X, "b": [{"x": value} for value in X.b]}),
}


@each(MODELS)
def test_a_column_that_is_no_number_is_refused_by_name_in_fit_and_predict(model):
    X, y = named_data(model)
    fitted = clone(model).fit(X, y)
    for change in ODD_COLUMNS.values():
        for call in (lambda X: clone(model).fit(X, y), fitted.predict):
            with pytest.raises(ValueError, match="not numbers in column 'b'"):
                call(change(X))


@pytest.mark.parametrize("odd", ODD_COLUMNS)
def test_a_long_frame_is_held_to_the_same(odd):
    X, y = named_data(fl.Ridge(), 20_001)
    with pytest.raises(ValueError, match="not numbers in column 'b'"):
        fl.Ridge().fit(ODD_COLUMNS[odd](X), y)


@each(MODELS)
def test_every_library_gives_the_fit_of_the_array(model):
    X, y = named_data(model)
    expected, weights = clone(model).fit(X, y, np.arange(41.0)), pl.Series(np.arange(41))
    table, wide = pa.Table.from_pandas(X), pl.from_pandas(X).cast({"a": pl.Int128, "b": pl.Decimal(9, 2), "d": bool})
    for frame, column in [
        (table, pa.chunked_array([y[:9], y[9:]])),
        (pa.concat_tables([table[:20], table[20:]]), pa.array(y)),
        (wide, pl.Series(y)),
        (X.astype({"a": "float16", "b": pd.ArrowDtype(pa.decimal128(9, 2))}), [*y]),
    ]:
        fitted = clone(model).fit(frame, column, weights.cast(pl.Int128))
        assert list(fitted.feature_names_in_) == NAMES
        np.testing.assert_allclose(scores(fitted, frame), scores(expected, X), atol=1e-9)
    with pytest.raises(ValueError, match="same order"):
        expected.predict(table.select(list("bacd")))


@each(MODELS)
def test_a_refused_refit_leaves_the_model_as_it_was(model):
    X, y = named_data(model)
    model, hidden = clone(model).fit(X, y), np.arange(41) == 5
    before = pickle.dumps(model)
    faults = {
        "lazy frame.*collect": (pl.from_pandas(X).lazy(), y),
        "RecordBatch.*Arrow table": (pa.RecordBatch.from_pandas(X), y),
        "string names": (X.set_axis(["a", "b", 2, 3], axis=1), y),
        "more than one column named 'a'": (X.set_axis(list("abca"), axis=1), y),
        "more than one column named 'b'": (pa.table(list(X.to_numpy().T), list("abcb")), y),
        "y has masked": (X, np.ma.array(y, mask=hidden)),
        "sample_weight has masked": (X, y, np.ma.array(np.ones(41), mask=hidden)),
        "sample_weight must hold real numbers, not categories": (X, y, pd.Series([1, 2] * 20 + [1], dtype="category")),
        "sample_weight must hold real numbers, not dates": (X, y, np.arange(41).astype("datetime64[D]")),
        "sample_weight must hold real numbers, not complex": (X, y, np.ones(41, complex)),
        "sample_weight holds NaN": (X, y, pl.Series([None, *range(40)])),
        "not Struct|label type": (X, pl.DataFrame({"y": y}).to_struct()),
        "not list|containers": (X, pd.Series([[value] for value in y])),
    }
    for message, data in faults.items():
        with pytest.raises((TypeError, ValueError), match=message):
            model.fit(*data)
        assert pickle.dumps(model) == before


@each(REGRESSORS)
def test_a_target_must_be_a_quantity(model):
    X, y = data_for(model)
    for odd in (pd.Categorical(y.round()), pd.DataFrame({"y": pd.Categorical(y.round())}).y, y.astype("datetime64[D]")):
        with pytest.raises(ValueError, match=r"y must hold real numbers, not (categories|dates)"):
            clone(model).fit(X, odd)
    with pytest.raises(ValueError, match=r"y holds integers past 2\*\*53"):
        clone(model).fit(X, 2**60 + np.arange(41))
    exact = clone(model).fit(X, [*map(Decimal, y)])
    np.testing.assert_array_equal(exact.coef_, clone(model).fit(X, y).coef_)


@each(CLASSIFIERS)
def test_a_list_of_labels_is_not_turned_into_text(model):
    for y, message in ((["a", np.nan, "a", np.nan], "missing"), ([1, "a", 1, "a"], "mixes")):
        with pytest.raises(ValueError, match=message):
            clone(model).fit([[0], [1], [2], [3]], y)


def test_labels_of_numpys_string_dtype_can_be_saved(tmp_path):
    X, y = data_for(fl.LogisticRegression())
    fl.save(fl.LogisticRegression().fit(X, np.where(y, "a", "b").astype("T")), tmp_path / "model")
    assert list(fl.load(tmp_path / "model").classes_) == ["a", "b"]


@each(MODELS)
def test_an_index_in_another_order_warns_and_another_index_does_not(model):
    X, y = named_data(model)
    shuffled = np.random.default_rng(0).permutation(41)
    for name, data in {"y": [pd.Series(y, shuffled)], "sample_weight": [y, pd.Series(1, shuffled)]}.items():
        with pytest.warns(UserWarning, match=f"{name} has the index of X in another order"):
            warned = clone(model).fit(X, *data)
    np.testing.assert_allclose(scores(warned, X), scores(clone(model).fit(X, pd.Series(y, shuffled + 1)), X), atol=1e-7)


@pytest.mark.parametrize("call", [fl.evaluate, fl.refit_intercept, fl.reference.check, fl.inference])
def test_reports_read_y_as_a_fit_does(call):
    X, y = named_data(fl.LogisticRegression())
    model = fl.LogisticRegression(C=np.inf).fit(X, y)
    with pytest.raises(ValueError, match="y has masked"):
        call(model, X, np.ma.masked_equal(y, True))
    with pytest.warns(UserWarning, match="another order"):
        call(model, X, pd.Series(y, X.index[::-1]))


@pytest.mark.parametrize("damage", ["lil", "dia", "dok"])
def test_the_other_sparse_formats_have_their_indices_checked(damage):
    X = sparse.eye_array(5, format=damage)
    if damage == "lil":
        X.data[0].extend([1.0] * 9)
    elif damage == "dia":
        X.offsets = np.arange(3)
    else:
        X._dict[7, 1] = 1.0
    with pytest.raises(ValueError, match="broken sparse matrix"):
        fl.Ridge().fit(X, np.arange(5))


SIGMA = pd.DataFrame(np.diag([1, 20, 300, 4000]) + 0.5, NAMES, NAMES)
C = pd.Series([3.0, -2, 1, 0], NAMES)
TURNED = list("cadb")


@taking("constraints")
@pytest.mark.filterwarnings("ignore:The optimal model predicts one class")
def test_an_ellipsoid_is_matched_by_its_labels(model, tmp_path):
    X, y = named_data(model, 20)
    expected = clone(model).set_params(constraints=fl.Ellipsoid(SIGMA.to_numpy(), C.to_numpy())).fit(X, y)
    for sigma, c in [
        (SIGMA.loc[TURNED, TURNED], C[::-1]),
        (SIGMA.loc[TURNED], C.to_numpy()),
        (SIGMA.to_numpy(), dict(C[TURNED])),
        (pl.from_pandas(SIGMA.loc[TURNED, TURNED]), C),
    ]:
        fl.save(clone(model).set_params(constraints=fl.Ellipsoid(sigma, c)).fit(X, y), tmp_path / "model")
        loaded = fl.load(tmp_path / "model")
        assert loaded.constraints == fl.Ellipsoid(sigma, c) != expected.constraints
        np.testing.assert_array_equal(loaded.coef_, expected.coef_)
        np.testing.assert_array_equal(clone(loaded).fit(X, y).coef_, expected.coef_)
        assert fl.summary(loaded).equals(fl.summary(expected))
    assert fl.reference.check(loaded, X, y).ok
    with pytest.raises(ValueError, match="sigma names the feature 'a'"):
        clone(loaded).fit(X.rename(columns={"a": "e"}), y)


def test_labels_stand_by_position_where_x_has_no_names():
    X, y = data_for(fl.QuantileRegressor())
    labelled, plain = (fl.Ellipsoid(*pair) for pair in ((SIGMA, C), (SIGMA.to_numpy(), C.to_numpy())))
    np.testing.assert_array_equal(*(fl.QuantileRegressor(constraints=c).fit(X, y).coef_ for c in (labelled, plain)))
    np.testing.assert_allclose(labelled.project(C[TURNED]), pd.Series(plain.project(C), NAMES)[TURNED])
    with pytest.raises(ValueError, match="same labels"):
        fl.Ellipsoid(SIGMA.rename(index={"a": "e"}))


@taking("penalty_factor")
def test_penalty_factors_are_matched_by_their_labels(model, tmp_path):
    X, y = named_data(model)
    factors = pd.Series([50, 1, 0, 1], NAMES)
    expected = clone(model).set_params(penalty_factor=factors.to_numpy()).fit(X, y)
    for given in (factors[TURNED], {"c": 0, "a": 50}, {2: 0, 0: 50}):
        fl.save(clone(model).set_params(penalty_factor=given).fit(X, y), tmp_path / "model")
        refitted = fl.load(tmp_path / "model").fit(X, y)
        np.testing.assert_array_equal(refitted.coef_, expected.coef_)
        assert fl.reference.check(refitted, X, y).ok
    for given, message in ((factors[1:], "no entry for the feature 'a'"), ({"e": 1}, "names the feature 'e'")):
        with pytest.raises(ValueError, match=message):
            clone(model).set_params(penalty_factor=given).fit(X, y)
    paths = (fl.lasso_path(X, y, alphas=3, penalty_factor=given)[1] for given in (factors[TURNED], list(factors)))
    np.testing.assert_array_equal(*paths)


def test_rows_of_any_frame_are_matched_by_name():
    rows = {"b": [1, 0], "a": [2, 1]}
    expected = fl.CoefConstraint([{"a": 2, "b": 1}, {"a": 1, "b": 0}], lower=0)
    assert {fl.CoefConstraint(kind(rows), lower=0) for kind in (pd.DataFrame, pl.DataFrame, pa.table)} == {expected}


@taking("cv")
def test_no_group_is_split_across_folds(model):
    (X, y), groups = data_for(model), np.array([*"pqrstu"])[np.arange(41) % 6]
    expected = clone(model).set_params(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y, groups=groups)
    fitted = clone(model).set_params(cv=3).fit(X, y, groups=pd.Series(groups))
    errors = "cv_scores_" if isinstance(model, fl.RidgeCV) else "mse_path_"
    np.testing.assert_allclose(getattr(fitted, errors), getattr(expected, errors))
    for cv, labels, message in [
        (KFold(3), groups, "ignores the groups, and puts 'p' on both sides"),
        (7, groups, "number of groups, 6"),
        (3, groups[1:], "X and groups have inconsistent"),
        (3, [np.nan, *groups[1:]], "groups holds missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(model).set_params(cv=cv).fit(X, y, groups=labels)


def test_leave_one_out_refuses_groups():
    with pytest.raises(ValueError, match="would split the groups"):
        fl.RidgeCV().fit(*data_for(fl.Ridge()), groups=np.arange(41) % 6)


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "ElasticNetCV"])
def test_groups_are_routed_as_scikit_learn_routes_them(name):
    X, y = data_for(fl.Ridge(), 90)
    settings = {"cv": GroupKFold(3), "alphas": np.logspace(-2, 3, 30)} | ({} if name == "RidgeCV" else {"tol": 1e-12})
    with sklearn.config_context(enable_metadata_routing=True):
        ours, theirs = (
            cross_validate(
                getattr(home, name)(**settings), X, y, cv=GroupKFold(3), params={"groups": np.arange(90) % 9}
            )
            for home in (fl, linear_model)
        )
    np.testing.assert_allclose(ours["test_score"], theirs["test_score"], rtol=1e-6)


def test_routed_groups_reach_a_number_of_folds_unless_declined():
    (X, y), groups = data_for(fl.Ridge(), 90), np.arange(90) % 9
    train, _ = next(GroupKFold(3).split(X, y, groups))
    with sklearn.config_context(enable_metadata_routing=True):
        for is_wanted in (True, False):
            model = fl.LassoCV(cv=3).set_fit_request(groups=is_wanted)
            fits = cross_validate(model, X, y, cv=GroupKFold(3), params={"groups": groups}, return_estimator=True)
            expected = fl.LassoCV(cv=3).fit(X[train], y[train], groups=groups[train] if is_wanted else None)
            np.testing.assert_array_equal(fits["estimator"][0].mse_path_, expected.mse_path_)


def test_the_index_that_pandas_stores_in_an_arrow_table_is_no_feature():
    X, y = data_for(fl.Ridge())
    frame = pd.DataFrame(X, index=np.random.default_rng(0).permutation(len(X))).add_prefix("x")
    np.testing.assert_allclose(fl.Ridge().fit(pa.Table.from_pandas(frame), y).coef_, fl.Ridge().fit(X, y).coef_)


def test_masks_and_categories_are_seen_inside_lists_and_arrow_arrays():
    X, y = data_for(fl.Ridge())
    with pytest.raises(ValueError, match="X has masked values"):
        fl.Ridge().fit(list(np.ma.masked_equal(X, X.max())), y)
    with pytest.raises(ValueError, match="not categories"):
        fl.Ridge().fit(X, pa.array(np.arange(len(X)) % 3).dictionary_encode())


def test_labelled_limits_follow_the_rows_of_their_frame():
    A = pd.DataFrame(np.eye(2), index=["r", "s"], columns=["a", "b"])
    assert fl.CoefConstraint(A, upper=pd.Series({"s": 0.1, "r": 0.5})).upper.tolist() == [0.5, 0.1]
    with pytest.raises(ValueError, match="A's rows are"):
        fl.CoefConstraint(A, upper=pd.Series({"s": 0.1, "t": 0.5}))


def test_labels_that_are_those_of_the_columns_match_even_if_they_are_numbers():
    X, y = data_for(fl.Ridge())
    frame = pd.DataFrame(X).rename(columns=lambda j: 10 * j)
    factors = frame.std() * frame.columns
    labelled, plain = (
        fl.Lasso(alpha=0.01, penalty_factor=f).fit(frame, y) for f in (factors[::-1], factors.to_numpy())
    )
    np.testing.assert_array_equal(labelled.coef_, plain.coef_)


def test_a_warning_advises_only_what_the_model_takes():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 15)) + 3 * rng.standard_normal((60, 1))
    with pytest.warns(ConvergenceWarning, match=r"Raise max_iter\.$"):
        fl.Lasso(alpha=0.01, max_iter=1).fit(X, rng.standard_normal(60))
