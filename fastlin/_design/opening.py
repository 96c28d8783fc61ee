"""From a table to the checked design that a fit works on."""

from typing import Any

import numpy as np

from .dense import Crew, DenseDesign
from .remote import RemoteDesign, RemoteTable
from .survey import Columns, check_range, median_row, survey
from .table import Table


def open_design(
    table: Table, rows: np.ndarray, state: Any, crew: Crew, class_factors: tuple[float, float], may_centre: bool = True
) -> tuple[DenseDesign, Columns]:
    """Only an intercept can make up for centring. See `survey` for the factors."""
    d = table.shape[1]
    centre = median_row(table, rows) if may_centre and crew.p > d else np.zeros(d)
    if isinstance(table, RemoteTable):
        design: DenseDesign = RemoteDesign(table, centre, state, crew)
    else:
        design = DenseDesign(table, centre, rows, state, crew)
    columns = survey(design, class_factors)
    check_range(table, columns.reach[:d])
    return design, columns
