"""Simulated annealing for the minimum-error problem: ever slower coolings, from Fisher's discriminant."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._design.dense import aligned_zeros, new_state, round_up
from .._kernels.annealing import BEST, CURRENT, HEAT, SPAN, walk
from .._kernels.conflicts import Rows
from .._kernels.simd import LANES, STRIP
from .._kernels.sweep import TARGET, WEIGHT
from .conflict_tree import Find, Job, row_count

_FREE_SIZE = 1e7  # margins this large make a target of 1 as good as one of 0
_SAMPLE_ROWS = 4096
_MAX_WHITENED = 100  # columns; more are only scaled
_BINS = 64
_FIRST_COOLING, _LONGEST_COOLING = 100, 1 << 16  # moves
_MOVE_OVERHEAD, _ROW_WORK = 6000, 24  # in values scanned


class Terrain(NamedTuple):
    """What every chain shares."""

    start: np.ndarray
    axes: np.ndarray  # directions in θ that change the scores by about 1, and independently
    hot: float
    cold: float


def survey_terrain(rows: Rows, feasible: np.ndarray, has_intercept: bool) -> Terrain:
    n, d = row_count(rows), len(rows.columns) - 1
    sample = slice(0, n, -(-n // _SAMPLE_ROWS))
    signs, weights = rows.columns[d, sample], rows.state[WEIGHT, sample] / rows.state[WEIGHT, sample].sum()
    Z = rows.columns[:d, sample] * signs
    # A few huge values would make every step too short for the other rows. A rare flag must keep its ones.
    ranked, tail = np.sort(Z), signs.size // 50
    low, high = ranked[:, tail, None], ranked[:, -1 - tail, None]
    Z = np.where(high > low, Z.clip(low, high), Z)
    mean = np.einsum("ji,i", Z, weights) * has_intercept
    Z -= mean[:, None]
    spread = np.sqrt(np.einsum("ji,ji,i->j", Z, Z, weights))
    spread[spread <= 1e-12 * np.abs(mean)] = math.inf
    Z /= spread[:, None]
    pull = np.einsum("ji,i", Z, weights * signs)
    if d <= _MAX_WHITENED:
        correlation = np.einsum("ji,ki", Z * weights, Z) + 1e-3 * np.eye(d)
        root = linalg.lapack.dtrtri(linalg.lapack.dpotrf(correlation, lower=True)[0], lower=True)[0]
        pull, axes = root.T @ (root @ pull), root / spread
    else:
        axes = 1 / spread
    guess = np.append(pull / spread, has_intercept * (weights @ signs / 2) - mean @ (pull / spread))
    length = math.sqrt(guess[:d] @ guess[:d])
    guess *= min(_FREE_SIZE, rows.limit / length) if length else 1.0

    # Go from the feasible point towards the guess as far as the allowance lets every row.
    room = np.einsum("j,ji", feasible, rows.columns) - rows.state[TARGET] + rows.allowance
    pace = np.einsum("j,ji", feasible - guess, rows.columns) / np.maximum(room, 1e-100)
    start = feasible + (guess - feasible) * (0.99 / max(1.0, pace.max()))
    # Near the optimum, chance moves the objective by about ∛n rows.
    typical = math.sqrt(np.einsum("i,i", rows.state[WEIGHT], rows.state[WEIGHT]) / n)
    return Terrain(start, np.vstack([axes, mean]), typical * max(0.5, n ** (1 / 3) / 6), 0.15 / n)


class Chain:
    def __init__(self, rows: Rows, terrain: Terrain, has_intercept: bool, seed: int) -> None:
        self._rows, self._terrain, self._has_intercept, self._n = rows, terrain, has_intercept, row_count(rows)
        self._rng = np.random.default_rng(seed)
        self._points = aligned_zeros(3, round_up(len(rows.columns), LANES))
        self._scratch, self._losses = new_state(2, self._n + 1), aligned_zeros(1, _BINS + STRIP)[0]
        self._coolings, self._ahead = self._schedule(seed), np.empty(0)

    def _schedule(self, seed: int) -> Iterator[np.ndarray]:
        for cycle in itertools.count(seed):
            self._points[CURRENT, : self._terrain.start.size] = self._terrain.start
            moves = min(_FIRST_COOLING << min(cycle, 30), _LONGEST_COOLING)
            yield self._terrain.hot * (self._terrain.cold / self._terrain.hot) ** (np.arange(moves) / moves)

    def _directions(self, count: int) -> np.ndarray:
        axes, mean = self._terrain.axes[:-1], self._terrain.axes[-1]
        d, directions = mean.size, np.zeros((count, self._points.shape[1]))
        draws = self._rng.standard_normal((count, d + 1)) / math.sqrt(d + 1)
        directions[:, :d] = np.einsum("ik,kj", draws[:, :d], axes) if len(axes) == d else draws[:, :d] * axes
        directions[:, d] = draws[:, d] * self._has_intercept - np.einsum("ij,j", directions[:, :d], mean)
        return directions

    def job(self, work: int, best: float) -> Job:
        return lambda: self._walk(work, best)

    def _walk(self, work: int, best: float) -> Find:
        rows, p = self._rows, len(self._rows.columns)
        left = total = 1 + work // (_MOVE_OVERHEAD + rows.columns.shape[1] * (2 * p + _ROW_WORK))
        steady_size = _FREE_SIZE if rows.limit == rows.allowance == math.inf else 0.0
        while left:
            if not self._ahead.size:
                self._ahead = next(self._coolings)
            temperatures, self._ahead = self._ahead[:left], self._ahead[left:]
            moves = self._rng.random((temperatures.size, 3))
            moves[:, SPAN] = 3 * self._n ** (-0.5 * moves[:, SPAN])
            moves[:, HEAT] = -temperatures * np.log1p(-moves[:, HEAT])
            directions = self._directions(temperatures.size)
            best = walk(rows, self._points, directions, moves, self._scratch, self._losses, steady_size, best)
            left -= temperatures.size
        return Find(best, self._points[BEST, :p].copy(), total * self._n)
