"""Branch and bound for the least weight of rows that miss their target margin.

A node says of each row whether it is kept, dropped or still free. A conflict is a few rows that cannot all reach
their targets, so one of its free rows must go. Each conflict is charged the least weight that its free rows have
left, and the charges add up to a bound.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.jit import helper, inlined, kernel
from ..._kernels.simd import STRIP, load, splat, total, where
from ..._kernels.sweep import TARGET, WEIGHT
from .active_set import (
    ALPHA,
    CONFLICT,
    LEVEL,
    NEED,
    POINT,
    SATISFIED,
    SCALARS,
    SCANS,
    TOLERANCE,
    URGENCY,
    ActiveSet,
    copy_active_set,
    margins,
    satisfy,
)
from .short_vectors import copy_row

FREE, KEPT, DROPPED = range(3)
UNCHARGED = 2  # the third row of `demands`: what is left of each free row's weight
TIE = 1e-12  # sums of weights this close, relatively, are equal
_FIRM = 1e30  # the urgency of a need that is not in question: with those added first, conflicts have few free rows


class Rows(NamedTuple):
    """Row i is satisfied when aᵢ·v + yᵢb ≥ targetᵢ, and may fall short by `allowance` at most. ‖v‖ ≤ limit."""

    columns: np.ndarray  # (aᵢ, yᵢ) in column i, then zeros up to a whole strip
    state: np.ndarray  # TARGET and WEIGHT
    limit: float
    allowance: float


class Searcher(NamedTuple):
    """One search's buffers."""

    demands: np.ndarray
    empty: ActiveSet
    firm: ActiveSet  # the solution for a node's kept rows
    active: ActiveSet
    best: np.ndarray  # the best θ known, in row 0
    halt: np.ndarray  # a flag that ends the search, with every bound still true


@helper
def lost_weight(columns: np.ndarray, state: np.ndarray, points: np.ndarray, k: int, tolerance: float) -> float:
    """The objective at points[k]."""
    lost = splat(0.0)
    for i in range(0, columns.shape[1], STRIP):
        misses = margins(columns, i, points, k) < load(state, TARGET, i) - tolerance
        lost += where(misses, load(state, WEIGHT, i), 0.0)
    return total(lost)


@inlined
def _charge(rows: Rows, node: np.ndarray, demands: np.ndarray, active: ActiveSet) -> tuple[float, int]:
    """Charge a conflict and set its spent rows aside. Returns the charge and how many free rows open `members`."""
    _, table, members = active
    charge, free = math.inf, 0
    for k in range(members[-1]):
        row = members[k]
        if table[ALPHA, k] > 0 and demands[UNCHARGED, row] > 0 and table[LEVEL, k] == rows.state[TARGET, row]:
            members[free] = row
            free += 1
            charge = charge if charge < demands[UNCHARGED, row] else demands[UNCHARGED, row]
    for k in range(free):
        row = members[k]
        demands[UNCHARGED, row] -= charge
        if demands[UNCHARGED, row] <= TIE * charge:
            demands[UNCHARGED, row], demands[URGENCY, row] = 0.0, _FIRM
            demands[NEED, row] = rows.state[TARGET, row] - rows.allowance
    if free == 1:
        node[members[0]] = DROPPED
    return charge, free


@inlined
def _shortfall(rows: Rows, row: int, searcher: Searcher) -> float:
    """How far a row misses its target at the best model and at the kept rows' own, together."""
    shortfall = 2 * rows.state[TARGET, row]
    for j in range(rows.columns.shape[0]):
        shortfall -= rows.columns[j, row] * (searcher.best[0, j] + searcher.firm.vectors[POINT, j])
    return shortfall


@inlined
def _evaluate(
    rows: Rows, node: np.ndarray, searcher: Searcher, best: float, max_scans: int
) -> tuple[float, float, int, int]:
    """A node's bound, the best objective so far, the row to branch on (−1 if none), and the scans made."""
    columns, state, limit, allowance = rows
    demands, empty, firm, active, _, halt = searcher
    bound, branch, best_score = 0.0, -1, -math.inf
    for i in range(node.size):
        demands[NEED, i] = state[TARGET, i] - (0.0 if node[i] == KEPT else allowance)
        demands[URGENCY, i] = _FIRM
        demands[UNCHARGED, i] = state[WEIGHT, i] if node[i] == FREE else 0.0
        bound += state[WEIGHT, i] if node[i] == DROPPED else 0.0
    copy_active_set(firm, empty)
    outcome = satisfy(columns, demands, firm, limit, max_scans, halt)
    scans = int(firm.table[SCALARS, SCANS])
    if outcome == CONFLICT:
        return math.inf, best, branch, scans
    firm.table[SCALARS, SCANS] = 0.0
    for i in range(node.size):
        if node[i] == FREE:
            demands[NEED, i], demands[URGENCY, i], branch = state[TARGET, i], 1.0, i

    while bound < best * (1 - TIE):
        copy_active_set(active, firm)
        outcome = satisfy(columns, demands, active, limit, max_scans - scans, halt)
        scans += int(active.table[SCALARS, SCANS])
        if outcome == SATISFIED:
            lost = lost_weight(columns, state, active.vectors, POINT, active.table[SCALARS, TOLERANCE])
            if lost < best * (1 - TIE):
                best = lost
                copy_row(searcher.best, 0, active.vectors, POINT)
        if outcome != CONFLICT:
            break
        charge, free = _charge(rows, node, demands, active)
        bound += charge
        # To keep a row that good models miss by far is soon refuted, and the sooner in a small conflict.
        for k in range(free if free > 1 else 0):
            score = _shortfall(rows, active.members[k], searcher) / free
            if score > best_score:
                branch, best_score = active.members[k], score
    return bound, best, branch, scans


@kernel
def explore(
    rows: Rows,
    nodes: np.ndarray,
    bounds: np.ndarray,
    top: int,
    searcher: Searcher,
    best: float,
    budgets: tuple[int, int],
) -> tuple[int, float, float, int]:
    """Search depth first from a stack of `top` nodes, within budgets of scans in all and for one node.

    Returns the new `top`, the best objective, the least bound of any node that could not be settled, and the scans.
    """
    scans, unsettled = 0, math.inf
    while 0 < top < len(nodes) and scans < budgets[0] and not searcher.halt[0]:
        top -= 1
        if bounds[top] >= best * (1 - TIE):
            continue
        node = nodes[top]
        bound, best, branch, used = _evaluate(rows, node, searcher, best, budgets[1])
        scans += used
        room = best * (1 - TIE) - bound
        if room <= 0:
            continue
        bound = bound if bound > bounds[top] else bounds[top]
        if branch < 0:
            unsettled = unsettled if unsettled < bound else bound
            continue
        for i in range(node.size):
            if node[i] == FREE and searcher.demands[UNCHARGED, i] >= room:  # no better model can drop this row
                node[i] = KEPT
            nodes[top + 1, i] = node[i]
        bounds[top] = bounds[top + 1] = bound
        if node[branch] == FREE:
            node[branch], nodes[top + 1, branch] = KEPT, DROPPED
            top += 1
        top += 1
    return top, best, unsettled, scans
