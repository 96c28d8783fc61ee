"""Coordinate steps on a compressed matrix: down a quadratic by its columns, and up a dual by its rows."""

import math

import numpy as np

from .compressed import Lines, add_line, dot_line, line_moments
from .jit import inlined, kernel
from .loading import prefetch

L1, RIDGE, SUM, CURVATURE = range(4)  # what is known of a column; SUM is Σ W·x
TARGET, COST, STIFFNESS, DUAL = range(4)  # and of a row

_CACHED_VALUES = 1 << 17
_OVERSHOOT = 1.4  # any factor below 2 ascends, and this one saves a quarter of the passes
_LEAD = 4  # rows by which prefetches run ahead


@kernel
def descend_columns(
    columns: Lines,
    picked: np.ndarray,
    terms: np.ndarray,
    lowest: float,
    weights: np.ndarray,
    softness: float,
    pulls: np.ndarray,
    level: float,
    accuracy: float,
    trail: np.ndarray,
) -> tuple[float, int]:
    """Cycle through the picked columns from the coefficients trail[0], leaving cycle c's in trail[c].

    The rows pull with `pulls − level·weights`. The intercept is always at its best, which only changes `level`:
    `softness` is 1/Σ weights, or 0 without one. Return the level, and the first cycle that changed no slope by
    more than `accuracy`, or 0 if the trail is full first. One weight stands for all the rows.
    """
    starts, places, values = columns
    for cycle in range(1, len(trail)):
        largest = 0.0
        for at in range(picked.size):
            j, old, curvature = picked[at], trail[cycle - 1, at], terms[at, CURVATURE]
            pull = dot_line(columns, j, pulls) - level * terms[at, SUM] + curvature * old
            size, stiffness = abs(pull) - terms[at, L1], curvature + terms[at, RIDGE]
            new = max(math.copysign(size, pull) / stiffness, lowest) if size > 0.0 and curvature > 0.0 else 0.0
            trail[cycle, at], change = new, new - old
            if change != 0.0:
                if weights.size == 1:
                    add_line(columns, j, -change * weights[0], pulls)
                else:
                    for k in range(starts[j], starts[j + 1]):
                        pulls[places[k]] -= change * values[k] * weights[places[k]]
                level -= change * terms[at, SUM] * softness
                largest = max(largest, abs(change) * stiffness)
        if largest <= accuracy:
            return level, cycle
    return level, 0


@kernel
def add_columns(columns: Lines, picked: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    for at in range(picked.size):
        if factors[at] != 0.0:
            add_line(columns, picked[at], factors[at], out)


@kernel
def column_moments(columns: Lines, picked: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for at in range(picked.size):
        out[0, at], out[1, at] = line_moments(columns, picked[at], weights)


@kernel
def shuffle_rows(order: np.ndarray, seed: int) -> None:
    state = np.uint64(seed)
    for i in range(order.size - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (state >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        order[i], order[other] = order[other], order[i]


@inlined
def _fetch_ahead(rows: Lines, order: np.ndarray, at: int, state: np.ndarray) -> None:
    starts, places, values = rows
    later, soon = order[min(at + 2 * _LEAD, order.size - 1)], order[min(at + _LEAD, order.size - 1)]
    prefetch(np.intp(starts.ctypes.data) + 8 * later)
    prefetch(np.intp(state.ctypes.data) + 32 * later)
    for k in range(np.intp(starts[soon]), np.intp(starts[soon + 1]) + 8, 8):
        prefetch(np.intp(values.ctypes.data) + 8 * k)
        prefetch(np.intp(places.ctypes.data) + 4 * k)


@kernel
def ascend_rows(
    rows: Lines,
    order: np.ndarray,
    state: np.ndarray,
    is_logistic: bool,
    lows: tuple[float, float],
    far: float,
    w: np.ndarray,
    b: float,
    give: float,
) -> tuple[int, float, float, float]:
    """One step on each listed row's dual a, keeping w = Σ cost·a·x. The intercept moves by `give` times cost·a.

    A kinked row that rests at an end of its box, further than `far` from its kink, is dropped from `order`.
    Return how many stay, the change in Σ cost·a, the rows' gaps as they were met, and the largest misplaced residual.
    """
    kept, moved, gap, worst = 0, 0.0, 0.0, 0.0
    for at in range(order.size):
        if rows.values.size > _CACHED_VALUES:
            _fetch_ahead(rows, order, at, state)
        i = order[at]
        t, cost, a = state[i, TARGET], state[i, COST], state[i, DUAL]
        score = dot_line(rows, i, w) + b + give * moved
        if is_logistic:
            # The entropy is at least 1/curvature concave between the dual and its aim, so this step ascends.
            old, aim = t * a, 1.0 / (1.0 + math.exp(min(t * score, 700.0)))
            middle = min(max(0.5, min(old, aim)), max(old, aim))
            curvature = middle * (1.0 - middle) + 1e-300
            new = t * (old + (aim - old) / (1.0 + state[i, STIFFNESS] * curvature))
            gap += cost * (aim - old) ** 2 / (2 * curvature)
        else:
            r, lo = t - score, lows[0] if t < 0.0 else lows[1]
            steepest = lo + 1.0 if r > 0.0 else lo
            if a == steepest and abs(r) > far:
                continue
            new = min(max(a + _OVERSHOOT * r / state[i, STIFFNESS], lo), lo + 1.0)
            gap += cost * (steepest - a) * r
            worst = max(worst, abs(r) * (a != steepest))
        order[kept] = i
        kept += 1
        if new != a:
            state[i, DUAL] = new
            add_line(rows, i, cost * (new - a), w)
            moved += cost * (new - a)
    return kept, moved, gap, worst


@kernel
def squared_lengths(lines: Lines, out: np.ndarray) -> None:
    starts, _, values = lines
    for i in range(out.size):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * values[k]
        out[i] = total
