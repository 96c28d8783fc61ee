"""X by sparse columns: each column's stored entries in the order of their values."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._input.sparse_table import SparseTable, compress
from .._input.table import ALL_ROWS
from .._runtime.memory import require_memory
from .._runtime.threads import share_out
from .columns import THREAD_VALUES, USE_FEWER, DenseColumns
from .kernels.ranking import finish_ranking, make_column_keys
from .kernels.sparse_stumps import PARTS, Ranked, place_columns

_GROUP_VALUES = 1 << 14  # stored values that are sorted together
_SPARSE_SHARE = 0.15  # of the values: with fewer other than 0, reading just those beats keeping histograms of all


def if_sparse(columns: DenseColumns) -> SparseTable | None:
    """The rows as a sparse table, if they are one or if few of their values are other than 0."""
    table, rows = columns.table, columns.rows
    if isinstance(table, SparseTable):
        return table.only(rows)
    few = table.spread_rows(rows)
    return compress(table, rows) if np.count_nonzero(few) <= _SPARSE_SHARE * few.size else None


def rank_stored(table: SparseTable, n_threads: int) -> tuple[np.ndarray, np.ndarray, Ranked]:
    """The first column and those that store a value; how they divide into groups of like size; and their rankings."""
    require_memory(24 * table.owner.nnz + 16 * table.shape[1] + 40 * table.n, "Ranking the columns of X", USE_FEWER)
    matrix = table.owner.tocsc()
    columns = np.flatnonzero(np.append(True, matrix.indptr[2:] > matrix.indptr[1:-1]))
    starts = np.append(matrix.indptr[columns], matrix.nnz).astype(np.int64)
    groups = np.flatnonzero(np.diff(starts[:-1] // _GROUP_VALUES, prepend=-1, append=-1))
    ranked = Ranked(
        np.full(PARTS * columns.size + 1, matrix.nnz), np.empty(matrix.nnz, np.uint32), np.empty(matrix.nnz)
    )

    def work(queue: Iterator[tuple[int, int]]) -> None:
        for first, stop in queue:
            own, own_starts = slice(starts[first], starts[stop]), starts[first : stop + 1]
            if np.isinf(matrix.data[own]).any():
                DenseColumns(table, ALL_ROWS).refuse_infinity()
            values, ranking = np.fmin(matrix.data[own], np.inf), ranked.rankings[own]  # NaN comes last, as infinity
            keys, row_bits = np.empty(values.size, np.uint64), values.size.bit_length()
            make_column_keys(own_starts, values, row_bits, keys)
            keys.sort()
            if not finish_ranking(values, keys, row_bits, ranking):
                leading = keys >> np.uint64(row_bits) << np.uint64(row_bits)
                keys[:] = np.lexsort((values, np.arange(stop - first).repeat(np.diff(own_starts))))
                finish_ranking(values, keys | leading, row_bits, ranking)
            place_columns(own_starts, matrix.indices[own].astype(np.uint32), values, ranked, first)

    share_out(work, pairwise(groups.tolist()), 1 + matrix.nnz // THREAD_VALUES, n_threads)
    return columns, groups, ranked
