"""Each sparse column's least stump error, from its stored values alone. See _kernels.stumps for the symbols."""

import numpy as np

from .compressed import Lines
from .jit import kernel


@kernel
def least_errors(
    ranked: Lines, first: int, stop: int, signed: np.ndarray, totals: tuple[float, float], out: np.ndarray
) -> None:
    """Each line is in the order of its values, with NaN last. `totals` is the weight of each class.

    The zeros lie between the cuts that are reached from below and those reached from above, so they are never read.
    """
    starts, rows, values = ranked
    for j in range(first, stop):
        begin, end = np.intp(starts[j]), np.intp(starts[j + 1])
        missing_negative = missing_positive = 0.0
        while end > begin and values[end - 1] != values[end - 1]:
            end -= 1
            missing_negative -= min(signed[rows[end]], 0.0)
            missing_positive += max(signed[rows[end]], 0.0)
        low = high = running = 0.0
        while begin < end and values[begin] < 0.0:
            running += signed[rows[begin]]
            begin += 1
            if begin == end or values[begin] != values[begin - 1]:
                low, high = min(low, running), max(high, running)
        running = totals[1] - missing_positive - totals[0] + missing_negative
        while end > begin and values[end - 1] > 0.0:
            end -= 1
            running -= signed[rows[end]]
            if end == begin or values[end - 1] != values[end]:
                low, high = min(low, running), max(high, running)
        present = min(totals[0] - missing_negative + low, totals[1] - missing_positive - high)
        out[j] = present + min(missing_negative, missing_positive)
