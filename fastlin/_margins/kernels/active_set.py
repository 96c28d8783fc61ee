"""Goldfarb and Idnani's dual active-set method for: minimise ½‖v‖² subject to aᵢ·v + yᵢb ≥ needᵢ.

Column i of `columns` is (aᵢ, yᵢ). The members of the active set hold with equality. The first is the anchor: it
fixes b, which leaves member k with the normal nₖ = aₖ − yₖy₀a₀ in v alone. So b is free, with no small penalty to
stand in for that. An anchor that is all zeros fixes b at 0. The normals are kept as a thin QR factorisation.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.jit import helper, inlined, kernel
from ..._kernels.simd import STRIP, Strip, largest, load, splat, where
from .short_vectors import blend, copy_row, dot

POINT, STEP, SPARE, BASIS = range(4)  # rows of ActiveSet.vectors: θ = (v, b); member k ≥ 1 has BASIS + k − 1
ALPHA, LEVEL, SCALARS, RAY, TRIANGLE = range(5)  # rows of ActiveSet.table: R's column k is at TRIANGLE + k − 1
DUAL, LONGEST, TOLERANCE, SCANS = range(4)  # in the row SCALARS
NEED, URGENCY = range(2)  # rows of `demands`. The row added next has the largest violation × urgency
SATISFIED, CONFLICT, UNFINISHED = range(3)

SLACK = 1e-11  # a row this close to its need is satisfied
POSITIONS = np.arange(STRIP, dtype=float)[None]
_ROUNDING = 2e-15  # of a margin, relative to the size of its terms
_QUIET = SLACK / _ROUNDING  # terms smaller than this leave less rounding than SLACK
_SWAMPED = 1e-3  # margins with this much rounding prove nothing: the classes touch, to 12 digits
_DEPENDENT = 1e-13


class ActiveSet(NamedTuple):
    vectors: np.ndarray
    table: np.ndarray  # by member: its multiplier, its need, and how the multiplier falls as a new row's grows
    members: np.ndarray  # the last entry counts them


@helper
def margins(columns: np.ndarray, at: int, points: np.ndarray, k: int) -> Strip:
    """aᵢ·v + yᵢb for one strip of rows, at points[k]."""
    margin = splat(0.0)
    for j in range(columns.shape[0]):
        margin += load(columns, j, at) * points[k, j]
    return margin


@inlined
def copy_active_set(target: ActiveSet, source: ActiveSet) -> None:
    count = target.members[-1] = source.members[-1]
    copy_row(target.vectors, POINT, source.vectors, POINT)
    for k in range(RAY):
        copy_row(target.table, k, source.table, k)
    target.members[0] = source.members[0]
    for k in range(count - 1):
        target.members[k + 1] = source.members[k + 1]
        copy_row(target.vectors, BASIS + k, source.vectors, BASIS + k)
        copy_row(target.table, TRIANGLE + k, source.table, TRIANGLE + k)


@inlined
def _most_violated(columns: np.ndarray, demands: np.ndarray, vectors: np.ndarray, tolerance: float) -> int:
    worst, starts = splat(0.0), splat(0.0)
    for i in range(0, columns.shape[1], STRIP):
        shortfall = load(demands, NEED, i) - tolerance - margins(columns, i, vectors, POINT)
        violation = shortfall * load(demands, URGENCY, i)
        is_worse = violation > worst
        worst, starts = where(is_worse, violation, worst), where(is_worse, i, starts)
    top = largest(worst)
    return int(largest(where(worst == top, starts + load(POSITIONS, 0, 0), 0.0))) if top > 0 else -1


@inlined
def _tolerance(columns: np.ndarray, vectors: np.ndarray, table: np.ndarray, members: np.ndarray) -> float:
    """How far rounding can move the members' margins, or SLACK if that is more."""
    size = 0.0
    if 2 * table[SCALARS, DUAL] * table[SCALARS, LONGEST] + vectors[POINT, len(columns) - 1] ** 2 > _QUIET**2:
        for k in range(members[-1]):
            terms = 0.0
            for j in range(columns.shape[0]):
                terms += abs(columns[j, members[k]] * vectors[POINT, j])
            size = size if size > terms else terms
    return SLACK + _ROUNDING * size


@inlined
def _split_normal(vectors: np.ndarray, table: np.ndarray, rank: int, d: int) -> float:
    """Leave in STEP the part of a new normal at right angles to the members', and return its squared length.

    The other part becomes the next column of R, and in RAY a combination of the members' normals.
    """
    column = TRIANGLE + rank
    whole = square = dot(vectors, STEP, STEP)
    for repeat in range(3):
        for k in range(rank):
            table[RAY, k] = dot(vectors, BASIS + k, STEP)
            table[column, k] = table[RAY, k] + (table[column, k] if repeat else 0.0)
        if rank == d:
            square = 0.0
            break
        for k in range(rank):
            blend(vectors, STEP, 1.0, STEP, -table[RAY, k], BASIS + k)
        before, square = square, dot(vectors, STEP, STEP)
        if square >= 0.1 * before:  # else cancellation has left it short of a right angle
            break
    for k in range(rank - 1, -1, -1):
        rest = table[column, k]
        for later in range(rank - 1, k, -1):
            rest -= table[TRIANGLE + later, k] * table[RAY, later + 1]
        table[RAY, k + 1] = rest * (1 / table[TRIANGLE + k, k])
    return square if square > _DEPENDENT**2 * whole else 0.0


@inlined
def _remove(columns: np.ndarray, vectors: np.ndarray, table: np.ndarray, members: np.ndarray, leaving: int) -> None:
    d, count = columns.shape[0] - 1, members[-1] - 1
    members[-1] = count
    if leaving == 0:  # member 1 becomes the anchor: nₖ ← nₖ − yₖy₁n₁
        for k in range(1, count):
            table[TRIANGLE + k, 0] -= columns[d, members[k + 1]] * columns[d, members[1]] * table[TRIANGLE, 0]
    for k in range(leaving, count):
        members[k], table[ALPHA, k], table[LEVEL, k] = members[k + 1], table[ALPHA, k + 1], table[LEVEL, k + 1]
    first = leaving - 1 if leaving else 0
    for k in range(first, count - 1):
        copy_row(table, TRIANGLE + k, table, TRIANGLE + k + 1)
    for k in range(first, count - 1):
        cos, sin = table[TRIANGLE + k, k], table[TRIANGLE + k, k + 1]
        inverse = 1 / math.sqrt(cos * cos + sin * sin)
        cos, sin = cos * inverse, sin * inverse
        for column in range(TRIANGLE + k, TRIANGLE + count - 1):
            upper, lower = table[column, k], table[column, k + 1]
            table[column, k], table[column, k + 1] = cos * upper + sin * lower, cos * lower - sin * upper
        blend(vectors, SPARE, cos, BASIS + k, sin, BASIS + k + 1)
        blend(vectors, BASIS + k + 1, cos, BASIS + k + 1, -sin, BASIS + k)
        copy_row(vectors, BASIS + k, vectors, SPARE)


@helper
def _add(
    columns: np.ndarray,
    vectors: np.ndarray,
    table: np.ndarray,
    members: np.ndarray,
    row: int,
    need: float,
    limit: float,
) -> bool:
    """Make a violated row a member, removing those in its way. False if they conflict."""
    d, alpha, holds, length = columns.shape[0] - 1, 0.0, True, 0.0
    for j in range(d):
        length += columns[j, row] ** 2
    if length > table[SCALARS, LONGEST]:
        table[SCALARS, LONGEST] = length
    while members[-1]:
        count, anchor = members[-1], members[0]
        sign = columns[d, row] * columns[d, anchor]
        for j in range(d):
            vectors[STEP, j] = columns[j, row] - sign * columns[j, anchor]
        violation = need - sign * table[LEVEL, 0] - dot(vectors, STEP, POINT)
        square = _split_normal(vectors, table, count - 1, d)
        balance, noise = columns[d, row], 0.0
        for k in range(1, count):
            balance -= columns[d, members[k]] * table[RAY, k]
            noise += _DEPENDENT / 100 * abs(table[RAY, k])
        table[RAY, 0] = columns[d, anchor] * balance

        # The new multiplier grows until the row holds, or a member's multiplier reaches 0.
        step, leaving = violation / square if square else math.inf, -1
        for k in range(count):
            if table[RAY, k] > (0.0 if square else noise) and table[ALPHA, k] < step * table[RAY, k]:
                step, leaving = table[ALPHA, k] / table[RAY, k], k
        if step == math.inf:
            for k in range(count):
                table[ALPHA, k] = -table[RAY, k] if table[RAY, k] < -noise else 0.0
            alpha, holds = 1.0, False
            break
        for k in range(count):
            left = table[ALPHA, k] - step * table[RAY, k]
            table[ALPHA, k] = left if left > 0 and k != leaving else 0.0
        alpha += step
        table[SCALARS, DUAL] += step * (violation - 0.5 * step * square)
        if 2 * table[SCALARS, DUAL] > limit * limit:
            holds = False
            break
        if square:
            blend(vectors, POINT, 1.0, POINT, step, STEP)
        if leaving < 0:
            table[TRIANGLE + count - 1, count - 1] = length = math.sqrt(square)
            blend(vectors, BASIS + count - 1, 1 / length, STEP, 0.0, STEP)
            break
        _remove(columns, vectors, table, members, leaving)
    count = members[-1]
    members[count], table[ALPHA, count], table[LEVEL, count], members[-1] = row, alpha, need, count + 1
    rest = table[LEVEL, 0]
    for j in range(d):
        rest -= columns[j, members[0]] * vectors[POINT, j]
    vectors[POINT, d] = columns[d, members[0]] * rest
    return holds


@kernel
def satisfy(
    columns: np.ndarray, demands: np.ndarray, active: ActiveSet, limit: float, max_scans: int, halt: np.ndarray
) -> int:
    """Add violated rows until there is none, or until the members conflict: no ‖v‖ ≤ limit satisfies them all.

    The multipliers then prove the conflict, and the set is of no further use. Another thread may set `halt[0]`.
    """
    vectors, table, members = active
    for _ in range(max_scans):
        if halt[0]:
            break
        table[SCALARS, TOLERANCE] = tolerance = _tolerance(columns, vectors, table, members)
        if tolerance > _SWAMPED:
            return CONFLICT
        table[SCALARS, SCANS] += 1
        row = _most_violated(columns, demands, vectors, tolerance)
        if row < 0:
            return SATISFIED
        if not _add(columns, vectors, table, members, row, demands[NEED, row], limit):
            return CONFLICT
    return UNFINISHED
