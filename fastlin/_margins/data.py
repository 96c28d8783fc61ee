"""The checked training data that both margin classifiers start from."""

from typing import Any, NamedTuple

import numpy as np

from .._design.design import Classes
from .._design.survey import Columns
from .._design.tiles import TileDesign
from .._input.reading import refuse_dask
from .._input.tie_search import Resistance
from .._models.training import read_classes
from .._solvers.choose import refuse_large


class MarginData(NamedTuple):
    design: TileDesign  # its state has the labels as ±1, and the weights ℓ/S
    columns: Columns
    classes: np.ndarray
    total_weight: float  # S


def margin_classes(model: Any, X: Any, y: Any, sample_weight: Any) -> Classes:
    refuse_dask(X)
    data = read_classes(model, X, y, sample_weight, 2)
    data.table.require_exact(data.rows)
    return data


def margin_data(given: Classes) -> MarginData:
    refuse_large(given.table, given.n, "this search", "Select fewer columns, or use HingeClassifier.")
    return MarginData(*given.tiles(given.row_state()), given.labels, given.weighing.total)


def tied_columns(given: Classes) -> np.ndarray:
    """For a fit with no penalty."""
    return np.arange(0) if (ties := given.ties(Resistance())) is None else ties.columns
