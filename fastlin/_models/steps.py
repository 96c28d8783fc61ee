"""A weighted sum of stumps, as one step function for each feature."""

from collections.abc import Sequence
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
    uppers, points = [np.array([np.inf])] * d, [np.zeros(1)] * d
    for j in np.unique(features):
        own = features == j
        lowers, which = np.unique(np.append(thresholds[own], -np.inf), return_inverse=True)
        passed = np.bincount(which[:-1], if_above[own]).cumsum()
        uppers[j], points[j] = np.append(lowers[1:], np.inf), 2 * passed - passed[-1]
    starts = np.cumsum([0, *map(len, points)])
    missing_points = np.bincount(features, if_missing, minlength=d).astype(float)
    return Steps(starts, np.concatenate(uppers), np.concatenate(points), missing_points)


def as_scorecard(steps: Steps, features: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    rows: list[tuple[str, pd.Interval | str, float]] = []
    for j in np.unique(features):
        own = slice(steps.starts[j], steps.starts[j + 1])
        uppers = steps.uppers[own].tolist()
        for lower, upper, points in zip([-np.inf, *uppers], uppers, steps.points[own], strict=False):
            rows.append((names[j], pd.Interval(lower, upper), points))
        rows.append((names[j], "missing", steps.missing_points[j]))
    return pd.DataFrame(rows, columns=["feature", "interval", "points"])
