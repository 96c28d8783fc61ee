"""Minimise the weight of the rows that miss their target margin: annealing finds models, and a tree proves them.

The search runs in rounds of jobs, and jobs learn of each other's models only between rounds. Their sizes are counts of
work, never times. So the threads and the clock decide only whether the search ends early, and nothing that it finds.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from ..._design.tiles import new_state
from ..._kernels.sweep import TARGET, WEIGHT
from ..._penalties.constraints import InfeasibleError
from ..._runtime.long_calls import watched
from ..._runtime.threads import share_out
from ..._solvers.result import Limits, Progress
from ..kernels.conflicts import TIE, Rows
from ..plane import active_set
from ..plane.working_set import of_columns, shortest, working_size
from .annealing import Chain, survey_terrain
from .conflict_tree import Find, Job, Tree, has_slow_nodes, row_count
from .subset_bounds import Core, GroupBound

# Work is counted in values scanned, some 15 to a nanosecond.
_FIRST_WORK, _MOST_WORK = 1 << 21, 1 << 28
_FIRST_SCANS = 1024  # the least work of the first annealing
_TINY = 50  # rows that the tree tries alone first
_SEARCHERS, _CHAINS = 8, 2
_PROVABLE_ERRORS = 250  # with more, a proof is unlikely and annealing gets most of the time
_TALL = 8  # working sets' worth of rows, past which the tree searches a core of them
_LEAST_RECHECKS, _RECHECK_SHARE = 4, 4  # rounds without the allowance: these, and one for every so many with it
_HOPEFUL_SHARE, _HOPEFUL_TURNS = 0.03, 24  # annealing leaves some errors even in tall data that has next to none


def feasible_model(rows: Rows, has_intercept: bool) -> np.ndarray:
    needs, p = rows.state[TARGET, : row_count(rows)] - rows.allowance, len(rows.columns)
    theta = shortest(of_columns(rows.columns, needs, has_intercept, rows.limit, np.ones(p)), np.zeros(p))
    if theta is None:
        raise InfeasibleError(
            f"No model keeps every row's violation within max_violation={rows.allowance:g}. Raise it: "
            "any value of 1 or more can be met."
        )
    return theta


def _run_jobs(jobs: list[Job], deadline: float, n_threads: int) -> list[Find]:
    """The finds, in order, of the jobs that began before the deadline."""
    finds: dict[int, Find] = {}

    def work(queue: Iterator[tuple[int, Job]]) -> None:
        finds.update((k, job()) for k, job in queue if time.perf_counter() < deadline)

    share_out(work, enumerate(jobs), len(jobs), n_threads)
    return [finds[k] for k in sorted(finds)]


def _under_watch(run: Callable[[], list[Find]], deadline: float, halt: np.ndarray) -> list[Find]:
    """Run on another thread, so that this one can halt the kernels at the deadline or at Ctrl-C."""
    halt[0] = False
    return watched(run, deadline, partial(halt.fill, True))


class Search:
    """`progress` holds the best θ and the bound, with weights that sum to 1."""

    def __init__(self, rows: Rows, zero_model: np.ndarray, has_intercept: bool, n_threads: int, tol: float) -> None:
        """`zero_model` is the θ whose scores are all 0."""
        self._rows, self._has_intercept, self._n_threads, self._n = rows, has_intercept, n_threads, row_count(rows)
        self._feasible, self._rows_read = zero_model if rows.allowance >= 1 else feasible_model(rows, has_intercept), 0
        self._zero_model = zero_model
        self._halt = halt = np.zeros(1, bool)
        self._is_tall = self._n > _TALL * working_size(self._n, len(rows.columns) - 1)
        self._tree = Core(rows, has_intercept, halt) if self._is_tall else Tree(rows, has_intercept, halt)
        self._groups = GroupBound(rows, has_intercept, halt)
        negative, positive = np.bincount(rows.columns[-1] > 0, rows.state[WEIGHT]).tolist()
        constant = min(negative, positive)
        self.progress = Progress(
            zero_model, constant, constant, Limits(tol, 1 << 62), lambda: self._rows_read / self._n
        )
        if has_intercept and rows.allowance >= 2:
            self.progress.theta = np.append(zero_model[:-1], 1.0 if positive >= negative else -1.0)
        else:
            self.progress.move_to(self._feasible, 1.0)
        self.progress.record()
        self._plan, self._deadline = self._rounds(), math.inf

    @property
    def is_over(self) -> bool:
        return self._tree.is_exhausted or self.progress.is_certified

    def run(self, pause: float, deadline: float, report: Callable[[Progress], None]) -> None:
        """Return after the round that passes `pause`, ready to go on; or cut a round short at the deadline."""
        progress, needs_watch = self.progress, has_slow_nodes(self._rows)
        self._deadline = deadline
        for jobs in self._plan:
            # The first round always runs, so that there is a model worth returning.
            limit = deadline if progress.iterations else math.inf
            run = partial(_run_jobs, jobs, limit, self._n_threads)
            for find in _under_watch(run, limit, self._halt) if needs_watch else run():
                self._offer(find)
            progress.raise_bound(min(progress.objective, max(self._tree.bound, self._groups.bound)))
            progress.record()
            report(progress)
            if self.is_over or time.perf_counter() >= pause:
                return

    def loses_to_allowance(self, deadline: float) -> bool:
        """Whether a finished search would have done better without one. Its model need not touch the allowance.

        A better model is found far sooner than it is ruled out, so this takes only a share of the rounds again.
        """
        progress = self.progress
        if self._rows.allowance == math.inf or not progress.objective or not self.is_over:
            return False
        rows = self._rows._replace(allowance=math.inf)
        freed = Search(rows, self._zero_model, self._has_intercept, self._n_threads, progress.tol)
        freed._offer(Find(progress.objective, progress.theta))
        for _ in range(_LEAST_RECHECKS + progress.iterations // _RECHECK_SHARE):
            freed.run(0.0, deadline, lambda _: None)
            if is_better := freed.progress.objective < progress.objective * (1 - TIE):
                break
            if freed.is_over or time.perf_counter() >= deadline:
                break
        return is_better

    def _offer(self, find: Find) -> None:
        self._rows_read += find.rows_read
        if find.objective < self.progress.objective * (1 - TIE):
            self.progress.move_to(find.theta, find.objective)

    def _rounds(self) -> Iterator[list[Job]]:
        progress, tree, work = self.progress, self._tree, _FIRST_WORK
        if self._n <= _TINY:
            yield tree.jobs(1, work, Find(progress.objective, progress.theta))
        terrain = survey_terrain(self._rows, self._feasible, self._has_intercept, self._n_threads, self._deadline)
        self._offer(Find(terrain.lost, terrain.start))
        chains = [Chain(self._rows, terrain, seed) for seed in range(_CHAINS)]
        work = max(work, min(self._rows.columns.size * _FIRST_SCANS, _MOST_WORK))
        yield [chain.job(work, progress.objective) for chain in chains]
        for turn in itertools.count(1):
            best, work = Find(progress.objective, progress.theta), min(work + work // 2, _MOST_WORK)
            may_be_clean = self._is_tall and turn <= _HOPEFUL_TURNS and best.objective < _HOPEFUL_SHARE
            if best.objective * self._n <= _PROVABLE_ERRORS or may_be_clean:
                annealing = (
                    [] if turn % 2 and not self._is_tall else [chains[turn // 2 % _CHAINS].job(work, best.objective)]
                )
                yield annealing + tree.jobs(min(2 * turn, _SEARCHERS), work, best)
            elif turn % 4:
                yield [chain.job(work, best.objective) for chain in chains]
            else:
                yield [self._groups.job(work), *tree.jobs(1, work, best)]


@cache
def compile_kernels() -> None:
    """Run every kernel once, so that compiling takes nothing from a time limit."""
    state = new_state(2, 3)
    state[TARGET, :2], state[WEIGHT, :2] = 1.0, 0.5
    rows = Rows(active_set.signed_columns(np.eye(2).__getitem__, np.array([-1.0, 1.0]), 2), state, 1.0, 2.0)
    start = Find(1.0, feasible_model(rows, True))
    Tree(rows, True, np.zeros(1, bool)).jobs(1, 1, start)[0]()
    Chain(rows, survey_terrain(rows, start.theta, True), 0).job(1, start.objective)()
