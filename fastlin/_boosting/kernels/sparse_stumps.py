"""The best stump of a sparse X, from its stored values alone. See _boosting.kernels.stumps for the symbols.

A column's zeros are one run of its ranking, between the negative values and the positive. Their weight is what the
other rows leave of the total, so they are never read.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._kernels.jit import helper, kernel
from ..._kernels.tasks import task_loop
from .ranking import ROW, TIED
from .reweighting import CURRENT, INITIAL, flip_row
from .stumps import TIE, extremes, less

NEGATIVE, ZERO, POSITIVE, MISSING = range(4)  # where each part of a column begins. The next column's ends the last
PARTS = 4
_FEWEST_FLAGS = 16


class Ranked(NamedTuple):
    """The stored entries, column after column, and within each in the order of their values."""

    edges: np.ndarray  # PARTS for each column, and the end of all
    rankings: np.ndarray
    values: np.ndarray


@kernel
def place_columns(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, ranked: Ranked, first: int) -> None:
    """Fill in adjacent columns, whose rankings so far number their own `rows` and `values`. Missing is infinity."""
    edges, rankings, ordered = ranked
    for j in range(starts.size - 1):
        negatives = zeros = positives = 0
        for k in range(starts[j], starts[j + 1]):
            own = rankings[k] & ROW
            rankings[k], ordered[k] = rows[own] | rankings[k] & TIED, values[own]
            negatives += values[own] < 0
            zeros += values[own] == 0
            positives += 0 < values[own] < np.inf
        at = PARTS * (first + j)
        edges[at + NEGATIVE], edges[at + ZERO] = starts[j], starts[j] + negatives
        edges[at + POSITIVE] = edges[at + ZERO] + zeros
        edges[at + MISSING] = edges[at + POSITIVE] + positives


@helper
def _by_class(ranking: np.ndarray, begin: int, end: int, weights: np.ndarray) -> tuple[float, float]:
    negative = positive = 0.0
    for k in range(begin, end):
        weight = weights[ranking[k] & ROW]
        negative -= less(weight, 0.0)
        positive -= less(-weight, 0.0)
    return negative, positive


@helper
def _sums(ranked: Ranked, begin: int, end: int, weights: np.ndarray) -> tuple[float, float, float]:
    """`extremes` of a run. Equal values, such as a flag's, need only their sum, whose additions can overlap."""
    ranking = ranked.rankings[begin:end]
    if end - begin < _FEWEST_FLAGS or ranked.values[begin] != ranked.values[end - 1]:
        return extremes(ranking, weights)
    first = second = third = fourth = 0.0
    whole = np.uint64(ranking.size & -4)
    for k in range(np.uint64(0), whole, np.uint64(4)):
        first += weights[ranking[k] & ROW]
        second += weights[ranking[k + np.uint64(1)] & ROW]
        third += weights[ranking[k + np.uint64(2)] & ROW]
        fourth += weights[ranking[k + np.uint64(3)] & ROW]
    for entry in ranking[ranking.size & -4 :]:
        first += weights[entry & ROW]
    return 0.0, 0.0, first + second + third + fourth


@task_loop
def least_errors(totals: tuple[float, float], group: int, shared: Any) -> None:
    """The least error in each of a group of columns. `totals` is the weight of each class."""
    ranked, groups, state, errors = shared
    (edges, rankings, _), weights = ranked, state[CURRENT]
    for j in range(groups[group], groups[group + 1]):
        at = PARTS * j
        negative, positive = _by_class(rankings, edges[at + MISSING], edges[at + PARTS], weights)
        low, high, below = _sums(ranked, edges[at + NEGATIVE], edges[at + ZERO], weights)
        upper_low, upper_high, above = _sums(ranked, edges[at + POSITIVE], edges[at + MISSING], weights)
        plus, minus = totals[0] - negative, totals[1] - positive
        before = minus - plus - above
        low, high = less(less(low, below), before + upper_low), -less(less(-high, -below), -before - upper_high)
        errors[j] = less(plus + low, minus - high) + less(negative, positive)


@helper
def _first_cut(
    ranked: Ranked, at: int, zeros: int, weights: np.ndarray, plus: float, minus: float, limit: float
) -> tuple[float, float, int]:
    """The values either side of the first cut whose error is within the limit, or else of the best; and its sign."""
    edges, rankings, values = ranked
    negative, positive = _by_class(rankings, edges[at + POSITIVE], edges[at + MISSING], weights)
    k, running, last = edges[at + NEGATIVE], 0.0, -np.inf
    least, best = less(plus, minus), (-np.inf, -np.inf, 1 if plus <= limit or plus <= minus else -1)
    while least > limit:
        if k == edges[at + ZERO] and zeros:
            value, k, zeros = 0.0, edges[at + POSITIVE], 0
            after = minus - plus - positive + negative
        elif k < edges[at + MISSING]:
            value, after = values[k], running + weights[rankings[k] & ROW]
            k += 1
        else:
            break
        error = less(plus + running, minus - running)
        if error < least and value > last:
            least, best = error, (last, value, 1 if plus + running <= limit or plus + running == error else -1)
        running, last = after, value
    return best


@kernel
def first_sparse_best(
    ranked: Ranked, errors: np.ndarray, totals: tuple[float, float], state: np.ndarray, n: int, votes: np.ndarray
) -> tuple[int, float, float, int, int]:
    """The column, neighbouring values, sign and missing vote of the first stump that ties with the best."""
    (edges, rankings, values), least, j = ranked, np.inf, 0
    for error in errors:
        least = less(least, error)
    while errors[j] > least + TIE:
        j += 1
    at = PARTS * j
    missing, end = edges[at + MISSING], edges[at + PARTS]
    zeros = n - (end - edges[at + POSITIVE]) - (edges[at + ZERO] - edges[at + NEGATIVE])
    negative, positive = _by_class(rankings, missing, end, state[CURRENT])
    plus, minus, limit = totals[0] - negative, totals[1] - positive, least + TIE - less(negative, positive)
    low, high, sign = _first_cut(ranked, at, zeros, state[CURRENT], plus, minus, limit)

    # All rows vote as 0 does, but for those beyond the cut.
    zero_vote, beyond = sign if low < 0 else -sign, 0.0
    for word in range(votes.size):
        votes[word] = -1 if zero_vote > 0 else 0
    k, step = (edges[at + NEGATIVE], 1) if low < 0 else (missing - 1, -1)
    while edges[at + NEGATIVE] <= k < missing and (values[k] > low) != (low < 0):
        flip_row(votes, rankings[k] & ROW)
        beyond += abs(state[INITIAL, rankings[k] & ROW])
        k += step
    missing_vote = 1 if positive > negative else -1
    if abs(positive - negative) <= TIE:
        negative, positive = _by_class(rankings, missing, end, state[INITIAL])
        present = 1 - negative - positive
        holds_median = low > -np.inf and (beyond if low < 0 else present - beyond) >= present / 2 - TIE
        missing_vote = -sign if holds_median else sign
    for k in range(missing, missing if missing_vote == zero_vote else end):
        flip_row(votes, rankings[k] & ROW)
    return j, low, high, sign, missing_vote
