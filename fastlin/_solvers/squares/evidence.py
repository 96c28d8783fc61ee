"""The variances that maximise the evidence for wⱼ ~ N(0, τ²), noise ~ N(0, σ²) and a flat prior on the intercept.

With α = σ²/τ², N degrees of freedom and Q(α) the ridge optimum, −2·log evidence is N·log σ² + Σlog(1 + s²/α) + Q/σ².
Given α, σ² is either known or Q/N. That leaves one unknown: a grid finds its best basin, and a root the minimum.
"""

import math

from ..._kernels.evidence import Evidence, search_evidence
from .spectrum import Spectrum

_RANGE = 30.0  # how far the grid runs past the squared singular values, in natural logarithms


def best_variances(spectrum: Spectrum, freedom: float, prior: float | None, noise: float | None) -> tuple[float, float]:
    """α and σ², keeping any variance that is given."""
    if prior is not None and noise is not None:
        return noise / prior, noise
    squares, loadings = spectrum.sizes**2, spectrum.loadings**2
    variation = spectrum.rest + loadings.sum()
    if not squares.size or not variation:  # nothing to learn about α: X or y is constant
        noise = variation / freedom if noise is None else noise
        return (noise / prior if prior and noise else 1.0), noise
    landmarks = [squares.min(), squares.max()]
    if prior or noise:  # α at which the given variance would explain all of y
        landmarks.append(variation / freedom / prior if prior else squares.min() * noise / variation)
    evidence = Evidence(squares, loadings, spectrum.rest, freedom, float(prior or 0), float(noise or 0))
    return search_evidence(evidence, math.log(min(landmarks)) - _RANGE, math.log(max(landmarks)) + _RANGE)
