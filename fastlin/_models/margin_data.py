"""The checked training data that both margin classifiers start from."""

from typing import Any, NamedTuple

import numpy as np

from .._design.dense import Crew, DenseDesign, new_state
from .._design.survey import Columns, check_range, median_row, survey
from .._design.table import as_table
from .._design.threads import thread_count
from .._kernels.linear import fill_classes
from .checks import check_target, check_weights, encode_labels, weigh_classes
from .fitting import MAX_DIMENSION


class MarginData(NamedTuple):
    design: DenseDesign  # its state has the labels as ±1, and the weights ℓ/S
    columns: Columns
    classes: np.ndarray
    total_weight: float  # S


def margin_data(model: Any, X: Any, y: Any, sample_weight: Any) -> MarginData:
    n_threads, table = thread_count(model.n_jobs), as_table(X)
    rows, weights = check_weights(sample_weight, table.n)
    classes, positive = encode_labels(check_target(y, table.n), rows)
    factors, _, total = weighing = weigh_classes(model.class_weight, classes, positive, weights)
    n, d = positive.size, table.shape[1]
    if min(n, d) > MAX_DIMENSION:
        raise ValueError(f"X has {d} columns and {n} rows, but one of the two must be at most {MAX_DIMENSION}.")
    state = new_state(2, n)
    fill_classes(positive, weights, factors, state)
    centre = median_row(table, rows) if model.fit_intercept else np.zeros(d)
    design = DenseDesign(table, centre, rows, state, Crew(d + bool(model.fit_intercept), n_threads))
    columns = survey(design, weighing.undone())
    check_range(table, columns.reach[:d])
    return MarginData(design, columns, classes, total)
