"""Rows by class on a pair of features, under classifiers' boundaries."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._input.reading import as_native
from .._input.table import ALL_ROWS
from .._models.checks import check_target, encode_labels, match_classes
from .._penalties.features import Features
from ._axes import NEGATIVE, POSITIVE, Axes, axes, label, legend, named, plt

_GRID = 120
_OUT_OF_FRAME = " (boundary out of frame)"
_LINE_COLOURS = ("black", "#2ca02c", "#ff7f0e", "#9467bd", "#8c564b")


def _frame(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        raise TypeError("Scatter plots need dense X. Pass some rows of it through toarray().")
    X = as_native("X", X)
    if isinstance(X, pd.DataFrame) or not hasattr(X, "columns"):
        return pd.DataFrame(X)
    return pd.DataFrame({name: X[name].to_numpy() for name in X.columns})


def _positions(frame: pd.DataFrame, features: Sequence[Any]) -> list[int]:
    return [*map(Features.named(list(frame.columns), frame.shape[1]).position, features)]


def _window(values: np.ndarray) -> tuple[float, float, float]:
    """Limits that leave out far outliers, and how much to jitter a column of few values."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise ValueError("A feature to plot has no finite value.")
    least, low, bulk_low, bulk_high, high, most = np.percentile(finite, [0, 1, 25, 75, 99, 100])
    if bulk_high > bulk_low:
        low, high = max(low, bulk_low - 4 * (bulk_high - bulk_low)), min(high, bulk_high + 4 * (bulk_high - bulk_low))
    if finite.size <= 200 or low == high:
        low, high = least, most
    levels = np.unique(finite[(low <= finite) & (finite <= high)])
    jitter = 0.3 * np.diff(levels).min() if finite.size > 200 and 1 < levels.size <= 100 else 0.0
    margin = jitter + (0.04 * (high - low) or 0.5)
    return low - margin, high + margin, jitter


def _grid_scores(model: Any, frame: pd.DataFrame, pair: list[int], grid: Sequence[np.ndarray]) -> np.ndarray:
    """With every other feature at its median, or its commonest value."""
    columns = {}
    for j, (name, column) in enumerate(frame.items()):
        usual = column.median() if pd.api.types.is_numeric_dtype(column) else column.mode().iloc[0]
        columns[name] = grid[pair.index(j)].ravel() if j in pair else usual
    points, names = pd.DataFrame(columns), getattr(model, "feature_names_in_", None)
    return model.decision_function(points.to_numpy() if names is None else points[names]).reshape(grid[0].shape)


def _draw(
    ax: Axes, models: Any, frame: pd.DataFrame, y: Any, pair: list[int], max_points: int
) -> list[tuple[Any, str]]:
    listed, y, rng = named(models), check_target(y, len(frame)), np.random.default_rng(0)
    classes = listed[0][1].classes_ if listed else encode_labels(y, ALL_ROWS)[0]
    positive, values = match_classes(y, classes), frame.iloc[:, pair].to_numpy(float, na_value=np.nan)
    lows, highs, jitters = np.transpose([_window(column) for column in values.T])

    members = [np.flatnonzero(positive == side) for side in (False, True)]
    drawn = [rng.permutation(rows)[:max_points] for rows in members]
    shown = rng.permutation(np.concatenate(drawn))  # so that neither class paints over the other
    points, is_crowded = values[shown] + jitters * rng.uniform(-1, 1, (shown.size, 2)), shown.size > 300
    colours = np.where(positive[shown], POSITIVE, NEGATIVE)
    ax.scatter(
        points[:, 0], points[:, 1], c=colours, s=6 if is_crowded else 30, alpha=0.4 if is_crowded else 0.9, linewidths=0
    )
    entries = []
    for side, colour in ((1, POSITIVE), (0, NEGATIVE)):
        count = f"{drawn[side].size:,} of " * (drawn[side].size < members[side].size) + f"{members[side].size:,} rows"
        name = f"{classes[side]} ({'positive, ' * side}{count})"
        entries.append((plt.Line2D([], [], color=colour, marker="o", linestyle=""), name))

    grid = np.meshgrid(*np.linspace(lows, highs, _GRID).T)
    for (name, model), colour in zip(listed, cycle(_LINE_COLOURS)):
        scores, has_margins = _grid_scores(model, frame, pair, grid), not hasattr(model, "predict_proba")
        for level in [-1, 0, 1] if has_margins else [0]:
            if scores.min() < level < scores.max():
                style: dict[str, Any] = {"linestyles": "dashed" if level else "solid", "linewidths": 1 if level else 2}
                ax.contour(*grid, scores, [level], colors=colour, **style)
        note = " (margins dashed)" * has_margins if scores.min() < 0 < scores.max() else _OUT_OF_FRAME
        entries.append((plt.Line2D([], [], color=colour), f"{name}{note}"))
    ax.set(xlim=(lows[0], highs[0]), ylim=(lows[1], highs[1]))
    label(ax, *(name if isinstance(name, str) else f"x{name}" for name in frame.columns[pair]))
    return entries


def boundaries(
    models: Any, X: Any, y: Any, features: Sequence[Any] = (0, 1), *, max_points: int = 2000, ax: Axes | None = None
) -> Axes:
    """Two features by class, positives red, under each classifier's boundary and margins.

    `models` is None, one model, a list or a dict by name. Other features are held at their medians. At most
    `max_points` rows of each class are drawn, and far outliers lie outside the frame.
    """
    frame = _frame(X)
    if len(set(pair := _positions(frame, features))) != 2 or len(pair) != 2:
        raise ValueError(f"features must be two different columns, not {features!r}.")
    ax = axes(ax, 5.5)
    legend(ax, _draw(ax, models, frame, y, pair, max_points), loc="upper right", framealpha=0.9)
    return ax


def pairs(
    models: Any, X: Any, y: Any, features: Sequence[Any] | None = None, *, max_points: int = 1000, ax: Any = None
) -> np.ndarray:
    """`boundaries` for each pair of 3 to 10 features. For k of them, `ax` is a (k − 1) × (k − 1) array of axes."""
    frame = _frame(X)
    positions = _positions(frame, range(frame.shape[1]) if features is None else features)
    if not 3 <= len(set(positions)) == len(positions) <= 10:
        raise ValueError(f"pairs draws 3 to 10 different features, not {len(positions)}. Choose some with features=.")
    side = len(positions) - 1
    grid: Any = (
        plt.subplots(side, side, figsize=(3.2 * side, 3.2 * side), layout="constrained")[1]
        if ax is None
        else np.asarray(ax)
    )
    if grid.shape != (side, side):
        raise ValueError(f"ax must be a {side} × {side} array of axes, not one of shape {grid.shape}.")
    for row, column in np.ndindex(side, side):
        if column > row:
            grid[row, column].set_axis_off()
        else:
            entries = _draw(grid[row, column], models, frame, y, [positions[column], positions[row + 1]], max_points)
            grid[row, column].label_outer()
            for axis in (grid[row, column].xaxis, grid[row, column].yaxis):
                axis.label.set_fontsize("small")
    legend(grid[0, -1], [(artist, name.removesuffix(_OUT_OF_FRAME)) for artist, name in entries], loc="center")
    return grid
