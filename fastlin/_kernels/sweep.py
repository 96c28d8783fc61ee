"""The loop that every pass over the rows shares.

The rows are cut into fixed blocks. Each thread claims blocks from one counter and leaves a block's sums in
that block's own slot, so the total does not depend on which thread did what.
"""

import types as python_types
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from .jit import Kernel, inlined, kernel
from .loading import load_tile
from .simd import INT64, LANES

TARGET, WEIGHT = range(2)  # the fields that open every per-row state
SCALARS, GRADIENT, MAGNITUDE, GRAM = range(4)  # the rows of a block's sums; the Gram matrix takes the rest
SCORE, SLOPE, CURVATURE = range(3)  # the rows of Workspace.scratch


class Workspace(NamedTuple):
    """One thread's buffers. Rows of X run along the last axis of the first three."""

    tile: np.ndarray
    scratch: np.ndarray
    pending: np.ndarray  # weighted rows that wait to join a Gram matrix
    picks: np.ndarray  # positions in the tile; the last entry counts the pending rows
    ahead: np.ndarray  # what to prefetch: see load_tile


@intrinsic
def _claim(typing: Any, counter: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", pointer, INT64(1), "monotonic")

    return types.intp(counter), lower


_body: Any = None  # each sweep gets its own value of these two
_reads_x = True


def _loop(
    work: Workspace,
    counter: np.ndarray,
    stop_block: int,
    source: Any,
    n: int,
    block_rows: int,
    state: np.ndarray,
    sums: np.ndarray,
    arguments: Any,
) -> None:
    tile_rows = work.tile.shape[1] - LANES
    while True:
        block = _claim(counter)
        if block >= stop_block:
            return
        out = sums[block]
        stop = min(n, (block + 1) * block_rows)
        for start in range(block * block_rows, stop, tile_rows):
            count = min(tile_rows, stop - start)
            if _reads_x:
                load_tile(source, start, count, work.tile, work.ahead)
            _body(work, state, start, count, start + count == stop, out, arguments)


class Sweep(NamedTuple):
    run: Kernel
    reads_x: bool


def _sweep(body: Kernel, reads_x: bool) -> Sweep:
    # Numba cannot cache a closure over a compiled function, but it can cache one that finds it as a global.
    scope = globals() | {"_body": inlined(body), "_reads_x": reads_x}
    loop = python_types.FunctionType(_loop.__code__, scope, body.__name__)
    loop.__qualname__ = body.__name__
    return Sweep(kernel(loop), reads_x)


def tile_sweep(body: Kernel) -> Sweep:
    """Make a pass over X of `body(work, state, start, count, ends_block, sums, arguments)`.

    The body finds its rows in `work.tile` and at `state[:, start:]`. It may run on to the end of a strip:
    the rows past `count` are finite and have weight 0.
    """
    return _sweep(body, True)


def state_sweep(body: Kernel) -> Sweep:
    """Like `tile_sweep`, for a body that needs the per-row state alone."""
    return _sweep(body, False)
