"""The logistic loss Σℓ·log(1 + exp(−m)) of the margins m = y·Aθ, with its derivatives."""

import math
from typing import Any

import numpy as np

from .jit import inlined, kernel
from .products import add_gradient, add_gram, scores
from .simd import (
    LANES,
    STRIP,
    Strip,
    absolute,
    as_exponent,
    largest,
    load,
    maximum,
    polynomial,
    splat,
    store,
    total,
    where,
)
from .sweep import CURVATURE, GRAM, SCALARS, SLOPE, TARGET, WEIGHT, Workspace, read_only, tile_sweep
from .triangular import dot

MAX_POINTS = 7  # their losses open the scalar sums
SAMPLED_WEIGHT = MAX_POINTS
NO_HESSIAN, NO_GRADIENT, LAST_ROW = 0, -1, -2
LARGEST_CHANGE, LARGEST_FALL = range(2)

_SATURATED = 200.0  # exp(−m) is taken as 0 past this margin, which keeps slow subnormal numbers out
_UNDERFLOW = 708.0
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to a whole number, and applies the exponent's bias
_LN2_HIGH = float(np.float32(math.log(2)))  # so few bits that its multiples are exact
_LN2_LOW = -1.904654299957768e-09
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13))  # on |x| ≤ ½ ln 2
_ATANH_SERIES = tuple(2 / (2 * k + 1) for k in range(16))  # of 2·atanh(z)/z in z², on z ≤ ⅓


@inlined
def _exp_minus(size: Strip, cutoff: float) -> Strip:
    rounded = _ROUNDER - size * (1 / math.log(2))
    power = _ROUNDER - rounded
    rest = power * _LN2_HIGH - size + power * _LN2_LOW
    return where(size > cutoff, 0.0, polynomial(rest, _EXP_SERIES) * as_exponent(rounded))


@read_only
@tile_sweep
def logistic_sums(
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
            y, weight = load(state, TARGET, start + i), load(state, WEIGHT, start + i)
            margin = y * scores(work, i, points, k)
            e = _exp_minus(absolute(margin), _SATURATED)
            # One division gives both 1/(1 + e) and z = e/(2 + e), and log(1 + e) = 2·atanh(z).
            inverse = 1.0 / ((1.0 + e) * (2.0 + e))
            likelier, z = (2.0 + e) * inverse, e * (1.0 + e) * inverse
            loss += weight * (z * polynomial(z * z, _ATANH_SERIES) + maximum(0.0 - margin, 0.0))
            weights += weight
            share = weight * likelier
            store(scratch, SLOPE, i, y * share * where(margin < 0.0, -1.0, 0.0 - e))
            store(scratch, CURVATURE, i, share * likelier * e)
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


@read_only
@tile_sweep
def margin_changes(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, points: Any
) -> None:
    """Along points[1]: the largest change in a margin that is curved at points[0], and the largest fall."""
    change = fall = splat(0.0)
    for i in range(0, count, STRIP):
        moved = load(state, TARGET, start + i) * scores(work, i, points, 1)
        moved = where(load(state, WEIGHT, start + i) > 0.0, moved, 0.0)
        saturated = absolute(scores(work, i, points, 0)) > _SATURATED
        change = maximum(where(saturated, 0.0, absolute(moved)), change)
        fall = maximum(0.0 - moved, fall)
    sums[SCALARS, LARGEST_CHANGE] = max(sums[SCALARS, LARGEST_CHANGE], largest(change))
    sums[SCALARS, LARGEST_FALL] = max(sums[SCALARS, LARGEST_FALL], largest(fall))


@kernel
def scores_to_probabilities(pair: np.ndarray) -> None:
    """Replace the scores in pair[1] with both classes' probabilities."""
    for i in range(0, pair.shape[1], STRIP):
        score = load(pair, 1, i)
        e = _exp_minus(absolute(score), _UNDERFLOW)
        likelier = 1.0 / (1.0 + e)
        store(pair, 0, i, where(score < 0.0, likelier, e * likelier))
        store(pair, 1, i, where(score < 0.0, e * likelier, likelier))
