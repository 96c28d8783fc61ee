"""Hold BLAS at one thread, since its bits depend on its thread count and its idle threads spin against ours.

Most libraries have one count for the process. It is 1 while any hold lasts, and then what someone else last made it.
Some have a count for each thread, which each hold sets and puts back for itself.
"""

import io
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import LibController, ThreadpoolController

from .jobs import Answer, Job, Pool, after_fork

_SMALL_MATRIX = 60  # BLAS starts no threads for fewer rows and columns, but for an SVD: see `interruptible`

Counts = dict[LibController, int]


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # it may bring a BLAS of its own, and only those that are loaded are found

    return ThreadpoolController().select(user_api="blas")


def _parallel_libraries() -> Counts:
    return {library: count for library in _controller().lib_controllers if (count := library.num_threads or 1) != 1}


def _set_counts(counts: Counts) -> None:
    for library, count in counts.items():
        # From version 3.8, the public method does nothing while another thread holds a limit.
        getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


class _ProcessLimit:
    """One keeper thread makes the changes: no Ctrl-C reaches it, and only the thread that set a limit can lift it."""

    def __init__(self) -> None:
        self.holds: set[object] = set()
        self._is_set = False
        self._to_restore: Counts = {}
        self._limit: ExitStack | None = None  # while it lasts, threadpoolctl lets no other thread set one
        self._keeper, self._lock = Pool(), threading.RLock()
        after_fork(self._drop_holds)

    def add(self, hold: object) -> None:
        self.holds.add(hold)
        if _parallel_libraries() or not self._is_set:
            self._ask_keeper()

    def remove(self, hold: object) -> None:
        self.holds.discard(hold)
        if not self.holds:
            self._ask_keeper()

    def _ask_keeper(self) -> None:
        job = Job(self._settle)
        if self._keeper.offer([job]):
            job.let_begin()
        job.answer()

    def _settle(self) -> None:
        """Make the counts suit the holds. After a run that was cut short, another puts all right."""
        with self._lock:
            self._is_set = False  # before the holds are read, so that a new one is either seen here or asks again
            is_keeper, parallel = threading.get_ident() in self._keeper.threads, _parallel_libraries()
            self._to_restore |= parallel
            if self.holds:
                _set_counts(dict.fromkeys(parallel, 1))
                if is_keeper and self._limit is None:
                    self._limit = ExitStack()
                    self._limit.enter_context(_controller().limit(limits=1))
                self._is_set = True
            else:
                if is_keeper and self._limit is not None:
                    self._limit.close()
                    self._limit = None
                _set_counts(self._to_restore)
                self._to_restore = {}

    def _drop_holds(self) -> None:
        if self._limit is not None:  # the keeper is not here to lift it
            for library in _controller().lib_controllers:
                if hasattr(library, "clear_controlling_thread"):
                    library.clear_controlling_thread(force=True)
        _set_counts(self._to_restore)
        self.holds, self._is_set, self._to_restore, self._limit, self._lock = set(), False, {}, None, threading.RLock()


_process = _ProcessLimit()


def _holding() -> Generator[None, None, None]:
    hold, own_counts = object(), Counts()
    try:
        try:
            _process.add(hold)
            own_counts = _parallel_libraries()  # those that the keeper's change did not reach
            _set_counts(dict.fromkeys(own_counts, 1))
            yield
        finally:
            _let_go(hold, own_counts)
    except GeneratorExit:
        pass
    except BaseException:  # Ctrl-C may have cut that short
        _let_go(hold, own_counts)
        raise


def _let_go(hold: object, own_counts: Counts) -> None:
    _set_counts(own_counts)
    _process.remove(hold)


def serial_blas(dimension: int) -> AbstractContextManager[Any]:
    """For a `with` block that works on matrices this large."""
    if dimension <= _SMALL_MATRIX:
        return nullcontext()
    # Ctrl-C can skip an `__exit__` written in Python, at its first instruction. A stream's is in C, and calls `close`.
    steps, guard = _holding(), io.IOBase()
    guard.close = steps.close  # type: ignore[method-assign]
    try:
        next(steps)
        return guard
    except BaseException:
        steps.close()
        raise


def serially(function: Callable[..., Answer], *arguments: Any) -> Answer:
    with serial_blas(sys.maxsize):
        return function(*arguments)


def helpers_need_holds() -> bool:
    """Whether a hold is on that may not reach other threads. It always does with the OpenBLAS in NumPy's wheels."""
    return bool(_process.holds) and not _has_one_count()


@cache
def _has_one_count() -> bool:
    return all(
        library.internal_api == "openblas" and library.threading_layer != "openmp"
        for library in _controller().lib_controllers
    )
