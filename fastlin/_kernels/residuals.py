"""Passes over the residuals of least-squares solutions: to refine one, and to score several."""

import math
from typing import Any

import numpy as np

from .products import add_gradient, scores
from .simd import STRIP, load, splat, store, total, where
from .sweep import SCALARS, SLOPE, TARGET, WEIGHT, Workspace, read_only, tile_sweep

SUMS_PER_ROW = 8  # the least width of a block's sums, whose first four rows hold the errors


@read_only
@tile_sweep
def residual_sums(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, point: Any
) -> None:
    """Σℓr² and Aᵀℓr, for r = t − Aθ."""
    squares = splat(0.0)
    for i in range(0, count, STRIP):
        r = load(state, TARGET, start + i) - scores(work, i, point, 0)
        weighted = load(state, WEIGHT, start + i) * r
        store(work.scratch, SLOPE, i, weighted)
        squares += weighted * r
    sums[SCALARS, 0] += total(squares)
    add_gradient(work, point.shape[1], count, sums)


@read_only
@tile_sweep
def left_out_sums(
    work: Workspace, state: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, arguments: Any
) -> None:
    """For each point, Σ share·(r/(1 − h))², or NaN if a row's 1 − h is not above the point's floor.

    A row's leverage is h = share·(level + ‖L⁻¹(x − mean)‖²). Each L⁻¹ is padded with zeros to an even size.
    """
    points, inverses, floors, mean, level, per_weight = arguments
    tile = work.tile
    for j in range(mean.size):
        for i in range(0, count, STRIP):
            store(tile, j, i, load(tile, j, i) - mean[j])
    for k in range(points.shape[0]):
        squares = splat(0.0)
        for i in range(0, count, STRIP):
            length = splat(level)
            for a in range(0, mean.size, 2):  # two rows of L⁻¹ share each load
                first = second = splat(0.0)
                for j in range(a + 2):
                    x = load(tile, j, i)
                    first += inverses[k, a, j] * x
                    second += inverses[k, a + 1, j] * x
                length += first * first + second * second
            share = load(state, WEIGHT, start + i) * per_weight
            slack = 1.0 - share * length
            error = (load(state, TARGET, start + i) - scores(work, i, points, k)) / slack
            squares += where(share > 0.0, where(slack > floors[k], share * error * error, math.nan), 0.0)
        sums[k // SUMS_PER_ROW, k % SUMS_PER_ROW] += total(squares)
