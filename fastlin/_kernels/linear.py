"""Passes that need no loss: column statistics, scores and copies."""

import math
from typing import Any

import numpy as np

from .compressed import Lines, add_line, dot_line
from .jit import inlined, kernel
from .loading import prefetch
from .products import add_gram, scores
from .simd import STRIP, absolute, largest, load, maximum, splat, store, total, where
from .sweep import CURVATURE, SLOPE, TARGET, WEIGHT, Workspace, read_only, tile_sweep
from .tasks import task_loop

MEAN, MEAN_SQUARE, REACH, SIZE, INVERSE_SIZE = range(5)
STATISTICS = 5

_SHORT_ROW, _ONE = 6, np.uint64(1)
_IS_STORED = np.repeat([1.0, 0.0], _SHORT_ROW)


@inlined
def _prefetch_next(work: Workspace, j: int, i: int) -> None:
    """Both of the prefetches that `load_tile` leaves, for a pass that meets each strip only once."""
    prefetch(work.ahead[0, j] + i * work.ahead[2, j])
    prefetch(work.ahead[1, j] + i * work.ahead[2, j])


@read_only
@tile_sweep
def survey_columns(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    """Σℓx, Σℓx² and the largest |x| of each column, with ℓ times a factor for each sign of the target."""
    p, factors = arguments
    for i in range(0, count, STRIP):
        factor = where(load(state, TARGET, start + i) > 0.0, factors[1], factors[0])
        store(work.scratch, SLOPE, i, factor * load(state, WEIGHT, start + i))
    for j in range(p):
        first = second = reach = splat(0.0)
        for i in range(0, count, STRIP):
            _prefetch_next(work, j, i)
            weight = load(work.scratch, SLOPE, i)
            x = where(weight > 0.0, load(work.tile, j, i), 0.0)
            first += weight * x
            second += weight * x * x
            reach = maximum(absolute(x), reach)
        sums[MEAN, j] += total(first)
        sums[MEAN_SQUARE, j] += total(second)
        sums[REACH, j] = max(sums[REACH, j], largest(reach))


@kernel
def sum_survey(blocks: np.ndarray, centre: np.ndarray, out: np.ndarray) -> float:
    """Fill in the statistics, with a reach of NaN for a column that holds one. Return the largest |centre|/size."""
    ratio = 0.0
    for j in range(out.shape[1]):
        for k in range(blocks.shape[0]):
            out[MEAN, j] += blocks[k, MEAN, j]
            out[MEAN_SQUARE, j] += blocks[k, MEAN_SQUARE, j]
            out[REACH, j] = max(out[REACH, j], blocks[k, REACH, j])
        out[SIZE, j] = math.sqrt(out[MEAN_SQUARE, j])
        if math.isnan(out[SIZE, j]):
            out[REACH, j] = math.nan
        elif out[SIZE, j] > 0:
            out[INVERSE_SIZE, j] = 1 / out[SIZE, j]
            ratio = max(ratio, abs(centre[j]) / out[SIZE, j] if j < centre.size else 0.0)
    return ratio


@kernel
def coarsest_rounding(few: np.ndarray, grains: np.ndarray, intercept: bool, fine: float) -> tuple[float, float]:
    """From sorted rows: the largest rounding, and the top size of a column that rounds by over `fine` of its range.

    That size is −1 where there is no such column.
    """
    rounding, coarsest = 0.0, -1.0
    for j in range(few.shape[1]):
        low, high, grain = few[0, j], few[-1, j], grains[j % grains.size]
        size = max(-low, high)
        rounding = max(rounding, grain * size)
        if grain > fine or (intercept and grain * size > fine * (high - low)):
            coarsest = max(coarsest, size)
    return rounding, coarsest


@tile_sweep
def score_rows(
    work: Workspace, out: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    point, offset = arguments
    for i in range(0, count, STRIP):
        store(out, 0, start + i, scores(work, i, point, 0) + offset)


@task_loop
def score_lines(size: int, number: int, shared: Any) -> None:
    """A task is `size` rows of CSR. A short row is padded with zeros, since its end would be mispredicted."""
    lines, coef, intercept, out = shared
    starts, places, values = lines
    for i in range(number * size, min((number + 1) * size, out.size)):
        first, length = np.intp(starts[i]), np.intp(starts[i + 1] - starts[i])
        if length > _SHORT_ROW or first + _SHORT_ROW > values.size:
            out[i] = dot_line(lines, i, coef) + intercept
            continue
        even = odd = 0.0  # as in dot_line, for the same bits
        for k in range(0, _SHORT_ROW, 2):
            at, flag = np.uint64(first + k), np.uint64(_SHORT_ROW - length + k)
            even += values[at] * _IS_STORED[flag] * coef[places[at]]
            odd += values[at + _ONE] * _IS_STORED[flag + _ONE] * coef[places[at + _ONE]]
        out[i] = even + odd + intercept


@tile_sweep
def copy_rows(work: Workspace, out: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, d: int) -> None:
    for j in range(d):
        for i in range(0, count, STRIP):
            store(out, j, start + i, load(work.tile, j, i))


@kernel
def copy_lines(lines: Lines, picked: np.ndarray, out: np.ndarray) -> None:
    for k in range(picked.size):
        add_line(lines, picked[k], 1.0, out[k])


@kernel
def fill_classes(positive: np.ndarray, weights: np.ndarray, factors: Any, state: np.ndarray) -> None:
    """Targets of ±1, and each row's weight (1 if `weights` is empty) times its class's factor."""
    for_negative, for_positive = factors
    for i in range(positive.size):
        state[TARGET, i] = 1.0 if positive[i] else -1.0
        state[WEIGHT, i] = for_positive if positive[i] else for_negative
    for i in range(weights.size):
        state[WEIGHT, i] *= weights[i]


@read_only
@tile_sweep
def moment_sums(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, p: int
) -> None:
    """The Gram matrix of [A, t], weighted by ℓ."""
    for i in range(0, count, STRIP):
        store(work.tile, p, i, load(state, TARGET, start + i))
        store(work.scratch, CURVATURE, i, load(state, WEIGHT, start + i))
        for j in range(p):
            _prefetch_next(work, j, i)
    add_gram(work, p + 1, count, last, sums)
