"""Minimise ½‖v‖² subject to aᵢ·v + yᵢb ≥ needᵢ, over more rows than the active-set method should scan.

That method solves a working set of rows. A pass over all of them then finds those with the least surplus over their
need, which join the members as the next working set. The dual objective rises in every round, so the rounds end.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.active_set import ALPHA, CONFLICT, DUAL, SCALARS, SCANS, TOLERANCE
from . import active_set

_LEAST_ROWS, _ROWS_PER_COLUMN = 256, 4  # of a working set
_SAMPLE_ROWS = 8192  # a sample this large shows where to cut the surpluses, which saves a partition of them all


def working_size(n: int, d: int) -> int:
    return _LEAST_ROWS + _ROWS_PER_COLUMN * d + math.isqrt(n)


class Demands(NamedTuple):
    n: int
    d: int
    has_intercept: bool
    limit: float  # of ‖v‖
    read: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # some rows' signed columns, and their needs
    surplus: Callable[[np.ndarray], np.ndarray]  # every row's, at θ

    @property
    def size(self) -> int:
        return working_size(self.n, self.d)

    def spread_rows(self) -> np.ndarray:
        return np.arange(0, self.n, -(-self.n // self.size))


class Round(NamedTuple):
    theta: np.ndarray
    support: np.ndarray  # the members' rows
    alpha: np.ndarray  # their multipliers
    columns: np.ndarray  # and their signed columns
    least: float  # surplus of any row; −∞ if the members conflict
    is_met: bool  # every need, to within rounding
    rows_read: int  # in the working set

    @property
    def is_conflict(self) -> bool:
        return self.least == -math.inf


def nearest(surplus: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` least values are, or somewhat fewer of the least."""
    stride = surplus.size // _SAMPLE_ROWS
    near = np.arange(0)
    if stride > 1 and count < surplus.size // 2:
        rank = count // stride + 2
        near = np.flatnonzero(surplus <= np.partition(surplus[::stride], rank)[rank])
    if not near.size:
        near = np.arange(surplus.size)
    return near if near.size <= count else near[np.argpartition(surplus[near], count)[:count]]


def rounds(demands: Demands, working: np.ndarray, deadline: float = math.inf) -> Iterator[Round]:
    """Up to a solution, a conflict, or a round that rounding keeps from any gain."""
    active, dual = active_set.empty_set(demands.n, demands.d, demands.has_intercept), -math.inf
    _, table, members = active
    real = slice(0 if demands.has_intercept else 1, None)  # the members other than an anchor of zeros
    while True:
        columns, needs = demands.read(working)
        table[SCALARS, SCANS] = 0
        outcome, theta = active_set.solve(columns, needs, active, demands.limit, deadline)
        held = members[: members[-1]][real]
        support, alpha = working[held], table[ALPHA, : members[-1]][real].copy()
        surplus = np.array([-math.inf]) if outcome == CONFLICT else demands.surplus(theta)
        least = float(surplus.min())
        is_met = least >= -2 * table[SCALARS, TOLERANCE] and outcome != CONFLICT
        yield Round(theta, support, alpha, columns[:, held], least, is_met, int(table[SCALARS, SCANS]) * working.size)
        if is_met or outcome == CONFLICT or table[SCALARS, DUAL] <= dual:
            return
        dual, surplus[support] = table[SCALARS, DUAL], math.inf
        working = np.concatenate([support, nearest(surplus, min(demands.size, demands.n - support.size))])
        held[:] = np.arange(support.size)


def of_columns(columns: np.ndarray, needs: np.ndarray, has_intercept: bool, limit: float, units: np.ndarray) -> Demands:
    """Of signed columns that are at hand, with each coordinate divided by its unit."""

    def read(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        picked = active_set.new_columns(len(columns) - 1, rows.size)
        np.divide(columns.take(rows, axis=1), units[:, None], out=picked[:, : rows.size])
        return picked, needs[rows]

    def surplus(theta: np.ndarray) -> np.ndarray:
        return active_set.margins(columns, theta / units)[: needs.size] - needs

    return Demands(needs.size, len(columns) - 1, has_intercept, limit, read, surplus)


def shortest(demands: Demands, guess: np.ndarray, deadline: float = math.inf) -> np.ndarray | None:
    """The solution, if there is one, starting from the rows that are nearest to failing at a guess."""
    working = nearest(demands.surplus(guess), demands.size)
    return next((found.theta for found in rounds(demands, working, deadline) if found.is_met), None)
