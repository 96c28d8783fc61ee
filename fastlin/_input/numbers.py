"""Which vectors hold real numbers, and how finely they were stored.

A vector's grain is the relative spacing of its dtype: 1.2e-7 for float32, and 0 for integers, which are exact.
"""

from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._kernels.loading import DTYPES

EPSILON = float(np.finfo(float).eps)
LARGEST_EXACT = 2.0**53  # float64 holds every integer up to here

# The dtypes that kernels read in place.
CODES = {dtype: code for code, dtype in enumerate(DTYPES)} | {np.dtype(bool): DTYPES.index(np.dtype("u1"))}

_FLOAT_GRAINS = {np.dtype(kind).itemsize: float(np.finfo(kind).eps) for kind in (np.float16, np.float32)}
# By the names that polars and Narwhals share.
_FRAME_GRAINS = {
    **{f"{kind}{bits}": 0.0 for kind in ("Int", "UInt") for bits in (8, 16, 32, 64, 128)},
    **{f"Float{8 * size}": grain for size, grain in _FLOAT_GRAINS.items()},
    "Boolean": 0.0,
    "Float64": EPSILON,
}
_BLUR = 1e-9  # of a usual difference: nanosecond time stamps over an hour are sharper than this
_WHOLE = Integral | np.bool_


class NotNumbersError(Exception):
    """Says what a vector holds instead. Its reader words the message, since only that knows the vector's name."""

    def __init__(self, what: str, kind: type[Exception] = ValueError) -> None:
        self.what, self.kind = what, kind


def grain_of(dtype: Any) -> float:
    """Of a dtype of NumPy's or pandas' that holds numbers."""
    return _FLOAT_GRAINS.get(getattr(dtype, "itemsize", 8), EPSILON) if dtype.kind == "f" else 0.0


@cache
def frame_grain(kind: Any) -> float | None:
    """Of a class of polars' dtypes, or None unless NumPy has one like it."""
    return None if kind.__name__.endswith("128") else _FRAME_GRAINS.get(kind.__name__)


def has_own_dtype(vector: Any) -> bool:
    """Whether it is a column of pandas, polars or Narwhals whose dtype is not NumPy's."""
    dtype = getattr(vector, "dtype", None)
    return not isinstance(dtype, np.dtype) and (hasattr(dtype, "na_value") or hasattr(dtype, "is_nested"))


def as_numbers(vector: Any) -> tuple[np.ndarray, float]:
    """An array that kernels can read, with NaN for a missing value, and its grain. It is a copy only if it must be.

    `vector` is an array, or a column of pandas, polars or Narwhals.
    """
    dtype = vector.dtype
    if has_own_dtype(vector):
        return _from_extension(vector) if hasattr(dtype, "kind") else _from_frame_column(vector)
    values = np.asarray(vector)
    if dtype.kind in "biuf":
        return values if dtype in CODES else values.astype(float), grain_of(dtype)
    if dtype.kind == "O":
        return _from_objects(values)
    raise NotNumbersError(
        {"c": "complex numbers", "M": "dates", "m": "durations", "V": "records"}.get(dtype.kind, "text")
    )


def _from_extension(column: Any) -> tuple[np.ndarray, float]:
    dtype = column.dtype
    if dtype.kind in "biuf":
        values = np.asarray(column)
        values = values if values.dtype in CODES else column.to_numpy(float, na_value=np.nan)
        return values, grain_of(getattr(dtype, "subtype", dtype))
    if str(dtype).startswith(("category", "dictionary")):
        raise NotNumbersError("categories")
    return as_numbers(np.asarray(column, dtype=object))


def _from_frame_column(column: Any) -> tuple[np.ndarray, float]:
    name = type(column.dtype).__name__
    if name in _FRAME_GRAINS:
        return as_numbers((column.cast(float) if name.endswith("128") else column).to_numpy())[0], _FRAME_GRAINS[name]
    if name in ("Decimal", "Null", "Object", "Unknown"):
        return as_numbers(column.to_numpy())
    kinds = {"Categorical": "categories", "Enum": "categories", "String": "text", "Date": "dates", "Datetime": "dates"}
    raise NotNumbersError(kinds.get(name, f"{name} values"))


def _from_objects(values: np.ndarray) -> tuple[np.ndarray, float]:
    import pandas as pd

    is_missing = pd.isna(values)
    kinds = set(map(type, values[~is_missing]))
    for kind in kinds:
        if issubclass(kind, str | bytes):
            raise NotNumbersError("text")
    for kind in sorted(kinds, key=str):
        if issubclass(kind, np.timedelta64) or not issubclass(kind, Real | Decimal | np.bool_):
            raise NotNumbersError(f"{kind.__name__} values", TypeError if kind is dict else ValueError)
    try:
        numbers = np.where(is_missing, np.nan, values).astype(float)
    except OverflowError:
        raise NotNumbersError("integers too large for float64") from None
    large = values[np.abs(numbers) >= LARGEST_EXACT]
    is_whole = all(issubclass(kind, _WHOLE) for kind in kinds) or any(isinstance(value, _WHOLE) for value in large)
    grains = [grain_of(np.dtype(kind)) for kind in kinds if issubclass(kind, np.floating)]
    return numbers, 0.0 if is_whole else max([EPSILON, *grains])


def loses_digits(whole: np.ndarray) -> np.ndarray:
    """For columns of integers as float64 holds them: whether that rounding shows beside their usual differences.

    Those are the differences between a column's large values, and between two columns such as a start and an end.
    """
    is_large = np.abs(whole) >= LARGEST_EXACT
    columns = np.flatnonzero(is_large.sum(axis=0) >= min(2, len(whole)))
    large = np.ma.array(whole[:, columns], mask=~is_large[:, columns])
    middle = np.ma.median(large, axis=0).filled(0)

    def deviations(values: Any) -> Any:
        return np.abs(values - np.ma.median(values, axis=0))

    def is_blurred(differences: Any, sizes: np.ndarray) -> np.ndarray:
        return np.spacing(np.abs(sizes)) > _BLUR * np.ma.median(differences, axis=0).filled(np.inf)

    blurred, order = np.zeros(whole.shape[1], bool), np.argsort(middle)
    blurred[columns] = is_blurred(deviations(large), middle)
    # Rows with the usual gap between two columns show no blur, however many they are.
    gaps = np.ma.masked_equal(deviations(large[:, order[1:]] - large[:, order[:-1]]), 0.0)
    pairs = np.flatnonzero(is_blurred(gaps, middle[order[1:]]))
    blurred[columns[order[np.append(pairs, pairs + 1)]]] = True
    return blurred


def from_list(values: Any) -> np.ndarray:
    """As NumPy reads it, unless that would turn numbers into text or round an integer."""
    array = np.asarray(values)
    if isinstance(values, list | tuple) and array.size:
        if array.dtype.kind == "f" and (np.abs(array) >= LARGEST_EXACT).any():
            return np.array(values, dtype=object)
        if array.dtype.kind in "US":
            objects = np.array(values, dtype=object)
            return array if all(isinstance(value, str | bytes) for value in objects.flat) else objects
    return array
