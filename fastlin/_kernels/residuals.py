"""The pass that refines a least-squares solution against X."""

from typing import Any

import numpy as np

from .products import add_gradient, scores
from .simd import STRIP, load, splat, store, total
from .sweep import SCALARS, SLOPE, TARGET, WEIGHT, Workspace, read_only, tile_sweep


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
