"""Users' X, as a table of column addresses that the kernels can read in place."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._kernels.loading import ADDRESS, DTYPES, STRIDE, describe_columns
from .memory import require_memory

_CODES = {dtype: code for code, dtype in enumerate(DTYPES)} | {np.dtype(bool): DTYPES.index(np.dtype("u1"))}
_SHORT_COLUMN = 8192  # copying fewer rows than this is quicker than asking a frame for the column
_NAMES_SHOWN = 10
_TYPICAL_ROWS = 31


class Table(NamedTuple):
    columns: np.ndarray  # laid out as _kernels.loading describes
    n: int
    row_major: bool
    owner: Any  # the matrix, or the list of columns, whose memory the addresses point into
    names: Sequence[Any] | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.n, len(self.columns)

    def addresses(self) -> np.ndarray:
        """What the loader reads."""
        return self.columns

    def column(self, j: int) -> np.ndarray:
        return self.owner[j] if isinstance(self.owner, list) else self.owner[:, j]

    def span(self, start: int, stop: int) -> "Table":
        """Adjacent rows, in place."""
        columns = self.columns.copy()
        columns[:, ADDRESS] += start * columns[:, STRIDE]
        owner = [a[start:stop] for a in self.owner] if isinstance(self.owner, list) else self.owner[start:stop]
        return self._replace(columns=columns, n=stop - start, owner=owner)

    def matrix(self) -> np.ndarray:
        """X as float64 that BLAS can read: itself if it is that already."""
        X = self.owner
        if not isinstance(X, list) and X.dtype == float and X.flags.forc and X.flags.aligned:
            return X
        require_room_for_copy(*self.shape)
        return np.array(X, dtype=float).T if isinstance(X, list) else X.astype(float)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """A float64 copy of some rows."""
        require_room_for_copy(rows.size, self.shape[1])
        if isinstance(self.owner, list):
            return np.array([column[rows] for column in self.owner], dtype=float).T
        return self.owner[rows].astype(float, copy=False)

    def spread_rows(self, rows: np.ndarray) -> np.ndarray:
        """A copy of a few of the rows that count, from all along the table."""
        n = rows.size or self.n
        picked = np.arange(0, n, -(-n // _TYPICAL_ROWS))
        return self.take(rows[picked] if rows.size else picked)

    def columns_where(self, is_bad: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Those with a bad value in `rows` (empty for all of them). Slow: for error messages."""
        kept = rows if rows.size else slice(None)
        return np.flatnonzero([is_bad(self.column(j)[kept]).any() for j in range(self.shape[1])])

    def nonfinite_columns(self) -> np.ndarray:
        return self.columns_where(lambda values: ~np.isfinite(values), np.empty(0))

    def refuse_nonfinite(self) -> None:
        """Raise an error if X holds NaN or infinity. Slow: for when a result has shown that it may."""
        if (bad := self.nonfinite_columns()).size:
            raise ValueError(
                f"X holds NaN or infinity in {name_columns(bad, self.names)}. Drop those rows, or fill the "
                "values in, for example with sklearn.impute.SimpleImputer."
            )


def require_room_for_copy(n: int, d: int) -> None:
    require_memory(8.0 * n * d, "The dense float64 copy of X that this takes", "Use fewer rows or columns.")


def name_columns(positions: Sequence[int] | np.ndarray, names: Sequence[Any] | None) -> str:
    shown = [repr(int(j) if names is None else names[j]) for j in positions[:_NAMES_SHOWN]]
    more = f" and {len(positions) - len(shown)} more" if len(positions) > len(shown) else ""
    return f"column{'s' * (len(positions) > 1)} {', '.join(shown)}{more}"


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "npartitions")


def refuse_dask(X: Any) -> None:
    if is_dask(X):
        raise TypeError("This needs all rows of X in memory, not a Dask collection. Pass X.compute(), or a sample.")


def as_table(X: Any) -> Table:
    if sparse.issparse(X):
        from .sparse_table import from_sparse  # which builds on this module

        return from_sparse(X)
    refuse_dask(X)
    if hasattr(X, "columns"):
        return _from_frame(X)
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise ValueError("X has masked values. Drop those rows, or fill the values in.")
    return _from_array(np.asarray(X), None)


def column_names(X: Any) -> list[Any] | None:
    names = getattr(X, "columns", None)
    return names if names is None or isinstance(names, list) else names.tolist()


def _from_frame(X: Any) -> Table:
    check_shape(X.shape)
    names, is_pandas = column_names(X), hasattr(X, "items")
    # Only plain numbers are converted as a whole: dates would turn into numbers, and mixed kinds into objects.
    if len(X) < _SHORT_COLUMN:
        dtypes = set(X.dtypes.tolist() if is_pandas else X.dtypes)
        if is_pandas and dtypes <= _CODES.keys():
            return from_matrix(X.to_numpy(float if len(dtypes) > 1 else None), names)
        if not is_pandas and all(dtype.is_numeric() or dtype.to_python() is bool for dtype in dtypes):
            return _from_array(X.to_numpy(), names)
    arrays = [np.asarray(column) for _, column in X.items()] if is_pandas else [c.to_numpy() for c in X.get_columns()]
    return _from_columns(_numeric_columns(arrays, names), names)


def _from_array(matrix: np.ndarray, names: Sequence[Any] | None) -> Table:
    check_shape(matrix.shape)
    return from_matrix(matrix if matrix.dtype in _CODES else np.array(_numeric_columns(list(matrix.T), names)).T, names)


def from_matrix(matrix: np.ndarray, names: Sequence[Any] | None = None) -> Table:
    (n, d), (row_stride, column_stride) = matrix.shape, matrix.strides
    columns = np.empty((d, 4), dtype=np.int64)
    describe_columns(matrix.ctypes.data, row_stride, column_stride, _CODES[matrix.dtype], matrix.itemsize, columns)
    return Table(columns, n, column_stride == matrix.itemsize and d > 1, matrix, names)


def _from_columns(arrays: list[np.ndarray], names: Sequence[Any] | None) -> Table:
    columns = np.array([(a.ctypes.data, a.strides[0], _CODES[a.dtype], a.itemsize) for a in arrays], np.int64)
    # A frame that wraps a row-major array is read fastest as one.
    adjacent = (np.diff(columns[:, 0]) == arrays[0].itemsize).all() and (columns[:, 1:] == columns[0, 1:]).all()
    return Table(columns, len(arrays[0]), bool(adjacent) and len(arrays) > 1, arrays, names)


def check_shape(shape: tuple[Any, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a 2D array of rows and columns, but it has shape {shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {what} (shape={shape}) while a minimum of 1 is required.")


def _numeric_columns(columns: list[np.ndarray], names: Sequence[Any] | None) -> list[np.ndarray]:
    """Leave the columns that kernels can read, and convert the other numeric ones to float64."""
    import pandas as pd

    numeric_kinds = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}
    converted, bad = [], []
    for j, column in enumerate(columns):
        if column.dtype.kind == "c":
            raise ValueError("Complex data not supported: X must hold real numbers.")
        if column.dtype not in _CODES:
            kind = pd.api.types.infer_dtype(column)
            mixed = kind.startswith("mixed") and not any(isinstance(value, str | bytes) for value in column)
            if kind in numeric_kinds or mixed:
                column = np.where(pd.isna(column), np.nan, column).astype(float)
            else:
                bad.append(j)
        converted.append(column)
    if bad:
        raise ValueError(
            f"X holds text, dates or other values that are not numbers in {name_columns(bad, names)}. Encode "
            "categories with sklearn.preprocessing.OneHotEncoder, and parse numbers with pandas.to_numeric."
        )
    return converted
