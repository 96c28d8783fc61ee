"""The passes of a smooth loss, built around the one function that gives its value and derivatives on a strip."""

from typing import Any, NamedTuple

import numpy as np

from .jit import Kernel, helper, inlined, kernel, variant
from .products import add_gradient, add_gram, scores
from .simd import LANES, STRIP, absolute, largest, load, maximum, splat, store, total, where
from .sweep import CURVATURE, GRAM, SCALARS, SLOPE, TARGET, WEIGHT, Sweep, Workspace, read_only, tile_sweep
from .triangular import dot

MAX_POINTS = 7  # their losses open the scalar sums
SAMPLED_WEIGHT = MAX_POINTS
NO_HESSIAN, NO_GRADIENT, LAST_ROW = 0, -1, -2
LARGEST_CHANGE, LARGEST_FALL = range(2)

_FAR = 1e150  # a score at which every loss has shown whether it rises for ever

_strip: Any = None  # each loss's passes get their own


def _sums(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    """The loss at each point; at the last one also the gradient, and the Hessian of every `stride`th tile.

    In place of a stride, LAST_ROW asks for just that row of it, NO_HESSIAN for none, and NO_GRADIENT for losses alone.
    """
    points, stride = arguments
    tile, scratch = work.tile, work.scratch
    tile_weight = 0.0
    for k in range(points.shape[0]):
        loss = weights = splat(0.0)
        for i in range(0, count, STRIP):
            weight = load(state, WEIGHT, start + i)
            value, slope, curvature = _strip(load(state, TARGET, start + i), scores(work, i, points, k))
            loss += weight * value
            weights += weight
            store(scratch, SLOPE, i, weight * slope)
            store(scratch, CURVATURE, i, weight * curvature)
        sums[SCALARS, k] += total(loss)
        tile_weight = total(weights)
    if stride != NO_GRADIENT:
        add_gradient(work, points.shape[1], count, sums)
    for j in range(points.shape[1] * (stride == LAST_ROW)):
        sums[GRAM, j] += dot(tile, j, scratch, CURVATURE, 0, count)
    if stride > 0:
        sampled = start // (tile.shape[1] - LANES) % stride == 0
        sums[SCALARS, SAMPLED_WEIGHT] += tile_weight * sampled
        add_gram(work, points.shape[1], count * sampled, last, sums)


def _changes(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    """Along points[1]: the largest change in a score that is curved at points[0].

    If asked, also the largest fall: a move to the side on which that row's loss rises for ever.
    """
    points, wants_fall = arguments
    change = fall = splat(0.0)
    for i in range(0, count, STRIP):
        target = load(state, TARGET, start + i)
        moved = where(load(state, WEIGHT, start + i) > 0.0, scores(work, i, points, 1), 0.0)
        change = maximum(where(_strip(target, scores(work, i, points, 0))[2] > 0.0, absolute(moved), 0.0), change)
        if wants_fall:
            far_slope = _strip(target, where(moved > 0.0, _FAR, -_FAR))[1]
            fall = maximum(where(far_slope * moved > 0.0, absolute(moved), 0.0), fall)
    sums[SCALARS, LARGEST_CHANGE] = max(sums[SCALARS, LARGEST_CHANGE], largest(change))
    sums[SCALARS, LARGEST_FALL] = max(sums[SCALARS, LARGEST_FALL], largest(fall))


def _rows(triple: np.ndarray) -> None:
    """Replace the targets in triple[0] and the scores in triple[1] with the values, slopes and curvatures."""
    for i in range(0, triple.shape[1], STRIP):
        value, slope, curvature = _strip(load(triple, 0, i), load(triple, 1, i))
        store(triple, 0, i, value)
        store(triple, 1, i, slope)
        store(triple, 2, i, curvature)


class SmoothPasses(NamedTuple):
    sums: Sweep
    changes: Sweep
    rows: Kernel


def smooth_passes(strip: Kernel) -> SmoothPasses:
    """Decorate `strip(target, score)`, which returns a row's loss and its two derivatives in the score.

    The loss is convex, with 0 as its lowest limit. All three must be finite at any finite score that a fit may try.
    """

    def around(template: Kernel, compiled: Kernel) -> Kernel:
        return variant(template, strip.__module__, f"{strip.__name__}.{template.__name__[1:]}", _strip=compiled)

    shared = helper(strip)  # the slower passes call one copy, which saves compiling it again
    sums, changes = (read_only(tile_sweep(body)) for body in (around(_sums, inlined(strip)), around(_changes, shared)))
    return SmoothPasses(sums, changes, kernel(around(_rows, shared)))
