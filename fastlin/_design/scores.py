"""X @ coef + intercept, for any table in memory."""

import numpy as np

from .._input.sparse_table import SparseTable
from .._input.table import ALL_ROWS, Table
from .._kernels.linear import score_lines
from .._runtime.blocks import run_tasks
from .tiles import NO_STATE, Crew, TileDesign

_TASK_ROWS = 2048
_ROW_WORK = 8  # the unforeseen end of a sparse row costs as much as this many values


def table_scores(table: Table, coef: np.ndarray, intercept: float, n_threads: int) -> np.ndarray:
    """A dense X gives the same bits however it is stored."""
    if not isinstance(table, SparseTable):
        crew = Crew(coef.size, n_threads, makes_grams=False)
        return TileDesign(table, np.zeros(coef.size), ALL_ROWS, NO_STATE, crew).scores(coef, intercept)
    lines, out = table.by_rows, np.empty(table.n)
    work, shared = lines.values.size + _ROW_WORK * table.n, (lines, np.array(coef, dtype=float), float(intercept), out)
    run_tasks(score_lines, -(-table.n // _TASK_ROWS), work, n_threads, lambda _: _TASK_ROWS, *shared)
    return out
