"""Check users' sizes and rows of bits. Each array comes back with one or two axes, in a dtype that kernels read."""

from numbers import Integral, Number
from typing import Any

import numpy as np

WORD, BYTE = np.dtype(np.uint64), np.dtype(np.uint8)
_CHECKED_AT_ONCE = 1 << 20  # values, so that finding a bad one takes little memory


def whole_number(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def word_count(n_bits: int) -> int:
    return (n_bits + 63) // 64


def _as_array(rows: Any, name: str, dtype: Any = None) -> np.ndarray:
    if type(rows) is not np.ndarray:
        if hasattr(rows, "toarray"):
            raise TypeError(f"Sparse {name} is not supported. Pass dense data, such as {name}.toarray().")
        if isinstance(rows, np.ma.MaskedArray) and np.ma.is_masked(rows):
            raise ValueError(f"{name} has masked values. Drop those rows, or fill the values in.")
        rows = np.asarray(rows, dtype)
    if not 1 <= rows.ndim <= 2 or not rows.shape[-1]:
        raise ValueError(f"{name} must be a vector or a 2D array with at least one column, not of shape {rows.shape}.")
    return rows


def require_table(rows: np.ndarray, name: str) -> np.ndarray:
    if rows.ndim != 2:
        raise ValueError(
            f"{name} must be a 2D array, but it has shape {rows.shape}. Use {name}.reshape(-1, 1) if it is one "
            f"column, or {name}.reshape(1, -1) if it is one row."
        )
    return rows


def as_packed(rows: Any, name: str, dtype: np.dtype, n_bits: int | None) -> np.ndarray:
    """Words or bytes, with as many to a row as `n_bits` needs."""
    if isinstance(rows, bytes):
        rows = np.frombuffer(rows, BYTE)
    # NumPy would round a list that mixes small and large words to floats.
    array = _as_array(rows, name, object if isinstance(rows, (list, tuple)) else None)
    if n_bits is not None and array.shape[-1] != (needed := -(-n_bits // (8 * dtype.itemsize))):
        raise ValueError(
            f"{name} has shape {array.shape}, but each row of {n_bits} bits must be {needed} {dtype} value(s). "
            "pack_bits makes words from 0/1 rows, and np.packbits(X, axis=1) makes bytes."
        )
    return array if array.dtype == dtype else _convert_integers(array, name, dtype)


def _convert_integers(array: np.ndarray, name: str, dtype: np.dtype) -> np.ndarray:
    kind, most = array.dtype.kind, np.iinfo(dtype).max
    if kind not in "iu" and not (kind == "O" and all(isinstance(value, Integral) for value in array.flat)):
        raise ValueError(f"{name} must hold {dtype} or other whole numbers, but it holds {array.dtype} values.")
    if array.size and not 0 <= int(array.min()) <= int(array.max()) <= most:
        raise ValueError(
            f"{name} must hold numbers from 0 to {most}, but they run from {array.min()} to {array.max()}. "
            f"If they are signed bit patterns, pass {name}.view(np.{dtype})."
        )
    return array.view(dtype) if array.dtype == f"i{dtype.itemsize}" else array.astype(dtype)


def as_bits(rows: Any, name: str, n_bits: int | None) -> np.ndarray:
    """One item to a bit. The kernels check the values as they read them."""
    array = _as_array(rows, name)
    if n_bits is not None and array.shape[-1] != n_bits:
        raise ValueError(f"{name} has shape {array.shape}, but each row must have {n_bits} bits.")
    if array.dtype.kind in "biuf" and array.itemsize <= 8:
        return array
    if array.dtype.kind not in "fO":
        raise ValueError(f"{name} must hold only 0 and 1, but it holds {array.dtype} values.")
    refuse_other_values(array, name)
    return array.astype(bool)


def _is_bit(value: Any) -> bool:
    return isinstance(value, (Number, np.bool_)) and value in (0, 1)


def refuse_other_values(array: np.ndarray, name: str) -> None:
    """Name the first value that is neither 0 nor 1, if there is one."""
    table = np.atleast_2d(array.view(BYTE) if array.dtype == bool else array)
    step = 1 + _CHECKED_AT_ONCE // table.shape[1]
    for start in range(0, len(table), step):
        block = table[start : start + step]
        is_bit = np.vectorize(_is_bit, [bool])(block) if block.dtype == object else (block == 0) | (block == 1)
        if not is_bit.all():
            row, column = np.argwhere(~is_bit)[0]
            raise ValueError(
                f"{name} must hold only 0 and 1, but row {start + row}, column {column} is {block.item(row, column)!r}."
            )
