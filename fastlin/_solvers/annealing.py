"""Simulated annealing for the minimum-error problem: ever slower coolings, from a rough logistic fit."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from .._design.dense import new_state
from .._design.memory import aligned_zeros, round_up
from .._kernels.annealing import BEST, CURRENT, HEAT, SPAN, walk
from .._kernels.conflicts import Rows
from .._kernels.simd import LANES, STRIP
from .._kernels.sweep import TARGET, WEIGHT
from .active_set import margins
from .conflict_tree import Find, Job, row_count
from .sharpening import sharpened

_FREE_SIZE = 1e7  # margins this large make a target of 1 as good as one of 0
_SAMPLE_VALUES, _RANKED_ROWS = 1 << 21, 2048
_NEWTON_STEPS, _RIDGE = 5, 1e-4
_FEW_ROWS = 300  # for which annealing is quicker than a second Newton step
_MIXING = 200  # moves for each column. A shorter cooling could not recover from the full heat
_MAX_WHITENED = 600  # columns; more are only scaled
_BINS = 64
_FIRST_COOLING, _LONGEST_COOLING = 100, 1 << 16  # moves
_MOVE_OVERHEAD, _DRAW_WORK, _ROW_WORK = 4000, 200, 24  # in values scanned


class Terrain(NamedTuple):
    """What every chain shares."""

    start: np.ndarray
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


def _rough_logistic(A: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few Newton steps of a logistic fit, and axes that whiten the rows near its plane."""
    if len(A) > _MAX_WHITENED:
        return A @ (weights * signs), np.ones(len(A))
    theta = np.zeros(len(A))
    for _ in range(1 if signs.size < _FEW_ROWS else _NEWTON_STEPS):
        doubt = expit(-signs * (theta @ A))
        curvature = weights * np.maximum(doubt * (1 - doubt), _RIDGE)
        rooted = A * np.sqrt(curvature)
        hessian = rooted @ rooted.T + _RIDGE * np.eye(len(A))
        root = lapack.dtrtri(lapack.dpotrf(hessian, lower=True)[0], lower=True)[0]
        theta += root.T @ (root @ (A @ (weights * signs * doubt) - _RIDGE * theta))
    return theta, root * math.sqrt(curvature.sum())


def survey_terrain(rows: Rows, feasible: np.ndarray, has_intercept: bool) -> Terrain:
    n, d = row_count(rows), len(rows.columns) - 1
    sample = slice(0, n, 1 + n * (d + 30) // _SAMPLE_VALUES)
    signs, weights = rows.columns[d, sample], rows.state[WEIGHT, sample] / rows.state[WEIGHT, sample].sum()
    A, mean, spread = _standardised(rows.columns[:d, sample] * signs, weights, has_intercept)
    guess, axes = _rough_logistic(A, signs, weights)
    units = np.append(1 / spread, float(has_intercept))
    guess, axes = guess * units, axes * units
    guess[d] -= mean @ guess[:d]
    if rows.limit == math.inf:
        guess = sharpened(rows, guess, has_intercept)
    length = math.sqrt(guess[:d] @ guess[:d])
    guess *= min(_FREE_SIZE, rows.limit / length) if length else 1.0

    # Go from the feasible point towards the guess as far as the allowance lets every row.
    room = margins(rows.columns, feasible) - rows.state[TARGET] + rows.allowance
    pace = margins(rows.columns, feasible - guess) / np.maximum(room, 1e-100)
    start = feasible + (guess - feasible) * (0.99 / max(1.0, pace.max()))
    # Near the optimum, chance moves the objective by about ∛n rows.
    typical = math.sqrt(np.einsum("i,i", rows.state[WEIGHT], rows.state[WEIGHT]) / n)
    return Terrain(start, axes, mean, typical * max(0.5, n ** (1 / 3) / 6), 0.15 / n)


class Chain:
    def __init__(self, rows: Rows, terrain: Terrain, seed: int) -> None:
        self._rows, self._terrain, self._n = rows, terrain, row_count(rows)
        self._rng = np.random.default_rng(seed)
        self._points = aligned_zeros(3, round_up(len(rows.columns), LANES))
        self._scratch, self._losses = new_state(2, self._n + 1), aligned_zeros(1, _BINS + STRIP)[0]
        self._coolings, self._ahead = self._schedule(seed), np.empty(0)

    def _schedule(self, seed: int) -> Iterator[np.ndarray]:
        start, _, _, hot, cold = self._terrain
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
