"""Helper threads under Ctrl-C, when they cannot start, and while Python ends."""

import _thread
import inspect
import itertools
import math
import os
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import ThreadpoolController, threadpool_limits

import fastlin
from fastlin._runtime import blas, jobs, long_calls, threads
from fastlin._runtime.long_calls import interruptible, watched
from fastlin._runtime.threads import map_in_order, serial_blas, share_out

from ..helpers import noisy_classes, run_python

WAIT = 60  # seconds, after which a test that would hang fails
LIBRARIES = ThreadpoolController().select(user_api="blas").lib_controllers


def blas_counts():
    return {library.num_threads for library in LIBRARIES}


@pytest.fixture
def three_blas_threads():
    with ThreadPoolExecutor(1) as pool:  # by a thread that ends, so that no one is left holding a limit
        before = pool.submit(threadpool_limits, 3, "blas").result()
    if blas_counts() != {3}:
        pytest.skip("BLAS has no count for the whole process")
    yield
    with before:
        pass


@pytest.fixture
def no_threads(monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(jobs, "_thread", SimpleNamespace(start_new_thread=refuse, allocate_lock=_thread.allocate_lock))
    monkeypatch.setattr(threads, "_helpers", jobs.Pool())
    monkeypatch.setattr(blas, "_process", blas._ProcessLimit())


def hashed(call):
    return lambda words: call(words, n_jobs=2)


def scored(model):
    return lambda X: model.fit(*noisy_classes(100, 16)).decision_function(X)


@pytest.mark.parametrize(
    ("use", "make"),
    [
        (scored(fastlin.LogisticRegression(n_jobs=2)), np.ones),
        (scored(fastlin.AdaBoostClassifier(n_jobs=2)), np.ones),
        (scored(fastlin.AdaBoostClassifier(n_jobs=2)), lambda shape: sparse.csr_array(np.ones(shape))),
        (hashed(fastlin.pack_bits), np.ones),
        (hashed(fastlin.GF2Hash(16, 8, 0).hash_bits), np.ones),
        (hashed(fastlin.GF2Hash(1024, 8, 0).hash_words), partial(np.ones, dtype=np.uint64)),
        (hashed(fastlin.HashIndex(np.ones((1, 16), np.uint64), 1024).lookup), partial(np.ones, dtype=np.uint64)),
    ],
)
def test_a_task_holds_the_memory_that_it_reads_by_address(use, make, monkeypatch):
    left, buffers = [], []
    monkeypatch.setattr(jobs.Pool, "offer", lambda _, offered: left.extend(offered))
    monkeypatch.setattr(jobs.Job, "withdraw", lambda _: None)  # as if Ctrl-C came just before
    monkeypatch.setattr(jobs.Job, "answer", lambda _: None)
    X = make((100_000, 16))
    if sparse.issparse(X):  # the kernels read a copy of the columns that they use
        addresses = fastlin._input.sparse_table.SparseTable.addresses
        spy = lambda table: buffers.extend(map(weakref.ref, table.by_rows)) or addresses(table)  # noqa: E731
        monkeypatch.setattr("fastlin._input.sparse_table.SparseTable.addresses", spy)
    else:
        buffers.append(weakref.ref(X))
    use(X)
    del X, left[:-1]
    assert left
    assert buffers
    assert all(buffer() is not None for buffer in buffers)


def test_a_task_that_was_not_needed_holds_nothing(monkeypatch):
    left, model = [], fastlin.LogisticRegression(n_jobs=2).fit(*noisy_classes(100, 16))
    monkeypatch.setattr(jobs.Pool, "offer", lambda _, offered: left.extend(offered))
    X = np.ones((100_000, 16))
    model.predict(X)
    buffer = weakref.ref(X)
    del X
    assert left
    assert buffer() is None


@pytest.mark.parametrize("kind", [fastlin.LogisticRegression, fastlin.AdaBoostClassifier, fastlin.RidgeCV])
def test_threads_that_cannot_start_change_no_bit(kind, request, monkeypatch, three_blas_threads):
    X, y = noisy_classes(10_000, 70)
    monkeypatch.setattr(long_calls, "LONG", 0)

    def scores():
        model = kind(n_jobs=3).fit(X, y)
        return getattr(model, "decision_function", model.predict)(X).tobytes()

    with_threads = scores()
    request.getfixturevalue("no_threads")
    assert scores() == with_threads
    assert blas_counts() == {3}
    assert threads._helpers._queue.empty()


def test_a_thread_that_dies_as_it_starts_leaves_the_call_to_the_caller(monkeypatch):
    monkeypatch.setattr(long_calls, "start_thread", lambda _: 1)
    monkeypatch.setattr(jobs, "_LATEST_START", 0.01)
    assert watched(threading.get_ident) == threading.get_ident()


def test_each_item_goes_once_to_a_thread_with_an_iterator_of_its_own():
    taken, queues, everyone = [], [], threading.Barrier(4, timeout=WAIT)

    def work(queue):
        queues.append(queue)
        everyone.wait()
        taken.extend(queue)

    share_out(work, range(10_000), 4, 4)
    assert sorted(taken) == list(range(10_000))
    assert len(set(map(id, queues))) == 4


def test_the_error_of_a_helper_reaches_the_caller():
    caller, both = threading.get_ident(), threading.Barrier(2, timeout=WAIT)

    def work(_):
        both.wait()
        return 1 / (threading.get_ident() == caller)

    for run in (lambda: share_out(work, [], 2, 2), lambda: list(map_in_order(work, range(2), 2))):
        with pytest.raises(ZeroDivisionError):
            run()
    with pytest.raises(ZeroDivisionError):
        interruptible(math.inf, divmod, 1, 0)


def test_maps_within_maps_do_not_wait_for_each_other():
    sums = map_in_order(lambda k: sum(map_in_order(abs, range(k), 3)), range(30), 3)
    assert list(sums) == [sum(range(k)) for k in range(30)]


def test_a_watched_call_is_halted_at_its_deadline_and_only_then():
    halted = threading.Event()
    assert watched(halted.is_set, time.perf_counter() + WAIT, halted.set) is False
    assert not halted.is_set()
    assert watched(partial(halted.wait, WAIT), time.perf_counter(), halted.set)


def test_ctrl_c_ends_a_wait_that_no_signal_wakes():
    """`interrupt_main` only sets a flag, as Ctrl-C does on Windows."""
    halted, outcome = threading.Event(), []

    def call():
        time.sleep(0.05)
        _thread.interrupt_main()
        outcome.append(halted.wait(WAIT))

    with pytest.raises(KeyboardInterrupt):
        watched(call, halt=halted.set)
    assert outcome == [True]


@contextmanager
def ctrl_c_after(steps):
    """At so many entries to and returns from functions, which is where Python looks for signals."""
    counter, folder = itertools.count(), os.path.dirname(jobs.__file__)

    def profile(frame, event, _):
        # An error from here would skip the handlers of a generator that resumes, as no signal does.
        looks = event == "c_return" or (event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR)
        if looks and frame.f_code.co_filename.startswith(folder) and next(counter) == steps:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(None)


def use_threads():
    with serial_blas(1000):
        with serial_blas(1000):
            share_out(list, range(3), 2, 2)
        assert list(map_in_order(lambda _: blas_counts(), range(2), 2)) == [{1}, {1}]
        assert watched(blas_counts, halt=tuple) == {1}


@pytest.mark.parametrize("has_threads", [True, False])
def test_ctrl_c_at_any_step_leaves_the_pool_and_the_blas_limit_right(has_threads, request, three_blas_threads):
    if not has_threads:
        request.getfixturevalue("no_threads")
    use_threads()
    errors = []  # kept with their frames, as a notebook keeps the last
    for steps in range(400):
        try:
            with ctrl_c_after(steps):
                use_threads()
        except KeyboardInterrupt as error:
            errors.append(error)
        assert blas_counts() == {3}, steps
    assert 50 < len(errors) < 400
    if has_threads:
        both = threading.Barrier(2, timeout=WAIT)
        assert sorted(map_in_order(lambda _: both.wait(), range(2), 2)) == [0, 1]


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("is_released_within", [False, True])
def test_a_hold_overrides_the_limit_of_another_thread_and_leaves_what_it_last_set(
    count, is_released_within, three_blas_threads
):
    with ThreadPoolExecutor(1) as other:
        limit = other.submit(lambda: threadpool_limits(count, "blas").__enter__()).result()
        release = lambda: other.submit(limit.__exit__, None, None, None).result()  # noqa: E731
        with serial_blas(1000):
            assert blas_counts() == {1}
            if is_released_within:
                release()
                assert interruptible(math.inf, blas_counts) == {1}
        if not is_released_within:
            assert blas_counts() == {count}
            release()
    assert blas_counts() == {3}


def test_a_library_with_a_count_for_each_thread_is_held_on_the_helpers_too(monkeypatch):
    class Library(threading.local):
        internal_api, num_threads = "mkl", 4

        def set_num_threads(self, count):
            self.num_threads = count

    library, both = Library(), threading.Barrier(2, timeout=WAIT)
    controller = SimpleNamespace(lib_controllers=[library], limit=lambda limits: threading.Lock())
    monkeypatch.setattr(blas, "_controller", lambda: controller)
    monkeypatch.setattr(blas, "_has_one_count", blas._has_one_count.__wrapped__)

    def counts():
        return list(map_in_order(lambda _: (both.wait(), library.num_threads)[1], range(2), 2))

    with serial_blas(1000):
        assert counts() == [1, 1]
    assert counts() == [4, 4]


LATE = """
import atexit, sys, threading, numpy as np
def work():
    import fastlin
    from fastlin._runtime import long_calls
    long_calls.LONG = 0
    X = np.random.default_rng(0).standard_normal((10_000, 70))
    y = X[:, 0] + X[::-1, 1] > 0
    models = fastlin.LogisticRegression(n_jobs=2), fastlin.RidgeCV(n_jobs=2), fastlin.AdaBoostClassifier(n_jobs=2)
    print(hash(tuple(model.fit(X, y).predict(X).sum() for model in models)), fastlin.pack_bits(X > 0, n_jobs=2).sum())
atexit.register(work)  # before any handler of fastlin's, and so it runs after them
work()
threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()
"""


def test_fits_go_on_after_the_main_thread_has_ended_and_in_exit_handlers():
    first, *later = run_python(LATE).splitlines()
    assert later == [first, first]


def test_hashing_can_be_first_used_after_the_main_thread_has_ended():
    script = """
import threading
from fastlin import pack_bits
threading.Thread(target=lambda: (threading.main_thread().join(), print(pack_bits([[1] * 3] * 10**5).sum()))).start()
"""
    assert run_python(script) == "700000\n"


def test_the_process_waits_for_a_call_that_ctrl_c_left_running():
    script = """
import _thread, time
from fastlin._runtime.long_calls import watched
try:
    watched(lambda: (_thread.interrupt_main(), time.sleep(1), print("ended")))
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_python(script).split() == ["interrupted", "ended"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_child_forked_during_a_hold_has_its_blas_threads_back():
    script = """
import os, threading, scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits
from fastlin._runtime.blas import serial_blas
counts = lambda: {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}
setter = threading.Thread(target=threadpool_limits, args=(3,))
setter.start(), setter.join()
with serial_blas(1000):
    if not os.fork():
        seen = [counts()]
        for limit in (lambda: serial_blas(1000), lambda: threadpool_limits(2)):
            with limit():
                seen.append(counts())
        print(*seen, counts(), flush=True)
        os._exit(0)
    os.wait()
"""
    assert run_python(script) == "{3} {1} {2} {3}\n"
