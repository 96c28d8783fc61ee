"""A Dask collection as partitions of rows, and rounds of tasks on them. No other module imports Dask.

A task never changes what it is given. So whatever a worker keeps between rounds, Dask can compute again from the
tasks that led to it, should that worker die.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from .reading import is_dask
from .table import check_shape

_FAN_IN = 16  # results that one task combines


class Kept:
    """A value that stays with the workers. It is made during the first round that needs it."""

    def __init__(self, value: Any, is_made: bool = False) -> None:
        self.value, self.is_made = value, is_made


def _task(function: Callable[..., Any], *inputs: Any) -> Any:
    from dask import delayed

    arguments = (item.value if isinstance(item, Kept) else item for item in inputs)
    return delayed(function, name=getattr(function, "func", function).__name__, pure=False)(*arguments)


def later(function: Callable[..., Any], *inputs: Any) -> Kept:
    return Kept(_task(function, *inputs))


def _compute(wanted: list[Any], kept: list[Kept]) -> list[Any]:
    import dask

    tasks = [*wanted, *(item.value for item in kept)]
    client: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    if hasattr(client, "gather"):
        results = client.compute(tasks, optimize_graph=False, traverse=False)
        results[: len(wanted)] = client.gather(results[: len(wanted)])
    else:
        results = list(dask.compute(*tasks, optimize_graph=False, traverse=False))
    for item, value in zip(kept, results[len(wanted) :], strict=True):
        item.value, item.is_made = value, True
    return results[: len(wanted)]


def _combine_all(combine: Callable[[Any, Any], Any], *results: Any) -> Any:
    with np.errstate(invalid="ignore", over="ignore"):
        return reduce(combine, results)


def _finish(tasks: list[Any], inputs: Sequence[Sequence[Any]], kept: list[Kept], combine: Any) -> list[Any]:
    # In a fixed tree, so that the bits do not depend on the workers and the driver never holds many results.
    while combine and len(tasks) > _FAN_IN:
        groups = (tasks[at : at + _FAN_IN] for at in range(0, len(tasks), _FAN_IN))
        tasks = [_task(partial(_combine_all, combine), *group) for group in groups]
    unmade = [item for column in inputs for item in column if isinstance(item, Kept) and not item.is_made]
    results = _compute(tasks, kept + unmade)
    return [_combine_all(combine, *results)] if combine else results


def run_round(function: Callable[..., Any], *inputs: Sequence[Any], combine: Any = None) -> list[Any]:
    """`map(function, *inputs)` on the workers. With `combine`, the list has one entry for all the results."""
    return _finish([_task(function, *row) for row in zip(*inputs, strict=True)], inputs, [], combine)


def run_keeping(function: Callable[..., Any], *inputs: Sequence[Any], combine: Any = None) -> tuple[list[Kept], list]:
    """Like `run_round`, for a function that returns a value to keep and then its result."""
    pairs = [_task(function, *row) for row in zip(*inputs, strict=True)]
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


def row_blocks(X: Any) -> list[Any]:
    if not hasattr(X, "chunks"):
        # Full optimisation would merge the files of a narrow selection, such as y, and not those of X.
        return X.simplify().to_delayed(optimize_graph=False)
    return (X.rechunk({1: -1}) if X.ndim == 2 and X.numblocks[1] > 1 else X).to_delayed().ravel().tolist()


def _known_lengths(X: Any) -> tuple[int, ...] | None:
    return X.chunks[0] if hasattr(X, "chunks") and not math.isnan(X.shape[0]) else None


def count_rows(block: Any) -> int:
    return block.shape[0]


def blocks_beside(X: Any, blocks: list[Any], values: Any, name: str) -> list[Any]:
    """y or the weights, cut where X is."""
    if not is_dask(values) and np.ndim(values) == 0:
        return [values] * len(blocks)
    if is_dask(values) and not (_known_lengths(values) and (_known_lengths(X) or values.npartitions != len(blocks))):
        if len(theirs := row_blocks(values)) != len(blocks):
            raise ValueError(f"X has {len(blocks)} partitions but {name} has {len(theirs)}. Partition both alike.")
        return theirs
    lengths = _known_lengths(X) or tuple(run_round(count_rows, blocks))
    if sum(lengths) != len(values):
        raise ValueError(f"X and {name} have inconsistent numbers of samples: {sum(lengths)} and {len(values)}.")
    if is_dask(values):
        return row_blocks(values.rechunk({0: lengths}))
    return np.split(np.asarray(values), np.cumsum(lengths)[:-1])


def _on_block(method: Callable[[Any], np.ndarray], empty: np.ndarray, block: Any) -> np.ndarray:
    return method(block) if block.shape[0] else empty


def map_rows(method: Callable[[Any], np.ndarray], X: Any, example: np.ndarray) -> Any:
    """A lazy Dask array of what `method` gives for each block of rows. `example` is what it gives for any."""
    import dask.array as da

    blocks, empty = row_blocks(X), example[:0]
    lengths = _known_lengths(X) or [math.nan] * len(blocks)
    parts = [
        da.from_delayed(_task(partial(_on_block, method, empty), block), (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(parts, allow_unknown_chunksizes=True)
