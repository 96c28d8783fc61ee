"""From a table to the checked design that a fit works on."""

from functools import partial
from typing import Any

import numpy as np

from .dense import Crew, DenseDesign
from .remote import RemoteDesign, RemoteTable
from .survey import Columns, check_range, survey
from .table import Table
from .tie_search import Resistance, find_ties, may_mislead
from .ties import Ties


def open_design(
    table: Table, rows: np.ndarray, state: Any, crew: Crew, class_factors: tuple[float, float], centre: np.ndarray
) -> tuple[DenseDesign, Columns]:
    """See `survey` for the factors."""
    if isinstance(table, RemoteTable):
        design: DenseDesign = RemoteDesign(table, centre, state, crew)
    else:
        design = DenseDesign(table, centre, rows, state, crew)
    columns = survey(design, class_factors)
    check_range(table, columns.reach[: design.d])
    return design, columns


def tied_table(
    table: Table, rows: np.ndarray, state: Any, few: np.ndarray, intercept: bool, resistance: Resistance, has_l1: bool
) -> tuple[Ties, Table, Any] | None:
    """Where a fit would take rounding for a feature: the ties, and the table and the state that have them imposed."""
    n, d = rows.size or table.n, table.shape[1]
    if not may_mislead(few, table.grain, n, intercept, resistance):
        return None
    # Among more columns than rows, an L1 term finds real ones that are cheaper than any sum's rounding.
    search = partial(find_ties, n=n, d=d, grain=table.grain, intercept=intercept, seeks_sums=n > d or not has_l1)
    if isinstance(table, RemoteTable):
        ties = search(partial(table.on_parts, state))
        return ties and (ties, *table.tied(ties, state))
    ties = search(lambda function: [function(table, rows)])
    return ties and (ties, ties.imposed(table), state)
