"""The gate for X: it admits what it knows to be a table of real numbers, and copies only what kernels cannot read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .numbers import CODES, NotNumbersError, as_numbers, frame_grain, from_list, grain_of
from .sparse_table import from_sparse
from .table import Table, check_shape, from_columns, from_matrix, name_columns

_GRAINS = {dtype: grain_of(dtype) for dtype in CODES}
_SHORT_PANDAS, _SHORT_POLARS = 20_000, 8000  # copying fewer rows is quicker than asking the frame for each column


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "npartitions")


def refuse_dask(X: Any) -> None:
    if is_dask(X):
        raise TypeError("This needs all rows of X in memory, not a Dask collection. Pass X.compute(), or a sample.")


def refuse_masked(name: str, values: Any) -> None:
    is_rows = isinstance(values, list | tuple) and np.ma.MaskedArray in set(map(type, values))
    if (is_rows or isinstance(values, np.ma.MaskedArray)) and any(
        map(np.ma.is_masked, values if is_rows else [values])
    ):
        raise ValueError(f"{name} has masked values. Drop those rows, or fill the values in.")


def _library(value: Any) -> str:
    """The one that its class comes from."""
    return type(value).__module__.partition(".")[0]


def as_native(name: str, value: Any) -> Any:
    """A frame or a column with the interface of pandas or of polars, which Narwhals gives to all others.

    Those two are read directly, since wrapping one takes longer than scoring a row.
    """
    if isinstance(value, np.ndarray | list | tuple) or hasattr(type(value), "iloc") or sparse.issparse(value):
        return value
    if _library(value) == "polars" and hasattr(type(value), "shape"):
        return value
    import narwhals.stable.v2 as nw

    check_names(getattr(value, "column_names", ()))  # which Narwhals would refuse in its own words
    wrapped = nw.from_native(
        _from_arrow(value) if _library(value) == "pyarrow" else value, pass_through=True, allow_series=True
    )
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame. Collect its rows first, as with {name}.collect().")
    if hasattr(value, "columns") and not isinstance(wrapped, nw.DataFrame):
        raise TypeError(
            f"{name} is a {type(value).__name__}. Convert it to a pandas or polars frame, or an Arrow table."
        )
    return wrapped


def _from_arrow(value: Any) -> Any:
    """An array as a column, which keeps its type, and a table without the index that pandas stored in it."""
    import pyarrow as pa

    if isinstance(value, pa.Array):
        return pa.chunked_array([value])
    if not isinstance(value, pa.Table):
        return value
    index = (value.schema.pandas_metadata or {}).get("index_columns", ())
    return value.drop_columns([name for name in value.column_names if name in index])


def as_table(X: Any) -> Table:
    if not isinstance(X, np.ndarray):
        if sparse.issparse(X):
            return from_sparse(X)
        refuse_dask(X)
        if hasattr(X := as_native("X", X), "columns"):
            return _from_frame(X)
    refuse_masked("X", X)
    matrix = from_list(X)
    check_shape(matrix.shape)
    if matrix.dtype in CODES:
        return from_matrix(matrix)
    arrays, grains = _numeric(matrix.T, None)
    return from_matrix(np.array(arrays).T, None, grains)


def column_names(X: Any) -> list[Any] | None:
    """None for an X that is no frame."""
    names = None if isinstance(X, np.ndarray) else getattr(X if is_dask(X) else as_native("X", X), "columns", None)
    return names if names is None or isinstance(names, list) else names.tolist()


def check_names(names: Sequence[Any]) -> None:
    """Later frames are matched to a fit by its names, if they are text."""
    texts = [name for name in names if isinstance(name, str)]
    if 0 < len(texts) < len(names):
        raise TypeError(
            "Feature names are only supported if all input features have string names, but a frame mixes them with "
            "others. Convert them all, as with X.columns = X.columns.astype(str)."
        )
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"A frame has more than one column named {twice[0]!r}. Rename or drop one.")


def first_column(X: Any) -> Any:
    return next(_each_column(X)) if hasattr(X, "columns") else np.asarray(X)[:, 0]


def _each_column(frame: Any) -> Iterator[Any]:
    return (column for _, column in frame.items()) if hasattr(type(frame), "items") else iter(frame.iter_columns())


def _from_frame(X: Any) -> Table:
    check_shape(X.shape)
    names, is_pandas = column_names(X), hasattr(type(X), "items")
    if is_pandas and len(X) < _SHORT_PANDAS:
        if (kinds := set(dtypes := X.dtypes.tolist())) <= CODES.keys():
            if len(kinds) == 1:
                return from_matrix(X.to_numpy(), names)
            return from_matrix(X.to_numpy(float), names, np.array([*map(_GRAINS.get, dtypes)]))
    elif _library(X) == "polars" and len(X) < _SHORT_POLARS:
        grains = [*map(frame_grain, map(type, X.dtypes))]
        if None not in grains and (matrix := X.to_numpy()).dtype in CODES:
            return from_matrix(matrix, names, grains[0] if len(set(grains)) == 1 else np.array(grains))
    return from_columns(*_numeric(_each_column(X), names), names)


def _numeric(columns: Iterable[Any], names: Sequence[Any] | None) -> tuple[list[np.ndarray], np.ndarray]:
    """The columns as arrays, and their grains."""
    read, faults = [], {}
    for j, column in enumerate(columns):
        try:
            read.append(as_numbers(column))
        except NotNumbersError as fault:
            faults[j] = fault
    if faults:
        raise _refusal(faults, names)
    return [values for values, _ in read], np.array([grain for _, grain in read])


def _refusal(faults: dict[int, NotNumbersError], names: Sequence[Any] | None) -> Exception:
    kinds = list(dict.fromkeys(fault.what for fault in faults.values()))
    if "complex numbers" in kinds:
        return ValueError("Complex data not supported: X must hold real numbers.")
    return next(iter(faults.values())).kind(
        f"X holds values that are not numbers in {name_columns(list(faults), names)}: {', '.join(kinds)}. This "
        "argument must be free of strings, categories and containers: encode categories with "
        "sklearn.preprocessing.OneHotEncoder, parse numbers with pandas.to_numeric, and give each field its own column."
    )
