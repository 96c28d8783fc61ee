"""Reading a partition of a Dask collection: by the names of its columns, and with the same values each time."""

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..reading import as_table
from ..table import Table
from .lineage import Origin

_COPIED_VALUES = 1 << 16  # at a time, where they are not adjacent: few enough to stay in the cache

Columns = list[Any] | int  # the names of a frame's, or the number of an array's


def by_name(block: Any, columns: Columns) -> Any:
    """The partition with X's columns in X's order. Dask ensures neither: each file may have its own."""
    if isinstance(columns, int):
        if block.shape[1:] != (columns,):
            raise ValueError(f"X has {columns} columns, but one of its partitions has shape {block.shape}.")
        return block
    found = list(block.columns)
    if found == columns:
        return block
    if len(found) == len(set(found)) == len(columns) and set(found) == set(columns):
        return block[columns]
    missing, extra = [name for name in columns if name not in found], [name for name in found if name not in columns]
    causes = [f"{verb} {names}" for verb, names in (("lacks", missing), ("also has", extra)) if names]
    raise ValueError(
        f"A partition of X has other columns than X: it {' and '.join(causes) or 'repeats some names'}. Give every "
        "file or partition the same columns."
    )


def _pieces(table: Table, by_rows: bool) -> Iterator[np.ndarray]:
    if sparse.issparse(table.owner):
        matrix = table.owner.tocsr()
        yield from (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data)
    elif by_rows:
        step = max(_COPIED_VALUES // table.shape[1], 1)
        for start in range(0, table.n, step):
            rows = table.span(start, min(start + step, table.n)).owner
            yield np.column_stack(rows) if isinstance(rows, list) else rows
    else:
        yield from map(table.column, range(table.shape[1]))


def _digest(table: Table, by_rows: bool) -> bytes:
    """Of every value, whatever the layout in memory, which may change when a partition moves to another worker."""
    from xxhash import xxh3_64

    digest = xxh3_64()
    for piece in _pieces(table, by_rows):
        digest.update(np.ascontiguousarray(piece).data)
    return digest.digest()


class Fingerprint:
    """Of a partition as it was first read."""

    def __init__(self, block: Any, table: Table, columns: Columns, origin: Origin) -> None:
        self._columns, self._n, self._by_rows = columns, table.n, table.row_major
        self._digest = None if origin is Origin.GIVEN else _digest(table, self._by_rows)
        self._original = weakref.ref(block) if origin is Origin.PERSISTED else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_original": None}

    def read(self, block: Any) -> Table:
        if block.shape[0] == self._n:
            table = as_table(by_name(block, self._columns))
            is_original = self._original is not None and self._original() is block
            if is_original or self._digest is None or _digest(table, self._by_rows) == self._digest:
                return table
        raise ValueError(
            "A partition of X changed between two reads: a step that makes it is random, or its files changed. Put X, "
            "y and any weights in one frame or array, persist it or write it to files, and select them from that."
        )
