"""X by columns: each column's rows in the order of its values. A search over rankings never sees X itself."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NoReturn

import numpy as np
from scipy import sparse

from .._kernels.ranking import ROW, finish_ranking, make_column_keys, make_keys
from .._kernels.sparse_stumps import PARTS, Ranked, place_columns
from .memory import require_memory
from .sparse_table import SparseTable
from .table import Table, name_columns
from .tasks import row_chunks
from .threads import share_out

MAX_ROWS = int(ROW)
_THREAD_VALUES = 1 << 16  # the least that is worth waking a thread to sort
_GROUP_VALUES = 1 << 14  # stored values that are sorted together
_SPARSE_SHARE = 0.15  # of the values: with fewer other than 0, reading just those beats keeping histograms of all
_FEWER = "Use fewer rows or columns."


class DenseColumns:
    """The columns of a table, over `rows` (empty for all of them)."""

    def __init__(self, table: Table, rows: np.ndarray) -> None:
        self.table, self.rows = table, rows
        self.n, self.d = rows.size or table.n, table.shape[1]
        if self.n > MAX_ROWS:
            raise ValueError(f"X has {self.n:,} rows, but at most {MAX_ROWS:,} are supported.")

    def values(self, j: int, *picked: int) -> list[float]:
        column = self.table.column(j)
        return [float(column[self.rows[i] if self.rows.size else i]) for i in picked]

    def if_sparse(self) -> SparseTable | None:
        """The rows as a sparse table, if they are one or if few of their values are other than 0."""
        table, rows = self.table, self.rows
        if isinstance(table, SparseTable):
            return table.only(rows)
        if np.count_nonzero(few := table.spread_rows(rows)) > _SPARSE_SHARE * few.size:
            return None
        parts = []
        for chunk in row_chunks(self.n, self.d):
            values = (table.take(rows[chunk]) if rows.size else table.span(chunk.start, chunk.stop).matrix()).ravel()
            places = np.flatnonzero(values != 0)
            starts = places.searchsorted(np.arange(0, values.size + 1, self.d))
            stored = values[places], places.astype(np.int32) % self.d, starts.astype(np.int32)
            parts.append(sparse.csr_array(stored, (starts.size - 1, self.d)))
        return SparseTable.of(sparse.vstack(parts, format="csr"))._replace(names=table.names)

    def rank(self, n_threads: int, then: Callable[[int, np.ndarray, int], None]) -> np.ndarray:
        """Every column's ranking, as _kernels.ranking lays it out, with the missing rows last.

        `then(j, ranking, number of values present)` is called while each is still in its thread's cache.
        """
        require_memory(6 * self.n * (self.d + 16), "Ranking the columns of X", _FEWER)
        rankings = np.empty((self.d, self.n), np.uint32)

        def work(queue: Iterator[int]) -> None:
            values, keys = np.empty(self.n), np.empty(self.n, np.uint64)
            for j in queue:
                then(j, rankings[j], self._rank(j, values, keys, rankings[j]))

        # A thread holds up to three vectors. With the rankings, they must fit in the room of X and a few more.
        share_out(work, range(self.d), min((self.d + 10) // 8, 1 + self.n * self.d // _THREAD_VALUES), n_threads)
        return rankings

    def _rank(self, j: int, values: np.ndarray, keys: np.ndarray, ranking: np.ndarray) -> int:
        column = self.table.column(j)
        values[:] = column[self.rows] if self.rows.size else column
        low, high, row_bits = np.fmin.reduce(values), np.fmax.reduce(values), self.n.bit_length()
        if low == -np.inf or high == np.inf:
            self.refuse_infinity()
        keys = keys[: make_keys(values, low, high, row_bits, keys, ranking)]
        keys.sort()
        if not finish_ranking(values, keys, row_bits, ranking):
            keys[:] = values.argsort()[: keys.size]
            finish_ranking(values, keys, row_bits, ranking)
        return keys.size

    def columns_where(self, is_bad: Callable[[np.ndarray], np.ndarray]) -> str:
        """The names of the columns with a bad value. Slow: for error messages."""
        return name_columns(self.table.columns_where(is_bad, self.rows), self.table.names)

    def refuse_infinity(self) -> NoReturn:
        raise ValueError(
            f"X holds infinity in {self.columns_where(np.isinf)}. Replace it with a finite number, or with NaN, "
            "which stumps treat as missing."
        )


def rank_stored(table: SparseTable, n_threads: int) -> tuple[np.ndarray, np.ndarray, Ranked]:
    """The first column and those that store a value; how they divide into groups of like size; and their rankings."""
    require_memory(24 * table.owner.nnz + 16 * table.shape[1] + 40 * table.n, "Ranking the columns of X", _FEWER)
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
                DenseColumns(table, np.arange(0)).refuse_infinity()
            values, ranking = np.fmin(matrix.data[own], np.inf), ranked.rankings[own]  # NaN comes last, as infinity
            keys, row_bits = np.empty(values.size, np.uint64), values.size.bit_length()
            make_column_keys(own_starts, values, row_bits, keys)
            keys.sort()
            if not finish_ranking(values, keys, row_bits, ranking):
                leading = keys >> np.uint64(row_bits) << np.uint64(row_bits)
                keys[:] = np.lexsort((values, np.arange(stop - first).repeat(np.diff(own_starts))))
                finish_ranking(values, keys | leading, row_bits, ranking)
            place_columns(own_starts, matrix.indices[own].astype(np.uint32), values, ranked, first)

    share_out(work, pairwise(groups.tolist()), 1 + matrix.nnz // _THREAD_VALUES, n_threads)
    return columns, groups, ranked
