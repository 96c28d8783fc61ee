"""Boosting's distribution D over the rows, and its histograms by byte codes.

A round multiplies the weights by just two factors. So within each class the histograms of either the right or
the wrong rows, whichever are fewer, give the new histograms from the old ones.
"""

import numpy as np

from .._kernels.linear import fill_classes
from .._kernels.reweighting import CHUNK, CURRENT, INITIAL, WORD, merge_blocks, reweight_block, weigh_rows
from .memory import aligned_zeros, round_up
from .tasks import run_tasks
from .threads import MAX_THREADS

_BLOCK_ROWS = 2 * CHUNK
_ROWS_PER_CODE = 24  # the fewest in a block, whose histograms must take less room than its codes
_ROW_WORK = 2  # a row's weight and score cost about as much as this many additions to a histogram
_MAX_DRIFT = 256  # roundings that a histogram may gather before it is made afresh


def new_codes(count: int, n: int) -> np.ndarray:
    """`count` byte codes for each row, padded to a whole word of rows."""
    return np.zeros((count, round_up(n, WORD)), np.uint8)


def row_set(members: np.ndarray) -> np.ndarray:
    """Pack a padded vector that is other than 0 at the set's rows."""
    return np.packbits(members, bitorder="little").view(np.uint64)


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
        room = min(CHUNK, padded)
        self._buffers = [(aligned_zeros(1, room, np.uint64)[0], aligned_zeros(1, room)[0]) for _ in range(n_threads)]
        # This fills the second field with the weights, and their factors carry the labels' signs.
        fill_classes(positive, weights, (-factors[0], factors[1]), self.state)
        self.state[CURRENT] = self.state[INITIAL]
        self._classes = np.array([row_set(np.pad(rows, (0, padded - self.n))) for rows in (~positive, positive)])
        self._sizes = np.bitwise_count(self._classes).sum(axis=1).tolist()
        self._block_rows = round_up(-(-padded // _block_count(padded, n_codes)), WORD)
        # An odd width keeps the same code of adjacent histograms out of one cache set.
        self.cells = np.zeros((2, len(codes), n_codes | 1))
        self._blocks = np.empty((-(-padded // self._block_rows), *self.cells.shape))
        self._drift = [np.inf, np.inf]
        self.update(self._classes[1], 0.0, 1.0, 1.0)

    def weigh(self, votes: np.ndarray) -> tuple[float, float]:
        """The weight that a member gets right, and wrong. `votes` is the set of rows where it says +1."""
        return weigh_rows(self.state, votes ^ self._classes[1])

    def is_perfect(self, votes: np.ndarray) -> bool:
        return not ((votes ^ self._classes[1]) & (self._classes[0] | self._classes[1])).any()

    def weights(self) -> np.ndarray:
        return np.abs(self.state[CURRENT, : self.n])

    def update(self, votes: np.ndarray, alpha: float, if_right: float, if_wrong: float) -> float:
        """Add α·votes to the scores and multiply the weights by the two factors. Return the training error."""
        wrong = votes ^ self._classes[1]
        counted = self._classes & wrong
        kept, added, rows = [0.0, 0.0], [1.0, 1.0], 0
        for label, mistakes in enumerate(np.bitwise_count(counted).sum(axis=1).tolist()):
            size, inside, outside = self._sizes[label], if_wrong, if_right
            if 2 * mistakes > size:
                counted[label] ^= self._classes[label]
                inside, outside = outside, inside
            self._drift[label] = outside * (self._drift[label] + 1) + 1
            if self._drift[label] <= _MAX_DRIFT:
                kept[label], added[label] = outside, 1 - outside / inside
                rows += min(mistakes, size - mistakes)
            else:
                counted[label], self._drift[label] = self._classes[label], 0.0
                rows += size
        errors = np.empty(len(self._blocks))
        arguments = self._block_rows, votes, wrong, alpha, if_right, if_wrong, counted, self.codes, errors
        work = self.n * _ROW_WORK + rows * len(self.codes)
        run_tasks(reweight_block, len(self._blocks), work, self._buffers, self.state, self._blocks, *arguments)
        merge_blocks(self._blocks, tuple(kept), tuple(added), self.cells)
        return float(errors.sum())
