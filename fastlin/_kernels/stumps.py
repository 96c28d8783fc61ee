"""The exact search for the best stump, bin by bin.

A stump cuts a column's ranking at a position. With L = Σ y·D over the rows before the cut, the stump that votes
+1 after it errs by base₊ + L, and its opposite by base₋ − L. Inside a bin L can fall by no more than the bin's
negative weight and rise by no more than its positive weight, so most bins need not be read.
"""

from typing import Any, NamedTuple

import numpy as np

from .jit import helper, kernel
from .ranking import ROW, TIED
from .reweighting import CURRENT, INITIAL
from .sweep import Workspace, state_sweep

TIE = 1e-12  # errors this close count as equal
_ROUNDING = 1e-13  # more than a bound can be off by
BEFORE, ERROR, BOUND = range(3)  # for each bin: L at its start, the least error seen in it, the least it can hold


class Bins(NamedTuple):
    """Every array has a row for each column of X."""

    rankings: np.ndarray
    starts: np.ndarray  # each bin's first position. The missing values are a last bin of their own
    mixed: np.ndarray  # whether a bin holds more than one value
    bases: np.ndarray  # base₊ and base₋
    figures: np.ndarray


@kernel
def cut_bins(ranking: np.ndarray, present: int, starts: np.ndarray, mixed: np.ndarray, codes: np.ndarray) -> None:
    """Cut near the quantiles, never between equal values. A value that spans two quantiles gets its own bin."""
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


@kernel
def bound_bins(bins: Bins, cells: np.ndarray) -> tuple[float, int]:
    """Fill in the figures from the histograms. Return the least error at the start of any bin, and how many
    rows lie in the bins that could match it."""
    d, count = bins.mixed.shape
    least = np.inf
    for j in range(d):
        negative, positive, figures, starts = cells[0, j], cells[1, j], bins.figures[j], bins.starts[j]
        plus = minus = min(-negative[count], positive[count])
        for b in range(count):
            plus -= negative[b]
            minus += positive[b]
        bins.bases[j, 0], bins.bases[j, 1], before = plus, minus, 0.0
        for b in range(count):
            error = min(plus + before, minus - before) if b == 0 or starts[b] < starts[count] else np.inf
            bound = min(plus + before + negative[b], minus - before - positive[b])
            figures[BEFORE, b], figures[ERROR, b] = before, error
            figures[BOUND, b] = bound - _ROUNDING if bins.mixed[j, b] else np.inf
            before += negative[b] + positive[b]
            least = min(least, error)
    open_rows = 0
    for j in range(d):
        for b in range(count):
            if bins.figures[j, BOUND, b] <= least + TIE:
                open_rows += bins.starts[j, b + 1] - bins.starts[j, b]
    return least, open_rows


@helper
def _extremes(ranking: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The least and the greatest sum of the weights before a cut."""
    running = low = high = 0.0
    for entry in ranking:
        at_cut = running if entry < TIED else 0.0
        low, high = at_cut if at_cut < low else low, at_cut if at_cut > high else high
        running += weights[entry & ROW]
    return low, high


@state_sweep
def scan_column(
    work: Workspace, state: np.ndarray, j: int, count: int, last: bool, figures: np.ndarray, arguments: Any
) -> None:
    """Find the least error in each of the column's bins that could match `least`."""
    bins, least = arguments
    for b in range(figures.shape[1]):
        if figures[BOUND, b] <= least + TIE:
            low, high = _extremes(bins.rankings[j, bins.starts[j, b] : bins.starts[j, b + 1]], state[CURRENT])
            before = figures[BEFORE, b]
            figures[ERROR, b] = min(bins.bases[j, 0] + before + low, bins.bases[j, 1] - before - high)
            least = min(least, figures[ERROR, b])


@kernel
def first_best(bins: Bins, state: np.ndarray) -> tuple[int, int, int, int]:
    """The column, bin, position and sign of the first stump that ties with the best."""
    d, count = bins.mixed.shape
    least = np.inf
    for j in range(d):
        for b in range(count):
            least = min(least, bins.figures[j, ERROR, b])
    j = b = 0
    while bins.figures[j, ERROR, b] > least + TIE:
        j, b = (j, b + 1) if b + 1 < count else (j + 1, 0)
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


@kernel
def median_position(ranking: np.ndarray, present: int, state: np.ndarray) -> int:
    """Where the first weights of the rows present reach half of their sum."""
    left = 0.5 - TIE
    for position in range(present, ranking.size):
        left -= abs(state[INITIAL, ranking[position]]) / 2
    for position in range(present):
        left -= abs(state[INITIAL, ranking[position] & ROW])
        if left <= 0:
            return position
    return present
