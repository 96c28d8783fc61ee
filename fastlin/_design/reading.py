"""From whatever users pass as X to a table, with a copy only where kernels cannot read it in place."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .sparse_table import from_sparse
from .table import CODES, Table, check_shape, from_matrix, name_columns

_SHORT_PANDAS, _SHORT_POLARS = 20_000, 8000  # copying fewer rows is quicker than asking the frame for each column


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "npartitions")


def refuse_dask(X: Any) -> None:
    if is_dask(X):
        raise TypeError("This needs all rows of X in memory, not a Dask collection. Pass X.compute(), or a sample.")


def as_table(X: Any) -> Table:
    if sparse.issparse(X):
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
    if len(X) < (_SHORT_PANDAS if is_pandas else _SHORT_POLARS):
        dtypes = set(X.dtypes.tolist() if is_pandas else X.dtypes)
        if is_pandas and dtypes <= CODES.keys():
            return from_matrix(X.to_numpy(float if len(dtypes) > 1 else None), names)
        if not is_pandas and all(dtype.is_numeric() or dtype.to_python() is bool for dtype in dtypes):
            return _from_array(X.to_numpy(), names)
    arrays = [np.asarray(column) for _, column in X.items()] if is_pandas else [c.to_numpy() for c in X.get_columns()]
    return _from_columns(_numeric_columns(arrays, names), names)


def _from_array(matrix: np.ndarray, names: Sequence[Any] | None) -> Table:
    check_shape(matrix.shape)
    return from_matrix(matrix if matrix.dtype in CODES else np.array(_numeric_columns(list(matrix.T), names)).T, names)


def _from_columns(arrays: list[np.ndarray], names: Sequence[Any] | None) -> Table:
    columns = np.array([(a.ctypes.data, a.strides[0], CODES[a.dtype], a.itemsize) for a in arrays], np.int64)
    # A frame that wraps a row-major array is read fastest as one.
    adjacent = (np.diff(columns[:, 0]) == arrays[0].itemsize).all() and (columns[:, 1:] == columns[0, 1:]).all()
    return Table(columns, len(arrays[0]), bool(adjacent) and len(arrays) > 1, arrays, names)


def _numeric_columns(columns: list[np.ndarray], names: Sequence[Any] | None) -> list[np.ndarray]:
    """Leave the columns that kernels can read, and convert the other numeric ones to float64."""
    import pandas as pd

    numeric_kinds = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}
    converted, bad = [], []
    for j, column in enumerate(columns):
        if column.dtype.kind == "c":
            raise ValueError("Complex data not supported: X must hold real numbers.")
        if column.dtype not in CODES:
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
