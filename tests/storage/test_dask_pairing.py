"""Each row of a Dask X meets its own y, weight and group, and each column its coefficient. Or the call is refused."""

import itertools
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold

import fastlin
from fastlin._input.dask import rereading
from fastlin._input.dask.lineage import Lineage, Origin
from fastlin._input.reading import as_table

FEATURES = ["age", "debt", "visits"]


def customers(n=400):
    rng = np.random.default_rng(7)
    rows = pd.DataFrame({"age": rng.normal(size=n), "debt": rng.exponential(size=n), "visits": rng.poisson(2.0, n)})
    spend = rows @ [1.5, -4, 0.5] + rng.normal(size=n)
    return rows.assign(spend=spend, weight=rng.uniform(0.1, 3, n), shop=rng.integers(23, size=n), id=rng.permutation(n))


ROWS = customers()
SHOPS = pd.DataFrame({"shop": range(23), "floor": 2.0})


def lazy(parts=4):
    return dd.from_pandas(ROWS, npartitions=parts)


def joined(frame=None, **options):
    return (lazy() if frame is None else frame).merge(dd.from_pandas(SHOPS, npartitions=3), on="shop", **options)


# Each keeps every row, in another order.
SHUFFLED = {
    "merge": joined,
    "broadcast": lambda: joined(broadcast=True, shuffle_method="tasks"),
    "shuffle": lambda: lazy().shuffle("shop", ignore_index=True),
    "set_index": lambda: lazy().set_index("shop"),
    "sort_values": lambda: lazy().sort_values("shop"),
    "groupby": lambda: lazy().groupby("id").mean(split_out=3),
    "twice": lambda: joined().dropna().shuffle("visits"),
    "mostly empty": lambda: lazy().assign(half=lambda rows: rows.shop % 2).shuffle("half"),
}
SELECTIONS = {
    "frames": lambda frame: (frame[FEATURES], frame.spend, frame.weight),
    "persisted": lambda frame: SELECTIONS["frames"](frame.persist()),
    "persisted together": lambda frame: dask.persist(*SELECTIONS["frames"](frame)),
    "arrays": lambda frame: (frame[FEATURES].values, frame.spend.values, frame.weight.values),
    "mixed": lambda frame: (frame[FEATURES].to_dask_array(True), frame.spend, frame.weight.to_dask_array(True)),
}


def assert_fits(X, y, weights=None):
    expected = linear_model.Ridge().fit(
        *(rows := (ROWS[FEATURES], ROWS.spend, None if weights is None else ROWS.weight))
    )
    model = fastlin.Ridge().fit(X, y, weights)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-9)
    assert model.score(X, y, weights) == pytest.approx(expected.score(*rows), rel=1e-9)


def assert_refused(message, X, y, weights=None):
    fitted = fastlin.Ridge().fit(ROWS[FEATURES] if hasattr(X, "columns") else ROWS[FEATURES].to_numpy(), ROWS.spend)
    for call in (fastlin.Ridge().fit, fitted.score):
        with pytest.raises(ValueError, match=message):
            call(X, y, weights)


@pytest.fixture(params=["threads", "cluster"])
def anywhere(request):
    """Either scheduler, with the shuffle that it takes by default."""
    if request.param == "cluster":
        request.getfixturevalue("client")
    with dask.config.set({"dataframe.shuffle.method": "p2p" if request.param == "cluster" else "disk"}):
        yield


@pytest.fixture
def files(tmp_path):
    lazy(8).to_parquet(tmp_path, write_index=False)
    return dd.read_parquet(tmp_path)


@pytest.mark.parametrize(
    ("step", "selection"),
    sorted(
        {*itertools.product(SHUFFLED, ["frames", "arrays"]), *itertools.product(["merge", "set_index"], SELECTIONS)}
    ),
)
def test_selections_of_a_shuffled_frame_fit(step, selection):
    assert_fits(*SELECTIONS[selection](SHUFFLED[step]()))


@pytest.mark.parametrize(
    ("step", "method", "selection"),
    [
        ("merge", "p2p", "frames"),
        ("merge", "p2p", "persisted"),
        ("merge", "p2p", "arrays"),
        ("set_index", "p2p", "frames"),
        ("merge", "tasks", "frames"),
        ("merge", "disk", "arrays"),
    ],
)
def test_selections_of_a_shuffled_frame_fit_on_a_cluster(client, step, method, selection):
    with dask.config.set({"dataframe.shuffle.method": method}):
        assert_fits(*SELECTIONS[selection](SHUFFLED[step]()))


@pytest.mark.parametrize(
    "model", [fastlin.LogisticRegression(), fastlin.HingeClassifier(), fastlin.QuantileRegressor()], ids=str
)
def test_fits_of_many_passes_keep_their_pairs(model):
    def fit(frame):
        data = frame[FEATURES], frame.spend > -2 if is_classifier(model) else frame.spend, frame.weight
        fitted = clone(model).fit(*data)
        return fitted.result_.objective, fitted.score(*data)

    assert fit(joined()) == pytest.approx(fit(ROWS), rel=1e-5)


def test_a_shuffle_through_disk_is_written_once_for_all_passes(tmp_path):
    frame = lazy().shuffle("shop")
    with dask.config.set(temporary_directory=str(tmp_path)):
        fastlin.LogisticRegression().fit(frame[FEATURES], frame.spend > -2)
    assert len(list(tmp_path.glob("*.partd"))) == 1


def test_groups_follow_their_rows_through_a_shuffle(anywhere):
    def errors(frame, groups):
        weights = frame.weight * (frame.shop > 3)
        model = fastlin.LassoCV(alphas=[0.5, 0.01], cv=GroupKFold(3), tol=1e-12)
        return model.fit(frame[FEATURES], frame.spend, weights, groups=groups).mse_path_

    frame = joined()
    np.testing.assert_allclose(errors(frame, frame.shop), errors(ROWS, ROWS.shop), rtol=1e-6)
    np.testing.assert_allclose(errors(lazy(), ROWS.shop.to_numpy()), errors(ROWS, ROWS.shop), rtol=1e-6)
    with pytest.raises(ValueError, match="groups is in memory"):
        errors(frame, ROWS.shop.to_numpy())


@pytest.mark.parametrize("step", ["merge", "shuffle", "set_index"])
def test_rows_from_separate_runs_of_a_shuffle_are_refused(anywhere, step):
    frame = SHUFFLED[step]()
    X, y = frame[FEATURES], frame.spend
    assert_refused("X and y do not come from the same run", X.persist(), y)
    assert_refused("X and y do not come from the same run", X, y.persist())
    assert_refused("X and sample_weight do not come from the same run", X, y, frame.weight.persist())
    assert_refused("y is in memory, but X comes from a shuffle", X, y.compute().to_numpy())
    assert_refused("sample_weight is in memory", X.values, y.values, np.ones(len(ROWS)))


def test_rows_persisted_apart_after_a_join_are_refused():
    X, y, _ = SELECTIONS["frames"](joined())
    assert_refused("persisted separately", X.persist(), y.persist())
    assert_refused("persisted separately", *dask.persist(X.values, y.values))
    assert_refused("y is in memory", X.persist(), y.compute())
    with pytest.raises(ValueError, match="X is in memory, but y comes from a shuffle"):
        fastlin.Ridge().fit(X, y).score(X.compute(), y)


def test_arrays_whose_shuffles_deal_the_rows_differently_are_refused(files):
    frame = joined(files)  # Dask merges more files for y than for X, and so joins them into fewer partitions
    assert_refused("same run", frame[FEATURES].values, frame.spend.values)
    assert_fits(frame[FEATURES], frame.spend)


def test_arrays_cut_from_one_array_of_a_shuffled_frame_fit():
    rows = joined()[[*FEATURES, "spend"]].to_dask_array(True)
    assert_fits(rows[:, :3].rechunk((70, 2)), rows[:, 3])


def test_an_index_in_another_order_is_refused():
    mixed = ROWS.sample(frac=1, random_state=0)
    assert_refused("index of X in another order", dd.from_pandas(mixed[FEATURES], npartitions=3), mixed.spend)
    X = lazy()[FEATURES]
    assert_refused("index of X in another order", X.map_partitions(lambda rows: rows[::-1]), lazy().spend)


def test_distinct_sorted_labels_vouch_for_any_run_of_a_shuffle():
    frame = lazy().set_index("id")
    X, y = frame[FEATURES], frame.spend
    for data in [(X.persist(), y), (X.persist(), y.persist()), (X, y.compute())]:
        assert_fits(*data)


def test_rows_that_were_never_shuffled_may_be_persisted_apart_or_in_memory(anywhere, files):
    X, y, weights = SELECTIONS["frames"](lazy())
    assert_fits(X.persist(), y, weights.persist())
    assert_fits(X.values.persist(), y.compute(), weights.values.persist())
    assert_fits(files.persist()[FEATURES], ROWS.spend.to_numpy())
    assert_fits(files[FEATURES].values, files.spend.values, files.weight)


def test_a_shuffle_that_only_makes_a_statistic_orders_no_rows():
    frame = lazy()
    assert_fits(frame[FEATURES] + 0 * frame.shop.nunique(), ROWS.spend.to_numpy())


def test_predictions_come_in_the_order_of_x_or_not_at_all(client, files):
    model = fastlin.Ridge().fit(ROWS[FEATURES], ROWS.spend)
    with dask.config.set({"dataframe.shuffle.method": "p2p"}):
        X = joined(files)[FEATURES]
        np.testing.assert_allclose(model.predict(X).compute(), model.predict(X.compute()))
    with dask.config.set({"dataframe.shuffle.method": "disk", "scheduler": "threads"}):
        for X in (joined().persist()[FEATURES], lazy().set_index("id")[FEATURES]):
            np.testing.assert_allclose(model.predict(X).compute(), model.predict(X.compute()))
        for frame in (joined(), lazy().set_index("shop")):
            with pytest.raises(ValueError, match="predictions could not be matched"):
                model.predict(frame[FEATURES]).compute()


def from_parts(*parts):
    return dd.from_map(parts.__getitem__, range(len(parts)), meta=parts[0][:0], enforce_metadata=False)


def test_each_partition_is_read_by_the_names_of_its_columns(anywhere):
    X = from_parts(ROWS[FEATURES][:150], ROWS[FEATURES[::-1]][150:])
    assert_fits(X, ROWS.spend)
    model, dense = (fastlin.LogisticRegression().fit(rows, ROWS.spend > -2) for rows in (X, ROWS[FEATURES]))
    np.testing.assert_allclose(model.predict_proba(X).compute(), dense.predict_proba(ROWS[FEATURES]), atol=1e-5)
    with pytest.raises(ValueError, match="NaN or infinity in column 'age'"):
        fastlin.Ridge().fit(from_parts(ROWS[FEATURES][:150], ROWS[FEATURES[::-1]][150:].assign(age=np.nan)), ROWS.spend)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["age", "debt"], r"lacks \['visits'\]"),
        ([*FEATURES, "shop"], r"also has \['shop'\]"),
        (["age", "shop", "visits"], r"lacks \['debt'\] and also has \['shop'\]"),
        ([*FEATURES, "age"], "repeats"),
    ],
)
def test_a_partition_with_other_columns_is_refused(columns, message):
    X = from_parts(ROWS[FEATURES][:150], ROWS[columns][150:])
    assert_refused(message, X, ROWS.spend)
    with pytest.raises(ValueError, match=message):
        fastlin.Ridge().fit(ROWS[FEATURES], ROWS.spend).predict(X).compute()


def test_a_block_of_another_width_is_refused():
    X = da.from_array(ROWS[FEATURES].to_numpy(), (100, -1)).map_blocks(lambda block: block[:, :2], dtype=float)
    assert_refused("X has 3 columns, but one of its partitions", X, ROWS.spend)


@pytest.mark.parametrize("kind", [fastlin.Ridge, fastlin.LogisticRegression, fastlin.QuantileRegressor])
@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
def test_two_rows_that_swap_between_reads_are_noticed(kind, form):
    X, reads = ROWS[FEATURES].to_numpy(), itertools.count()

    def read():
        order = np.arange(len(X))
        order[[11, 12]] = (12, 11) if next(reads) else (11, 12)
        return form(X[order])

    with pytest.raises(ValueError, match="changed between two reads"):
        kind().fit(da.from_delayed(dask.delayed(read)(), X.shape, float), (ROWS.spend > -2) * 1.0)


@pytest.mark.parametrize("origin", [Origin.PERSISTED, Origin.COMPUTED])
def test_a_partition_that_moves_is_known_by_its_values_in_any_layout(origin):
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    layouts = [X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], pd.DataFrame(X), pd.DataFrame(X, copy=False)]
    changed = X.copy()
    changed[-2, 1] = np.nextafter(changed[-2, 1], 9)
    for first in layouts:
        fingerprint = pickle.loads(pickle.dumps(rereading.Fingerprint(first, as_table(first), 3, origin)))
        assert [fingerprint.read(block).n for block in layouts] == [len(X)] * len(layouts)
        for block in (changed, X[:-1]):
            with pytest.raises(ValueError, match="changed between two reads"):
                fingerprint.read(block)


def test_partitions_that_cannot_change_are_not_hashed_again(client, monkeypatch):
    X = da.from_array(ROWS[FEATURES].to_numpy(), (100, -1))
    assert [Lineage(rows).origin for rows in (X, (X + 1).persist(), X + 1)] == list(Origin)
    block = np.ones((5, 3))
    fingerprint = rereading.Fingerprint(block, as_table(block), 3, Origin.PERSISTED)
    monkeypatch.delattr(rereading, "_digest")
    fingerprint.read(block)
    with dask.config.set(scheduler="threads"):
        assert_fits(X, ROWS.spend)
        assert_fits(lazy().persist()[FEATURES], ROWS.spend)
