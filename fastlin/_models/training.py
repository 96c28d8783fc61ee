"""The checked input of a fit, wherever X is stored."""

from typing import Any, NamedTuple

import numpy as np

from .._design.observations import Observations
from .._design.tiles import new_state
from .._input.reading import as_table, is_dask
from .._input.table import ALL_ROWS, Table
from .._kernels.linear import fill_classes
from .._runtime.threads import thread_count
from .checks import ClassWeights, check_rows, encode_labels, numeric_target, weigh_classes, weights_by_row
from .distributed import observe_remote, open_classes


class Classes(NamedTuple):
    table: Table
    rows: np.ndarray
    state: np.ndarray  # the labels as ±1, and the weights ℓ/S
    labels: np.ndarray
    weighing: ClassWeights


def read_classes(X: Any, y: Any, sample_weight: Any, class_weight: Any, fields: int) -> Classes:
    """`fields` is the number of values that the solver keeps for each row."""
    if is_dask(X):
        remote, *rest = open_classes(X, y, sample_weight, class_weight, fields)
        return Classes(remote, ALL_ROWS, *rest)  # type: ignore[arg-type]
    table = as_table(X)
    y, rows, weights = check_rows(X, y, sample_weight, table.n)
    classes, positive = encode_labels(y, rows)
    weighing, state = weigh_classes(class_weight, classes, positive, weights), new_state(fields, positive.size)
    fill_classes(positive, weights, weighing.factors, state)
    return Classes(table, rows, state, classes, weighing)


def observe(X: Any, y: Any, sample_weight: Any, fit_intercept: bool, n_jobs: int | None) -> Observations:
    """For a least-squares model."""
    n_threads = thread_count(n_jobs)
    if is_dask(X):
        return observe_remote(X, y, sample_weight, bool(fit_intercept))
    table = as_table(X)
    y, rows, weights = check_rows(X, y, sample_weight, table.n)
    y = numeric_target(y, rows)
    return Observations.of(table, rows, y, weights_by_row(rows, weights, table.n), bool(fit_intercept), n_threads)
