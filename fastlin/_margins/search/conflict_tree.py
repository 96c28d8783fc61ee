"""The open nodes of the minimum-error search, shared out in rounds."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._design.tiles import new_state
from ..._kernels.sweep import WEIGHT
from ..._runtime.memory import aligned_zeros
from ..kernels.conflicts import TIE, Rows, Searcher, explore
from ..plane import active_set

NODE_WORK = 1 << 28  # a node that would cost more settles for the conflicts found by then
_SCANS_PER_COLUMN = 16  # that a node gets at any cost: enough for a few solves
_DEPTH = 512  # the most that a stack grows in one round
_MEMORY = 1 << 27  # bytes of open nodes, past which the tree rests


class Find(NamedTuple):
    """What one job of a round brings back."""

    objective: float
    theta: np.ndarray
    rows_read: int = 0


Job = Callable[[], Find]


def row_count(rows: Rows) -> int:
    return int(np.count_nonzero(rows.state[WEIGHT]))


def scan_cost(p: int, n: int) -> int:
    """The cost, in values scanned, of finding a violated row and making it a member."""
    return p * n + 2000 + 300 * min(p, n) + 12 * p * min(p, n)


def _node_scans(columns: np.ndarray) -> int:
    return max(NODE_WORK // scan_cost(*columns.shape), _SCANS_PER_COLUMN * min(columns.shape))


def has_slow_nodes(rows: Rows) -> bool:
    """Whether one node may keep a kernel busy for longer than a user would wait."""
    return _node_scans(rows.columns) * scan_cost(*rows.columns.shape) > NODE_WORK


class Tree:
    def __init__(self, rows: Rows, has_intercept: bool, halt: np.ndarray) -> None:
        self._rows, self._n, self._halt = rows, row_count(rows), halt
        self._new_set = partial(active_set.empty_set, self._n, len(rows.columns) - 1, has_intercept)
        self._empty = self._new_set()
        self._stacks = [(np.zeros((1, self._n), np.int8), np.zeros(1))]
        self._searchers: list[Searcher] = []
        self._unsettled = [math.inf]  # bounds of the nodes that rounding left open

    @property
    def is_exhausted(self) -> bool:
        return not any(bounds.size for _, bounds in self._stacks)

    @property
    def bound(self) -> float:
        """No model that the search has yet to see is better."""
        return float(min(*self._unsettled, *(bounds.min(initial=math.inf) for _, bounds in self._stacks)))

    def jobs(self, count: int, work: int, best: Find) -> list[Job]:
        """Deal the nodes out like cards, so that every job gets both deep and shallow ones."""
        nodes, bounds = (np.concatenate(parts) for parts in zip(*self._stacks, strict=True))
        order = np.argsort(np.count_nonzero(nodes, axis=1), kind="stable")
        order = order[bounds[order] < best.objective * (1 - TIE)]
        count = min(count, order.size)
        self._stacks = [(nodes[order[k::count]], bounds[order[k::count]]) for k in range(count)] or [
            (nodes[:0], bounds[:0])
        ]
        if nodes.size > _MEMORY:
            return []
        while len(self._searchers) < count:
            demands, point = new_state(3, self._n + 1), aligned_zeros(1, self._empty.vectors.shape[1])
            self._searchers.append(Searcher(demands, self._empty, self._new_set(), self._new_set(), point, self._halt))
        return [partial(self._explore, k, work, best) for k in range(count)]

    def _explore(self, k: int, work: int, best: Find) -> Find:
        (held, held_bounds), searcher, columns = self._stacks[k], self._searchers[k], self._rows.columns
        top, scan_work = len(held), scan_cost(*columns.shape)
        nodes, bounds = np.empty((top + min(_DEPTH, 2 + work // scan_work), self._n), np.int8), np.empty(top + _DEPTH)
        nodes[:top], bounds[:top] = held, held_bounds
        budgets = 1 + work // scan_work, _node_scans(columns)
        searcher.best[0, : len(columns)] = best.theta
        top, objective, unsettled, scans = explore(self._rows, nodes, bounds, top, searcher, best.objective, budgets)
        self._stacks[k] = nodes[:top], bounds[:top]
        if unsettled < math.inf:
            self._unsettled.append(unsettled)
        return Find(objective, searcher.best[0, : len(columns)].copy(), scans * self._n)
