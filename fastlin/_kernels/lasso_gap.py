"""The elastic net's objective and dual bound, at the point that an active set holds."""

import numpy as np

from .jit import kernel
from .separable import L1, LINEAR, LOWER, RIDGE, ROOT, ROUNDING, SLOPE, STEP


@kernel
def lasso_bounds(terms: np.ndarray, m: int, size: float, yy: float) -> tuple[float, float]:
    """The dual point is the residual, shrunk until no coefficient without a ridge term is pulled harder than its l1."""
    xy_w = slope_w = penalty = conjugate = 0.0
    shrink = 1.0
    for j in range(m):
        w, l1, ridge = terms[STEP, j], terms[L1, j], terms[RIDGE, j]
        xy_w -= terms[LINEAR, j] * w
        slope_w += terms[SLOPE, j] * w
        penalty += l1 * abs(w) + 0.5 * ridge * w * w
        pull = -terms[SLOPE, j] if terms[LOWER, j] == 0.0 else abs(terms[SLOPE, j])
        pull -= 2 * ROUNDING * (abs(terms[LINEAR, j]) + terms[ROOT, j] * size)
        if pull > l1 and ridge > 0.0:
            conjugate += (pull - l1) ** 2 / (2 * ridge)
        elif pull > l1:
            shrink = min(shrink, l1 / pull)
    squares = max(yy - xy_w + slope_w, 0.0)
    objective = 0.5 * squares + penalty
    dual = shrink * (yy - xy_w) - 0.5 * shrink**2 * squares - conjugate
    # Coefficients that cancel each other cost the covariances their digits.
    return objective, max(min(dual, objective) - 1e-16 * size**2, 0.0)
