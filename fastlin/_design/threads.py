"""Threads: a pool for kernels that release the GIL, and a guard that holds BLAS at one thread."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from numbers import Integral
from typing import Any

from threadpoolctl import ThreadpoolController

MAX_THREADS = 64
_SMALL_MATRIX = 60  # BLAS starts no threads for fewer rows and columns
_PATIENCE = 50_000  # checks, about 0.1 ms: being woken from a sleep takes about as long


class _Shared:
    def __init__(self) -> None:
        self.pool = cache(lambda helpers: ThreadPoolExecutor(helpers, thread_name_prefix="fastlin"))
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_keeper = ThreadPoolExecutor(1, thread_name_prefix="fastlin-blas")
        self.blas_limit = ExitStack()


_shared = _Shared()


def _start_afresh() -> None:
    """A forked child has none of its parent's threads."""
    global _shared
    _shared.blas_limit.close()
    _shared = _Shared()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@cache
def _usable_cores() -> int:
    from joblib import cpu_count  # knows affinity masks and container quotas

    # joblib's workers are told their share of the cores through this variable.
    return min(cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS", MAX_THREADS)))


def thread_count(n_jobs: int | None) -> int:
    """None or −1 is every core that the process may use, −2 all but one, and so on."""
    if n_jobs is None:
        n_jobs = -1
    elif not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return max(1, min(n_jobs if n_jobs > 0 else _usable_cores() + 1 + n_jobs, MAX_THREADS))


def run_together(kernel: Callable[..., bool], workspaces: Sequence[Any], n_threads: int, *arguments: Any) -> None:
    """Run a task loop on a thread for each workspace, the first on the caller's.

    The calls share their work through a counter, so one that has not begun by the end is not needed.
    """
    helpers = [_shared.pool(n_threads - 1).submit(kernel, workspace, 0, *arguments) for workspace in workspaces[1:]]
    is_done = False
    try:
        is_done = kernel(workspaces[0], _PATIENCE, *arguments)
    finally:  # even after Ctrl-C: the helpers read by raw address what the caller could otherwise free
        for helper in () if is_done else helpers:
            if not helper.cancel():
                helper.result()


def share_out(work: Callable[[Iterator[Any]], None], items: Iterable[Any], threads: int, n_threads: int) -> None:
    """Call `work` on `threads` threads, with one iterator that hands each item to the first to ask."""

    def loop(queue: Iterator[Any], patience: int) -> bool:
        try:
            work(queue)
        finally:
            list(queue)  # after an error or Ctrl-C, the other threads find nothing left
        return False

    run_together(loop, [iter(list(items))] * max(1, min(threads, n_threads)), n_threads)


def map_in_order(function: Callable[[Any], Any], items: Sequence[Any], n_threads: int) -> Iterator[Any]:
    """Like `map`, for NumPy work that releases the GIL. It runs only a few items ahead of its reader."""
    for first in range(0, len(items), n_threads):
        helpers = [_shared.pool(n_threads - 1).submit(function, item) for item in items[first + 1 : first + n_threads]]
        yield function(items[first])
        yield from (helper.result() for helper in helpers)


@cache
def _blas_libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def serial_blas(dimension: int) -> AbstractContextManager[None]:
    """Hold BLAS at one thread for work on matrices this large.

    Its bits depend on its thread count, and its idle threads spin against ours.
    """
    return _blas_guard() if dimension > _SMALL_MATRIX else nullcontext()


@contextmanager
def _blas_guard() -> Iterator[None]:
    # A process-wide limit can be lifted only by the thread that set it, so one keeper does both for all fits.
    shared, limit = _shared, partial(_blas_libraries().limit, limits=1)
    try:
        with shared.lock:
            shared.blas_holders += 1
            if shared.blas_holders == 1:
                shared.blas_keeper.submit(lambda: shared.blas_limit.enter_context(limit())).result()
        with limit():  # for libraries whose limit is per thread
            yield
    finally:
        with shared.lock:
            shared.blas_holders -= 1
            if shared.blas_holders == 0:
                shared.blas_keeper.submit(shared.blas_limit.close).result()
