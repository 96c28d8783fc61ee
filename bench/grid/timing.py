"""Time one cell: ours in this process, and each peer in a child that a timer can stop."""

import math
import multiprocessing
import os
import signal
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .cells import Call, Cell, Data, Entry, Peer

MATCHED = 1e-6  # the most that a peer's objective may lie above ours
_BUDGET = 0.1  # seconds of repeats
_SETTLE = 0.12  # seconds for which BLAS's idle threads spin


class Race(NamedTuple):
    ours: float
    theirs: float
    peer: str
    is_floor: bool = False  # no peer matched the objective in the time `theirs`

    @property
    def speedup(self) -> float:
        return float(self.theirs / self.ours)


class Outcome(NamedTuple):
    cell: Cell
    fit: Race
    one_row: Race
    all_rows: Race
    excess: float  # of our objective over the lowest of the peers'
    status: str


def best_time(call: Call, budget: float = _BUDGET) -> float:
    times: list[float] = []
    while sum(times) < budget or len(times) < (3 if min(times) < 1 else 2):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


def in_child(function: Callable[[], Any]) -> Any:
    """What the function returns, or None if its timer ended it."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        os.setpgrp()
        sender.send(function())

    child = context.Process(target=run)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        os.killpg(child.pid, signal.SIGKILL)  # an R process that it started would run on
        child.join()
        if child.exitcode not in (0, -signal.SIGALRM):
            raise RuntimeError("A peer failed: see its traceback above.")


def _time_to_match(peer: Peer, data: Data, entry: Entry, goal: float, limit: float) -> tuple[float, float, bool]:
    """The time and objective of the peer's first call that reaches the goal, or else of its last; and which it is."""
    warnings.simplefilter("ignore")
    seconds, objective = math.inf, math.inf
    for call in peer(data):
        signal.setitimer(signal.ITIMER_REAL, limit)
        began = time.perf_counter()
        answer = call()
        seconds = time.perf_counter() - began
        signal.setitimer(signal.ITIMER_REAL, 0)
        objective = entry.objective(data, answer) if entry.objective else goal
        if objective <= goal * (1 + MATCHED):
            time.sleep(_SETTLE)
            return min(seconds, best_time(call)) if seconds < 1 else seconds, objective, True
    return seconds, objective, False


def _race_fit(entry: Entry, data: Data, seconds: float, goal: float) -> tuple[Race, float]:
    limit, lowest = 0.3 + max(2.5 * seconds, min(10 * seconds, 1.5)), goal
    matched, floors = [], []
    for name, peer in entry.peers.items():
        found = in_child(partial(_time_to_match, peer, data, entry, goal, limit))
        theirs, objective, is_matched = found or (limit, math.inf, False)
        lowest = min(lowest, objective)
        if is_matched:
            matched.append(Race(seconds, theirs, name))
            limit = min(limit, 0.3 + 1.5 * theirs)
        elif theirs < math.inf:
            floors.append(Race(seconds, theirs, name, is_floor=True))
    return min(matched) if matched else max(floors), float((goal - lowest) / (goal or 1))


def _predict_times(model: Any, X: Any) -> tuple[float, float]:
    time.sleep(_SETTLE)
    return best_time(partial(model.predict, X[:1]), _BUDGET / 4), best_time(partial(model.predict, X), _BUDGET / 2)


def measure(cell: Cell, entry: Entry) -> Outcome:
    data = cell.data(entry)
    model = entry.make(data)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the status is reported instead
        model.fit(data.X, data.y)
        time.sleep(_SETTLE)
        seconds = best_time(partial(model.fit, data.X, data.y))
    ours = _predict_times(model, data.X)
    fit, excess = _race_fit(entry, data, seconds, entry.objective(data, model) if entry.objective else 1.0)
    theirs = {
        name: in_child(lambda fitted=fitted: _predict_times(fitted(data, model), data.X))
        for name, fitted in entry.predictors.items()
    }
    predictions = [min(Race(ours[k], times[k], name) for name, times in theirs.items()) for k in (0, 1)]
    return Outcome(cell, fit, *predictions, excess, model.result_.status if hasattr(model, "result_") else "optimal")
