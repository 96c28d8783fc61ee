"""Codes Ax over GF(2), tile by tile. Packed rows are read where they lie; the rest are packed onto the stack first."""

from typing import Any

import numpy as np

from ..._kernels.jit import helper, kernel
from ..._kernels.tasks import task_loop
from ..._kernels.words import address_of, stack_buffer
from .gf2_affine import HAS_GFNI, MAX_WIDTH, affine_blocks, block_entries, multiply_by_blocks
from .gf2_tables import column_sums, multiply_by_tables, table_entries
from .packing import COLUMN_RUN, PACKED_RUN, Source, Span, is_column_major, load_words, rows_of

# make_tables takes A's packed rows, padded with zeros to whole words both ways. So rubbish past a row's end adds 0.
make_tables, _multiply = (affine_blocks, multiply_by_blocks) if HAS_GFNI else (column_sums, multiply_by_tables)
count_entries = block_entries if HAS_GFNI else table_entries

_TILE_WORDS = 4096
_ROW_MULTIPLE, _OVERRUN = 16, 64  # a product may read on to this multiple of rows, and this many bytes past each
_tile = stack_buffer(_TILE_WORDS + _OVERRUN // 8)


@helper
def _hash_tiles(source: Source, start: int, stop: int, tables: np.ndarray, out: int) -> bool:
    address, end, row_stride, item_stride, size, _, one, _ = source
    words, tile, faulty = tables.shape[1], _tile(), False
    run = COLUMN_RUN if one else PACKED_RUN
    tile_width = min(words, _TILE_WORDS // run if is_column_major(source) else MAX_WIDTH)
    tile_rows = _TILE_WORDS // tile_width & -_ROW_MULTIPLE
    readable = not one and item_stride == size and row_stride > 0
    for row in range(start, stop, tile_rows):
        count = min(tile_rows, stop - row)
        last_read = address + (row + (count - 1 | _ROW_MULTIPLE - 1)) * row_stride + 8 * words + _OVERRUN
        for first_word in range(0, words, tile_width):
            width = min(tile_width, words - first_word)
            at, stride = address + row * row_stride + 8 * first_word, row_stride
            if not readable or last_read > end:
                faulty |= load_words(source, row, count, first_word, width, tile)
                at, stride = tile, 8 * width
            _multiply(at, stride, count, first_word, width, tables, out + 8 * row * tables.shape[0])
    return faulty


@task_loop
def hash_rows(span: Span, block: int, shared: Any) -> None:
    source, tables, codes, faulty = shared
    start, stop = rows_of(span, block)
    if _hash_tiles(source, start, stop, tables, address_of(codes)):
        faulty[0] = True


@kernel
def hash_vector(items: bytes, size: int, one: int, sign: int, tables: np.ndarray, code: np.ndarray) -> bool:
    """For a single row, whose product takes less time than Python needs to set up a job."""
    at, length = address_of(items), len(items)
    source = at, at + length, length, size, size, length // size if one else 8 * length, one, sign
    return _hash_tiles(source, np.intp(0), np.intp(1), tables, address_of(code))
