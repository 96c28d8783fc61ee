"""X by columns: each column's rows in the order of its values. A search over rankings never sees X itself."""

from collections.abc import Callable, Iterator
from typing import NoReturn

import numpy as np

from .._input.table import Table, name_columns
from .._runtime.threads import share_out
from .kernels.ranking import ROW, finish_ranking, make_keys

MAX_ROWS = int(ROW)
THREAD_VALUES = 1 << 16  # the least that is worth waking a thread to sort
USE_FEWER = "Use fewer rows or columns."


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

    def rank(self, n_threads: int, then: Callable[[int, np.ndarray, int], None]) -> np.ndarray:
        """Every column's ranking, as _boosting.kernels.ranking lays it out, with the missing rows last.

        `then(j, ranking, number of values present)` is called while each is still in its thread's cache.
        """
        rankings = np.empty((self.d, self.n), np.uint32)

        def work(queue: Iterator[int]) -> None:
            values, keys = np.empty(self.n), np.empty(self.n, np.uint64)
            for j in queue:
                then(j, rankings[j], self._rank(j, values, keys, rankings[j]))

        # A thread holds up to three vectors. With the rankings, they must fit in the room of X and a few more.
        share_out(work, range(self.d), min((self.d + 10) // 8, 1 + self.n * self.d // THREAD_VALUES), n_threads)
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
