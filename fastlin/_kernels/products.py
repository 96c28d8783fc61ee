"""Products of a tile A with vectors and with itself: Aθ, Aᵀq and Aᵀ diag(c) A."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import helper, inlined, kernel
from .loading import prefetch
from .simd import (
    FUSABLE,
    INT64,
    LANES,
    STRIP,
    Strip,
    absolute,
    load,
    shuffle,
    splat,
    square_root,
    store,
    total,
    vector_pointer,
    where,
)
from .sweep import CURVATURE, GRADIENT, GRAM, MAGNITUDE, SLOPE, Workspace

# The largest block of dot products whose running sums stay in registers.
_BLOCK_ROWS, _BLOCK_COLUMNS = (4 if LANES == 8 else 3), 4
GRAM_BATCH = 256
_PANEL = 96  # columns that stay in the second-level cache while the others stream past them


@inlined
def scores(work: Workspace, at: int, points: np.ndarray, k: int) -> Strip:
    """The scores of one strip of rows at points[k]."""
    score = splat(0.0)
    for j in range(points.shape[1]):
        prefetch(work.ahead[0, j] + at * work.ahead[2, j])
        score += load(work.tile, j, at) * points[k, j]
    return score


@inlined
def add_gradient(work: Workspace, p: int, count: int, sums: np.ndarray) -> None:
    """Add Aᵀq for the rows' slopes q, and |A|ᵀ|q|, which bounds its rounding error."""
    for j in range(p):
        gradient = magnitude = splat(0.0)
        for i in range(0, count, STRIP):
            prefetch(work.ahead[1, j] + i * work.ahead[2, j])
            term = load(work.tile, j, i) * load(work.scratch, SLOPE, i)
            gradient += term
            magnitude += absolute(term)
        sums[GRADIENT, j] += total(gradient)
        sums[MAGNITUDE, j] += total(magnitude)


@intrinsic
def _add_dot_block(typing: Any, rows: Any, a: Any, b: Any, count: Any, sums: Any) -> Any:
    """Add the dot products of rows[a], rows[a + 1], … with rows[b], rows[b + 1], … to the Gram matrix."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, first_row, first_column, length, out = arguments

        def read(first: Any, offset: int, at: Any) -> Any:
            index = [builder.add(first, INT64(offset)), at]
            return builder.load(vector_pointer(context, builder, rows, array, index, LANES), align=8)

        def add_neighbours(left: Any, right: Any, size: int) -> Any:
            return builder.fadd(*(shuffle(builder, left, right, range(odd, 2 * size, 2)) for odd in (0, 1)))

        zeros = cgutils.ir.VectorType(cgutils.ir.DoubleType(), LANES)(None)
        running = [
            [cgutils.alloca_once_value(builder, zeros) for _ in range(_BLOCK_COLUMNS)] for _ in range(_BLOCK_ROWS)
        ]
        with cgutils.for_range_slice(builder, INT64(0), length, INT64(LANES)) as (at, _):
            lefts = [read(first_row, i, at) for i in range(_BLOCK_ROWS)]
            for j in range(_BLOCK_COLUMNS):
                right = read(first_column, j, at)
                for left, slots in zip(lefts, running, strict=True):
                    product = builder.fmul(left, right, flags=FUSABLE)
                    builder.store(builder.fadd(builder.load(slots[j]), product, flags=FUSABLE), slots[j])
        for i, slots in enumerate(running):
            w, x, y, z = (builder.load(slot) for slot in slots)
            dots = add_neighbours(add_neighbours(w, x, LANES), add_neighbours(y, z, LANES), LANES)
            if LANES > _BLOCK_COLUMNS:
                dots = add_neighbours(dots, dots, _BLOCK_COLUMNS)
            index = [builder.add(first_row, INT64(GRAM + i)), first_column]
            target = vector_pointer(context, builder, sums, out, index, _BLOCK_COLUMNS)
            builder.store(builder.fadd(builder.load(target, align=8), dots), target, align=8)

    return types.void(rows, types.intp, types.intp, types.intp, sums), lower


@helper
def add_products(rows: np.ndarray, p: int, count: int, sums: np.ndarray) -> None:
    """Add the lower triangle of rows[:p, :count] @ rows[:p, :count].T."""
    for j in range(p):
        store(rows, j, count, splat(0.0))
    for panel in range(0, p, _PANEL):
        for a in range(panel, p, _BLOCK_ROWS):
            for b in range(panel, min(panel + _PANEL, a + _BLOCK_ROWS, p), _BLOCK_COLUMNS):
                _add_dot_block(rows, a, b, count, sums)


@helper
def add_gram(work: Workspace, p: int, count: int, flush: bool, sums: np.ndarray) -> None:
    """Add the lower triangle of Aᵀ diag(c) A for the rows' curvatures c.

    Curved rows wait, times √c, until there are GRAM_BATCH of them or `flush` is set.
    """
    tile, scratch, pending, picks, _ = work
    filled = picks[picks.size - 1]
    curved = splat(0.0)
    for i in range(0, count, STRIP):
        curved += where(load(scratch, CURVATURE, i) > 0.0, 1.0, 0.0)
    picked = int(total(curved))
    for i in range(0, count * (picked > 0), STRIP):
        store(scratch, CURVATURE, i, square_root(load(scratch, CURVATURE, i)))
    # Picking a row out costs about as much as its products with 32 columns.
    if picked * (p + 32) > count * p:
        for j in range(p):
            for i in range(0, count, STRIP):
                store(pending, j, filled + i, load(tile, j, i) * load(scratch, CURVATURE, i))
        filled += count
    elif picked:
        picked = 0
        for i in range(count):
            picks[picked] = i
            picked += scratch[CURVATURE, i] > 0.0
        for j in range(p):
            for k in range(picked):
                pending[j, filled + k] = tile[j, picks[k]] * scratch[CURVATURE, picks[k]]
        filled += picked
    if filled >= GRAM_BATCH or (flush and filled > 0):
        add_products(pending, p, filled, sums)
        filled = 0
    picks[picks.size - 1] = filled


@kernel
def symmetric_gram(sums: np.ndarray, scale: float, gram: np.ndarray) -> None:
    """Fill `gram` from the lower triangle in `sums`, times `scale`."""
    for a in range(gram.shape[0]):
        for b in range(a + 1):
            gram[a, b] = gram[b, a] = scale * sums[GRAM + a, b]
