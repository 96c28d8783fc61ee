"""Mehrotra's interior-point method for Σℓ·max(lo·r, (lo + 1)·r) + ½Σλθ², with r = t − Aθ, on a copy of A.

A residual splits as r = P − N, and its multiplier is u = lo + x, with s = 1 − x. Those four stay above 0 while the
products sP and xN fall to 0 together. Eliminating them leaves (AᵀℓDA + λ)·Δθ on the left, with D = 1/(P/s + N/x + δ).
The softness δ is a proximal term on x. It moves no solution, and keeps that matrix from losing λ to rounding.
A has a row for each column, and is padded with zeros to whole strips.
"""

from typing import Any

import numpy as np

from .jit import helper, inlined, kernel
from .products import GRAM_BATCH, add_products
from .simd import STRIP, absolute, largest, load, maximum, splat, square_root, store, total, where
from .sweep import GRAM, TARGET, WEIGHT
from .triangular import dot, factorise, solve_factored

# The fields of a row, after its target and weight. The last three hold a step, or the parts of one.
LOW, DUAL, RISE, FALL, ABOVE, BELOW, _RESIDUAL, _D, _PULL, _RISE_STEP, _ABOVE_STEP, _BELOW_STEP = range(2, 14)
ROW_FIELDS = 14
THETA, RIDGE, _STEP = range(3)  # the fields of a column
COLUMN_FIELDS = 3

_LEAST_DUAL = 1e-12
_TO_BOUNDARY = 0.9995  # of the longest step


@helper
def _scores(A: np.ndarray, p: int, columns: np.ndarray, k: int, at: int) -> Any:
    score = splat(0.0)
    for j in range(p):
        score += load(A, j, at) * columns[k, j]
    return score


@inlined
def _measure(A: np.ndarray, p: int, rows: np.ndarray, columns: np.ndarray, softness: float) -> tuple[float, float]:
    """Set r and D, and clear the step. Return the loss, and Σℓ(sP + xN), which is the gap once all is feasible."""
    loss = gap = duals = splat(0.0)
    for at in range(0, A.shape[1], STRIP):
        duals += load(rows, WEIGHT, at) * absolute(load(rows, DUAL, at))
    softness /= max(total(duals), _LEAST_DUAL)
    for at in range(0, A.shape[1], STRIP):
        weight, x, s = load(rows, WEIGHT, at), load(rows, RISE, at), load(rows, FALL, at)
        above, below = load(rows, ABOVE, at), load(rows, BELOW, at)
        r = load(rows, TARGET, at) - _scores(A, p, columns, THETA, at)
        curvature = x * s / (above * x + below * s + softness * x * s)
        loss += weight * (load(rows, LOW, at) + where(r > 0.0, 1.0, 0.0)) * r
        gap += weight * (s * above + x * below)
        store(rows, _RESIDUAL, at, r)
        store(rows, _D, at, curvature)
        store(rows, _PULL, at, square_root(weight * curvature))
        store(rows, _RISE_STEP, at, splat(0.0))
    return total(loss), total(gap)


@inlined
def _factor_normal_matrix(A: np.ndarray, p: int, rows: np.ndarray, columns: np.ndarray, buffers: Any) -> None:
    batch, sums, factor = buffers
    for a in range(p):
        for b in range(a + 1):
            sums[GRAM + a, b] = 0.0
    for start in range(0, A.shape[1], GRAM_BATCH):
        count = min(GRAM_BATCH, A.shape[1] - start)
        for j in range(p):
            for i in range(0, count, STRIP):
                store(batch, j, i, load(A, j, start + i) * load(rows, _PULL, start + i))
        add_products(batch, p, count, sums)
    for a in range(p):
        for b in range(a + 1):
            factor[b, a] = sums[GRAM + a, b]
        factor[a, a] += columns[RIDGE, a]
    factorise(factor, p)


@helper
def _aim(A: np.ndarray, p: int, rows: np.ndarray, columns: np.ndarray, factor: np.ndarray, mu: float) -> Any:
    """Newton's step towards sP = xN = mu, less the stored step's second-order terms.

    Return the reciprocals of the longest lengths for (θ, P, N) and for x, and the terms of the gap along the step.
    """
    for at in range(0, A.shape[1], STRIP):
        x, s, last = load(rows, RISE, at), load(rows, FALL, at), load(rows, _RISE_STEP, at)
        inverse = 1.0 / (x * s)
        above = (mu + last * load(rows, _ABOVE_STEP, at)) * x * inverse
        below = (mu - last * load(rows, _BELOW_STEP, at)) * s * inverse
        rise = load(rows, _D, at) * (load(rows, _RESIDUAL, at) - above + below)
        store(rows, _ABOVE_STEP, at, above)
        store(rows, _BELOW_STEP, at, below)
        store(rows, _RISE_STEP, at, rise)
        store(rows, _PULL, at, load(rows, WEIGHT, at) * (load(rows, DUAL, at) + rise))
    for j in range(p):
        columns[_STEP, j] = dot(A, j, rows, _PULL, 0, A.shape[1]) - columns[RIDGE, j] * columns[THETA, j]
    solve_factored(factor, p, columns, _STEP)
    primal = dual = by_primal = by_dual = by_both = splat(0.0)
    for at in range(0, A.shape[1], STRIP):
        weight, x, s = load(rows, WEIGHT, at), load(rows, RISE, at), load(rows, FALL, at)
        above, below = load(rows, ABOVE, at), load(rows, BELOW, at)
        rise = load(rows, _RISE_STEP, at) - load(rows, _D, at) * _scores(A, p, columns, _STEP, at)
        relative = rise / (x * s)
        above_step = load(rows, _ABOVE_STEP, at) + above * (relative * x - 1.0)
        below_step = load(rows, _BELOW_STEP, at) - below * (relative * s + 1.0)
        store(rows, _RISE_STEP, at, rise)
        store(rows, _ABOVE_STEP, at, above_step)
        store(rows, _BELOW_STEP, at, below_step)
        primal = maximum(maximum(0.0 - above_step * below, 0.0 - below_step * above) / (above * below), primal)
        dual = maximum(maximum(relative * x, 0.0 - relative * s), dual)
        by_primal += weight * (s * above_step + x * below_step)
        by_dual += weight * rise * (below - above)
        by_both += weight * rise * (below_step - above_step)
    return largest(primal), largest(dual), total(by_primal), total(by_dual), total(by_both)


@kernel
def follow_path(
    A: np.ndarray, p: int, rows: np.ndarray, columns: np.ndarray, buffers: Any, limits: Any, objectives: np.ndarray
) -> int:
    """Iterate until the gap is below `closeness` times the objective or `floor`, or `objectives` is full.

    Return the number of steps.
    """
    closeness, floor, pairs, softness, is_linear = limits
    steps = 0
    while True:
        objective, gap = _measure(A, p, rows, columns, softness)
        for j in range(p):
            objective += 0.5 * columns[RIDGE, j] * columns[THETA, j] ** 2
        objectives[steps] = objective
        if steps == objectives.size - 1 or not gap > closeness * max(objective, floor):
            break
        _factor_normal_matrix(A, p, rows, columns, buffers)
        mu = primal = dual = 0.0
        for share in (1.0, _TO_BOUNDARY):  # the predictor, then the corrector
            primal, dual, by_primal, by_dual, by_both = _aim(A, p, rows, columns, buffers[2], mu)
            if not is_linear:
                primal = dual = max(primal, dual)
            primal, dual = share / max(primal, share), share / max(dual, share)
            predicted = gap + primal * by_primal + dual * by_dual + primal * dual * by_both
            mu = (max(predicted, 0.0) / gap) ** 3 * gap / pairs
        for j in range(p):
            columns[THETA, j] += primal * columns[_STEP, j]
        for at in range(0, A.shape[1], STRIP):
            store(rows, ABOVE, at, load(rows, ABOVE, at) + primal * load(rows, _ABOVE_STEP, at))
            store(rows, BELOW, at, load(rows, BELOW, at) + primal * load(rows, _BELOW_STEP, at))
            store(rows, DUAL, at, load(rows, DUAL, at) + dual * load(rows, _RISE_STEP, at))
            store(rows, RISE, at, load(rows, RISE, at) + dual * load(rows, _RISE_STEP, at))
            store(rows, FALL, at, load(rows, FALL, at) - dual * load(rows, _RISE_STEP, at))
        steps += 1
    return steps
