"""Cholesky factors RᵀR, with R upper triangular and exactly 0 elsewhere. Every row has a spare strip at its end."""

import math

import numpy as np

from .jit import helper, inlined
from .simd import STRIP, load, splat, store, total

_CANCELLED = 1e-15  # of a diagonal entry
_IMMOVABLE = 1e64


@helper
def dot(left: np.ndarray, i: int, right: np.ndarray, j: int, start: int, stop: int) -> float:
    """left[i] @ right[j], over the strips that hold `start` to `stop`."""
    running = splat(0.0)
    for at in range(start - start % STRIP, stop, STRIP):
        running += load(left, i, at) * load(right, j, at)
    return total(running)


@helper
def add_row(out: np.ndarray, i: int, factor: float, rows: np.ndarray, j: int, start: int, stop: int) -> None:
    for at in range(start - start % STRIP, stop, STRIP):
        store(out, i, at, load(out, i, at) + factor * load(rows, j, at))


@helper
def solve_transposed(factor: np.ndarray, count: int, vectors: np.ndarray, k: int) -> None:
    """vectors[k] ← R⁻ᵀ·vectors[k], and 0 past `count`."""
    for i in range(count):
        if vectors[k, i] != 0.0:
            value = vectors[k, i] / factor[i, i]
            add_row(vectors, k, -value, factor, i, i, count)
            vectors[k, i] = value
    store(vectors, k, count, splat(0.0))


@helper
def solve_factored(factor: np.ndarray, count: int, vectors: np.ndarray, k: int) -> None:
    """vectors[k] ← (RᵀR)⁻¹·vectors[k]"""
    solve_transposed(factor, count, vectors, k)
    for i in range(count - 1, -1, -1):
        value, vectors[k, i] = vectors[k, i], 0.0
        vectors[k, i] = (value - dot(factor, i, vectors, k, i, count)) / factor[i, i]


@inlined
def factorise(matrix: np.ndarray, count: int) -> None:
    """Replace an upper triangle with its R. A variable whose pivot is lost in rounding is kept from moving."""
    for i in range(count):
        diagonal, first = matrix[i, i], i - i % STRIP
        for at in range(first, count, STRIP):
            rest = load(matrix, i, at)
            for k in range(i):
                rest -= matrix[k, i] * load(matrix, k, at)
            store(matrix, i, at, rest)
        pivot = matrix[i, i] if matrix[i, i] > _CANCELLED * diagonal else _IMMOVABLE * (1.0 + diagonal)
        scale = 1.0 / math.sqrt(pivot)
        for at in range(first, count, STRIP):
            store(matrix, i, at, load(matrix, i, at) * scale)
        for j in range(first, i):
            matrix[i, j] = 0.0
        matrix[i, i] = pivot * scale
