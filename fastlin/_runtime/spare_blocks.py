"""Blocks of memory that one pass or fit leaves for the next.

An allocator hands a freed block of middling size back to the system, and faulting it in again can double the time of a
small fit. So such a block is lent as an array, and lent again once that array and all of its views are gone.
"""

import math
import weakref

import numpy as np

_SMALLEST, _LARGEST = 1 << 17, 1 << 23  # bytes: smaller blocks stay on the heap, and larger ones come with much work
_MOST_KEPT = 1 << 25  # bytes, lent or spare
_LOOSEST_FIT = 1.5

# The last loan of each block, oldest first. Popping an entry claims it, so neither a thread nor Ctrl-C needs a lock.
_loans: dict[object, tuple[memoryview, weakref.ref[np.ndarray]]] = {}


def empty(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Like `np.empty`, for items of 8 bytes."""
    n_bytes = 8 * math.prod(shape)
    return _borrow(n_bytes, dtype).reshape(shape) if _SMALLEST <= n_bytes <= _LARGEST else np.empty(shape, dtype)


def zeros(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Like `np.zeros`, for items of 8 bytes."""
    if not _SMALLEST <= 8 * math.prod(shape) <= _LARGEST:
        return np.zeros(shape, dtype)
    array = empty(shape, dtype)
    array.view(np.uint8).fill(0)
    return array


def _borrow(n_bytes: int, dtype: type) -> np.ndarray:
    block = _spare_block(n_bytes) or _new_block(n_bytes)
    lent: np.ndarray = np.frombuffer(block, dtype, n_bytes // 8)  # its base is no array, so its views hold it
    _loans[object()] = block, weakref.ref(lent)
    return lent


def _spare_block(n_bytes: int) -> memoryview | None:
    most = int(_LOOSEST_FIT * n_bytes)
    for key, (block, lent) in reversed(_loans.copy().items()):
        if n_bytes <= len(block) <= most and lent() is None and _loans.pop(key, None) is not None:
            return block
    return None


def _new_block(n_bytes: int) -> memoryview:
    """The oldest blocks make way for it. One that is still lent is then freed with its array."""
    kept = n_bytes
    for key, (block, _) in reversed(_loans.copy().items()):
        kept += len(block)
        if kept > _MOST_KEPT:
            _loans.pop(key, None)
    return np.empty(n_bytes, np.uint8).data
