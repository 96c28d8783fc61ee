"""Rows that stay on Dask's workers. Each pass is one round, in which every partition runs the pass on its own rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np

from .._input.dask.partitions import Kept, later, run_keeping, run_round
from .._input.dask.rereading import Columns, by_name
from .._input.numbers import EPSILON
from .._input.reading import as_table
from .._input.table import ALL_ROWS, Table, from_matrix, spread_positions
from .._input.ties import Ties
from .._kernels.sweep import WEIGHT, Sweep
from .tiles import Crew, TileDesign, new_state

# The driver works on a copy of this many values at most, since a round costs more than many passes over them.
_GATHERED, _MOST_GATHERED = 1 << 20, 1 << 22
_SAMPLE_ROWS_PER_COLUMN = 60


class Shard:
    """What a worker keeps beside a partition: the rows that count (empty if all do), and values for them."""

    def __init__(self, table: Callable[[Any], Table], n: int, rows: np.ndarray, state: Any) -> None:
        """`table` reads the partition."""
        self.table, self.n, self.rows, self.state = table, n, rows, state

    def holding(self, state: Any) -> "Shard":
        return Shard(self.table, self.n, self.rows, state)

    def __sizeof__(self) -> int:  # from which a worker decides when to spill
        parts = self.state if isinstance(self.state, tuple) else (self.state,)
        return self.rows.nbytes + sum(getattr(part, "nbytes", 0) for part in parts)


def _on_rows(function: Callable[[Table, np.ndarray], Any], block: Any, shard: Shard) -> Any:
    return function(shard.table(block), shard.rows)


def _read_tied(ties: Ties, read: Callable[[Any], Table], block: Any) -> Table:
    return ties.imposed(read(block))


def _tied(ties: Ties, shard: Shard) -> Shard:
    return Shard(partial(_read_tied, ties, shard.table), shard.n, shard.rows, shard.state)


def _nonfinite_columns(columns: Columns, block: Any) -> np.ndarray:
    return as_table(by_name(block, columns)).nonfinite_columns()


class PartitionedTable(Table):
    """`owner` lists the partitions that have rows that count, and `n` is the number of those rows."""

    counts: list[int]  # of the rows that count, by partition
    few: np.ndarray  # some of them

    @classmethod
    def of(
        cls, blocks: list[Any], counts: list[int], few: np.ndarray, names: Sequence[Any] | None, grain: Any = EPSILON
    ) -> "PartitionedTable":
        table = cls(np.empty((few.shape[1], 0)), sum(counts), False, blocks, names, grain)
        table.counts, table.few = counts, few
        return table

    def spread_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.few

    def on_parts(self, shards: list[Kept], function: Callable[[Table, np.ndarray], Any]) -> list[Any]:
        return run_round(partial(_on_rows, function), self.owner, shards)

    def tied(self, ties: Ties, shards: list[Kept]) -> tuple["PartitionedTable", list[Kept]]:
        """The shards impose the ties on each partition that they read."""
        table = self.of(self.owner, self.counts, ties.imposed(from_matrix(self.few)).matrix(), self.names, self.grain)
        return table, [later(partial(_tied, ties), shard) for shard in shards]

    def nonfinite_columns(self) -> np.ndarray:
        columns = self.shape[1] if self.names is None else list(self.names)
        return run_round(partial(_nonfinite_columns, columns), self.owner, combine=np.union1d)[0]

    def matrix(self) -> NoReturn:
        raise ValueError("With no more rows than columns, a fit needs all of X in memory. Pass X.compute().")


def _local(centre: np.ndarray, p: int, block: Any, shard: Shard) -> TileDesign:
    table = from_matrix(np.broadcast_to(0.0, (shard.n, centre.size))) if block is None else shard.table(block)
    return TileDesign(table, centre, shard.rows, shard.state, Crew(p, 1))


def _read(at: tuple[np.ndarray, int], adds: bool, call: tuple[Sweep, Any, float], block: Any, shard: Shard) -> Any:
    design, (sweep, arguments, gram_share) = _local(*at, block, shard), call
    return design.sweep(*call) if adds else design.block_sums(sweep, arguments, design.state, gram_share)


def _write(at: tuple[np.ndarray, int], adds: bool, call: tuple[Sweep, Any, float], block: Any, shard: Shard) -> Any:
    shard = shard.holding(np.array(shard.state))
    return shard, _read(at, adds, call, block, shard)


def _mark(at: tuple[np.ndarray, int], sweep: Sweep, arguments: Any, shard: Shard, marks: Any) -> Any:
    return _local(*at, None, shard).mark(sweep, arguments, None if marks is None else marks.copy())


def _marked(shard: Shard, marks: np.ndarray) -> Shard:
    picked = np.flatnonzero(marks)
    state = new_state(len(shard.state), picked.size)
    state[:, : picked.size] = shard.state[:, picked]
    return Shard(shard.table, picked.size, shard.rows[picked] if shard.rows.size else picked, state)


def _copy(centre: np.ndarray, block: Any, shard: Shard, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of X − centre, spread over the shard, and their state."""
    picked = spread_positions(count, shard.n) if count < shard.n else np.arange(shard.n)
    return shard.table(block).take(shard.rows[picked] if shard.rows.size else picked) - centre, shard.state[:, picked]


class PartitionedDesign(TileDesign):
    """Its `state` is a `Shard` for each partition, and so are its marks."""

    is_local = False

    def __init__(self, table: Any, centre: np.ndarray, rows: np.ndarray, shards: Any, crew: Crew) -> None:
        self.table, self.centre, self.rows, self.state, self.crew = table, centre, rows, shards, crew
        self.n, self.d, self.p = table.n, table.shape[1], crew.p
        self.intercept, self._counts = self.p > self.d, table.counts

    @property
    def _shards(self) -> Any:
        return self.state

    def _run(self, adds: bool, sweep: Sweep, arguments: Any, gram_share: float) -> list[np.ndarray]:
        blocks = self.table.owner if sweep.reads_x else [None] * len(self._counts)
        bound, combine = ((self.centre, self.p), adds, (sweep, arguments, gram_share)), np.add if adds else None
        self.crew.rows_read += self.n * sweep.reads_x
        if not sweep.writes_state:
            return run_round(partial(_read, *bound), blocks, self._shards, combine=combine)
        self._shards[:], sums = run_keeping(partial(_write, *bound), blocks, self._shards, combine=combine)
        return sums

    def sweep(self, sweep: Sweep, arguments: Any, gram_share: float = 0.0) -> np.ndarray:
        return np.array(self._run(True, sweep, arguments, gram_share)[0])

    def block_sums(self, sweep: Sweep, arguments: Any, state: np.ndarray, gram_share: float = 0.0) -> np.ndarray:
        assert state is self.state, "a value for each row would have to come back"
        return np.concatenate(self._run(False, sweep, arguments, gram_share))

    def mark(self, sweep: Sweep, arguments: Any, marks: Any) -> tuple[Any, float]:
        before = [None] * len(self._counts) if marks is None else marks[0]
        kept, counts = run_keeping(partial(_mark, (self.centre, self.p), sweep, arguments), self._shards, before)
        return (kept, [int(count) for count in counts]), sum(counts)

    def marked(self, marks: Any) -> TileDesign:
        kept, counts = marks
        some = np.flatnonzero(counts).tolist()
        blocks, few = [self.table.owner[k] for k in some], self.table.spread_rows(ALL_ROWS)
        table = PartitionedTable.of(blocks, [counts[k] for k in some], few, self.table.names)
        near = PartitionedDesign(
            table, self.centre, ALL_ROWS, [later(_marked, self._shards[k], kept[k]) for k in some], self.crew
        )
        return near._gather(table.counts) if near.n * near.d <= _GATHERED else near

    def sample(self, size: int) -> TileDesign:
        most = max(_GATHERED, min(_SAMPLE_ROWS_PER_COLUMN * self.p**2, _MOST_GATHERED)) // self.p
        ends = np.cumsum([0, *self._counts]) * min(size, most) // self.n
        sample = self._gather(np.diff(ends).tolist())
        sample.state[WEIGHT] /= sample.state[WEIGHT].sum()
        return sample

    def _gather(self, counts: list[int]) -> TileDesign:
        inputs = zip(*(row for row in zip(self.table.owner, self._shards, counts, strict=True) if row[2]), strict=True)
        blocks, states = zip(*run_round(partial(_copy, self.centre), *inputs), strict=True)
        state = new_state(len(states[0]), sum(counts))
        state[:, : sum(counts)] = np.hstack(states)
        self.crew.rows_read += sum(counts)
        return TileDesign(from_matrix(np.vstack(blocks)), np.zeros(self.d), ALL_ROWS, state, self.crew)
