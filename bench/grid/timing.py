"""Time one cell: each contender in a forked child, which a timer can stop."""

import math
import multiprocessing
import os
import signal
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .cells import STORAGES, Call, Cell, Data, Entry, Peer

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


def _time_to_match(
    peer: Peer, entry: Entry, tiny: Cell, goal: float, limit: float, data: Data
) -> tuple[float, float, bool]:
    """The time and objective of the peer's first call that reaches the goal, or else of its last; and which it is."""
    warnings.simplefilter("ignore")
    for call in peer(tiny.data(entry))[:1]:  # its imports must not run against the timer
        call()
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


def _race_fit(cell: Cell, entry: Entry, on_data: Callable[..., Any], seconds: float, goal: float) -> tuple[Race, float]:
    limit, lowest = 0.3 + max(2.5 * seconds, min(10 * seconds, 1.5)), goal
    matched, floors = [], []
    for name, peer in entry.peers.items():
        found = on_data(partial(_time_to_match, peer, entry, cell._replace(n=24, d=3), goal, limit))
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


def _time_ours(entry: Entry, data: Data) -> tuple[Any, float, tuple[float, float], float]:
    warnings.simplefilter("ignore")  # the status is reported instead
    model = entry.make(data).fit(data.X, data.y)
    time.sleep(_SETTLE)
    seconds = best_time(partial(model.fit, data.X, data.y))
    return model, seconds, _predict_times(model, data.X), entry.objective(data, model) if entry.objective else 1.0


def measure(cell: Cell, entry: Entry) -> Outcome:
    # The threads of polars do not survive a fork, so each child makes its own frame.
    data = (cell._replace(storage="C") if cell.storage == "polars" else cell).data(entry)

    def on_data(function: Callable[..., Any]) -> Any:
        return in_child(
            lambda: function(data._replace(X=STORAGES["polars"](data.X)) if cell.storage == "polars" else data)
        )

    model, seconds, ours, objective = on_data(partial(_time_ours, entry))
    fit, excess = _race_fit(cell, entry, on_data, seconds, objective)
    theirs = {
        name: on_data(lambda data, fitted=fitted: _predict_times(fitted(data, model), data.X))
        for name, fitted in entry.predictors.items()
    }
    predictions = [min(Race(ours[k], times[k], name) for name, times in theirs.items()) for k in (0, 1)]
    return Outcome(cell, fit, *predictions, excess, model.result_.status if hasattr(model, "result_") else "optimal")
