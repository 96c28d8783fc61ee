"""The loop that shares work between threads: each claims the next numbered task from one counter."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .jit import Kernel, inlined, kernel, variant

_CLAIMED, _DONE = range(2)  # both counters start at the first task's number

_body: Any = None  # each loop gets its own value of these two
_runner: Any = None


@intrinsic
def _fetch_add(typing: Any, counters: Any, which: Any, amount: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(counters)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", builder.gep(first, [arguments[1]]), arguments[2], "acq_rel")

    return types.intp(counters, types.intp, types.intp), lower


def _loop(own: Any, patience: int, counters: np.ndarray, stop: int, *shared: Any) -> bool:
    """Work on the tasks before `stop` until none is left. Then check up to `patience` times whether all are done."""
    while True:
        number = _fetch_add(counters, _CLAIMED, 1)
        if number >= stop:
            break
        _runner(_body, own, number, shared)
        _fetch_add(counters, _DONE, 1)
    while patience > 0 and _fetch_add(counters, _DONE, 0) < stop:
        patience -= 1
    return patience > 0


def _call(body: Kernel, own: Any, number: int, shared: Any) -> None:
    body(own, number, shared)


def task_loop(body: Kernel, runner: Kernel = _call) -> Kernel:
    """Make a kernel whose tasks are `body(own, number, shared)`. Each thread has its `own` argument, such as buffers.

    A `runner` calls the body in its own way. It is handed the body, since a body inlined twice compiles more slowly.
    """
    return kernel(variant(_loop, body.__module__, body.__name__, _body=inlined(body), _runner=inlined(runner)))
