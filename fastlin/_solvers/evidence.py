"""The variances that maximise the evidence for wⱼ ~ N(0, τ²), noise ~ N(0, σ²) and a flat prior on the intercept.

With α = σ²/τ², N degrees of freedom and Q(α) the ridge optimum, −2·log evidence is N·log σ² + Σlog(1 + s²/α) + Q/σ².
Given α, σ² is either known or Q/N. That leaves one unknown: a grid finds its best basin, and a root the minimum.
"""

import numpy as np
from scipy.optimize import brentq

from .ridge import Spectrum

_RANGE = 30.0  # how far the grid runs past the squared singular values, in natural logarithms
_GRID = 400


def best_variances(spectrum: Spectrum, freedom: float, prior: float | None, noise: float | None) -> tuple[float, float]:
    """α and σ², keeping any variance that is given."""
    if prior is not None and noise is not None:
        return noise / prior, noise
    squares, loadings = spectrum.sizes**2, spectrum.loadings**2
    variation = spectrum.rest + loadings.sum()
    if not squares.size or not variation:  # nothing to learn about α: X or y is constant
        noise = variation / freedom if noise is None else noise
        return (noise / prior if prior and noise else 1.0), noise

    def profile(log_alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """−2·log evidence, its slope in log α, and σ²."""
        alpha = np.exp(log_alpha)
        shrinkage = alpha[..., None] / (squares + alpha[..., None])
        kept = squares / (squares + alpha[..., None])
        optimum = spectrum.rest + shrinkage @ loadings
        variance = np.full_like(alpha, noise) if noise else alpha * prior if prior else optimum / freedom
        cost = freedom * np.log(variance) - np.log(shrinkage).sum(axis=-1) + optimum / variance
        slope = (shrinkage * kept) @ loadings / variance - kept.sum(axis=-1)
        return cost, slope + (freedom - optimum / variance if prior else 0.0), variance

    landmarks = [squares.min(), squares.max()]
    if prior or noise:  # α at which the given variance would explain all of y
        landmarks.append(variation / freedom / prior if prior else squares.min() * noise / variation)
    grid = np.linspace(np.log(min(landmarks)) - _RANGE, np.log(max(landmarks)) + _RANGE, _GRID)
    costs, slopes, _ = profile(grid)
    # Where the cost only levels off, the end of the grid stands for the limit.
    candidates = [grid[0], grid[-1]]
    for k in np.flatnonzero((slopes[:-1] < -1e-9) & (slopes[1:] >= -1e-9) & (costs[:-1] < np.inf)).tolist():
        if slopes[min(k + 2, _GRID - 1)] > 0:
            right = grid[k + 1] if slopes[k + 1] > 0 else grid[k + 2]
            candidates.append(brentq(lambda at: profile(np.array(at))[1], grid[k], right, xtol=1e-13))
    costs, _, variances = profile(np.array(candidates))
    best = int(costs.argmin())
    return float(np.exp(candidates[best])), float(variances[best])
