"""The open nodes of the minimum-error search, shared out in rounds, and a bound for problems too large to search."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._design.dense import new_state
from .._design.memory import aligned_zeros
from .._kernels.conflicts import TIE, Rows, Searcher, explore
from .._kernels.sweep import WEIGHT
from . import active_set

_JOB_OVERHEAD = 3_000_000  # the Python around a job costs about as much as scanning this many values
_NODE_WORK = 1 << 28  # a node that would cost more settles for the conflicts found by then
_DEPTH = 512  # the most that a stack grows in one round
_MEMORY = 1 << 27  # bytes of open nodes, past which the tree rests
_FIRST_GROUP = 40  # rows, besides the two for each column that a plane can separate by chance


class Find(NamedTuple):
    """What one job of a round brings back."""

    objective: float
    theta: np.ndarray
    rows_read: int = 0


Job = Callable[[], Find]


def row_count(rows: Rows) -> int:
    return int(np.count_nonzero(rows.state[WEIGHT]))


def _scan_work(p: int, n: int) -> int:
    """The cost, in values scanned, of finding a violated row and making it a member."""
    return p * n + 2000 + 300 * min(p, n) + 12 * p * min(p, n)


def _node_scans(columns: np.ndarray) -> int:
    return max(_NODE_WORK // _scan_work(*columns.shape), 4 * min(columns.shape))


def has_slow_nodes(rows: Rows) -> bool:
    """Whether one node may keep a kernel busy for longer than a user would wait."""
    return _node_scans(rows.columns) * _scan_work(*rows.columns.shape) > _NODE_WORK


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
        top, scan_work = len(held), _scan_work(*columns.shape)
        nodes, bounds = np.empty((top + min(_DEPTH, 2 + work // scan_work), self._n), np.int8), np.empty(top + _DEPTH)
        nodes[:top], bounds[:top] = held, held_bounds
        budgets = 1 + work // scan_work, _node_scans(columns)
        searcher.best[0, : len(columns)] = best.theta
        top, objective, unsettled, scans = explore(self._rows, nodes, bounds, top, searcher, best.objective, budgets)
        self._stacks[k] = nodes[:top], bounds[:top]
        if unsettled < math.inf:
            self._unsettled.append(unsettled)
        return Find(objective, searcher.best[0, : len(columns)].copy(), scans * self._n)


class GroupBound:
    """Split the rows into groups: no one model does better on all of them than each group's own best model.

    Each pass over the rows takes larger groups, which overfit less and cost more.
    """

    def __init__(self, rows: Rows, has_intercept: bool, halt: np.ndarray) -> None:
        self._rows, self._has_intercept, self._halt, self.bound = rows, has_intercept, halt, 0.0
        self._steps = self._passes()

    def job(self, work: int) -> Job:
        def run() -> Find:
            done = rows_read = 0
            while done < work:
                read, size = next(self._steps)
                rows_read += read
                done += read // size * _scan_work(len(self._rows.columns), size) + _JOB_OVERHEAD
            return Find(math.inf, np.empty(0), rows_read)

        return run

    def _passes(self) -> Iterator[tuple[int, int]]:
        """Yields the rows read and the size of the group, after each bit of work."""
        rows, n, size = self._rows, row_count(self._rows), _FIRST_GROUP + 2 * len(self._rows.columns)
        shuffled = np.random.default_rng(0).permutation(n)
        while True:
            proven = 0.0
            for group in np.array_split(shuffled, -(-n // size)):
                columns, state = new_state(len(rows.columns), group.size + 1), new_state(2, group.size + 1)
                columns[:, : group.size], state[:, : group.size] = rows.columns[:, group], rows.state[:, group]
                tree = Tree(rows._replace(columns=columns, state=state), self._has_intercept, self._halt)
                best = Find(math.inf, np.zeros(len(columns)))
                while jobs := tree.jobs(1, _NODE_WORK // 8, best):
                    best = jobs[0]()
                    yield best.rows_read, group.size
                proven += min(best.objective, tree.bound)
                self.bound = max(self.bound, proven)
            size += size // 3
