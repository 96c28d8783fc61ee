"""The open nodes of the minimum-error search, shared out in rounds, and a bound for problems too large to search."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._design.dense import aligned_zeros, new_state
from .._kernels.conflicts import TIE, Rows, Searcher, explore
from .._kernels.sweep import WEIGHT
from . import active_set

_SCAN_OVERHEAD = 3000  # a step of the active set costs about as much as scanning this many values
_NODE_WORK = 1 << 28  # a node that would cost more settles for the conflicts found by then
_DEPTH = 512  # the most that a stack grows in one round
_MEMORY = 1 << 27  # bytes of open nodes, past which the tree rests
_FIRST_GROUP = 48  # rows


class Find(NamedTuple):
    """What one job of a round brings back."""

    objective: float
    theta: np.ndarray
    rows_read: int


Job = Callable[[], Find]


def row_count(rows: Rows) -> int:
    return int(np.count_nonzero(rows.state[WEIGHT]))


class Tree:
    def __init__(self, rows: Rows, has_intercept: bool) -> None:
        self._rows, self._n, self._has_intercept = rows, row_count(rows), has_intercept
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

    def jobs(self, count: int, work: int, best: float) -> list[Job]:
        """Deal the nodes out like cards, so that every job gets both deep and shallow ones."""
        nodes, bounds = (np.concatenate(parts) for parts in zip(*self._stacks, strict=True))
        order = np.argsort(np.count_nonzero(nodes, axis=1), kind="stable")
        order = order[bounds[order] < best * (1 - TIE)]
        count = min(count, order.size)
        self._stacks = [(nodes[order[k::count]], bounds[order[k::count]]) for k in range(count)] or [
            (nodes[:0], bounds[:0])
        ]
        if nodes.size > _MEMORY:
            return []
        while len(self._searchers) < count:
            sets = [active_set.empty_set(self._n, len(self._rows.columns) - 1, self._has_intercept) for _ in range(3)]
            best_point = aligned_zeros(1, sets[0].vectors.shape[1])
            self._searchers.append(Searcher(new_state(3, self._n + 1), sets[0], sets[1], sets[2], best_point))
        return [partial(self._explore, k, work, best) for k in range(count)]

    def _explore(self, k: int, work: int, best: float) -> Find:
        (held, held_bounds), searcher, columns = self._stacks[k], self._searchers[k], self._rows.columns
        top, scan_work = len(held), columns.size + _SCAN_OVERHEAD
        nodes, bounds = np.empty((top + min(_DEPTH, 2 + work // scan_work), self._n), np.int8), np.empty(top + _DEPTH)
        nodes[:top], bounds[:top] = held, held_bounds
        budgets = 1 + work // scan_work, max(_NODE_WORK // scan_work, 8 * min(columns.shape))
        top, best, unsettled, scans = explore(self._rows, nodes, bounds, top, searcher, best, budgets)
        self._stacks[k] = nodes[:top], bounds[:top]
        if unsettled < math.inf:
            self._unsettled.append(unsettled)
        return Find(best, searcher.best[0, : len(columns)].copy(), scans * self._n)


class GroupBound:
    """Split the rows into groups: no one model does better on all of them than each group's own best model.

    Each pass over the rows takes larger groups, which overfit less and cost more.
    """

    def __init__(self, rows: Rows, has_intercept: bool) -> None:
        self._rows, self._has_intercept, self.bound = rows, has_intercept, 0.0
        self._steps = self._passes()

    def job(self, work: int) -> Job:
        def run() -> Find:
            done = rows_read = 0
            while done < work:
                read, size = next(self._steps)
                rows_read += read
                done += read * len(self._rows.columns) + read // size * _SCAN_OVERHEAD + 1000 * _SCAN_OVERHEAD
            return Find(math.inf, np.empty(0), rows_read)

        return run

    def _passes(self) -> Iterator[tuple[int, int]]:
        """Yields the rows read and the size of the group, after each bit of work."""
        rows, n, size = self._rows, row_count(self._rows), _FIRST_GROUP
        shuffled = np.random.default_rng(0).permutation(n)
        while True:
            proven = 0.0
            for group in np.array_split(shuffled, -(-n // size)):
                columns, state = new_state(len(rows.columns), group.size + 1), new_state(2, group.size + 1)
                columns[:, : group.size], state[:, : group.size] = rows.columns[:, group], rows.state[:, group]
                tree, best = Tree(rows._replace(columns=columns, state=state), self._has_intercept), math.inf
                while jobs := tree.jobs(1, _NODE_WORK // 8, best):
                    best, _, rows_read = jobs[0]()
                    yield rows_read, group.size
                proven += min(best, tree.bound)
                self.bound = max(self.bound, proven)
            size += size // 3
