"""X as partitions of rows, each beside its own rows of y, the weights or the groups. Or a refusal.

Rows pair by position, which means nothing where Dask has chosen the order and may choose another. So after a shuffle,
X and y must come from one run of it, from two runs that are known to agree, or be sorted by the same distinct labels.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..reading import is_dask
from .lineage import Graph, Lineage, Origin, in_order, needed
from .partitions import Kept, as_blocks, header, run_keeping, run_round, task
from .rereading import Columns, by_name

_SHUFFLED = "a shuffle (a join, set_index, sort_values or groupby)"
_ONE_FRAME = (
    "Pass selections of one Dask frame, as in df[columns] and df[target]. To keep them in memory, persist that frame "
    "before you select from it."
)
_UNORDERED = (
    f"X comes from {_SHUFFLED} that orders its rows differently each time, so predictions could not be matched with "
    "them. Persist the frame before you select X from it, or predict inside df.map_partitions."
)


def _is_array(collection: Any) -> bool:
    return hasattr(collection, "chunks")


def _columns(X: Any) -> Columns:
    return header(X).shape[1] if _is_array(X) else list(X.columns)


def _whole_rows(values: Any) -> Any:
    is_cut = is_dask(values) and _is_array(values) and values.ndim == 2 and values.numblocks[1] > 1
    return values.rechunk({1: -1}) if is_cut else values


def _known_lengths(values: Any) -> Sequence[int] | None:
    return values.chunks[0] if _is_array(values) and not math.isnan(values.shape[0]) else None


def _count_rows(block: Any) -> int:
    return block.shape[0]


def _trace(collections: dict[str, Any]) -> dict[str, Lineage]:
    """Frames are simplified together, so that they keep the steps that they share.

    Full optimisation would merge the files of a narrow selection, such as y, and not those of X.
    """
    from dask.base import collections_to_expr

    arrays = {name: Lineage(values) for name, values in collections.items() if _is_array(values)}
    if not (frames := {name: values for name, values in collections.items() if name not in arrays}):
        return arrays
    written = collections_to_expr(list(frames.values()))
    for form in (written.simplify(), written):
        lineages = [Lineage(expression.lower_completely()) for expression in form.operands]
        if all(lineage.shuffles == lineages[0].shuffles for lineage in lineages):
            break
    return arrays | dict(zip(frames, lineages, strict=True))


def _blocks(collection: Any, lineage: Lineage, graph: Graph) -> list[Any]:
    if _is_array(collection) and not lineage.shuffles:
        return collection.to_delayed().ravel().tolist()
    return as_blocks(needed(graph, lineage.keys), lineage.keys)


def _deals(lineage: Lineage, graph: Graph) -> list[Any]:
    """For each shuffle: from how many inputs each of its partitions is made, and with how many rows."""
    return sorted(
        ([len(lineage.inputs(key)) for key in keys], run_round(_count_rows, as_blocks(needed(graph, keys), keys)))
        for keys in map(lineage.outputs, lineage.shuffles)
    )


def _doubt(name: str, ours: Lineage, theirs: Lineage | None, has_array: bool, graph: Graph) -> str:
    """Why the rows of X may be in another order than those of `name`, if they may. `theirs` is None in memory."""
    if theirs is None:
        return f"{name} is in memory, but X comes from {_SHUFFLED}" * bool(ours.shuffles or ours.persisted_shuffles)
    if ours.shuffles != theirs.shuffles:
        # An array made from a frame has its own copy of each shuffle. Copies that deal the same rows alike agree.
        are_copies = has_array and len(ours.shuffles) == len(theirs.shuffles)
        if not (are_copies and _deals(ours, graph) == _deals(theirs, graph)):
            return f"X and {name} do not come from the same run of {_SHUFFLED}"
    if ours.persisted_shuffles and theirs.persisted_shuffles and ours.persisted_shuffles != theirs.persisted_shuffles:
        return f"X and {name} were persisted separately, after what looks like {_SHUFFLED}"
    return ""


def _unpaired(cause: str) -> ValueError:
    return ValueError(f"{cause}, so their rows cannot be trusted to pair up. {_ONE_FRAME}")


def _has_labels(values: Any) -> bool:
    return hasattr(type(values), "iloc")


def _has_sorted_labels(X: Any) -> bool:
    """Known divisions also rule out the labels 0, 1, 2, … that a join gives to every partition, in any order."""
    return not _is_array(X) and X.known_divisions


def _rises(block: Any) -> bool:
    return block.index.is_monotonic_increasing and block.index.is_unique


def _rows(values: Any, start: int, stop: int) -> Any:
    return (values.iloc if _has_labels(values) else values)[start:stop]


def _join_rows(spans: list[list[int]], *blocks: Any) -> Any:
    parts = [_rows(block, *span) for block, span in zip(blocks, spans, strict=True)]
    if len(parts) == 1:
        return parts[0]
    return np.ma.concatenate(parts) if any(map(np.ma.isMaskedArray, parts)) else np.concatenate(parts)


def _recut(blocks: list[Any], lengths: Sequence[int], spans: list[tuple[int, int]]) -> list[Any]:
    starts, cut = np.cumsum([0, *lengths[:-1]]), []
    for start, stop in spans:
        first = int(starts.searchsorted(start, "right")) - 1
        used = range(first, max(int(starts.searchsorted(stop)), first + 1))
        within = [np.clip((start - starts[k], stop - starts[k]), 0, lengths[k]).tolist() for k in used]
        cut.append(task(partial(_join_rows, within), *(blocks[k] for k in used)))
    return cut


class _Labels(NamedTuple):
    """How the index of a partition of X compares with that of the rows beside it."""

    are_same: bool = True
    rise: bool = False
    surplus: int = 0  # of a sum of hashes, which ignores the order


def _compare_labels(block: Any, other: Any) -> _Labels:
    from pandas.util import hash_pandas_object

    if not (_has_labels(block) and _has_labels(other)):
        return _Labels()
    if block.index.equals(other.index):
        return _Labels(rise=_rises(block))
    ours, theirs = (int(hash_pandas_object(part.index).to_numpy().sum()) for part in (block, other))
    return _Labels(are_same=False, surplus=ours - theirs)


def _with_labels(function: Callable[..., Any], count: int, block: Any, *beside: Any) -> Any:
    kept, result = function(block, *beside)
    return kept, (result, [_compare_labels(block, other) for other in beside[:count]])


class Paired:
    """`blocks` are the partitions of X. Each vector beside it is a Dask collection, in memory, a number or None."""

    def __init__(self, X: Any, **beside: Any) -> None:
        self.columns, X = _columns(X), _whole_rows(X)
        beside = {name: _whole_rows(values) for name, values in beside.items()}
        lineages = _trace({"X": X} | {name: values for name, values in beside.items() if is_dask(values)})
        graph = in_order({key: node for lineage in lineages.values() for key, node in lineage.graph.items()})
        self.origin, self.blocks = lineages["X"].origin, _blocks(X, lineages["X"], graph)
        self._X, self._lengths = X, _known_lengths(X)
        self._beside: dict[str, list[Any]] = {}
        self._doubts: dict[str, str] = {}  # which only the labels can remove
        for name, values in beside.items():
            if not is_dask(values) and np.ndim(values) == 0:
                self._beside[name] = [values] * len(self.blocks)
                continue
            theirs = lineages.get(name)
            if doubt := _doubt(name, lineages["X"], theirs, _is_array(X) or _is_array(values), graph):
                if not (_has_sorted_labels(X) and (_has_labels(values) or hasattr(values, "divisions"))):
                    raise _unpaired(doubt)
                self._doubts[name] = doubt
            if theirs is None:
                vector = values if _has_labels(values) else np.asanyarray(values)
                self._beside[name] = [_rows(vector, *span) for span in self._spans(name, len(vector))]
            else:
                self._beside[name] = self._cut_alike(name, values, _blocks(values, theirs, graph), theirs.origin)

    def _spans(self, name: str, total: int) -> list[tuple[int, int]]:
        self._lengths = self._lengths or run_round(_count_rows, self.blocks)
        if (n := sum(self._lengths)) != total:
            raise ValueError(f"X and {name} have inconsistent numbers of samples: {n} and {total}.")
        return list(pairwise(np.cumsum([0, *self._lengths]).tolist()))

    def _cut_alike(self, name: str, values: Any, blocks: list[Any], origin: Origin) -> list[Any]:
        lengths = _known_lengths(values)
        if len(blocks) == len(self.blocks) and not (lengths and self._lengths and [*lengths] != [*self._lengths]):
            return blocks
        # Dask merges small files for each array on its own. Other uneven counts may hide a shuffle, and are refused.
        are_merged = (_is_array(self._X) or _is_array(values)) and min(self.origin, origin) is Origin.COMPUTED
        if not (lengths or are_merged):
            raise ValueError(f"X has {len(self.blocks)} partitions but {name} has {len(blocks)}. {_ONE_FRAME}")
        lengths = lengths or run_round(_count_rows, blocks)
        return _recut(blocks, lengths, self._spans(name, sum(lengths)))

    def run(self, function: Callable[..., Any], *more: Sequence[Any]) -> tuple[list[Kept], list[Any]]:
        """`run_keeping` on each partition and the rows beside it, which also compares their labels."""
        labelled = partial(_with_labels, function, len(self._beside))
        kept, pairs = run_keeping(labelled, self.blocks, *self._beside.values(), *more)
        results, labels = zip(*pairs, strict=True)
        for name, compared in zip(self._beside, zip(*labels, strict=True), strict=True):
            are_same, rise, surplus = zip(*compared, strict=True)
            if not all(are_same) and sum(surplus) % 2**64 == 0:
                raise _unpaired(f"{name} has the index of X in another order (dd.from_pandas sorts by the index)")
            if name in self._doubts and not all(rise):
                raise _unpaired(self._doubts[name])
        return kept, list(results)


def in_memory(values: Any, name: str) -> Any:
    """A vector, to pair with an X that is in memory."""
    if not is_dask(values):
        return values
    lineage = _trace({name: values})[name]
    if lineage.shuffles or lineage.persisted_shuffles:
        raise _unpaired(f"X is in memory, but {name} comes from {_SHUFFLED}")
    return values.compute()


def _on_block(method: Callable[[Any], Any], columns: Columns, varies: bool, empty: np.ndarray, block: Any) -> Any:
    if varies and not _rises(block):
        raise ValueError(_UNORDERED)
    return method(by_name(block, columns)) if block.shape[0] else empty


def map_rows(method: Callable[[Any], np.ndarray], X: Any, example: np.ndarray) -> Any:
    """A lazy Dask array of what `method` gives for each block of rows. `example` is what it gives for any."""
    import dask.array as da

    X, empty = _whole_rows(X), example[:0]
    lineage = _trace({"X": X})["X"]
    if lineage.varies and not _has_sorted_labels(X):
        raise ValueError(_UNORDERED)
    if lineage.shuffles and not _is_array(X):
        lineage = Lineage(X.optimize())  # merging files changes the order, which should be that of X.compute()
    blocks = _blocks(X, lineage, lineage.graph)
    on_block = partial(_on_block, method, _columns(X), lineage.varies, empty)
    lengths: Sequence[float] | None = _known_lengths(X)
    parts = [
        da.from_delayed(task(on_block, block), (length, *empty.shape[1:]), meta=empty)
        for block, length in zip(blocks, lengths or [math.nan] * len(blocks), strict=True)
    ]
    return da.concatenate(parts, allow_unknown_chunksizes=True)
