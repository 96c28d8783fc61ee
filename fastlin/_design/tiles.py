"""Dense rows: A = [X − centre, 1], each row's state, and passes over both."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._input.table import ALL_ROWS, Table, from_matrix, spread_positions
from .._kernels.linear import copy_rows, score_rows
from .._kernels.products import GRAM_BATCH, symmetric_gram
from .._kernels.simd import LANES, STRIP
from .._kernels.sweep import GRAM, SCALARS, WEIGHT, Sweep, Workspace
from .._runtime.memory import aligned_zeros, round_up
from .._runtime.spare_blocks import empty, zeros
from .._runtime.threads import MAX_THREADS, run_together

NO_STATE = np.empty((0, 0))

# Work is counted in values read.
_BLOCK_WORK = 1 << 16  # the least that a thread claims at once
_THREAD_WORK = 1 << 19  # the least that is worth waking a thread for
_BURST_WORK = 1 << 27  # the most between two returns to Python, which can then answer Ctrl-C
_ROW_WORK = 8  # a row's loss costs about as much as reading this many values
_PRODUCTS_PER_READ = 16
_GRAM_SLOTS = 1 << 18  # values in the blocks' partial Gram matrices, once there are more than four
_CACHED_VALUES = 1 << 21  # a smaller X stays in the last-level cache
_SMALL_COPY = 1 << 19  # values that a subset may always copy


def new_state(fields: int, n: int) -> np.ndarray:
    """Per-row values, padded with zeros to a whole strip."""
    return aligned_zeros(fields, round_up(n, STRIP))


@dataclass
class Crew:
    """What a design shares with its subsets: the threads' buffers and the count of rows read."""

    p: int
    n_threads: int
    rows_read: int = 0
    makes_grams: bool = True  # if not, it is spared the largest buffer
    _workspaces: dict[int, list[Workspace]] = field(default_factory=dict)

    def workspaces(self, count: int, tile_rows: int) -> list[Workspace]:
        made = self._workspaces.setdefault(tile_rows, [])
        while len(made) < count:
            # The spare lanes keep a tile's columns out of each other's cache sets.
            height = self.p + LANES
            buffer = aligned_zeros(height + 3, tile_rows + LANES)
            buffer[self.p - 1] = 1.0  # an intercept's column
            pending = aligned_zeros(height * self.makes_grams, GRAM_BATCH + tile_rows + STRIP + LANES)
            numbers = aligned_zeros(1, tile_rows + 1 + 3 * self.p, np.int64)[0]
            picks, ahead = numbers[: tile_rows + 1], numbers[tile_rows + 1 :].reshape(3, self.p)
            ahead[:2] = id(self)  # any mapped address will do until the loader knows better
            made.append(Workspace(buffer[:height], buffer[height:], pending, picks, ahead))
        return made[:count]


def _tile_rows(table: Table, n: int) -> int:
    """Rows that stream from memory overlap best with the arithmetic in small tiles; columns in long runs."""
    d = table.shape[1]
    if table.n * d < _CACHED_VALUES:
        return min(256, round_up(n, STRIP))
    if table.row_major:
        return 32 if d > 16 else 64
    return 512 if d < 200 else 256


class TileDesign:
    """`n` rows of `p` columns: the `d` centred features and, with an intercept, a column of ones."""

    is_local = True

    def __init__(self, table: Table, centre: np.ndarray, rows: np.ndarray, state: np.ndarray, crew: Crew) -> None:
        self.table, self.centre, self.rows, self.state, self.crew = table, centre, rows, state, crew
        self.n, self.d, self.p = rows.size or table.n, table.shape[1], crew.p
        self.intercept = self.p > self.d
        shifts = np.zeros(self.d + LANES)
        shifts[: self.d] = centre
        shifts[self.d] = -self.intercept  # a row-major load reads 0 past the last column
        self._source = table.addresses(), shifts, rows, table.row_major
        self._tile_rows = _tile_rows(table, self.n)
        self._plans: dict[tuple[bool, float], tuple[Any, ...]] = {}

    @property
    def accesses(self) -> float:
        return self.crew.rows_read / self.n

    def sweep(self, sweep: Sweep, arguments: Any, gram_share: float = 0.0) -> np.ndarray:
        """Run a pass and add up its blocks. `gram_share` is about the share of rows in its Gram matrix."""
        sums = self.block_sums(sweep, arguments, self.state, gram_share)
        return sums[0] if len(sums) == 1 else np.add.reduce(sums, out=empty(sums.shape[1:]))

    def block_sums(self, sweep: Sweep, arguments: Any, state: np.ndarray, gram_share: float = 0.0) -> np.ndarray:
        key = sweep.reads_x, gram_share
        shape, blocks, block_rows, burst, workspaces = self._plans.get(key) or self._plan(*key)
        sums = zeros(shape)
        for first in range(0, blocks, burst):
            counters, stop = np.array((first, first)), min(first + burst, blocks)
            task = counters, stop, self._source, self.n, block_rows, state, sums, arguments
            run_together(sweep.run, workspaces, *task, owner=self.table)
        self.crew.rows_read += self.n * sweep.reads_x
        return sums

    def _plan(self, reads_x: bool, gram_share: float) -> tuple[Any, ...]:
        """Cut the rows into blocks by the size of the job alone, so that no sum depends on the threads."""
        p, crew = self.p, self.crew
        width = round_up(max(p + 1, 8), 4)  # a Gram matrix may take in the targets
        height = GRAM + (width + 2 if gram_share else 2)  # a spare row keeps the blocks' sums apart
        row_work = _ROW_WORK + p + gram_share * p * p / _PRODUCTS_PER_READ if reads_x else _ROW_WORK / 2
        work = int(self.n * row_work)
        most = min(MAX_THREADS, max(4, _GRAM_SLOTS // (height * width)))
        wanted = min(most, work // _BLOCK_WORK) if work >= _THREAD_WORK else 1
        longest = max(int(_BURST_WORK / row_work), 2 * GRAM_BATCH)
        block_rows = round_up(min(-(-self.n // wanted), longest), self._tile_rows)
        blocks = -(-self.n // block_rows)
        slots = min(blocks, most)
        threads = min(crew.n_threads, slots, 1 + work // _THREAD_WORK)
        burst = min(slots, threads * max(1, _BURST_WORK * blocks // work))
        plan = (slots, height, width), blocks, block_rows, burst, crew.workspaces(threads, self._tile_rows)
        self._plans[reads_x, gram_share] = plan
        return plan

    def gram(self, sums: np.ndarray, scale: float, with_targets: bool = False) -> np.ndarray:
        """The Gram matrix in the sums of a pass, times `scale`."""
        gram = empty((self.p + with_targets, self.p + with_targets))
        symmetric_gram(sums, scale, gram)
        return gram

    def subset(self, picked: np.ndarray) -> "TileDesign":
        """Some of the rows, with a copy of their state. They are copied too where that takes little room."""
        state = new_state(len(self.state), picked.size)
        for values, out in zip(self.state, state, strict=True):
            values.take(picked, out=out[: picked.size], mode="clip")
        rows = self.rows[picked] if self.rows.size else picked
        view = TileDesign(self.table, self.centre, rows, state, self.crew)
        if picked.size * self.d > max(_SMALL_COPY, 2 * self.n):
            return view
        return TileDesign(from_matrix(view.centred()), np.zeros(self.d), ALL_ROWS, state, self.crew)

    def mark(self, sweep: Sweep, arguments: Any, marks: Any) -> tuple[Any, float]:
        """Run a pass whose last argument is a flag for each row (None: all clear). Return them and its count."""
        marks = np.zeros(self.n, dtype=bool) if marks is None else marks
        return marks, self.sweep(sweep, (*arguments, marks))[SCALARS, 0]

    def marked(self, marks: Any) -> "TileDesign":
        return self.subset(np.flatnonzero(marks))

    def sample(self, size: int) -> "TileDesign":
        """Rows spread over the whole, with weights that again sum to 1."""
        sample = self.subset(spread_positions(size, self.n))
        sample.state[WEIGHT] /= sample.state[WEIGHT].sum()
        return sample

    def scores(self, theta: np.ndarray, offset: float = 0.0) -> np.ndarray:
        """Aθ + offset"""
        out = new_state(1, self.n)
        self.block_sums(score_rows, (np.array(theta, dtype=float, ndmin=2), offset), out)
        return out[0, : self.n]

    def centred(self) -> np.ndarray:
        """A column-major copy of X − centre."""
        out = new_state(self.d, self.n)
        self.copy_into(out)
        return out[:, : self.n].T

    def copy_into(self, out: np.ndarray) -> None:
        """Each row of `out` takes a column of A. The rest of its last strip is left finite."""
        self.block_sums(copy_rows, len(out), out)
