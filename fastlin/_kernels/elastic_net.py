"""The elastic net on an active set's terms: w is STEP − KINK, and `squares` is Σℓr²/S at STEP = 0."""

import math

import numpy as np

from .box_quadratic import (
    KINK,
    L1,
    LINEAR,
    LOWER,
    RIDGE,
    ROOT,
    ROUNDING,
    SLOPE,
    STEP,
    find_slopes,
    improve,
    pull_on,
    refactor,
)
from .jit import kernel
from .triangular import add_row

EASY_SWEEPS = 20
OBJECTIVE, GAP, SIZE, SWEEPS = range(4)  # what is recorded of a point


@kernel
def measure_gap(terms: np.ndarray, m: int, size: float, squares: float) -> tuple[float, float]:
    """The objective and the duality gap.

    The dual point is the residual, shrunk until no coefficient without a ridge term is pulled harder than its l1.
    """
    penalty = conjugate = pulled = 0.0
    shrink = 1.0
    for j in range(m):
        w, l1, ridge = terms[STEP, j] - terms[KINK, j], terms[L1, j], terms[RIDGE, j]
        squares += (terms[LINEAR, j] + terms[SLOPE, j]) * terms[STEP, j]
        pulled -= terms[SLOPE, j] * w
        penalty += l1 * abs(w) + 0.5 * ridge * w * w
        pull = -terms[SLOPE, j] if terms[LOWER, j] == terms[KINK, j] else abs(terms[SLOPE, j])
        pull -= 2 * ROUNDING * (abs(terms[LINEAR, j]) + terms[ROOT, j] * size + ridge * abs(w))
        if pull > l1 and ridge > 0.0:
            conjugate += (pull - l1) ** 2 / (2 * ridge)
        elif pull > l1:
            shrink = min(shrink, l1 / pull)
    loss = 0.5 * max(squares, 0.0)
    gap = (1.0 - shrink) ** 2 * loss + penalty + conjugate - shrink * pulled
    # Coefficients that cancel each other cost the covariances their digits.
    return loss + penalty, min(max(gap, 0.0) + 1e-16 * size**2, loss + penalty)


@kernel
def cycle(hessian: np.ndarray, m: int, terms: np.ndarray, size: float) -> int:
    """One round of coordinate descent, which keeps SLOPE. Return how many coefficients changed sign."""
    changes = 0
    for j in range(m):
        if pull_on(terms, j, size) != 0.0:
            kink, old = terms[KINK, j], terms[STEP, j] - terms[KINK, j]
            pull = hessian[j, j] * old - terms[SLOPE, j]
            new = math.copysign(max(abs(pull) - terms[L1, j], 0.0), pull) / (hessian[j, j] + terms[RIDGE, j] + 1e-300)
            new = max(new, terms[LOWER, j] - kink)
            add_row(terms, SLOPE, new - old, hessian, j, 0, m)
            terms[STEP, j] = kink + new
            changes += (new > 0.0) != (old > 0.0) or (new < 0.0) != (old < 0.0)
    return changes


@kernel
def follow_alphas(
    hessian: np.ndarray,
    terms: np.ndarray,
    factor: np.ndarray,
    free: np.ndarray,
    count: int,
    squares: float,
    shares: np.ndarray,
    alphas: np.ndarray,
    coefs: np.ndarray,
    records: np.ndarray,
) -> tuple[int, int]:
    """Solve for one α after another, until one is not easy. `shares` is l1 and ridge at α = 1.

    Return the count of free variables, and of solutions.
    """
    m = coefs.shape[1]
    size = find_slopes(hessian, m, terms) + math.sqrt(squares)
    for k in range(alphas.size):
        has_ridge = False
        for j in range(m):
            terms[L1, j], terms[RIDGE, j] = alphas[k] * shares[0, j], alphas[k] * shares[1, j]
            has_ridge |= shares[1, j] > 0.0
        if has_ridge and not refactor(hessian, terms, factor, free, count):
            return count, k
        for sweeps in range(EASY_SWEEPS):
            records[k, SWEEPS] = sweeps
            moved = improve(hessian, m, terms, factor, free, count, size)
            if moved < 0:
                break
            count, size = moved, find_slopes(hessian, m, terms) + math.sqrt(squares)
        else:
            return count, k
        records[k, OBJECTIVE], records[k, GAP] = measure_gap(terms, m, size, squares)
        records[k, SIZE] = size
        for j in range(m):
            coefs[k, j] = terms[STEP, j] - terms[KINK, j]
    return count, alphas.size
