"""What the task graph of a Dask collection tells of its rows: what has ordered them, and whether they can change.

Dask's shuffles keep the order in which rows came, but for the one through disk, which is the default without a cluster.
That one appends each piece when its task happens to end. `in_order` mends it.
"""

import re
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any

import numpy as np

from .partitions import compute_keys

_SHUFFLE = re.compile(r"(disk|task|simple|p2p)shuffle|hashjoinp2p|broadcastjoin")
# Persisting leaves only a name, which lists the last steps. After a shuffle, the first of them drops a helper column.
_PERSISTED_SHUFFLE = re.compile(rf"getitem-(fused|operation|_call|.*merge)|{_SHUFFLE.pattern}")
_DISK_SHUFFLE, _DISK_STORE = "diskshuffle-", "zpartd-"  # how their keys begin
_DISK_WRITE, _DISK_READ = "_shuffle_group", "collect"  # the functions of the tasks that use a store

Graph = dict[Any, Any]


class Origin(IntEnum):
    """Of a partition, from the least to the most open to change."""

    GIVEN = 0  # a value in the graph, or a selection from one
    PERSISTED = 1  # on a cluster, which computes it again if a worker dies
    COMPUTED = 2


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _step(node: Any) -> str:
    return getattr(getattr(node, "func", None), "__name__", "")


def _nodes(graph: Graph) -> Graph:
    """With every task in one form. What a cluster holds is left out."""
    from dask._task_spec import convert_legacy_graph

    return convert_legacy_graph(graph)


def _reach(keys: Iterable[Any], inputs: Callable[[Any], Iterable[Any]]) -> set[Any]:
    found, waiting = set(keys), list(keys)
    while waiting:
        new = set(inputs(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def _inputs(nodes: Graph, key: Any) -> frozenset[Any]:
    return nodes[key].dependencies if key in nodes else frozenset()


class Lineage:
    """`keys` are the partitions. `shuffles` and `persisted_shuffles` name the steps that may have ordered the rows."""

    def __init__(self, collection: Any) -> None:
        from dask.core import flatten

        self.graph, self.keys = dict(collection.__dask_graph__()), list(flatten(collection.__dask_keys__()))
        self._nodes = _nodes(self.graph)
        # What every partition is combined with, such as a mean or a small table, does not order its rows.
        self._common = self._ancestors(self.keys[0]) & self._ancestors(self.keys[-1])
        self._sources = _reach(self.keys, self._row_inputs)
        computed = {_name(key) for key in self._sources if hasattr(self._nodes.get(key), "func")}
        held = {_name(key) for key in self._sources if not self.inputs(key)} - computed
        self.shuffles = set(filter(_SHUFFLE.match, computed))
        self.persisted_shuffles = set(filter(_PERSISTED_SHUFFLE.match, held))
        self.origin = max(map(self._origin, self.keys))

    def inputs(self, key: Any) -> frozenset[Any]:
        return _inputs(self._nodes, key)

    def _ancestors(self, key: Any) -> set[Any]:
        return _reach([key], self.inputs)

    def _row_inputs(self, key: Any) -> frozenset[Any]:
        return self.inputs(key) - self._common or self.inputs(key)

    def _origin(self, key: Any) -> Origin:
        from dask._task_spec import Alias, DataNode

        if key not in self._nodes:
            return Origin.PERSISTED
        node = self._nodes[key]
        if isinstance(node, DataNode):
            return Origin.GIVEN
        selects = isinstance(node, Alias) or _step(node) == "getitem"
        return self._origin(*node.dependencies) if selects and len(node.dependencies) == 1 else Origin.COMPUTED

    @property
    def varies(self) -> bool:
        """Whether Dask orders the rows differently each time."""
        return any(name.startswith(_DISK_SHUFFLE) for name in self.shuffles)

    def outputs(self, shuffle: str) -> list[Any]:
        return sorted(key for key in self._sources if _name(key) == shuffle)


def _numbered(frame: Any, number: int) -> Any:
    return frame.assign(_fastlin_source=np.int32(number))


def _by_number(frame: Any) -> Any:
    # An empty partition never went through the disk, and so has no number.
    return frame.iloc[np.argsort(frame.iloc[:, -1].to_numpy(), kind="stable"), :-1] if len(frame) else frame


def in_order(graph: Graph) -> Graph:
    """The graph with each shuffle through disk written, once for all rounds, and read back in the order of its rows."""
    from dask._task_spec import DataNode, Task, TaskRef

    if not (stores := [key for key in graph if _name(key).startswith(_DISK_STORE)]):
        return graph
    graph, nodes, written = dict(graph), _nodes(graph), set()
    for store in stores:
        users = {key: node for key, node in nodes.items() if store in node.dependencies}
        if not {_step(node) for node in users.values()} <= {_DISK_WRITE, _DISK_READ}:
            continue  # fused with other steps: it stays as it is, and its partitions will be seen to change
        for key, node in users.items():
            if _step(node) == _DISK_WRITE:
                (source,) = node.dependencies - {store}
                graph[key] = node.substitute({source: Task(None, _numbered, TaskRef(source), key[1])})
            else:
                graph[key] = Task(key, _by_number, node)
                written |= node.dependencies
    values = compute_keys(graph, keys := list(written))
    return graph | {key: DataNode(key, value) for key, value in zip(keys, values, strict=True)}


def needed(graph: Graph, keys: list[Any]) -> Graph:
    """The part of the graph that the keys depend on."""
    nodes = _nodes(graph)
    return {key: graph[key] for key in _reach(keys, lambda key: _inputs(nodes, key)) if key in graph}
