"""SciPy's sparse matrices, checked once and then read by rows or by columns as a solver prefers."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.compressed import Lines, count_descents
from .._kernels.linear import copy_lines
from .._kernels.loading import COMPRESSED
from .._runtime.blocks import row_chunks
from .numbers import EPSILON, grain_of
from .table import Table, check_shape, require_room_for_copy

MAX_SIDE = 2**31 - 1
_UNPAIRED = "it has more or fewer indices than values"
_NO_COLUMNS = np.empty((0, 4), np.int64)


def _frozen(array: np.ndarray, signed: type, viewed: type) -> np.ndarray:
    """One compiled variant, whatever the caller's dtype and flags."""
    view: np.ndarray = np.require(array, signed, ["C", "A"]).view(viewed)
    view.flags.writeable = False
    return view


def _lines(matrix: Any) -> Lines:
    count = matrix.indptr[-1]
    return Lines(
        _frozen(matrix.indptr, np.int64, np.uint64),
        _frozen(matrix.indices[:count], np.int32, np.uint32),
        _frozen(matrix.data[:count], np.float64, np.float64),
    )


class SparseTable(Table):
    """`owner` is CSR or CSC, of float64, with sorted and distinct indices."""

    @classmethod
    def of(cls, matrix: Any, grain: float | np.ndarray = EPSILON) -> "SparseTable":
        return cls(_NO_COLUMNS, matrix.shape[0], True, matrix, None, grain)

    @property
    def shape(self) -> tuple[int, int]:
        return self.owner.shape

    @cached_property
    def csr(self) -> Any:
        return self.owner.tocsr()

    @cached_property
    def csc(self) -> Any:
        return self.owner.tocsc()

    @cached_property
    def by_rows(self) -> Lines:
        return _lines(self.csr)

    @cached_property
    def by_columns(self) -> Lines:
        return _lines(self.csc)

    def addresses(self) -> np.ndarray:
        # Two threads may each have made `by_rows`, so the arrays behind the addresses have a place of their own.
        starts, places, values = (array.ctypes.data for array in vars(self).setdefault("_addressed", self.by_rows))
        return np.full((self.shape[1], 4), (starts, places, COMPRESSED, values))

    def column(self, j: int) -> np.ndarray:
        column, stored = np.zeros(self.n), slice(*self.csc.indptr[j : j + 2])
        column[self.csc.indices[stored]] = self.csc.data[stored]
        return column

    def span(self, start: int, stop: int) -> "SparseTable":
        return self.of(self.csr[start:stop])

    def only(self, rows: np.ndarray) -> "SparseTable":
        """The given rows, or all if none is given."""
        return self.of(self.owner[rows]) if rows.size else self

    def matrix(self) -> np.ndarray:
        require_room_for_copy(*self.shape)
        return self.owner.toarray()

    def take(self, rows: np.ndarray) -> np.ndarray:
        require_room_for_copy(rows.size, self.shape[1])
        out = np.zeros((rows.size, self.shape[1]))
        copy_lines(self.by_rows, np.array(rows, np.int64), out)
        return out

    def largest_value(self) -> float:
        return float(np.abs(self.owner.data).max(initial=0.0))

    def part(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.csr[rows][:, columns].toarray()

    def columns_where(self, is_bad: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Of the stored values alone."""
        entries = self.only(rows).owner.tocoo()
        return np.unique(entries.col[is_bad(entries.data)])


def from_sparse(X: Any) -> SparseTable:
    """X itself where kernels can read it. Neither they nor SciPy's conversions check an index, so this does."""
    check_shape(X.shape)
    if max(X.shape) > MAX_SIDE:
        raise ValueError(f"X has shape {X.shape}, but a sparse X may have at most {MAX_SIDE:,} rows and columns.")
    if X.dtype.kind not in "biuf":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    if X.format not in ("csr", "csc"):
        X = _as_csr(X)
    count, width = X.shape if X.format == "csr" else X.shape[::-1]
    _check_starts(X, count)
    if X.indices.dtype != np.int32:  # a narrowing cast could hide a bad index
        _check_places(X.indices[: X.indptr[-1]], width)
    lines = _lines(X)
    descents, largest = count_descents(lines) if lines.places.size else (0, 0)
    _require(largest < width, f"an index lies outside 0 to {width - 1}")
    if descents or X.dtype != float:
        tidy = type(X)((X.data.astype(float), X.indices.copy(), X.indptr.copy()), X.shape)
        tidy.sum_duplicates()
        return SparseTable.of(tidy, grain_of(X.dtype))
    table = SparseTable.of(X)
    vars(table)["by_rows" if X.format == "csr" else "by_columns"] = lines
    return table


def _as_csr(X: Any) -> Any:
    """Once all that SciPy's conversion takes on trust is checked."""
    if X.format == "dok":
        _require(all(0 <= i < X.shape[0] and 0 <= j < X.shape[1] for i, j in X.keys()), "a key lies outside it")  # noqa: SIM118
    elif X.format == "coo":
        for places, size in zip(X.coords, X.shape, strict=True):
            _require(places.shape == X.data.shape, _UNPAIRED)
            _check_places(places, size)
    elif X.format == "bsr":
        _check_starts(X, X.shape[0] // X.blocksize[0])
        _check_places(X.indices, X.shape[1] // X.blocksize[1])
    elif X.format == "lil":
        _require(len(X.rows) == X.shape[0] and [*map(len, X.rows)] == [*map(len, X.data)], _UNPAIRED)
    elif X.format == "dia":
        _require(X.data.ndim == 2 and X.offsets.shape == X.data.shape[:1], _UNPAIRED)
    return X.tocsr()


def compress(table: Table, rows: np.ndarray) -> SparseTable:
    """The given rows, or all if none is given."""
    if isinstance(table, SparseTable):
        return table.only(rows)
    parts, d = [], table.shape[1]
    for chunk in row_chunks(rows.size or table.n, d):
        values = (table.take(rows[chunk]) if rows.size else table.span(chunk.start, chunk.stop).matrix()).ravel()
        places = np.flatnonzero(values != 0)
        starts = places.searchsorted(np.arange(0, values.size + 1, d))
        stored = values[places], (places % d).astype(np.int32), starts.astype(np.int32)
        parts.append(sparse.csr_array(stored, (starts.size - 1, d)))
    return SparseTable.of(sparse.vstack(parts, format="csr"))._replace(names=table.names)


def _require(is_sound: Any, fault: str) -> None:
    if not is_sound:
        raise ValueError(f"X is a broken sparse matrix: {fault}. Build it again from its values and their positions.")


def _check_places(places: np.ndarray, size: int) -> None:
    _require(not places.size or 0 <= places.min() <= places.max() < size, f"an index lies outside 0 to {size - 1}")


def _check_starts(X: Any, count: int) -> None:
    starts = X.indptr
    _require(starts.dtype.kind in "iu" and X.indices.dtype.kind in "iu", "its indices are not whole numbers")
    _require(starts.shape == (count + 1,), f"indptr has {starts.size} entries, not {count + 1}")
    _require(starts[0] == 0 and (starts[1:] >= starts[:-1]).all(), "indptr does not rise from 0")
    _require(starts[-1] <= min(len(X.indices), len(X.data)), "indptr runs past the stored values")
