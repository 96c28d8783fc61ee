"""Boosting's pass over the rows: new weights, new scores, and histograms of the weights by byte codes.

A set of rows is a vector of uint64 words, with row i at bit i % 64 of word i // 64.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from .jit import helper, kernel
from .simd import INT64, MASK, STRIP, absolute, load, maximum, splat, store, total, where
from .tasks import task_loop

CURRENT, INITIAL, SCORE = range(3)  # the per-row state: y·D, y·D₁ and g(x)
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


@kernel
def weigh_rows(state: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """The weight outside a set of rows, and in it. Each is summed apart, so that a tiny one keeps its digits."""
    n, outside, inside = state.shape[1], 0.0, 0.0
    for start in range(0, n, CHUNK):
        others = members = splat(0.0)
        for i in range(start, min(n, start + CHUNK), STRIP):
            weight, is_member = absolute(load(state, CURRENT, i)), _among(rows, i)
            others += where(is_member, 0.0, weight)
            members += where(is_member, weight, 0.0)
        outside += total(others)
        inside += total(members)
    return outside, inside


@helper
def _count_rows(
    buffers: Any, weights: np.ndarray, rows: np.ndarray, start: int, stop: int, codes: np.ndarray, cells: np.ndarray
) -> None:
    """cells[j, codes[j, i]] += weights[i], for each row i of the set from `start` to `stop`."""
    (picks, picked), count = buffers, np.uint64(0)
    for word in range(start // WORD, stop // WORD):
        bits = rows[word]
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
    state, blocks, block_rows, votes, wrong, alpha, if_right, if_wrong, counted, codes, training_errors = shared
    cells = blocks[block]
    flat = cells.flat
    for cell in range(cells.size):
        flat[cell] = 0.0
    end, errors = min(state.shape[1], (block + 1) * block_rows), splat(0.0)
    for start in range(block * block_rows, end, CHUNK):
        stop = min(end, start + CHUNK)
        for i in range(start, stop, STRIP):
            store(state, CURRENT, i, load(state, CURRENT, i) * where(_among(wrong, i), if_wrong, if_right))
            score = load(state, SCORE, i) + where(_among(votes, i), alpha, -alpha)
            store(state, SCORE, i, score)
            initial = load(state, INITIAL, i)
            errors += maximum(where(score < 0.0, initial, 0.0 - initial), 0.0)
        for label in range(2):
            _count_rows(buffers, state[CURRENT], counted[label], start, stop, codes, cells[label])
    training_errors[block] = total(errors)


@kernel
def merge_blocks(blocks: np.ndarray, kept: Any, added: Any, cells: np.ndarray) -> None:
    """cells = kept·cells + added·Σblocks, with one pair of factors for each class. Overwrites the first block."""
    for label in range(2):
        sums, out, size = blocks[0, label].flat, cells[label].flat, cells[label].size
        for block in range(1, len(blocks)):
            more = blocks[block, label].flat
            for cell in range(size):
                sums[cell] += more[cell]
        keep, add = kept[label], added[label]
        for cell in range(size):
            out[cell] = keep * out[cell] + add * sums[cell]
