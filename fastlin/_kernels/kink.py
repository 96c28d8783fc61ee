"""The kinked loss Σℓ·max(lo·r, (lo + 1)·r) of the residuals r = t − Aθ, and its augmented Lagrangian.

Each row has a multiplier a. With band width h, the smoothed loss has slope u = clip(a + r/h, lo, lo + 1) in
r, and curvature 1/h for rows in the band, where the clip is idle. `lows` is lo for t < 0 and for t ≥ 0.
"""

from typing import Any

import numpy as np

from .jit import inlined
from .products import add_gradient, add_gram, scores
from .simd import STRIP, Strip, absolute, largest, load, maximum, minimum, splat, store, total, where
from .sweep import CURVATURE, SCALARS, SLOPE, TARGET, WEIGHT, Workspace, read_only, state_sweep, tile_sweep

RESIDUAL, MULTIPLIER, MOVE = range(2, 5)  # more fields of the state; MOVE is a change in the row's score
FIELDS = 5

# What `kink_sums` does first. A carried residual is precise near 0, where r/h magnifies a fresh one's error.
CARRY, UPDATE, RESET = range(3)
LOSS, SLACK, BAND_ROWS, MEAN_MOVE = range(4)
RISE, BEND = range(2)


@inlined
def _lower_end(target: Strip, lows: Any) -> Strip:
    return where(target < 0.0, lows[0], lows[1])


@inlined
def _clip(z: Strip, lo: Strip) -> Strip:
    return minimum(maximum(z, lo), lo + 1.0)


@tile_sweep
def kink_sums(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    """At a point that lies `length` along the stored move: the true loss, its excess over Σℓur, and the
    smoothed loss's gradient and h times its Hessian.

    UPDATE sets the multipliers to the slopes under the band `old_h`; RESET centres them. A row outside the band whose
    multiplier has yet to reach its slope keeps `memory` times the curvature of the secant between the two.
    """
    point, lows, length, mode, old_h, h, wants_gram, memory = arguments
    loss = slack = band_rows = moves = splat(0.0)
    for i in range(0, count, STRIP):
        at = start + i
        target, weight = load(state, TARGET, at), load(state, WEIGHT, at)
        lo = _lower_end(target, lows)
        fresh = target - scores(work, i, point, 0)
        previous, a = load(state, RESIDUAL, at), load(state, MULTIPLIER, at)
        r = previous - length * load(state, MOVE, at)
        if mode != CARRY:
            a = _clip(a + r * (1.0 / old_h), lo) if mode == UPDATE else lo + 0.5
            store(state, MULTIPLIER, at, a)
            r = fresh
        store(state, RESIDUAL, at, r)
        store(state, MOVE, at, previous - r)
        z = a + r * (1.0 / h)
        u = _clip(z, lo)
        steepest = where(fresh > 0.0, lo + 1.0, lo)
        loss += weight * steepest * fresh
        slack += weight * (steepest - u) * fresh
        moves += weight * absolute(previous - r)
        curvature = where(u == z, weight, 0.0)
        band_rows += where(curvature > 0.0, 1.0, 0.0)
        if memory > 0:
            curvature = where(u == z, weight, weight * minimum(memory * absolute(u - a) / (0.5 + absolute(u - z)), 1.0))
        store(work.scratch, SLOPE, i, 0.0 - weight * u)
        store(work.scratch, CURVATURE, i, curvature)
    sums[SCALARS, LOSS] += total(loss)
    sums[SCALARS, SLACK] += total(slack)
    sums[SCALARS, BAND_ROWS] += total(band_rows)
    sums[SCALARS, MEAN_MOVE] += total(moves)
    add_gradient(work, point.shape[1], count, sums)
    if wants_gram:
        add_gram(work, point.shape[1], count, last, sums)


@inlined
def _add_line_sums(state: np.ndarray, start: int, count: int, sums: np.ndarray, line: Any) -> None:
    lows, length, h = line
    rise = bend = splat(0.0)
    for at in range(start, start + count, STRIP):
        lo = _lower_end(load(state, TARGET, at), lows)
        move, r, a = load(state, MOVE, at), load(state, RESIDUAL, at), load(state, MULTIPLIER, at)
        z = a + (r - length * move) * (1.0 / h)
        u = _clip(z, lo)
        pull = load(state, WEIGHT, at) * move
        rise += pull * (_clip(a + r * (1.0 / h), lo) - u)
        bend += where(u == z, pull * move, 0.0)
    sums[SCALARS, RISE] += total(rise)
    sums[SCALARS, BEND] += total(bend) / h


@read_only
@state_sweep
def line_sums(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, line: Any
) -> None:
    """At `length` along the stored move: how far the smoothed loss's slope has risen, and its curvature."""
    _add_line_sums(state, start, count, sums, line)


@tile_sweep
def start_line(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    """Store the move A·step, then do as `line_sums`."""
    step, line = arguments
    for i in range(0, count, STRIP):
        store(state, MOVE, start + i, scores(work, i, step, 0))
    _add_line_sums(state, start, count, sums, line)


@state_sweep
def mark_near(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    """Add the rows in or near the band or the kink to those marked, and count them all.

    Near means within `margin` plus `factor` times the row's last move: rows that moved far may do so again.
    """
    lows, h, margin, factor, near = arguments
    marked = 0
    for at in range(start, start + count):
        middle = (lows[0] if state[TARGET, at] < 0.0 else lows[1]) + 0.5
        r = state[RESIDUAL, at]
        distance = min(abs(r), abs(r + (state[MULTIPLIER, at] - middle) * h) - 0.5 * h)
        near[at] |= distance <= margin + factor * abs(state[MOVE, at])
        marked += near[at]
    sums[SCALARS, 0] += marked


@read_only
@state_sweep
def intercept_room(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    """As the intercept rises (row 0 of the sums) and as it falls (row 1): the true loss's slope, and the
    reciprocal of the distance to the next kink. A residual within `rounding` of 0 is at its kink."""
    lows, rounding = arguments
    for side in range(2):
        slope = nearness = splat(0.0)
        for at in range(start, start + count, STRIP):
            weight, lo = load(state, WEIGHT, at), _lower_end(load(state, TARGET, at), lows)
            ahead = load(state, RESIDUAL, at) * (1 - 2 * side)
            least = lo if side == 0 else -1.0 - lo
            slope -= weight * where(ahead > rounding, least + 1.0, least)
            nearness = maximum(nearness, where(ahead > rounding, where(weight > 0.0, 1.0, 0.0) / ahead, 0.0))
        sums[side, 0] += total(slope)
        sums[side, 1] = max(sums[side, 1], largest(nearness))
