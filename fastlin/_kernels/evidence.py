"""The search along log α for the greatest evidence. See _solvers.squares.evidence for the symbols."""

import math
from typing import NamedTuple

import numpy as np

from .jit import helper, kernel

_GRID = 400
_HALVINGS = 45
_LEVEL = 1e-9  # a slope this small may be rounding


class Evidence(NamedTuple):
    squares: np.ndarray  # s²
    loadings: np.ndarray  # the squares of y's parts along the singular vectors
    rest: float
    freedom: float
    prior: float  # τ², or 0 if it is not given
    noise: float  # and so σ²


@helper
def _profile(evidence: Evidence, log_alpha: float) -> tuple[float, float, float]:
    """The slope of −2·log evidence in log α, σ² and Q."""
    squares, loadings, optimum, freedom, prior, noise = evidence
    alpha, rise, used = math.exp(log_alpha), 0.0, 0.0
    for k in range(squares.size):
        inverse = 1.0 / (squares[k] + alpha)
        shrunk, kept = alpha * inverse * loadings[k], squares[k] * inverse
        optimum, rise, used = optimum + shrunk, rise + shrunk * kept, used + kept
    variance = noise if noise else alpha * prior if prior else optimum / freedom
    return rise / variance - used + (freedom - optimum / variance if prior else 0.0), variance, optimum


@kernel
def search_evidence(evidence: Evidence, first: float, last: float) -> tuple[float, float]:
    """The best α and its σ². Where the cost only levels off, an end of the range stands for the limit."""
    best, falling_at = (math.inf, first, 0.0), math.inf
    for step in range(_GRID + 1):
        low = high = first + (last - first) * step / _GRID
        slope = _profile(evidence, high)[0]
        is_basin = slope > _LEVEL and falling_at < high
        if is_basin:
            low, falling_at = falling_at, math.inf
            for _ in range(_HALVINGS):
                middle = (low + high) / 2
                low, high = (low, middle) if _profile(evidence, middle)[0] > 0 else (middle, high)
        elif slope < -_LEVEL:
            falling_at = high
        if is_basin or step == 0 or step == _GRID:
            _, variance, optimum = _profile(evidence, high)
            cost = evidence.freedom * math.log(variance) + optimum / variance
            for square in evidence.squares:
                cost += math.log1p(square / math.exp(high))
            if cost < best[0]:
                best = cost, high, variance
    return math.exp(best[1]), best[2]
