"""Observations whose rows stay on Dask's workers. Each partition is an `Observations` of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import methodcaller
from typing import Any, Self

import numpy as np

from .._input.dask.pairing import Paired
from .._input.dask.partitions import Kept, run_keeping, run_round
from .._input.reading import refuse_masked
from .._input.table import Table
from .._input.ties import Ties
from .._runtime.threads import serial_blas
from .observations import Observations, OnBlock, counted, state_mean, target_state
from .partitioned import Shard
from .quantiles import histogram, merge_histograms, quantile_by_rounds

Picked = slice | np.ndarray
Centring = tuple[bool, np.ndarray, float]


class _Choice:
    """Of a partition's rows: those picked, or all the others."""

    def __init__(self, picked: Picked, is_inverted: bool) -> None:
        self.picked, self.is_inverted = picked, is_inverted

    def of(self, data: Observations) -> Observations | None:
        is_empty = self.picked.start == self.picked.stop if isinstance(self.picked, slice) else not self.picked.size
        if self.is_inverted:
            return data if is_empty else data.without(self.picked)
        return None if is_empty else data.part(self.picked)


def _local(centring: Centring, block: Any, shard: Shard) -> Observations:
    y, weights = shard.state
    return Observations(shard.table(block), shard.rows, y, weights, *centring, 1)


def _moments(centring: Centring, block: Any, shard: Shard, *choices: _Choice) -> np.ndarray:
    """For each choice, its moments and then its count of rows."""
    data = _local(centring, block, shard)
    out = np.zeros((len(choices), (data.d + 2) ** 2 + 1))
    for row, choice in zip(out, choices, strict=True):
        if (part := choice.of(data)) is not None:
            row[:-1], row[-1] = part.moments().ravel(), part.n
    return out


def _unless_none(combine: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else combine(first, second)


def _on_part(centring: Centring, function: Any, block: Any, shard: Shard, choice: _Choice) -> Any:
    part = choice.of(_local(centring, block, shard))
    return None if part is None else function(part)


def _reduce_blocks(function: OnBlock, size: int, combine: Any, part: Observations) -> Any:
    with serial_blas(part.d):
        return reduce(combine, part.map_blocks(function, size))


def _groups_of(block: Any, groups: Any, shard: Shard | None) -> tuple[None, np.ndarray]:
    if shard is not None:
        shard.table(block)  # which checks that these are the rows of the fit, in its order
    refuse_masked("groups", groups)
    if np.shape(groups) != block.shape[:1]:
        raise ValueError(f"A partition of X has {block.shape[0]} rows, but its groups have shape {np.shape(groups)}.")
    return None, np.asarray(groups)


def _counted(shard: Shard) -> tuple[np.ndarray, np.ndarray | None]:
    y, weights = shard.state
    return counted(y, weights, shard.rows)


def _histogram(low: float, high: float, shard: Shard) -> np.ndarray:
    return histogram(*_counted(shard), low, high)


def _target_state(fields: int, shift: float, total: float, shard: Shard) -> tuple[Shard, np.ndarray]:
    state, sums = target_state(*_counted(shard), fields, shift, total)
    return shard.holding(state), sums


def _state_mean(shards: list[Kept], function: Callable[[np.ndarray], np.ndarray]) -> float:
    return float(run_round(lambda shard: state_mean(shard.state, shard.n, function), shards, combine=np.add)[0])


@dataclass(kw_only=True)
class PartitionedObservations(Observations):
    """`y` and `weights` are in the shards. `spans` places each partition among all `length` rows of X."""

    shards: list[Kept] = field()
    y_range: tuple[float, float]
    numbers: list[int]  # of their partitions, among all those of X
    spans: list[tuple[int, int]]
    length: int
    choice: tuple[Picked, bool] = (slice(0, 0), True)

    @property
    def all_rows(self) -> int:
        return self.length

    def _choices(self) -> list[_Choice]:
        picked, is_inverted = self.choice
        if isinstance(picked, slice):
            ends = (np.clip((picked.start, picked.stop), start, stop) - start for start, stop in self.spans)
            return [_Choice(slice(*pair.tolist()), is_inverted) for pair in ends]
        ordered = np.sort(picked)
        return [_Choice(ordered[slice(*ordered.searchsorted(span))] - span[0], is_inverted) for span in self.spans]

    def part(self, picked: Picked) -> "PartitionedObservations":
        return replace(self, choice=(picked, False))

    def without(self, picked: Picked) -> "PartitionedObservations":
        return replace(self, choice=(picked, True))

    def tied(self, ties: Ties, table: Table, shards: Any) -> Self:
        tied = replace(super().tied(ties, table, shards), shards=shards)
        tied.known["total"] = self.total_weight()
        return tied

    def _quantile(self, tau: float) -> float:
        def count(low: float, high: float) -> np.ndarray:
            return run_round(partial(_histogram, low, high), self.shards, combine=merge_histograms)[0]

        return quantile_by_rounds(count, *self.y_range, tau * self.total_weight())

    def _target_state(self, fields: int, shift: float) -> tuple[Any, np.ndarray, Callable[..., float]]:
        task = partial(_target_state, fields, shift, self.total_weight())
        shards, (sums,) = run_keeping(task, self.shards, combine=np.add)
        return shards, sums, partial(_state_mean, shards)

    def split_arguments(self, X: Any, groups: Any) -> tuple[Any, ...]:
        if groups is not None:
            paired, shards = Paired(X, groups=groups), dict(zip(self.numbers, self.shards, strict=True))
            groups = np.concatenate(paired.run(_groups_of, [shards.get(k) for k in range(len(paired.blocks))])[1])
        return np.empty((self.length, 0)), None, groups

    def total_weight(self) -> float:
        return self.known.get("total") or float(self.moments()[self.d, self.d])

    def target_variance(self) -> float:
        (total, sums), (_, squares) = self.moments()[self.d :, self.d :]
        variance = squares / total - (sums / total) ** 2
        return float(variance) if variance > 1e-14 * squares / total else 0.0

    def moments(self) -> np.ndarray:
        return self.known["moments"] if "moments" in self.known else self.moments_of([self])[0]

    def moments_of(self, parts: Sequence[Any]) -> list[np.ndarray]:
        task = partial(_moments, (self.intercept, self.centre, self.y_centre))
        (rows,) = run_round(task, self.table.owner, self.shards, *(part._choices() for part in parts), combine=np.add)
        for part, row in zip(parts, rows, strict=True):
            if not row[-1]:
                raise ValueError("A fold has no row with a weight above 0. Shuffle the rows, or use fewer folds.")
            part.known["moments"] = row[:-1].reshape(self.d + 2, -1)
            self.reads.append(int(row[-1]))
        return [part.known["moments"] for part in parts]

    def residual_sums(self, w: np.ndarray, level: float) -> np.ndarray:
        return reduce(np.add, self._on_parts(methodcaller("residual_sums", w, level), np.add))

    def left_out_errors(self, points: np.ndarray, *leverages: Any) -> np.ndarray:
        return reduce(np.add, self._on_parts(methodcaller("left_out_errors", points, *leverages), np.add))

    def map_blocks(
        self, function: OnBlock, size: int = 0, combine: Callable[[Any, Any], Any] = np.add
    ) -> Iterator[Any]:
        return self._on_parts(partial(_reduce_blocks, function, size, combine), combine)

    def _on_parts(self, function: Callable[[Observations], Any], combine: Callable[[Any, Any], Any]) -> Iterator[Any]:
        task = partial(_on_part, (self.intercept, self.centre, self.y_centre), function)
        picked, is_inverted = self.choice
        count = picked.stop - picked.start if isinstance(picked, slice) else picked.size
        self.reads.append(self.n * (self.length - count if is_inverted else count) // self.length)
        inputs = self.table.owner, self.shards, self._choices()
        return iter(run_round(task, *inputs, combine=partial(_unless_none, combine)))
