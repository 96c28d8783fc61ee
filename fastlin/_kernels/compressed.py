"""Products with a compressed matrix. A line is a row of CSR or a column of CSC, so each kernel serves both."""

from typing import NamedTuple

import numpy as np

from .jit import helper, kernel

_ONE = np.uint64(1)


class Lines(NamedTuple):
    """Line i has values[k] at position places[k], for k from starts[i] to starts[i + 1]. Indices are unsigned."""

    starts: np.ndarray
    places: np.ndarray
    values: np.ndarray


@helper
def dot_line(lines: Lines, i: int, vector: np.ndarray) -> float:
    starts, places, values = lines
    k, stop = starts[i], starts[i + 1]
    even = odd = 0.0
    while k + _ONE < stop:
        even += values[k] * vector[places[k]]
        odd += values[k + _ONE] * vector[places[k + _ONE]]
        k += _ONE + _ONE
    if k < stop:
        even += values[k] * vector[places[k]]
    return even + odd


@helper
def add_line(lines: Lines, i: int, factor: float, out: np.ndarray) -> None:
    starts, places, values = lines
    k, stop = starts[i], starts[i + 1]
    while k + _ONE < stop:  # the places differ, so both can be read before either is written
        first, second = places[k], places[k + _ONE]
        out[first], out[second] = out[first] + factor * values[k], out[second] + factor * values[k + _ONE]
        k += _ONE + _ONE
    if k < stop:
        out[places[k]] += factor * values[k]


@helper
def line_moments(lines: Lines, i: int, weights: np.ndarray) -> tuple[float, float]:
    """Σ weight·x and Σ weight·x²."""
    starts, places, values = lines
    sums = squares = 0.0
    for k in range(starts[i], starts[i + 1]):
        term = weights[places[k]] * values[k]
        sums += term
        squares += term * values[k]
    return sums, squares


@kernel
def count_descents(lines: Lines) -> tuple[int, int]:
    """How often a place fails to rise within a line, and the largest place."""
    starts, places, _ = lines
    descents, largest = 0, places[0]
    for k in range(places.size - 1):
        descents += places[k + 1] <= places[k]
        largest = max(largest, places[k + 1])
    for i in range(1, starts.size - 1):
        if 0 < starts[i] < starts[i + 1]:
            descents -= places[starts[i]] <= places[starts[i] - _ONE]
    return descents, largest


@kernel
def gather(lines: Lines, first: int, stop: int, vector: np.ndarray, out: np.ndarray) -> None:
    for i in range(first, stop):
        out[i] = dot_line(lines, i, vector)


@kernel
def scatter(lines: Lines, first: int, stop: int, factors: np.ndarray, out: np.ndarray) -> None:
    for i in range(first, stop):
        if factors[i] != 0.0:
            add_line(lines, i, factors[i], out)


@kernel
def gather_moments(lines: Lines, first: int, stop: int, weights: np.ndarray, out: np.ndarray) -> None:
    for i in range(first, stop):
        out[i, 0], out[i, 1] = line_moments(lines, i, weights)


@kernel
def scatter_moments(lines: Lines, first: int, stop: int, weights: np.ndarray, out: np.ndarray) -> None:
    """Like `line_moments`, across the lines for each place."""
    starts, places, values = lines
    for i in range(first, stop):
        weight = weights[i]
        if weight != 0.0:
            for k in range(starts[i], starts[i + 1]):
                place, value = places[k], values[k]
                out[place, 0] += weight * value
                out[place, 1] += weight * value * value


@kernel
def outer_products(
    lines: Lines, first: int, stop: int, weights: np.ndarray, targets: np.ndarray, out: np.ndarray
) -> None:
    """Add the lower triangle of the weighted Gram matrix of the rows [x, 1, target]."""
    starts, places, values = lines
    d = len(out) - 2
    total = sums = squares = 0.0
    for i in range(first, stop):
        weight, target = weights[i], targets[i]
        if weight != 0.0:
            total, sums, squares = total + weight, sums + weight * target, squares + weight * target * target
            for k in range(starts[i], starts[i + 1]):
                place, term = places[k], weight * values[k]
                out[d, place] += term
                out[d + 1, place] += term * target
                for earlier in range(starts[i], k + _ONE):
                    out[place, places[earlier]] += term * values[earlier]
    out[d, d], out[d + 1, d], out[d + 1, d + 1] = total, sums, squares


@kernel
def bend(
    lines: Lines, first: int, stop: int, weights: np.ndarray, vector: np.ndarray, shift: float, out: np.ndarray
) -> None:
    """Add Xᵀ diag(weights) (X·vector − shift), reading each row once."""
    for i in range(first, stop):
        if weights[i] != 0.0:
            add_line(lines, i, weights[i] * (dot_line(lines, i, vector) - shift), out)
