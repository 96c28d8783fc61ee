"""The loop that every pass over the rows shares.

The rows are cut into fixed blocks. Each thread claims blocks from one counter and leaves a block's sums in
that block's own slot, so the total does not depend on which thread did what.
"""

import types as python_types
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from .jit import Kernel, inlined, kernel
from .loading import load_tile
from .simd import LANES

TARGET, WEIGHT = range(2)  # the fields that open every per-row state
SCALARS, GRADIENT, MAGNITUDE, GRAM = range(4)  # the rows of a block's sums; the Gram matrix takes the rest
SCORE, SLOPE, CURVATURE = range(3)  # the rows of Workspace.scratch
_CLAIMED, _DONE = range(2)  # both counters start at the first block's number


class Workspace(NamedTuple):
    """One thread's buffers. Rows of X run along the last axis of the first three."""

    tile: np.ndarray
    scratch: np.ndarray
    pending: np.ndarray  # weighted rows that wait to join a Gram matrix
    picks: np.ndarray  # positions in the tile; the last entry counts the pending rows
    ahead: np.ndarray  # what to prefetch: see load_tile


@intrinsic
def fetch_add(typing: Any, counters: Any, which: Any, amount: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(counters)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", builder.gep(first, [arguments[1]]), arguments[2], "acq_rel")

    return types.intp(counters, types.intp, types.intp), lower


_body: Any = None  # each sweep gets its own value of these two
_reads_x = True


def _loop(
    work: Workspace,
    patience: int,
    counters: np.ndarray,
    stop_block: int,
    source: Any,
    n: int,
    block_rows: int,
    state: np.ndarray,
    sums: np.ndarray,
    arguments: Any,
) -> bool:
    """Work on blocks until none is left. Then check up to `patience` times whether all of them are done."""
    tile_rows = work.tile.shape[1] - LANES
    while True:
        block = fetch_add(counters, _CLAIMED, 1)
        if block >= stop_block:
            break
        out = sums[block]
        stop = min(n, (block + 1) * block_rows)
        for start in range(block * block_rows, stop, tile_rows):
            count = min(tile_rows, stop - start)
            if _reads_x:
                load_tile(source, start, count, work.tile, work.ahead)
            _body(work, state, start, count, start + count == stop, out, arguments)
        fetch_add(counters, _DONE, 1)
    while patience > 0 and fetch_add(counters, _DONE, 0) < stop_block:
        patience -= 1
    return patience > 0


class Sweep(NamedTuple):
    run: Kernel
    reads_x: bool
    home: str  # the module and the name that it goes by
    writes_state: bool = True

    def __reduce__(self) -> tuple[Any, ...]:
        # By name, so that another process loads its cached code and compiles nothing.
        return resolve_name, (self.home,)


def _sweep(body: Kernel, reads_x: bool) -> Sweep:
    # Numba cannot cache a closure over a compiled function, but it can cache one that finds it as a global.
    scope = globals() | {"_body": inlined(body), "_reads_x": reads_x}
    loop = python_types.FunctionType(_loop.__code__, scope, body.__name__)
    loop.__qualname__ = body.__name__
    return Sweep(kernel(loop), reads_x, f"{body.__module__}:{body.__name__}")


def read_only(sweep: Sweep) -> Sweep:
    """Promise that a pass leaves the per-row state as it is. On a cluster it then needs no copy."""
    return sweep._replace(writes_state=False)


def tile_sweep(body: Kernel) -> Sweep:
    """Make a pass over X of `body(work, state, start, count, ends_block, sums, arguments)`.

    The body finds its rows in `work.tile` and at `state[:, start:]`. It may run on to the end of a strip:
    the rows past `count` are finite and have weight 0.
    """
    return _sweep(body, True)


def state_sweep(body: Kernel) -> Sweep:
    """Like `tile_sweep`, for a body that needs the per-row state alone."""
    return _sweep(body, False)
