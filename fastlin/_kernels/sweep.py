"""What every pass over the rows shares.

The rows are cut into fixed blocks, and each block is a task. It adds its sums to a slot that its number fixes, and
that no block running beside it has. So the total does not depend on which thread did what.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from .jit import Kernel
from .loading import load_tile
from .simd import LANES
from .tasks import task_loop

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


class Sweep(NamedTuple):
    run: Kernel
    reads_x: bool
    home: str  # the module and the name that it goes by
    writes_state: bool = True

    def __reduce__(self) -> tuple[Any, ...]:
        # By name, so that another process loads its cached code and compiles nothing.
        return resolve_name, (self.home,)


def _sweep(body: Kernel, reads_x: bool) -> Sweep:
    def by_tiles(body: Kernel, work: Workspace, block: int, shared: Any) -> None:
        source, n, block_rows, state, sums, arguments = shared
        tile_rows, stop = work.tile.shape[1] - LANES, min(n, (block + 1) * block_rows)
        out = sums[block % sums.shape[0]]
        for start in range(block * block_rows, stop, tile_rows):
            count = min(tile_rows, stop - start)
            if reads_x:
                load_tile(source, start, count, work.tile, work.ahead)
            body(work, state, start, count, start + count == stop, out, arguments)

    return Sweep(task_loop(body, by_tiles), reads_x, f"{body.__module__}:{body.__name__}")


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
