"""From a table to the checked design that a fit works on."""

from functools import partial
from typing import Any

import numpy as np

from .._input.table import Table
from .._input.tie_search import Constants, Resistance, find_ties, may_mislead
from .._input.ties import Ties
from .partitioned import PartitionedDesign, PartitionedTable
from .survey import Columns, check_range, sorted_few, survey
from .tiles import Crew, TileDesign


def open_design(
    table: Table, rows: np.ndarray, state: Any, crew: Crew, class_factors: tuple[float, float], centre: np.ndarray
) -> tuple[TileDesign, Columns]:
    """See `survey` for the factors."""
    if isinstance(table, PartitionedTable):
        design: TileDesign = PartitionedDesign(table, centre, state, crew)
    else:
        design = TileDesign(table, centre, rows, state, crew)
    columns = survey(design, class_factors)
    check_range(table, columns.reach[: design.d])
    return design, columns


def ties_of(
    table: Table,
    rows: np.ndarray,
    state: Any,
    few: np.ndarray,
    intercept: bool,
    resistance: Resistance,
    is_constant: Constants | None = None,
) -> Ties | None:
    """Those whose rounding a fit would take for a feature."""
    n, d = rows.size or table.n, table.shape[1]
    if not may_mislead(few, table.grain, n, intercept, resistance):
        return None
    on_parts = (
        partial(table.on_parts, state) if isinstance(table, PartitionedTable) else lambda work: [work(table, rows)]
    )
    # Among more columns than rows, an L1 term finds real ones that are cheaper than any sum's rounding.
    return find_ties(on_parts, (n, d), table.grain, intercept, n > d or not resistance.has_l1, is_constant)


def tied_columns(design: TileDesign) -> np.ndarray:
    """Of a design in memory, for a fit with no penalty."""
    table, rows = design.table, design.rows
    ties = ties_of(table, rows, None, sorted_few(table, rows), design.intercept, Resistance())
    return np.arange(0) if ties is None else ties.columns


def impose(ties: Ties, table: Table, state: Any) -> tuple[Table, Any]:
    return table.tied(ties, state) if isinstance(table, PartitionedTable) else (ties.imposed(table), state)
