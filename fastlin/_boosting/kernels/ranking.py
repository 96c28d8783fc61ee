"""Rank a column by sorting plain integers, which is several times quicker than an argsort.

A key holds the leading bits of a value above its row number. The few values that those bits do not tell apart
are put in order afterwards.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from ..._kernels.jit import helper, kernel

# An entry of a ranking is a row number, plus TIED if its value is that of the entry before it.
TIED = np.uint32(1 << 31)
ROW = np.uint32(TIED - 1)
_SIGN = np.uint64(1 << 63)
_MOVES_PER_ROW = 4  # past this, an insertion sort costs more than an argsort


@helper
def _as_integer(value: float) -> np.uint64:
    """Integers in the order of the floats. Adding 0 turns −0 into 0."""
    bits = np.float64(value + 0.0).view(np.uint64)
    return bits ^ (np.uint64(np.int64(bits) >> 63) | _SIGN)


@kernel
def make_keys(values: np.ndarray, low: float, high: float, row_bits: int, keys: np.ndarray, ranking: np.ndarray) -> int:
    """Make a key of each value present, and return how many. The missing rows end the ranking."""
    origin = _as_integer(low)
    spare_bits = int(np.int64(leading_zeros((_as_integer(high) - origin) | np.uint64(1))))
    shift = np.uint64(max(0, row_bits - spare_bits))
    present = np.uint64(0)
    for row in range(values.size):
        value = values[row]
        keys[present] = (_as_integer(value) - origin) >> shift << np.uint64(row_bits) | np.uint64(row)
        if value == value:
            present += np.uint64(1)
        else:
            ranking[values.size - 1 - row + np.int64(present)] = row
    return int(np.int64(present))


@kernel
def make_column_keys(starts: np.ndarray, values: np.ndarray, row_bits: int, keys: np.ndarray) -> None:
    """Keys for the values of several columns, which lie one after another. The column's number leads each key."""
    spare_bits = leading_zeros(np.uint64(starts.size - 1))
    shift = np.uint64(64 + row_bits) - spare_bits
    for j in range(starts.size - 1):
        for row in range(starts[j] - starts[0], starts[j + 1] - starts[0]):
            leading = _as_integer(values[row]) >> np.uint64(1) >> shift - np.uint64(1)
            keys[row] = np.uint64(j) << spare_bits | leading << np.uint64(row_bits) | np.uint64(row)


@kernel
def finish_ranking(values: np.ndarray, keys: np.ndarray, row_bits: int, ranking: np.ndarray) -> bool:
    """Turn sorted keys into a ranking, or give up if too many of their values are still out of order."""
    row_mask, moves_left = np.uint64((1 << row_bits) - 1), _MOVES_PER_ROW * keys.size
    for i in range(keys.size):
        key, at, tied = keys[i], i, np.uint32(0)
        row = key & row_mask
        while at > 0 and key ^ keys[at - 1] <= row_mask:
            before = values[ranking[at - 1] & ROW]
            if before <= values[row]:
                tied = TIED if before == values[row] else np.uint32(0)
                break
            ranking[at] = ranking[at - 1]
            at -= 1
        ranking[at] = row | tied
        moves_left -= i - at
        if moves_left < 0:
            return False
    return True
