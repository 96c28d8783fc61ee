"""Sums of products that are rounded only once, for scores whose terms are far larger than they are.

Halves of 26 bits have exact products, and `fsum` adds without rounding. That holds on every platform, whereas NumPy's
longest float is only float64 on some.
"""

import math
import sys
from typing import Any

import numpy as np

_HALF = 26


def _halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fractions, exponents = np.frexp(np.asarray(values, float))
    high = np.ldexp(np.rint(fractions * 2.0**_HALF), exponents - _HALF)
    return high, values - high


def exact_dot(left: np.ndarray, right: np.ndarray, *addends: float) -> float:
    """left·right + Σ addends"""
    right_halves = _halves(right)
    products = np.concatenate([a * b for a in _halves(left) for b in right_halves])
    return math.fsum([*products.tolist(), *addends])


def round_intercept(coef: np.ndarray, centre: np.ndarray, *level: float) -> tuple[float, float]:
    """The b for which the centre scores Σ level, and by how much its rounding raises every score."""
    lowering = [-part for part in level]
    intercept = -exact_dot(coef, centre, *lowering)
    return intercept, exact_dot(coef, centre, intercept, *lowering)


def margin_shortfall(X: Any, signs: np.ndarray, coef: np.ndarray, intercept: float) -> float:
    """The most by which a margin is below 1, or 0. X is an array or a CSR matrix."""
    rounding = (X.shape[1] + 2) * sys.float_info.epsilon * (abs(X) @ np.abs(coef) + abs(intercept))
    shortfall = 0.0
    for i in np.flatnonzero(signs * (X @ coef + intercept) - rounding < 1):
        if isinstance(X, np.ndarray):
            values, weights = X[i], coef
        else:
            stored = slice(X.indptr[i], X.indptr[i + 1])
            values, weights = X.data[stored], coef[X.indices[stored]]
        shortfall = max(shortfall, -signs[i] * exact_dot(values, weights, intercept, -signs[i]))
    return float(shortfall)
