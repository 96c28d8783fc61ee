"""Bounds for minimum-error problems that are too large to search whole, from searches of some of their rows."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from ..._design.tiles import new_state
from ..._kernels.sweep import TARGET, WEIGHT
from ..kernels.active_set import SLACK
from ..kernels.conflicts import TIE, Rows
from ..plane.active_set import margins, new_columns
from ..plane.working_set import nearest, working_size
from .conflict_tree import NODE_WORK, Find, Job, Tree, row_count, scan_cost

_JOB_OVERHEAD = 3_000_000  # the Python around a job costs about as much as scanning this many values
_FIRST_GROUP = 40  # rows, besides the two for each column that a plane can separate by chance
_NOTHING = Find(math.inf, np.empty(0))

_Step = tuple[int, int]  # the work done, and the rows read


class _SubsetSearch:
    """Long work that goes on, job by job, from where it stopped."""

    _steps: Iterator[_Step]

    def __init__(self, rows: Rows, has_intercept: bool, halt: np.ndarray) -> None:
        self._rows, self._n, self._has_intercept, self._halt = rows, row_count(rows), has_intercept, halt
        self._best, self.bound, self.is_exhausted = _NOTHING, 0.0, False

    def _advance(self, work: int) -> Find:
        rows_read = 0
        for done, read in self._steps:
            work, rows_read = work - done, rows_read + read
            if work <= 0:
                break
        else:
            self.is_exhausted = True
        return self._best._replace(rows_read=rows_read)

    def _search(self, picked: np.ndarray, best: Find, proven: float) -> Generator[_Step, None, tuple[Find, float]]:
        """The best model of some rows, and its bound. `proven` is a bound on the others."""
        rows, p = self._rows, len(self._rows.columns)
        columns, state = new_columns(p - 1, picked.size), new_state(2, picked.size + 1)
        columns[:, : picked.size], state[:, : picked.size] = rows.columns[:, picked], rows.state[:, picked]
        tree = Tree(rows._replace(columns=columns, state=state), self._has_intercept, self._halt)
        while jobs := tree.jobs(1, NODE_WORK // 8, best):
            best = jobs[0]()
            self.bound = max(self.bound, proven + min(best.objective, tree.bound))
            yield best.rows_read // picked.size * scan_cost(p, picked.size) + _JOB_OVERHEAD, best.rows_read
        return best, min(best.objective, tree.bound)


class GroupBound(_SubsetSearch):
    """Split the rows into groups: no one model does better on all of them than each group's own best model.

    Each pass over the rows takes larger groups, which overfit less and cost more.
    """

    def __init__(self, rows: Rows, has_intercept: bool, halt: np.ndarray) -> None:
        super().__init__(rows, has_intercept, halt)
        self._steps = self._passes()

    def job(self, work: int) -> Job:
        return lambda: self._advance(work)

    def _passes(self) -> Iterator[_Step]:
        n, p = self._n, len(self._rows.columns)
        shuffled, size = np.random.default_rng(0).permutation(n), _FIRST_GROUP + 2 * p
        while True:
            proven, count = 0.0, -(-n // size)
            for k in range(count):
                _, bound = yield from self._search(shuffled[k::count], Find(math.inf, np.zeros(p)), proven)
                proven += bound
            size += size // 3


class Core(_SubsetSearch):
    """Search only the rows that good models miss or nearly miss, and add those that the best model for them misses.

    Once there is none to add, that model is the best for all rows. This stands in for a `Tree` of many rows.
    """

    def __init__(self, rows: Rows, has_intercept: bool, halt: np.ndarray) -> None:
        super().__init__(rows, has_intercept, halt)
        self._steps = self._growth()

    def jobs(self, count: int, work: int, best: Find) -> list[Job]:
        self._best = best
        return [lambda: self._advance(work)]

    def _surplus(self, theta: np.ndarray) -> np.ndarray:
        return (margins(self._rows.columns, theta) - self._rows.state[TARGET])[: self._n]

    def _growth(self) -> Iterator[_Step]:
        rows, size = self._rows, working_size(self._n, len(self._rows.columns) - 1)
        surplus = self._surplus(self._best.theta)
        core = np.union1d(nearest(surplus, size // 4), nearest(np.abs(surplus), size // 2))
        while True:
            cutoff = self._best
            found, _ = yield from self._search(core, cutoff, 0.0)
            if found.objective >= cutoff.objective * (1 - TIE):
                return
            surplus = self._surplus(found.theta)
            surplus[core] = math.inf
            lost = found.objective + float(rows.state[WEIGHT, : self._n].sum(where=surplus < -SLACK))
            if lost < self._best.objective and surplus.min() >= -SLACK - rows.allowance:
                self._best = Find(lost, found.theta)
            if surplus.min() >= -SLACK:
                return
            core = np.union1d(core, nearest(surplus, size // 2))
            yield 4 * rows.columns.size, self._n
