"""Boosting's pass over the rows: new weights, new scores, and histograms of the weights by byte codes.

A set of rows is a vector of int64 words, with row i at bit i % 64 of word i // 64.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from ..._kernels.jit import helper, inlined, kernel
from ..._kernels.simd import INT64, MASK, STRIP, absolute, load, maximum, minimum, splat, store, total, where
from ..._kernels.tasks import task_loop
from ..._kernels.words import count_set_bits

CURRENT, INITIAL, SCORE = range(3)  # the per-row state: y·D, y·D₁ and g(x)
ERROR, NEGATIVES, POSITIVES = range(3)  # a block's sums: the training error, and each class's weight
RIGHT_ROWS, WRONG_ROWS = 1, 2  # flags: which of a class's rows its histograms count
WORD = 64
CHUNK = 8192  # rows whose weights stay in the cache from their update until they are counted
_TOGETHER = 8  # histograms filled in one loop


@intrinsic
def _among(typing: Any, rows: Any, start: Any) -> Any:
    """Which of the strip of rows from `start` are in the set."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        words = context.make_array(rows)(context, builder, arguments[0]).data
        strips = builder.bitcast(words, ir.IntType(STRIP).as_pointer())
        bits = builder.load(builder.gep(strips, [builder.udiv(arguments[1], INT64(STRIP))]))
        return builder.bitcast(bits, MASK.vector)

    return MASK(rows, types.intp), lower


@inlined
def flip_row(rows: np.ndarray, row: int) -> None:
    rows[row >> 6] ^= 1 << (np.int64(row) & WORD - 1)


@kernel
def weigh_votes(state: np.ndarray, votes: np.ndarray, classes: np.ndarray, wrong: np.ndarray) -> tuple[Any, Any]:
    """The weight that the votes get right and wrong, and each class's number of mistakes, whose set is left in `wrong`.

    Each weight is summed apart, so that a tiny one keeps its digits.
    """
    n, right_weight, wrong_weight, negatives, positives = state.shape[1], 0.0, 0.0, 0, 0
    for word in range(votes.size):
        wrong[word] = votes[word] ^ classes[1, word]
        negatives += count_set_bits(wrong[word] & classes[0, word])
        positives += count_set_bits(wrong[word] & classes[1, word])
    for start in range(0, n, CHUNK):
        hits = misses = splat(0.0)
        for i in range(start, min(n, start + CHUNK), STRIP):
            weight, is_wrong = absolute(load(state, CURRENT, i)), _among(wrong, i)
            hits += where(is_wrong, 0.0, weight)
            misses += where(is_wrong, weight, 0.0)
        right_weight += total(hits)
        wrong_weight += total(misses)
    return (right_weight, wrong_weight), (negatives, positives)


@helper
def _count_rows(
    buffers: Any, weights: np.ndarray, rows: Any, start: int, stop: int, codes: np.ndarray, cells: np.ndarray
) -> None:
    """cells[j, codes[j, i]] += weights[i], for the rows from `start` to `stop` that are of one class and counted."""
    (picks, picked), (in_class, wrong, counted), count = buffers, rows, np.uint64(0)
    if_right, if_wrong = -(counted & RIGHT_ROWS), -((counted & WRONG_ROWS) >> 1)
    for word in range(start // WORD, stop // WORD):
        bits = np.uint64(in_class[word] & (wrong[word] & if_wrong | ~wrong[word] & if_right))
        while bits:
            row = np.uint64(word * WORD) + trailing_zeros(bits)
            picks[count], picked[count] = row, weights[row]
            count += np.uint64(1)
            bits &= bits - np.uint64(1)
    whole = len(codes) - len(codes) % _TOGETHER
    for first in range(0, whole, _TOGETHER):
        some_codes, some_cells = codes[first:], cells[first:]
        for k in range(count):
            row, weight = picks[k], picked[k]
            for j in range(_TOGETHER):
                some_cells[j, some_codes[j, row]] += weight
    for k in range(count if whole < len(codes) else np.uint64(0)):
        row, weight = picks[k], picked[k]
        for j in range(np.uint64(whole), np.uint64(len(codes))):
            cells[j, codes[j, row]] += weight


@task_loop
def reweight_block(buffers: Any, block: int, shared: Any) -> None:
    """Apply one round to a block of rows. Then make each class's histograms of its `counted` rows."""
    state, classes, votes, wrong, codes, blocks, sums, block_rows, alpha, if_right, if_wrong, counted = shared
    cells = blocks[block]
    flat = cells.flat
    for cell in range(cells.size):
        flat[cell] = 0.0
    end = min(state.shape[1], (block + 1) * block_rows)
    errors = negatives = positives = splat(0.0)
    for start in range(block * block_rows, end, CHUNK):
        stop = min(end, start + CHUNK)
        for i in range(start, stop, STRIP):
            weight = load(state, CURRENT, i) * where(_among(wrong, i), if_wrong, if_right)
            score, initial = load(state, SCORE, i) + where(_among(votes, i), alpha, -alpha), load(state, INITIAL, i)
            store(state, CURRENT, i, weight)
            store(state, SCORE, i, score)
            errors += maximum(where(score < 0.0, initial, 0.0 - initial), 0.0)
            negatives -= minimum(weight, 0.0)
            positives += maximum(weight, 0.0)
        for label in range(2 if len(codes) else 0):
            rows = classes[label], wrong, counted[label]
            _count_rows(buffers, state[CURRENT], rows, start, stop, codes, cells[label])
    sums[block, ERROR] = total(errors)
    sums[block, NEGATIVES], sums[block, POSITIVES] = total(negatives), total(positives)


@kernel
def merge_blocks(blocks: np.ndarray, totals: np.ndarray, kept: Any, added: Any, cells: np.ndarray) -> tuple[float, Any]:
    """cells = kept·cells + added·Σblocks, with one pair of factors for each class. Overwrites the first block.

    Returns the training error and the classes' weights, from the blocks' `totals`.
    """
    for label in range(2):
        sums, out, size = blocks[0, label].flat, cells[label].flat, cells[label].size
        for block in range(1, len(blocks)):
            more = blocks[block, label].flat
            for cell in range(size):
                sums[cell] += more[cell]
        keep, add = kept[label], added[label]
        for cell in range(size):
            out[cell] = keep * out[cell] + add * sums[cell]
    error = negatives = positives = 0.0
    for block in range(len(blocks)):
        error += totals[block, ERROR]
        negatives += totals[block, NEGATIVES]
        positives += totals[block, POSITIVES]
    return error, (negatives, positives)
