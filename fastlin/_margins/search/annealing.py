"""Simulated annealing for the minimum-error problem: ever slower coolings, from a first model."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from ..._design.tiles import new_state
from ..._kernels.simd import LANES, STRIP
from ..._kernels.sweep import WEIGHT
from ..._runtime.memory import aligned_zeros, round_up
from ..kernels.annealing import BEST, CURRENT, HEAT, SPAN, walk
from ..kernels.conflicts import Rows
from .conflict_tree import Find, Job, row_count
from .sharpening import FREE_SIZE, first_model

_SAMPLE_VALUES, _RANKED_ROWS = 1 << 21, 2048
_LEAST_CURVATURE = 1e-4  # of a row, and of a standardised column
_FEW_ROWS = 300  # for which even a short cooling starts at the full heat
_MIXING = 200  # moves for each column. A shorter cooling could not recover from the full heat
_MAX_WHITENED = 600  # columns; more are only scaled
_BINS = 64
_FIRST_COOLING, _LONGEST_COOLING = 100, 1 << 16  # moves
_MOVE_OVERHEAD, _DRAW_WORK, _ROW_WORK = 4000, 200, 24  # in values scanned


class Terrain(NamedTuple):
    """What every chain shares."""

    start: np.ndarray
    lost: float  # at the start
    axes: np.ndarray  # directions that change the scores independently, by about 1; a vector if they are diagonal
    mean: np.ndarray  # the point whose score is the axes' last coordinate
    hot: float
    cold: float


def _standardised(Z: np.ndarray, weights: np.ndarray, has_intercept: bool) -> tuple[np.ndarray, ...]:
    """Z, which has a row for each feature, with a last row for b. Also the means and spreads taken out."""
    # A few huge values would make every step too short for the other rows. A rare flag must keep its ones.
    ranked = np.sort(Z[:, :: 1 + weights.size // _RANKED_ROWS])
    tail = ranked.shape[1] // 100
    low, high = ranked[:, tail, None], ranked[:, -1 - tail, None]
    Z = np.where(high > low, Z.clip(low, high), Z)
    mean = Z @ weights * has_intercept
    Z -= mean[:, None]
    spread = np.sqrt(np.einsum("ji,ji,i->j", Z, Z, weights))
    spread[spread <= 1e-12 * np.abs(mean)] = math.inf
    return np.vstack([Z / spread[:, None], np.full(weights.size, float(has_intercept))]), mean, spread


def _whitening(A: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Axes that whiten the rows near the plane of a logistic fit."""
    if len(A) > _MAX_WHITENED:
        return np.ones(len(A))
    curvature = weights * np.maximum(expit(scores) * expit(-scores), _LEAST_CURVATURE)
    rooted = A * np.sqrt(curvature)
    factor = lapack.dpotrf(rooted @ rooted.T + _LEAST_CURVATURE * np.eye(len(A)), lower=True)[0]
    return lapack.dtrtri(factor, lower=True)[0] * math.sqrt(curvature.sum())


def survey_terrain(
    rows: Rows, feasible: np.ndarray, has_intercept: bool, n_threads: int = 1, deadline: float = math.inf
) -> Terrain:
    logistic_fit, start = first_model(rows, feasible, has_intercept, n_threads, deadline)
    n, d = row_count(rows), len(rows.columns) - 1
    sample = slice(0, n, 1 + n * (d + 30) // _SAMPLE_VALUES)
    signs, weights = rows.columns[d, sample], rows.state[WEIGHT, sample] / rows.state[WEIGHT, sample].sum()
    A, mean, spread = _standardised(rows.columns[:d, sample] * signs, weights, has_intercept)
    axes = _whitening(A, np.einsum("j,ji", logistic_fit, rows.columns[:, sample]), weights)
    axes *= np.append(1 / spread, float(has_intercept))
    # Near the optimum, chance moves the objective by about ∛n rows.
    typical = math.sqrt(np.einsum("i,i", rows.state[WEIGHT], rows.state[WEIGHT]) / n)
    return Terrain(start.theta, start.objective, axes, mean, typical * max(0.5, n ** (1 / 3) / 6), 0.15 / n)


class Chain:
    def __init__(self, rows: Rows, terrain: Terrain, seed: int) -> None:
        self._rows, self._terrain, self._n = rows, terrain, row_count(rows)
        self._rng = np.random.default_rng(seed)
        self._points = aligned_zeros(3, round_up(len(rows.columns), LANES))
        self._scratch, self._losses = new_state(2, self._n + 1), aligned_zeros(1, _BINS + STRIP)[0]
        self._coolings, self._ahead = self._schedule(seed), np.empty(0)

    def _schedule(self, seed: int) -> Iterator[np.ndarray]:
        start, hot, cold = self._terrain.start, self._terrain.hot, self._terrain.cold
        for cycle in itertools.count(seed):
            moves = min(_FIRST_COOLING << min(cycle, 30), _LONGEST_COOLING)
            mixing = moves / (_MIXING * start.size)
            if cycle == seed or mixing >= 1:
                self._points[CURRENT, : start.size] = start
            heat = cold + (hot - cold) * min(1.0, mixing + _FEW_ROWS / self._n)
            yield heat * (cold / heat) ** (np.arange(moves) / moves)

    def _directions(self, count: int) -> np.ndarray:
        axes, mean = self._terrain.axes, self._terrain.mean
        d, directions = mean.size, np.zeros((count, self._points.shape[1]))
        draws = self._rng.standard_normal((count, d + 1)) / math.sqrt(d + 1)
        directions[:, : d + 1] = np.einsum("ik,kj", draws, axes) if axes.ndim == 2 else draws * axes
        directions[:, d] -= np.einsum("ij,j", directions[:, :d], mean)
        return directions

    def job(self, work: int, best: float) -> Job:
        return lambda: self._walk(work, best)

    def _walk(self, work: int, best: float) -> Find:
        rows, p = self._rows, len(self._rows.columns)
        left = total = 1 + work // (
            _MOVE_OVERHEAD + _DRAW_WORK * p + 4 * self._terrain.axes.size + rows.columns.shape[1] * (2 * p + _ROW_WORK)
        )
        steady_size = FREE_SIZE if rows.limit == rows.allowance == math.inf else 0.0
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
