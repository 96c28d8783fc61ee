"""Calls that another thread may take, and the threads that take them.

`concurrent.futures` will not do: it refuses work once the main thread has ended, keeps a call queued when its thread
fails to start, and has locks that a Ctrl-C can leave held. Here each change to shared state is one call into C, and a
call that no thread takes is made by whoever wants its answer.
"""

import _thread
import atexit
import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Answer = TypeVar("Answer")
Call = tuple[Callable[..., Answer], tuple[Any, ...], Any]

_GLANCE = 0.1  # seconds: a signal does not end a wait on every system
_USUAL_START, _LATEST_START = 0.005, 2.0  # seconds: a thread that is short of memory can die before it runs anything

_running: set["Job[Any]"] = set()  # on threads of ours


class Job(Generic[Answer]):
    """A call that is made at most once. Until it ends, it holds its arguments and the `owner` of what they point to."""

    __slots__ = "_bell", "_call", "_errors", "_value"
    _value: Answer

    def __init__(self, function: Callable[..., Answer], arguments: tuple[Any, ...] = (), owner: Any = None) -> None:
        self._call: list[Call[Answer]] = [(function, arguments, owner)]
        self._errors: list[BaseException] = []
        self._bell = _thread.allocate_lock()
        self._bell.acquire()

    def withdraw(self) -> Call[Answer] | None:
        """Take the call, unless it is taken already. Only one thread can succeed."""
        try:
            return self._call.pop()
        except IndexError:
            return None

    def serve(self) -> None:
        """Make the call on a thread of ours, which no signal interrupts."""
        _running.add(self)  # first, so that a call which is gone and not running is over
        if call := self.withdraw():
            try:
                self._value = call[0](*call[1])
            except BaseException as error:
                self._errors.append(error)
            del call
        _running.discard(self)
        self._bell.release()

    def wait(self, deadline: float = math.inf) -> bool:
        """Whether no thread of ours is at work on it, by the `deadline` of `time.perf_counter`."""
        while self in _running:
            if (left := deadline - time.perf_counter()) <= 0:
                return False
            self._bell.acquire(timeout=min(left, _GLANCE))
        return True

    def let_begin(self) -> None:
        """Wait for the thread that was just woken for it."""
        latest = time.perf_counter() + _LATEST_START
        while self._call and time.perf_counter() < latest and not sys.is_finalizing():
            self._bell.acquire(timeout=_USUAL_START)

    def answer(self) -> Answer:
        """Ask once. If no thread has begun, this one makes the call."""
        if call := self.withdraw():
            return call[0](*call[1])
        self.wait()
        if self._errors:
            raise self._errors.pop()  # if kept, its traceback would form a cycle that holds the arguments
        return self._value


def abandon(jobs: Sequence[Job[Any]]) -> None:
    """Withdraw those that have not begun, and let the others end."""
    for job in jobs:
        job.withdraw()
    for job in jobs:
        job.wait()


def start_thread(function: Callable[[], None]) -> int | None:
    """Its identity, or None if the system refuses, as when it has no room or Python is ending.

    Unlike `threading.Thread.start`, this has no wait for Ctrl-C to break into or for a dying thread to make endless.
    """
    try:
        return _thread.start_new_thread(function, ())
    except (RuntimeError, MemoryError):
        return None


class Pool:
    """Threads that start when first wanted and then wait for jobs. The process does not wait for idle ones."""

    def __init__(self) -> None:
        self._empty()
        after_fork(self._empty)

    def _empty(self) -> None:
        self._queue: SimpleQueue[Job[Any]] = SimpleQueue()
        self.threads: list[int] = []

    def offer(self, jobs: Sequence[Job[Any]]) -> bool:
        """Queue a job for each thread that there is or can be, and tell whether there is any."""
        while len(self.threads) < len(jobs) and (thread := start_thread(self._serve)):
            self.threads.append(thread)
        for job in jobs[: len(self.threads)]:
            self._queue.put(job)
        return bool(self.threads)

    def _serve(self) -> None:
        while True:
            self._queue.get().serve()


def after_fork(reset: Callable[[], None]) -> None:
    """A forked child has none of its parent's other threads."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


after_fork(_running.clear)


@atexit.register
def _let_calls_end() -> None:
    """Ctrl-C can leave one running, and BLAS would crash if it were unloaded first."""
    for job in _running.copy():
        job.wait()
