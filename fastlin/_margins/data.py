"""The checked training data that both margin classifiers start from."""

from typing import Any, NamedTuple

import numpy as np

from .._design.opening import open_design
from .._design.survey import Columns, centre_of, sorted_few
from .._design.tiles import Crew, TileDesign
from .._input.reading import refuse_dask
from .._models.large import refuse_large
from .._models.training import Classes, read_classes
from .._runtime.threads import thread_count


class MarginData(NamedTuple):
    design: TileDesign  # its state has the labels as ±1, and the weights ℓ/S
    columns: Columns
    classes: np.ndarray
    total_weight: float  # S


def margin_classes(model: Any, X: Any, y: Any, sample_weight: Any) -> Classes:
    refuse_dask(X)
    data = read_classes(X, y, sample_weight, model.class_weight, 2)
    data.table.require_exact(data.rows)
    return data


def margin_data(model: Any, given: Classes) -> MarginData:
    table, rows, state, classes, weighing = given
    d = table.shape[1]
    refuse_large(table, rows.size or table.n, "this search", "Select fewer columns, or use HingeClassifier.")
    crew = Crew(d + bool(model.fit_intercept), thread_count(model.n_jobs))
    centre = centre_of(sorted_few(table, rows), crew.p > d)
    design, columns = open_design(table, rows, state, crew, weighing.undone(), centre)
    return MarginData(design, columns, classes, weighing.total)
