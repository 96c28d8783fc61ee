"""A random walk on θ for the least weight of rows that miss their target margin.

Along a line that weight is a step function. A histogram of where each row crosses its target gives it, exactly, at
evenly spaced points and with no sort. The walk moves to one of the lowest.
"""

import math

import numpy as np

from ..._kernels.jit import inlined, kernel
from ..._kernels.simd import STRIP, absolute, largest, load, maximum, splat, store, total, where
from ..._kernels.sweep import TARGET, WEIGHT
from .active_set import POSITIONS, SLACK, margins
from .conflicts import Rows, lost_weight
from .short_vectors import blend, copy_row, dot

CURRENT, DIRECTION, BEST = range(3)  # rows of `points`
SPAN, HEAT, CHOICE = range(3)  # columns of `moves`
_SURPLUS, _RATE = range(2)  # rows of `scratch`


@inlined
def _measure(rows: Rows, points: np.ndarray, scratch: np.ndarray) -> tuple[float, float, float, float]:
    """The weight lost now, the mean size of a margin, and the steps between which the allowance holds."""
    lost = size = forward = backward = splat(0.0)
    for i in range(0, rows.columns.shape[1], STRIP):
        margin, rate = margins(rows.columns, i, points, CURRENT), margins(rows.columns, i, points, DIRECTION)
        surplus, weight = margin - load(rows.state, TARGET, i), load(rows.state, WEIGHT, i)
        store(scratch, _SURPLUS, i, surplus)
        store(scratch, _RATE, i, rate)
        lost += where(surplus < 0.0, weight, 0.0)
        size += weight * absolute(margin)
        if rows.allowance < math.inf:
            pace = rate / maximum(surplus + rows.allowance, 1e-100)
            forward, backward = maximum(0.0 - pace, forward), maximum(pace, backward)
    return total(lost), total(size), -1 / largest(backward), 1 / largest(forward)


@inlined
def _chord(points: np.ndarray, d: int, limit: float) -> tuple[float, float]:
    """The steps between which ‖v‖ ≤ limit."""
    square = cross = room = 0.0
    for j in range(d):
        square += points[DIRECTION, j] ** 2
        cross += points[DIRECTION, j] * points[CURRENT, j]
        room += points[CURRENT, j] ** 2
    room = limit * limit - room
    half = math.sqrt(cross * cross + square * (room if room > 0 else 0.0))
    return (-cross - half) / square, (half - cross) / square


@inlined
def _profile(state: np.ndarray, scratch: np.ndarray, first: float, spacing: float, losses: np.ndarray) -> float:
    """The weight lost at the steps first + k·spacing, and its least. The last STRIP of `losses` is spare."""
    bins, lost, inverse = losses.size - STRIP, splat(0.0), -1 / spacing
    for k in range(losses.size):
        losses[k] = 0.0
    for i in range(0, state.shape[1], STRIP):
        rate, weight = load(scratch, _RATE, i), load(state, WEIGHT, i)
        surplus = load(scratch, _SURPLUS, i) + first * rate
        lost += where(surplus < 0.0, weight, 0.0)
        # Rows that do not cross get a spare bin each: adding to the same one would make them queue.
        crossing, spare = surplus / rate * inverse + 1.0, load(POSITIONS, 0, 0) + bins
        store(scratch, _SURPLUS, i, where(crossing > 1.0, where(crossing < bins, crossing, spare), spare))
        store(scratch, _RATE, i, where(rate < 0.0, weight, 0.0 - weight))
    for i in range(state.shape[1]):
        losses[np.uint32(np.int32(scratch[_SURPLUS, i]))] += scratch[_RATE, i]
    least = running = total(lost)
    for k in range(bins):
        running += losses[k]
        losses[k] = running
        least = least if least < running else running
    return least


@kernel
def walk(
    rows: Rows,
    points: np.ndarray,
    directions: np.ndarray,
    moves: np.ndarray,
    scratch: np.ndarray,
    losses: np.ndarray,
    steady_size: float,
    best: float,
) -> float:
    """Make a move along each direction, and return the best objective so far. The weights sum to 1.

    A move looks as far as SPAN times the size of a margin, and goes to a point within HEAT of the lowest. Where the
    scale of θ is free, `steady_size` holds the margins at that size; elsewhere it is 0.
    """
    bins, known = losses.size - STRIP, best
    for move in range(len(moves)):
        copy_row(points, DIRECTION, directions, move)
        lost, size, low, high = _measure(rows, points, scratch)
        reach = moves[move, SPAN] * (1 + size)
        back, forth = _chord(points, rows.columns.shape[0] - 1, rows.limit)
        low, high = low if low > back else back, high if high < forth else forth
        low, high = low if low > -reach else -reach, high if high < reach else reach
        if not (high > low and dot(points, DIRECTION, DIRECTION) > 0):
            continue
        spacing = (high - low) / bins
        first = low + spacing / 2
        least = _profile(rows.state, scratch, first, spacing, losses)
        ceiling, choices = (least if least < lost else lost) + moves[move, HEAT], 0
        for k in range(bins):
            if losses[k] == least and least < best:
                best = least
                blend(points, BEST, 1.0, CURRENT, first + k * spacing, DIRECTION)
            is_choice = losses[k] <= ceiling
            losses[choices] = k
            choices += is_choice
        if choices:
            step = first + losses[int(moves[move, CHOICE] * choices)] * spacing
            scale = steady_size / (1 + size) if steady_size else 1.0
            blend(points, CURRENT, scale, CURRENT, scale * step, DIRECTION)
    # A running sum has the rounding of its largest terms, so count again.
    return lost_weight(rows.columns, rows.state, points, BEST, SLACK) if best < known else known
