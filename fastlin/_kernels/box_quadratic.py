"""The active-set method for gᵀs + ½sᵀHs + Σ l1·|s − kink| + ½·ridge·(s − kink)², with lower ≤ s ≤ upper.

A variable is either held at a kink or a bound, or free on one side of its kink. RᵀR is the curvature of the free
ones, with R upper triangular and exactly 0 elsewhere. Every array has a spare strip at its end.
"""

import math

import numpy as np

from .jit import helper, inlined, kernel
from .simd import STRIP, load, store
from .triangular import add_row, dot, factorise, solve_factored, solve_transposed

# The rows of `terms`, by variable. SIDE is ±1 for a free variable and 0 for a held one; SLOPE is g + Hs.
LINEAR, RIDGE, L1, KINK, LOWER, UPPER, ROOT, STEP, SIDE, SLOPE, PULL = range(11)
LIFT = 11  # added to the curvature in R alone: it damps the steps, and leaves the solution as it is
# And by place among the free variables.
WANTED, MOVE = range(12, 14)
TERMS = 14

ROUNDING = 2e-15  # of the terms that make up a slope
_MOST_ENTRIES = 200  # in one sweep
_SWEEP_WORK = 1 << 28  # entries of R that a sweep may read before it returns to Python, which can answer Ctrl-C


@inlined
def _hold(factor: np.ndarray, free: np.ndarray, count: int, place: int, terms: np.ndarray) -> None:
    """Drop a column of R, and rotate its rows back to a triangle."""
    terms[SIDE, free[place]] = 0.0
    for i in range(count):
        for at in range(max(place, i - 1), count, STRIP):
            store(factor, i, at, load(factor, i, at + 1))
    for i in range(place, count - 1):
        free[i], terms[WANTED, i] = free[i + 1], terms[WANTED, i + 1]
        length = math.sqrt(factor[i, i] ** 2 + factor[i + 1, i] ** 2)
        cosine, sine = factor[i, i] / length, factor[i + 1, i] / length
        for at in range(i - i % STRIP, count, STRIP):
            upper, lower = load(factor, i, at), load(factor, i + 1, at)
            store(factor, i, at, cosine * upper + sine * lower)
            store(factor, i + 1, at, cosine * lower - sine * upper)
        factor[i + 1, i] = 0.0


@helper
def _settle(factor: np.ndarray, free: np.ndarray, count: int, terms: np.ndarray, allowance: int) -> tuple[int, int]:
    """Change the free variables' slopes by WANTED, holding any that meets a kink or a bound.

    Return how many stay, and what is left of the allowance of work.
    """
    while count > 0 and allowance > 0:
        allowance -= count * count
        for i in range(count):
            terms[MOVE, i] = terms[WANTED, i]
        solve_factored(factor, count, terms, MOVE)
        length, blocker, wall = 1.0, -1, 0.0
        for i in range(count):
            j, move = free[i], terms[MOVE, i]
            end = terms[UPPER, j] if move > 0 else terms[LOWER, j]
            if terms[L1, j] > 0 and move * terms[SIDE, j] < 0 and (end - terms[KINK, j]) * move > 0:
                end = terms[KINK, j]
            if (terms[STEP, j] + length * move - end) * move > 0:
                length, blocker, wall = max((end - terms[STEP, j]) / move, 0.0), i, end
        for i in range(count):
            terms[STEP, free[i]] += length * terms[MOVE, i]
            terms[WANTED, i] *= 1.0 - length
        if blocker < 0:
            break
        terms[STEP, free[blocker]] = wall
        _hold(factor, free, count, blocker, terms)
        count -= 1
    return count, allowance


@helper
def pull_on(terms: np.ndarray, j: int, size: float) -> float:
    """Minus the objective's slope in the direction in which variable j can descend, or 0 if that is rounding."""
    s, l1, kink = terms[STEP, j], terms[L1, j], terms[KINK, j]
    slope = terms[SLOPE, j] + terms[RIDGE, j] * (s - kink)
    noise = ROUNDING * (abs(terms[LINEAR, j]) + terms[ROOT, j] * size + terms[RIDGE, j] * abs(s - kink))
    rising, falling = slope + (l1 if s >= kink else -l1), slope + (l1 if s > kink else -l1)
    if rising < -noise and s < terms[UPPER, j]:
        return -rising
    if falling > noise and s > terms[LOWER, j]:
        return -falling
    return 0.0


@kernel
def find_slopes(hessian: np.ndarray, m: int, terms: np.ndarray) -> float:
    """Set SLOPE, and return Σ√Hⱼⱼ·|sⱼ|, which bounds its rounding."""
    size = 0.0
    for j in range(m):
        terms[SLOPE, j] = terms[LINEAR, j]
    for j in range(m):
        if terms[STEP, j] != 0.0:
            add_row(terms, SLOPE, terms[STEP, j], hessian, j, 0, m)
            size += terms[ROOT, j] * abs(terms[STEP, j])
    return size


@kernel
def improve(
    hessian: np.ndarray, m: int, terms: np.ndarray, factor: np.ndarray, free: np.ndarray, count: int, size: float
) -> int:
    """Solve for the free variables, then free the held ones that want to move, the keenest first.

    `size` and SLOPE are from `find_slopes`. Return the new count of free variables, or −1 if nothing wants to move.
    """
    is_optimal = True
    for j in range(m):
        pull = pull_on(terms, j, size)
        is_optimal &= pull == 0.0
        terms[PULL, j] = pull * pull / (terms[ROOT, j] ** 2 + terms[RIDGE, j] + 1e-300) * (terms[SIDE, j] == 0.0)
    if is_optimal:
        return -1
    for i in range(count):
        j = free[i]
        offset = terms[STEP, j] - terms[KINK, j]
        terms[WANTED, i] = -(terms[SLOPE, j] + terms[RIDGE, j] * offset + terms[SIDE, j] * terms[L1, j])
    count, allowance = _settle(factor, free, count, terms, np.intp(_SWEEP_WORK))

    waiting = free.size  # the candidates queue at the far end of `free`
    for j in range(m):
        if terms[PULL, j] > 0.0:
            waiting -= 1
            free[waiting] = j
    for first in range(waiting, min(free.size, waiting + _MOST_ENTRIES)):
        if allowance <= 0:
            break
        for other in range(first + 1, free.size):
            if terms[PULL, free[other]] > terms[PULL, free[first]]:
                free[first], free[other] = free[other], free[first]
        j = free[first]
        terms[SLOPE, j] = terms[LINEAR, j] + dot(hessian, j, terms, STEP, 0, m)
        pull = pull_on(terms, j, size)
        if pull == 0.0:
            continue
        for i in range(count):
            terms[MOVE, i], terms[WANTED, i] = hessian[j, free[i]], 0.0
        solve_transposed(factor, count, terms, MOVE)
        curvature = hessian[j, j] + terms[RIDGE, j] + terms[LIFT, j]
        # A column that the free ones span gets a sliver of curvature, no thinner than the rounding that shows in it,
        # and so trades places with one of them.
        pivot = max(abs(curvature - dot(terms, MOVE, terms, MOVE, 0, count)), 5 * ROUNDING * curvature, 1e-300)
        for i in range(count):
            factor[i, count] = terms[MOVE, i]
        factor[count, count], free[count], terms[WANTED, count] = math.sqrt(pivot), j, pull
        offset = terms[STEP, j] - terms[KINK, j]
        terms[SIDE, j] = 1.0 if offset > 0 or (offset == 0 and pull > 0) else -1.0
        count, allowance = _settle(factor, free, count + 1, terms, allowance)
    return count


@kernel
def refactor(hessian: np.ndarray, terms: np.ndarray, factor: np.ndarray, free: np.ndarray, count: int) -> bool:
    """Bring R up to date with RIDGE. It is of no use unless this returns True."""
    for i in range(count):
        for k in range(i, count):
            factor[i, k] = hessian[free[i], free[k]]
        factor[i, i] += terms[RIDGE, free[i]] + terms[LIFT, free[i]]
    factorise(factor, count)
    is_sound = True
    for i in range(count):
        is_sound &= factor[i, i] ** 2 <= 2 * (hessian[free[i], free[i]] + terms[RIDGE, free[i]])  # else it was lost
    return is_sound
