"""The checked input of a fit, wherever X is stored."""

from typing import Any

from .._design.design import Classes
from .._design.observations import Observations
from .._design.tiles import new_state
from .._input.reading import as_table, is_dask
from .._input.table import ALL_ROWS
from .._kernels.linear import fill_classes
from .._runtime.threads import thread_count
from .checks import check_rows, encode_labels, numeric_target, weigh_classes, weights_by_row
from .distributed import observe_remote, open_classes


def read_classes(model: Any, X: Any, y: Any, sample_weight: Any, fields: int) -> Classes:
    """`fields` is the number of values that the loss keeps for each row."""
    settings = bool(model.fit_intercept), thread_count(model.n_jobs)
    if is_dask(X):
        remote, shards, classes, weighing = open_classes(X, y, sample_weight, model.class_weight, fields)
        return Classes(remote, ALL_ROWS, shards, classes, weighing, *settings)
    table = as_table(X)
    y, rows, weights = check_rows(X, y, sample_weight, table.n)
    classes, positive = encode_labels(y, rows)
    weighing, state = weigh_classes(model.class_weight, classes, positive, weights), new_state(fields, positive.size)
    fill_classes(positive, weights, weighing.factors, state)
    return Classes(table, rows, state, classes, weighing, *settings)


def observe(X: Any, y: Any, sample_weight: Any, fit_intercept: bool, n_jobs: int | None) -> Observations:
    """For a regressor."""
    n_threads = thread_count(n_jobs)
    if is_dask(X):
        return observe_remote(X, y, sample_weight, bool(fit_intercept), n_threads)
    table = as_table(X)
    y, rows, weights = check_rows(X, y, sample_weight, table.n)
    y = numeric_target(y, rows)
    return Observations.of(table, rows, y, weights_by_row(rows, weights, table.n), bool(fit_intercept), n_threads)
