"""Which fits treat X as an operator, since a d × d matrix would be too slow or too large, and what they refuse."""

import numpy as np

from .._design.observations import Observations
from .._input.sparse_table import SparseTable
from .._input.table import Table
from .._kernels.sweep import TARGET, WEIGHT
from .._runtime.memory import require_memory
from .._solvers.problem import MAX_DIMENSION

MOST_GRAM_COLUMNS = 500  # of a sparse X, where a fit has the choice
MOST_DENSE_VALUES = 1 << 28  # of a dense X that is compressed: the copy takes 12 bytes for each
_MATRICES = 10  # of d × d, that a solver may hold at once


def is_large(table: Table, n: int, has_choice: bool = True) -> bool:
    """Whether the `n` rows that count must be fitted without a d × d matrix, or are better so."""
    d = table.shape[1]
    if isinstance(table, SparseTable):
        return d > (MOST_GRAM_COLUMNS if has_choice else MAX_DIMENSION)
    if min(n, d) > MAX_DIMENSION and table.n * d > MOST_DENSE_VALUES:
        raise ValueError(
            f"X has shape {table.shape}, but a dense X must have at most {MAX_DIMENSION} columns, at most as many "
            f"rows, or at most {MOST_DENSE_VALUES:,} values. If most of them are 0, pass a sparse matrix."
        )
    return min(n, d) > MAX_DIMENSION


def refuse_large(table: Table, n: int, what: str, remedy: str) -> None:
    if is_large(table, n, has_choice=False):
        raise ValueError(
            f"X has shape {table.shape}, but {what} needs a d × d matrix, and so supports at most {MAX_DIMENSION} "
            f"columns. {remedy}"
        )
    require_memory(8 * _MATRICES * min(n, table.shape[1]) ** 2, f"For X of shape {table.shape}, {what}", remedy)


def sample_shares(state: np.ndarray, n: int, class_factors: tuple[float, float]) -> np.ndarray:
    """The state's weights, with the class weights undone."""
    negative, positive = class_factors
    return state[WEIGHT, :n] * np.where(state[TARGET, :n] > 0, positive, negative)


def needs_operator(data: Observations, alphas: float | np.ndarray | None = None) -> bool:
    """For least squares. `alphas` is None where none can be 0."""
    if alphas is not None and not np.all(alphas):
        refuse_large(data.table, data.n, "a fit with no penalty", "Use an alpha above 0.")
        return False
    return is_large(data.table, data.n)
