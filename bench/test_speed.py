"""Time every contender on every case, under pytest-benchmark."""

import os
import time
import timeit
import tracemalloc
import warnings
from functools import lru_cache
from importlib import import_module

import pytest

from .case import OURS
from .report import SUITES

_BUDGET = 1.0  # seconds of timed calls for each contender
_BRIEF = 1e-4  # shorter calls are timed in batches, or the clock would count
_SLOW = 3.0  # a peer's call this long gains nothing from a warm-up, and is timed once

CASES = {
    (suite, case.name): case
    for suite in os.environ.get("BENCH_SUITE", " ".join(SUITES)).split()
    for case in import_module(f"bench.suites.{suite}").CASES
    if os.environ.get("BENCH_ONLY", "") in case.name
}
RUNS = [(*key, contender) for key, case in CASES.items() for contender in (OURS, *case.peers)]


@lru_cache(maxsize=1)
def problem_of(suite, name):
    return CASES[suite, name].problem()


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("suite", "name", "contender"), RUNS, ids=[":".join(run) for run in RUNS])
def test_speed(benchmark, suite, name, contender):
    case, problem = CASES[suite, name], problem_of(suite, name)
    facts = benchmark.extra_info
    facts.update(suite=suite, case=name, contender=contender, target=case.target)
    with warnings.catch_warnings():
        warnings.simplefilter("error" if contender == OURS else "ignore")
        try:
            call = (case.ours if contender == OURS else case.peers[contender])(problem)
        except ImportError:
            facts["outcome"] = "missing"
            benchmark.pedantic(int)  # so that the report hears of it
            return
        time.sleep(0.3)  # the last contender's idle threads stop spinning
        began = time.perf_counter()
        answer = call()
        facts["first_call"] = first = time.perf_counter() - began
        if first > _SLOW and contender != OURS:
            facts["seconds"] = first
            benchmark.pedantic(int)
        elif (warm := min(timeit.repeat(call, number=1, repeat=2)) if first < 0.5 else first) < _BRIEF:
            benchmark.pedantic(call, rounds=100, iterations=200)
        else:
            benchmark.pedantic(
                call, rounds=max(9 if contender == OURS and first < 1 else 3, min(200, int(_BUDGET / warm)))
            )
        if contender == OURS:
            facts["peak_bytes"] = peak_bytes(call)
            facts["accesses"] = getattr(getattr(answer, "result_", None), "accesses", None)
    if case.objective is not None:
        facts["objective"] = float(case.objective(problem, answer))
