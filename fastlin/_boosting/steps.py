"""A weighted sum of stumps, as one step function for each feature."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd


class Steps(NamedTuple):
    """Feature j has the steps from starts[j] to starts[j + 1]. Each holds the values up to and at its upper end."""

    starts: np.ndarray
    uppers: np.ndarray
    points: np.ndarray
    missing_points: np.ndarray


def merge_stumps(
    d: int, features: np.ndarray, thresholds: np.ndarray, if_above: np.ndarray, if_missing: np.ndarray
) -> Steps:
    """A stump adds `if_above` above its threshold, and takes as much away elsewhere."""
    jumps: dict[int, dict[float, float]] = {}
    for j, threshold, jump in zip(features.tolist(), thresholds.tolist(), if_above.tolist(), strict=True):
        own = jumps.setdefault(j, {-math.inf: 0.0})
        own[threshold] = own.get(threshold, 0.0) + jump
    starts = np.ones(d + 1, np.int64)
    starts[0], starts[[j + 1 for j in jumps]] = 0, [len(own) for own in jumps.values()]
    np.cumsum(starts, out=starts)
    uppers, points = np.full(starts[-1], np.inf), np.zeros(starts[-1])
    for j, own in jumps.items():
        lowers, first = sorted(own), starts.item(j)
        passed = list(accumulate(own[lower] for lower in lowers))
        uppers[first : first + len(own) - 1] = lowers[1:]
        points[first : first + len(own)] = [2 * part - passed[-1] for part in passed]
    missing_points = np.bincount(features, if_missing, minlength=d).astype(float)
    return Steps(starts, uppers, points, missing_points)


def as_scorecard(steps: Steps, features: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    rows: list[tuple[str, pd.Interval | str, float]] = []
    for j in np.unique(features):
        own = slice(steps.starts[j], steps.starts[j + 1])
        uppers = steps.uppers[own].tolist()
        for lower, upper, points in zip([-np.inf, *uppers], uppers, steps.points[own], strict=False):
            rows.append((names[j], pd.Interval(lower, upper), points))
        rows.append((names[j], "missing", steps.missing_points[j]))
    return pd.DataFrame(rows, columns=["feature", "interval", "points"])
