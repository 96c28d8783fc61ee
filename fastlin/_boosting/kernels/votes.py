"""Passes over X for boosted models: pack a pool's votes, and add up step functions."""

from typing import Any

import numpy as np

from ..._kernels.jit import kernel
from ..._kernels.simd import STRIP, absolute, largest, load, maximum, splat, store, where
from ..._kernels.sweep import SCALARS, Workspace, tile_sweep

BYTE = 8
_FEW_STEPS = 48  # up to here, comparing a strip with every threshold beats a binary search for each row


@tile_sweep
def pack_votes(
    work: Workspace, codes: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, d: int
) -> None:
    """Set bit j % 8 of codes[j // 8] where column j is +1. The sums flag any value other than ±1."""
    for i in range(count, count + -count % STRIP):
        for j in range(d):
            work.tile[j, i] = -1.0
    invalid = splat(0.0)
    for group in range(len(codes)):
        for i in range(0, count, STRIP):
            code, bit = splat(0.0), 1.0
            for j in range(group * BYTE, min(d, (group + 1) * BYTE)):
                vote = load(work.tile, j, i)
                code += where(vote > 0.0, bit, 0.0)
                invalid = where(absolute(vote) == 1.0, invalid, 1.0)
                bit *= 2
            store(work.scratch, 0, i, code)
        out = codes[group, start:]
        for i in range(count):
            out[i] = np.int32(work.scratch[0, i])
    sums[SCALARS, 0] += largest(invalid)


@kernel
def member_errors(cells: np.ndarray, halves: np.ndarray, errors: np.ndarray) -> None:
    """Each member's weighted error, from the classes' histograms of packed votes. `halves` is scratch."""
    for group in range(cells.shape[1]):
        positive = 0.0
        for code in range(1 << BYTE):
            halves[code] = cells[0, group, code] + cells[1, group, code]
            positive += cells[1, group, code]
        for bit in range(BYTE - 1, -1, -1):
            upper, agreeing = halves[1 << bit :], 0.0
            for code in range(1 << bit):
                agreeing += upper[code]
                halves[code] += upper[code]
            errors[group * BYTE + bit] = positive - agreeing


@tile_sweep
def add_steps(
    work: Workspace, out: np.ndarray, start: int, count: int, last: bool, sums: np.ndarray, steps: Any
) -> None:
    """Add each column's step function to `out`. The sums flag an infinite value."""
    starts, uppers, points, missing_points = steps
    reach = splat(0.0)
    for j in range(missing_points.size):
        first, size = starts[j], starts[j + 1] - starts[j]
        if size > _FEW_STEPS:
            for i in range(count):
                at, span = np.uint64(first), np.uint64(size)
                while span > 1:
                    half = span >> np.uint64(1)
                    at += half * np.uint64(work.tile[j, i] > uppers[at + half - np.uint64(1)])
                    span -= half
                work.scratch[0, i] = points[at]
        for i in range(0, count, STRIP):
            x = load(work.tile, j, i)
            reach = maximum(absolute(x), reach)
            if size > _FEW_STEPS:
                value = load(work.scratch, 0, i)
            else:
                value = splat(points[first])
                for step in range(first + 1, first + size):
                    value = where(x > uppers[step - 1], points[step], value)
            store(out, 0, start + i, load(out, 0, start + i) + where(x == x, value, missing_points[j]))
    sums[SCALARS, 0] += largest(reach) == np.inf
