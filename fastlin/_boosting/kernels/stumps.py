"""The exact search for the best stump, bin by bin.

A stump cuts a column's ranking at a position. With L = Σ y·D over the rows before the cut, the stump that votes
+1 after it errs by base₊ + L, and its opposite by base₋ − L. Inside a bin L can fall by no more than the bin's
negative weight and rise by no more than its positive weight, so most bins need not be read.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from ..._kernels.jit import helper, kernel
from ..._kernels.simd import INT64, broadcast
from ..._kernels.tasks import task_loop
from ..._kernels.words import BYTE, address_of, on_integers, read
from .ranking import ROW, TIED
from .reweighting import CURRENT, INITIAL, WORD, flip_row

TIE = 1e-12  # errors this close count as equal
_ROUNDING = 1e-13  # more than a bound can be off by
BEFORE, ERROR, BOUND = range(3)  # for each bin: L at its start, the least error seen in it, the least it can hold


class Bins(NamedTuple):
    """Every array has a row for each column of X."""

    rankings: np.ndarray
    starts: np.ndarray  # each bin's first position. The missing values are a last bin of their own
    used: np.ndarray  # how many bins hold values; those after them are empty
    mixed: np.ndarray  # whether a bin holds more than one value
    bases: np.ndarray  # base₊ and base₋
    figures: np.ndarray
    least: np.ndarray  # the least error seen in any bin
    medians: np.ndarray  # the position of the weighted median, or −1 until it is needed


@helper
def less(first: float, second: float) -> float:
    """One instruction, where `min` takes several to handle NaN."""
    return first if first < second else second


@kernel
def cut_bins(ranking: np.ndarray, present: int, starts: np.ndarray, mixed: np.ndarray, codes: np.ndarray) -> int:
    """Cut near the quantiles, never between equal values, and return the number of bins used.

    A value that spans two quantiles gets a bin of its own.
    """
    bins, used, run_end = mixed.size, 1, 0
    for b in range(1, bins + 1):
        starts[b] = present
    for b in range(bins if present else 0):
        cut = b * present // bins
        if cut < run_end:
            cut = run_end
        else:
            run_end = cut + 1
            while run_end < present and ranking[run_end] & TIED:
                run_end += 1
            while ranking[cut] & TIED:
                cut -= 1
        if starts[used - 1] < cut < present:
            starts[used] = cut
            used += 1
    for b in range(bins):
        values = 0
        for position in range(np.uint64(starts[b]), np.uint64(starts[b + 1])):
            entry = ranking[position]
            codes[entry & ROW] = b
            values += entry < TIED
        mixed[b] = values > 1
    for position in range(present, ranking.size):
        codes[ranking[position]] = bins
    return used


@kernel
def bound_bins(bins: Bins, cells: np.ndarray) -> tuple[float, int]:
    """Fill in the figures from the histograms. Return the least error at the start of any bin, and how many
    rows lie in the bins that could match it."""
    d, missing = bins.mixed.shape
    least = np.inf
    for j in range(d):
        negative, positive, figures, count = cells[0, j], cells[1, j], bins.figures[j], bins.used[j]
        plus = minus = less(-negative[missing], positive[missing])
        for b in range(count):
            plus -= negative[b]
            minus += positive[b]
        bins.bases[j, 0], bins.bases[j, 1], before, own = plus, minus, 0.0, np.inf
        for b in range(count):
            error = less(plus + before, minus - before)
            bound = less(plus + before + negative[b], minus - before - positive[b])
            figures[BEFORE, b], figures[ERROR, b] = before, error
            figures[BOUND, b] = bound - _ROUNDING if bins.mixed[j, b] else np.inf
            before += negative[b] + positive[b]
            own = less(own, error)
        bins.least[j], least = own, less(least, own)
    open_rows = 0
    for j in range(d):
        for b in range(bins.used[j]):
            if bins.figures[j, BOUND, b] <= least + TIE:
                open_rows += bins.starts[j, b + 1] - bins.starts[j, b]
    return least, open_rows


@helper
def extremes(ranking: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """The least and the greatest sum of the weights before a cut, and the sum of all."""
    running = low = high = 0.0
    for entry in ranking:
        at_cut = running if entry < TIED else 0.0
        low, high = less(at_cut, low), at_cut if at_cut > high else high
        running += weights[entry & ROW]
    return low, high, running


@task_loop
def scan_column(least: float, j: int, shared: Any) -> None:
    """Find the least error in each of the column's bins that could match `least`."""
    bins, state = shared
    figures = bins.figures[j]
    for b in range(bins.used[j]):
        if figures[BOUND, b] <= least + TIE:
            low, high, _ = extremes(bins.rankings[j, bins.starts[j, b] : bins.starts[j, b + 1]], state[CURRENT])
            before = figures[BEFORE, b]
            figures[ERROR, b] = less(bins.bases[j, 0] + before + low, bins.bases[j, 1] - before - high)
            bins.least[j] = less(bins.least[j], figures[ERROR, b])
            least = less(least, bins.least[j])


@helper
def _first_cut(bins: Bins, state: np.ndarray) -> tuple[int, int, int, int]:
    """The column, bin, position and sign of the first stump that ties with the best."""
    least, j, b = np.inf, 0, 0
    for column in range(len(bins.used)):
        least = less(least, bins.least[column])
    while bins.least[j] > least + TIE:
        j += 1
    while bins.figures[j, ERROR, b] > least + TIE:
        b += 1
    # These sums repeat those of the scan bit for bit, so one of them is within the limit.
    before, running, position = bins.figures[j, BEFORE, b], 0.0, bins.starts[j, b]
    while True:
        entry = bins.rankings[j, position]
        if entry < TIED:
            if bins.bases[j, 0] + before + running <= least + TIE:
                return j, b, position, 1
            if bins.bases[j, 1] - before - running <= least + TIE:
                return j, b, position, -1
        running += state[CURRENT, entry & ROW]
        position += 1


@helper
def _median_position(ranking: np.ndarray, present: int, state: np.ndarray) -> int:
    """Where the first weights of the rows present reach half of their sum."""
    left = 0.5 - TIE
    for position in range(present, ranking.size):
        left -= abs(state[INITIAL, ranking[position]]) / 2
    for position in range(present):
        left -= abs(state[INITIAL, ranking[position] & ROW])
        if left <= 0:
            return position
    return present


@on_integers(2)
def _codes_from(builder: ir.IRBuilder, address: ir.Value, least: ir.Value) -> ir.Value:
    """A bit for each of a word of rows whose code is at least `least`."""
    codes = read(builder, address, ir.VectorType(BYTE, WORD))
    flags = builder.icmp_unsigned(">=", codes, broadcast(builder, builder.trunc(least, BYTE), WORD))
    return builder.bitcast(flags, INT64)


@kernel
def first_best(
    bins: Bins, codes: np.ndarray, cells: np.ndarray, state: np.ndarray, votes: np.ndarray
) -> tuple[int, Any, Any, int, int]:
    """The column, neighbouring rows, sign and missing vote of the first stump that ties with the best.

    Where the cut lies before all rows, the lower is −1. The missing rows get the better vote. If neither is better,
    as when there are none, they get the median's.
    """
    j, b, cut, sign = _first_cut(bins, state)
    ranking, missing = bins.rankings[j], bins.mixed.shape[1]
    lean = cells[0, j, missing] + cells[1, j, missing]
    missing_vote = 1 if lean > 0 else -1
    if abs(lean) <= TIE:
        if bins.medians[j] < 0:
            bins.medians[j] = _median_position(ranking, bins.starts[j, missing], state)
        missing_vote = sign if bins.medians[j] >= cut else -sign
    at, opposite, missing_differ = address_of(codes[j]), 0 if sign > 0 else -1, 0 if missing_vote == sign else -1
    for word in range(votes.size):
        above = _codes_from(at + WORD * word, b) ^ _codes_from(at + WORD * word, missing) & missing_differ
        votes[word] = above ^ opposite
    for position in range(bins.starts[j, b], cut):
        flip_row(votes, ranking[position] & ROW)
    return j, np.int64(ranking[cut - 1] & ROW) if cut else -1, np.int64(ranking[cut] & ROW), sign, missing_vote
