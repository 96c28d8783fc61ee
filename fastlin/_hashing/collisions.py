"""Count collisions, whose expected number among m distinct vectors is m(m − 1)/2 · 2⁻ᵖ."""

import numpy as np
from numpy.typing import ArrayLike

from .index import unique_rows


def colliding_pairs(codes: ArrayLike) -> int:
    """The number of pairs of equal rows."""
    sizes = np.bincount(unique_rows(codes)[1])
    return int((sizes * (sizes - 1) // 2).sum())
