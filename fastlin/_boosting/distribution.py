"""Boosting's distribution D over the rows, and its histograms by byte codes.

A round multiplies the weights by just two factors. So within each class the histograms of either the right or
the wrong rows, whichever are fewer, give the new histograms from the old ones.
"""

from functools import cache

import numpy as np

from .._kernels.linear import fill_classes
from .._runtime.blocks import run_tasks
from .._runtime.memory import aligned_zeros, round_up
from .._runtime.threads import MAX_THREADS
from .kernels.reweighting import (
    CHUNK,
    CURRENT,
    INITIAL,
    RIGHT_ROWS,
    WORD,
    WRONG_ROWS,
    merge_blocks,
    reweight_block,
    weigh_votes,
)

_BLOCK_ROWS = 2 * CHUNK
_ROWS_PER_CODE = 24  # the fewest in a block, whose histograms must take less room than its codes
_ROW_WORK = 2  # a row's weight and score cost about as much as this many additions to a histogram
_MAX_DRIFT = 256  # roundings that a histogram may gather before it is made afresh


def new_codes(count: int, n: int) -> np.ndarray:
    """`count` byte codes for each row, padded to a whole word of rows."""
    return np.zeros((count, round_up(n, WORD)), np.uint8)


def row_set(members: np.ndarray) -> np.ndarray:
    """Pack a padded vector that is other than 0 at the set's rows."""
    return np.packbits(members, bitorder="little").view(np.int64)


def _block_count(n: int, n_codes: int) -> int:
    """By the size of the job alone, so that no sum depends on the threads; a number that they can share evenly."""
    count = min(MAX_THREADS, round_up(1 + n // _BLOCK_ROWS, 4))
    while count > 1 and n < count * n_codes * _ROWS_PER_CODE:
        count //= 2
    return count


class Distribution:
    """`cells[label, j, code]` is Σ y·D over the rows of one class whose j-th code is `code`."""

    def __init__(
        self,
        positive: np.ndarray,
        weights: np.ndarray,
        factors: tuple[float, float],
        codes: np.ndarray,
        n_codes: int,
        n_threads: int,
    ) -> None:
        """D starts as each row's weight (1 if `weights` is empty) times its class's factor."""
        self.n, padded = positive.size, codes.shape[1]
        self.codes, self.state = codes, aligned_zeros(3, padded)
        room, self._n_threads = min(CHUNK, padded), n_threads
        self._buffers = cache(lambda thread: (aligned_zeros(1, room, np.uint64)[0], aligned_zeros(1, room)[0]))
        # This fills the second field with the weights, and their factors carry the labels' signs.
        fill_classes(positive, weights, (-factors[0], factors[1]), self.state)
        self.state[CURRENT] = self.state[INITIAL]
        flags = np.zeros((2, padded), bool)
        flags[0, : self.n], flags[1, : self.n] = ~positive, positive
        self._classes, self._wrong = row_set(flags).reshape(2, -1), self.new_row_set()
        self._sizes = [int(np.count_nonzero(rows)) for rows in flags]
        self._block_rows = round_up(-(-padded // _block_count(padded, n_codes)), WORD)
        # An odd width keeps the same code of adjacent histograms out of one cache set.
        self.cells = np.zeros((2, len(codes), n_codes | 1))
        self._blocks = np.empty((-(-padded // self._block_rows), *self.cells.shape))
        self._sums = np.empty((len(self._blocks), 3))
        self._drift = [np.inf, np.inf]
        self.weigh(self._classes[1])
        self.update(0.0, 1.0, 1.0)

    def new_row_set(self) -> np.ndarray:
        return np.empty(self.state.shape[1] // WORD, np.int64)

    def weigh(self, votes: np.ndarray) -> tuple[float, float]:
        """The weight that a round's member gets right, and wrong. `votes` is the set of rows where it says +1."""
        self._votes = votes
        weights, self.mistakes = weigh_votes(self.state, votes, self._classes, self._wrong)
        return weights

    def update(self, alpha: float, if_right: float, if_wrong: float) -> float:
        """Add α times the member last weighed, and multiply the weights by two factors. Return the training error."""
        counted, kept, added, rows = [RIGHT_ROWS | WRONG_ROWS] * 2, [0.0, 0.0], [1.0, 1.0], 0
        for label, (size, mistakes) in enumerate(zip(self._sizes, self.mistakes, strict=True)):
            fewer, count, inside, outside = WRONG_ROWS, mistakes, if_wrong, if_right
            if 2 * mistakes > size:
                fewer, count, inside, outside = RIGHT_ROWS, size - mistakes, if_right, if_wrong
            self._drift[label] = outside * (self._drift[label] + 1) + 1
            if self._drift[label] <= _MAX_DRIFT:
                counted[label], kept[label], added[label] = fewer, outside, 1 - outside / inside
            else:
                count, self._drift[label] = size, 0.0
            rows += count
        arrays = self.state, self._classes, self._votes, self._wrong, self.codes, self._blocks, self._sums
        scalars = self._block_rows, alpha, if_right, if_wrong, tuple(counted)
        work = self.n * _ROW_WORK + rows * len(self.codes)
        run_tasks(reweight_block, len(self._blocks), work, self._n_threads, self._buffers, *arrays, *scalars)
        error, self.class_totals = merge_blocks(self._blocks, self._sums, tuple(kept), tuple(added), self.cells)
        return error
