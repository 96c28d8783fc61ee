"""Rounds of tasks on the partitions of a Dask collection.

A task never changes what it is given. So whatever a worker keeps between rounds, Dask can compute again from the
tasks that led to it, should that worker die.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import numpy as np

from ..reading import is_dask
from ..table import check_shape

_FAN_IN = 16  # results that one task combines


class Kept:
    """A value that stays with the workers. It is made during the first round that needs it."""

    def __init__(self, value: Any, is_made: bool = False) -> None:
        self.value, self.is_made = value, is_made


def task(function: Callable[..., Any], *inputs: Any) -> Any:
    from dask import delayed

    arguments = (item.value if isinstance(item, Kept) else item for item in inputs)
    return delayed(function, name=getattr(function, "func", function).__name__, pure=False)(*arguments)


def later(function: Callable[..., Any], *inputs: Any) -> Kept:
    return Kept(task(function, *inputs))


def _freeing_the_thread() -> AbstractContextManager[Any]:
    """A fit that is itself a task must give up its worker's thread while it waits: its own tasks may need it."""
    from distributed import get_worker, worker_client

    try:
        get_worker()
    except ValueError:
        return nullcontext()
    return worker_client()


def _compute(wanted: list[Any], kept: list[Kept]) -> list[Any]:
    import dask

    tasks = [*wanted, *(item.value for item in kept)]
    client: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    if hasattr(client, "gather"):
        results = client.compute(tasks, optimize_graph=False, traverse=False)
        with _freeing_the_thread():
            results[: len(wanted)] = client.gather(results[: len(wanted)])
    else:
        results = list(dask.compute(*tasks, optimize_graph=False, traverse=False))
    for item, value in zip(kept, results[len(wanted) :], strict=True):
        item.value, item.is_made = value, True
    return results[: len(wanted)]


def as_blocks(graph: dict[Any, Any], keys: list[Any]) -> list[Any]:
    """Inputs for rounds, which share one copy of the graph."""
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph

    layer = f"partitions-{uuid4().hex}"
    layers = HighLevelGraph.from_collections(layer, graph, dependencies=())
    return [Delayed(key, layers, layer=layer) for key in keys]


def compute_keys(graph: dict[Any, Any], keys: list[Any]) -> list[Any]:
    return _compute(as_blocks(graph, keys), [])


def _combine_all(combine: Callable[[Any, Any], Any], *results: Any) -> Any:
    with np.errstate(invalid="ignore", over="ignore"):
        return reduce(combine, results)


def _finish(tasks: list[Any], inputs: Sequence[Sequence[Any]], kept: list[Kept], combine: Any) -> list[Any]:
    # In a fixed tree, so that the bits do not depend on the workers and the driver never holds many results.
    while combine and len(tasks) > _FAN_IN:
        groups = (tasks[at : at + _FAN_IN] for at in range(0, len(tasks), _FAN_IN))
        tasks = [task(partial(_combine_all, combine), *group) for group in groups]
    unmade = [item for column in inputs for item in column if isinstance(item, Kept) and not item.is_made]
    results = _compute(tasks, kept + unmade)
    return [_combine_all(combine, *results)] if combine else results


def run_round(function: Callable[..., Any], *inputs: Sequence[Any], combine: Any = None) -> list[Any]:
    """`map(function, *inputs)` on the workers. With `combine`, the list has one entry for all the results."""
    return _finish([task(function, *row) for row in zip(*inputs, strict=True)], inputs, [], combine)


def run_keeping(function: Callable[..., Any], *inputs: Sequence[Any], combine: Any = None) -> tuple[list[Kept], list]:
    """Like `run_round`, for a function that returns a value to keep and then its result."""
    pairs = [task(function, *row) for row in zip(*inputs, strict=True)]
    kept = [Kept(pair[0]) for pair in pairs]
    return kept, _finish([pair[1] for pair in pairs], inputs, kept, combine)


def header(X: Any) -> Any:
    """For a Dask collection, an empty stand-in with its columns. Any other X is returned as it is."""
    if not is_dask(X):
        return X
    if hasattr(X, "columns"):
        import pandas as pd

        return pd.DataFrame(columns=X.columns)
    check_shape(X.shape)
    if math.isnan(X.shape[1]):
        raise ValueError("The number of X's columns is unknown. Call X.compute_chunk_sizes() first.")
    return np.empty((0, X.shape[1]))
