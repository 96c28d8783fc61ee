"""What boosted models read from X: a pool's packed votes, and sums of step functions."""

from typing import Any

import numpy as np

from .._design.tiles import Crew, TileDesign, new_state
from .._input.sparse_table import SparseTable
from .._input.table import ALL_ROWS, Table
from .._kernels.sweep import SCALARS, Sweep
from .._runtime.memory import require_memory
from .columns import DenseColumns
from .distribution import new_codes
from .kernels.votes import BYTE, add_steps, pack_votes


def new_votes(members: int, n: int) -> np.ndarray:
    """Packed votes: bit m % 8 of codes[m // 8, i] is set where member m says +1 on row i."""
    require_memory(members * n / BYTE, "Holding the pool's votes", "Use fewer members or rows.")
    return new_codes(-(-members // BYTE), n)


def set_votes(codes: np.ndarray, member: int, says_positive: np.ndarray) -> None:
    codes[member // BYTE, : says_positive.size] |= says_positive.view(np.uint8) * np.uint8(1 << member % BYTE)


def get_votes(codes: np.ndarray, member: int) -> np.ndarray:
    return (codes[member // BYTE] & np.uint8(1 << member % BYTE)) != 0


def weighted_votes(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ weights[m]·vote[m] on each row, by one look-up for every eight members."""
    signs = 2.0 * (np.arange(1 << BYTE)[:, None] >> np.arange(BYTE) & 1) - 1
    scores = np.zeros(codes.shape[1])
    for group in np.unique(np.flatnonzero(weights) // BYTE):
        some = weights[group * BYTE :][:BYTE]
        scores += (signs[:, : some.size] * some).sum(axis=1).take(codes[group])
    return scores


def _finds_bad_values(sweep: Sweep, columns: DenseColumns, out: np.ndarray, arguments: Any, n_threads: int) -> bool:
    design = TileDesign(columns.table, np.zeros(columns.d), columns.rows, out, Crew(columns.d, n_threads))
    return bool(design.sweep(sweep, arguments)[SCALARS, 0])


def table_votes(table: Table, rows: np.ndarray, n_threads: int) -> np.ndarray:
    """The packed votes of a table whose columns are the members."""
    if isinstance(table, SparseTable):
        raise TypeError("With pool='precomputed', X holds votes of -1 and +1, so it cannot be sparse.")
    columns = DenseColumns(table, rows)
    codes = new_votes(columns.d, columns.n)
    if _finds_bad_values(pack_votes, columns, codes, columns.d, n_threads):
        raise ValueError(
            "With pool='precomputed', X must hold votes of -1 and +1, but it holds other values in "
            f"{columns.columns_where(lambda votes: np.abs(votes) != 1)}. For votes of 0 and 1, pass 2 * X - 1."
        )
    return codes


def _used_steps(
    starts: np.ndarray, uppers: np.ndarray, points: np.ndarray, missing_points: np.ndarray
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The columns that can add to a score, at least one, and their steps."""
    sizes = np.diff(starts)
    is_used = (sizes > 1) | (points[starts[:-1]] != 0) | (missing_points != 0)
    is_used[0] = True
    own = is_used.repeat(sizes)
    steps = np.append(0, sizes[is_used].cumsum()), uppers[own], points[own], missing_points[is_used]
    return np.flatnonzero(is_used), steps


def step_scores(table: Table, steps: tuple[np.ndarray, ...], n_threads: int) -> np.ndarray:
    """The sum of the columns' step functions on each row, with the same bits however X is stored."""
    columns, out = DenseColumns(table, ALL_ROWS), new_state(1, table.n)
    if isinstance(table, SparseTable):
        if np.isinf(table.owner.data).any():
            columns.refuse_infinity()
        used, steps = _used_steps(*steps)
        columns = DenseColumns(SparseTable.of(table.owner[:, used]), ALL_ROWS)
    # Copies are writable, so a model that was loaded read-only compiles nothing new.
    if _finds_bad_values(add_steps, columns, out, tuple(np.array(part) for part in steps), n_threads):
        columns.refuse_infinity()
    return out[0, : table.n]
