"""A weighted quantile of the targets, in memory or across partitions, found without sorting them."""

from collections.abc import Callable

import numpy as np

_BINS = 2048  # by which each round narrows the search


def quantile(values: np.ndarray, weights: np.ndarray | None, tau: float) -> float:
    """A minimiser of the pinball loss among constants."""
    if weights is None:
        rank = min(int(tau * values.size), values.size - 1)
        return float(np.partition(values, rank)[rank])
    wanted = tau * weights.sum()
    while values.size > 1000:
        sample = np.sort(values[:: values.size // 200])
        pivot = sample[int(np.clip(wanted / weights.sum(), 0.1, 0.9) * sample.size)]
        below, above = values < pivot, values > pivot
        under, not_over = np.einsum("i,i", weights, below), np.einsum("i,i", weights, ~above)
        if (under <= wanted or not below.any()) and (wanted <= not_over or not above.any()):
            return float(pivot)
        side, wanted = (below, wanted) if wanted < under else (above, wanted - not_over)
        values, weights = values.compress(side), weights.compress(side)
    order = np.argsort(values)
    return float(values[order[min(np.searchsorted(weights[order].cumsum(), wanted), values.size - 1)]])


def histogram(values: np.ndarray, weights: np.ndarray | None, low: float, high: float) -> np.ndarray:
    """Of the values from low to high: each bin's weight, its least value, and minus its greatest."""
    inside = (low <= values) & (values <= high)
    values, out = values[inside], np.full((3, _BINS + 1), np.inf)
    bins = ((values - low) / (high - low) * _BINS).astype(np.int64)
    out[0] = np.bincount(bins, None if weights is None else weights[inside], _BINS + 1)
    np.minimum.at(out[1], bins, values)
    np.minimum.at(out[2], bins, -values)
    return out


def merge_histograms(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.vstack([first[0] + second[0], np.minimum(first[1:], second[1:])])


def quantile_by_rounds(count: Callable[[float, float], np.ndarray], low: float, high: float, wanted: float) -> float:
    """The least value at which the weight so far reaches `wanted`. `count` gives the histogram of all partitions."""
    while low < high:
        bins = count(low, high)
        bins = bins[:, bins[0] > 0]
        before = np.append(0.0, bins[0, :-1].cumsum())
        at = max(int(before.searchsorted(wanted)) - 1, 0)
        low, high, wanted = float(bins[1, at]), -float(bins[2, at]), wanted - before[at]
    return low
