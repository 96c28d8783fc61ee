"""The checks and the set-up of a fit or a score on a Dask collection. y and the weights go beside X's partitions."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from .._design.design import ClassWeights
from .._design.partitioned import PartitionedTable, Shard
from .._design.partitioned_observations import PartitionedObservations
from .._design.scores import table_scores
from .._design.survey import centre_of, sorted_few
from .._design.tiles import new_state
from .._input.dask.lineage import Origin
from .._input.dask.pairing import Paired
from .._input.dask.partitions import Kept, header, later, run_round
from .._input.dask.rereading import Columns, Fingerprint, by_name
from .._input.reading import as_table
from .._input.table import ALL_ROWS, check_shape
from .._kernels.linear import fill_classes
from .._solvers.problem import MAX_DIMENSION
from .checks import (
    NO_WEIGHTS,
    as_labels,
    as_weights,
    check_target,
    check_weights,
    class_sizes,
    distinct_labels,
    encode_labels,
    numeric_target,
    weigh_classes,
    weights_by_row,
)

_FEW_ROWS = 101  # that come back from all the partitions together, to centre the columns
_MOST_LABELS = 7  # enough to word the error

_ReadY = Callable[[Any, np.ndarray, np.ndarray], tuple[Any, Any]]


class _Summary(NamedTuple):
    length: int
    n: int = 0  # of the rows with a weight above 0
    few: Any = None
    about_y: Any = None
    grain: Any = None


def _open(
    read_y: _ReadY, few: int, columns: Columns, origin: Origin, block: Any, y: Any, sample_weight: Any
) -> tuple[Any, Any]:
    length = block.shape[0]
    y = check_target(y, length)
    if not length or (np.ndim(sample_weight) and not as_weights(sample_weight, length).any()):
        return None, _Summary(length)
    table = as_table(by_name(block, columns))
    rows, weights = check_weights(sample_weight, length)
    state, about_y = read_y(y, rows, weights)
    shard = Shard(Fingerprint(block, table, columns, origin).read, rows.size or length, rows, state)
    picked = np.arange(0, shard.n, -(-shard.n // few))
    return shard, _Summary(length, shard.n, table.take(rows[picked] if rows.size else picked), about_y, table.grain)


class _Opened(NamedTuple):
    table: PartitionedTable
    shards: list[Kept]
    about_y: list[Any]
    numbers: list[int]
    spans: list[tuple[int, int]]
    length: int


def _open_all(X: Any, y: Any, sample_weight: Any, read_y: _ReadY) -> _Opened:
    """The first round. `read_y` gives what a partition keeps of y and the weights, and what it tells of them."""
    empty = header(X)
    check_shape((1, d := empty.shape[1]))
    if d > MAX_DIMENSION:
        raise ValueError(f"X has {d} columns, but a Dask collection may have at most {MAX_DIMENSION}.")
    paired = Paired(X, y=y, sample_weight=sample_weight)
    blocks = paired.blocks
    shards, summaries = paired.run(partial(_open, read_y, -(-_FEW_ROWS // len(blocks)), paired.columns, paired.origin))
    ends = np.cumsum([0, *(summary.length for summary in summaries)]).tolist()
    check_shape((ends[-1], d))
    if not (kept := [k for k, summary in enumerate(summaries) if summary.n]):
        raise ValueError("Every sample weight is zero: at least one must be above zero.")
    _, counts, few, about_y, grains = map(list, zip(*(summaries[k] for k in kept), strict=True))
    names = list(empty.columns) if hasattr(empty, "columns") else None
    table = PartitionedTable.of([blocks[k] for k in kept], counts, np.vstack(few), names, reduce(np.maximum, grains))
    return _Opened(table, [shards[k] for k in kept], about_y, kept, [(ends[k], ends[k + 1]) for k in kept], ends[-1])


def _read_labels(y: Any, rows: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
    """Past two labels, the totals are of no use."""
    labels, differs = distinct_labels(y, rows)
    totals = np.resize(class_sizes(differs, weights), min(len(labels), _MOST_LABELS))
    return (differs, weights), (labels[:_MOST_LABELS], totals)


def _class_state(fields: int, factors: tuple[float, float], shard: Shard, first_is_positive: bool) -> Shard:
    (differs, weights), state = shard.state, new_state(fields, shard.n)
    weights = weights.view()
    weights.flags.writeable = False  # the variant that is compiled already
    fill_classes(differs != first_is_positive, weights, factors, state)
    return shard.holding(state)


def open_classes(
    X: Any, y: Any, sample_weight: Any, class_weight: Any, fields: int
) -> tuple[PartitionedTable, Any, np.ndarray, ClassWeights]:
    """The table, its state, the two classes and their weights."""
    table, shards, about_y, *_ = _open_all(X, y, sample_weight, _read_labels)
    labels, totals = (np.concatenate(parts) for parts in zip(*about_y, strict=True))
    classes, positive = encode_labels(labels, ALL_ROWS)
    weighing = weigh_classes(class_weight, classes, positive, totals)
    firsts = positive[np.cumsum([0, *(len(own) for own, _ in about_y[:-1])])].tolist()
    task = partial(_class_state, fields, weighing.factors)
    return table, [later(task, *pair) for pair in zip(shards, firsts, strict=True)], classes, weighing


def _read_numbers(y: Any, rows: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
    y = numeric_target(y, rows)
    counted = y[rows] if rows.size else y
    total = float(weights.sum()) if weights.size else counted.size
    about_y = total, counted.min(), counted.max(), counted[:: -(-counted.size // 7)].copy()
    return (y, weights_by_row(rows, weights, y.size)), about_y


def observe_remote(X: Any, y: Any, sample_weight: Any, intercept: bool, n_threads: int) -> PartitionedObservations:
    table, shards, about_y, numbers, spans, length = _open_all(X, y, sample_weight, _read_numbers)
    totals, lows, highs, parts = zip(*about_y, strict=True)
    few, few_y = sorted_few(table, ALL_ROWS), np.sort(np.concatenate(parts))
    if not np.isfinite(few).all():  # a partition that is sound would blame the centre
        table.refuse_nonfinite()
    centres = centre_of(few, intercept), float(few_y[(few_y.size - 1) // 2]) * intercept
    data = table, ALL_ROWS, NO_WEIGHTS, None, intercept, *centres, n_threads, few, few_y
    y_range = float(min(lows)), float(max(highs))
    observed = PartitionedObservations(
        *data, shards=shards, y_range=y_range, numbers=numbers, spans=spans, length=length
    )
    observed.known["total"] = float(sum(totals))
    return observed


def _score_range(coef: np.ndarray, intercept: float, block: Any, shard: Shard) -> tuple[float, float]:
    scores = table_scores(shard.table(block), coef, intercept, 1)
    scores = scores[shard.rows] if shard.rows.size else scores
    return scores.min(), scores.max()


def score_ranges(table: PartitionedTable, shards: Any, coef: np.ndarray, intercept: float) -> np.ndarray:
    """Each partition's least and greatest score."""
    return np.ravel(run_round(partial(_score_range, coef, intercept), table.owner, shards))


def _predict_beside(predict: Callable[[Any], np.ndarray], columns: Columns, block: Any, y: Any, weights: Any) -> Any:
    y = np.asarray(as_labels(check_target(y, length := block.shape[0])))
    if not length:
        return None, None
    return None, (y, predict(by_name(block, columns)), None if weights is None else as_weights(weights, length))


def predict_beside(predict: Callable[[Any], np.ndarray], X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    """y, the predictions and the weights on the driver, from one read of the rows."""
    paired = Paired(X, y=y, sample_weight=sample_weight)
    parts = [part for part in paired.run(partial(_predict_beside, predict, paired.columns))[1] if part]
    if not parts:
        check_shape(header(X).shape)
    targets, predictions, weights = zip(*parts, strict=True)
    sample_weight = None if sample_weight is None else np.concatenate(weights)
    return np.concatenate(targets), np.concatenate(predictions), sample_weight
