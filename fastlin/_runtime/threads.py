"""Ways to share work that releases the GIL between the caller and helper threads, none of which it depends on."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from numbers import Integral
from typing import Any

from .blas import helpers_need_holds, serially
from .blas import serial_blas as serial_blas
from .jobs import Job, Pool, abandon

MAX_THREADS = 64
_PATIENCE = 50_000  # checks, about 0.1 ms: being woken from a sleep takes about as long

_helpers = Pool()


@cache
def _usable_cores() -> int:
    try:
        from joblib import cpu_count  # knows affinity masks and container quotas
    except RuntimeError:  # it cannot be imported once the main thread has ended
        return 1
    # joblib's workers are told their share of the cores through this variable.
    return min(cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS", MAX_THREADS)))


def thread_count(n_jobs: int | None) -> int:
    """None or −1 is every core that the process may use, −2 all but one, and so on."""
    if n_jobs is None:
        n_jobs = -1
    elif not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return max(1, min(n_jobs if n_jobs > 0 else _usable_cores() + 1 + n_jobs, MAX_THREADS))


def run_together(kernel: Callable[..., bool], workspaces: Sequence[Any], *arguments: Any, owner: Any) -> None:
    """Run a task loop on a thread for each workspace, the first on the caller's.

    Each call holds `owner`, which must keep alive all that the kernel reads by raw address. The calls share their work
    through a counter, so one that has not begun by the end is not needed.
    """
    if len(workspaces) == 1:
        kernel(workspaces[0], 0, *arguments)
        return
    jobs = [Job(kernel, (workspace, 0, *arguments), owner) for workspace in workspaces[1:]]
    try:
        _helpers.offer(jobs)
        is_done = kernel(workspaces[0], _PATIENCE, *arguments)
        for job in jobs:
            if not job.withdraw() and not is_done:
                job.answer()
    except BaseException:
        abandon(jobs)
        raise


def _for_helpers(function: Callable[..., Any]) -> Callable[..., Any]:
    return partial(serially, function) if helpers_need_holds() else function


def share_out(work: Callable[[Iterator[Any]], None], items: Iterable[Any], threads: int, n_threads: int) -> None:
    """Call `work` on `threads` threads, each with an iterator that takes the items which no other has taken."""
    waiting = deque(items)

    def take() -> Iterator[Any]:
        while True:
            try:
                item = waiting.popleft()
            except IndexError:
                return
            yield item

    def loop(queue: Iterator[Any], patience: int) -> bool:
        try:
            work(queue)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads find nothing left
        return False

    run_together(_for_helpers(loop), [take() for _ in range(max(1, min(threads, n_threads)))], owner=None)


def map_in_order(function: Callable[[Any], Any], items: Sequence[Any], n_threads: int) -> Iterator[Any]:
    """Like `map`, for NumPy work that releases the GIL. It runs only a few items ahead of its reader."""
    for first in range(0, len(items), n_threads):
        jobs = [Job(_for_helpers(function), (item,)) for item in items[first + 1 : first + n_threads]]
        try:
            _helpers.offer(jobs)
            yield function(items[first])
            for job in jobs:
                yield job.answer()
        finally:
            for job in jobs:
                job.withdraw()
