"""Figures of fitted models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import metrics

from .._models.checks import check_target, match_classes
from .._penalties.features import Features
from .._reports.pipeline import feature_names, split, title
from .._reports.tables import summary
from ._axes import NEGATIVE, PLAIN, POSITIVE, Axes, axes, label, legend, named

_NAMED_LINES = 10


def _fitted(model: Any, attribute: str, expected: str) -> Any:
    estimator = split(model)[1]
    if not hasattr(estimator, attribute):
        raise TypeError(f"This figure needs {expected}, not {type(estimator).__name__}.")
    return estimator


def convergence(models: Any, *, show: str = "gap", ax: Axes | None = None) -> Axes:
    """Each fit's proven `"gap"`, or its `"objective"`, against its accesses."""
    if show not in ("gap", "objective"):
        raise ValueError(f"show must be 'gap' or 'objective', not {show!r}.")
    ax, entries = axes(ax), []
    for name, model in named(models):
        history = _fitted(model, "result_", "a model with a result_").result_.history
        values = np.maximum(history[show], 1e-16) if show == "gap" else history[show]
        entries.append((*ax.plot(history["accesses"], values, marker="." if history.size < 40 else ""), name))
    ax.set(xscale="log", yscale="log" if show == "gap" else "linear")
    legend(ax, entries)
    return label(ax, "accesses (passes over the data)", "proven relative gap" if show == "gap" else show)


def coefficients(model: Any, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """The `top` largest coefficients, each marked with its share of Σ|w|."""
    table = summary(model)
    shown = table.iloc[np.argsort(-table["share"].to_numpy(), kind="stable")[:top][::-1]]
    ax = axes(ax, 1.5 + 0.25 * len(shown))
    bars = ax.barh(range(len(shown)), shown["coef"], color=np.where(shown["coef"] > 0, POSITIVE, NEGATIVE))
    ax.bar_label(bars, [f"{share:.1%}" for share in shown["share"]], padding=3, fontsize="small", **PLAIN)
    ax.set_yticks(range(len(shown)), shown.index, **PLAIN)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.18, y=0.02)
    which = "feature" if len(shown) == len(table) else f"{len(shown)} largest of {len(table):,} features"
    return label(ax, "coefficient, and its share", which, table.columns.name)


def roc(models: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Each classifier's ROC curve, with the area under it."""
    ax, entries, listed = axes(ax, 5.5), [], named(models)
    for name, model in listed:
        scores = model.decision_function(X)
        rates = metrics.roc_curve(match_classes(check_target(y, len(scores)), model.classes_), scores)[:2]
        entries.append((*ax.plot(*rates), f"{name} (AUC {metrics.auc(*rates):.3f})"))
    ax.plot([0, 1], [0, 1], color="grey", linestyle=":")
    legend(ax, entries, loc="lower right")
    return label(ax, "false positive rate", "true positive rate", title(split(listed[0][1])[1]))


def path(alphas: Any, coefs: Any, names: Sequence[Any] | None = None, *, ax: Axes | None = None) -> Axes:
    """The coefficients along a path, as `enet_path` returns them. The ten that grow largest are named."""
    ax, coefs = axes(ax), np.asarray(coefs)
    names = [f"x{j}" for j in range(len(coefs))] if names is None else list(names)
    if coefs.shape != (len(names), len(alphas)):
        raise ValueError(
            f"coefs must have a row for each of {len(names)} names and a column for each of {len(alphas)} alphas."
        )
    sizes = np.abs(coefs).max(axis=1)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    if order.size > _NAMED_LINES:
        ax.plot(alphas, coefs[order[_NAMED_LINES:]].T, color="lightgrey", linewidth=0.7)
    entries = [(*ax.plot(alphas, coefs[j]), names[j]) for j in order[:_NAMED_LINES]]
    if entries:
        legend(ax, entries, loc="center left", bbox_to_anchor=(1, 0.5))
    ax.set_xscale("log")
    return label(ax, "alpha", "coefficient")


def cv_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The cross-validated error of `LassoCV` or `ElasticNetCV` with its standard error, or `RidgeCV`'s score."""
    ax, estimator, entries = axes(ax), split(model)[1], []
    if is_ridge := hasattr(estimator, "cv_scores_"):
        order = np.argsort(np.atleast_1d(estimator.alphas))
        ax.plot(np.atleast_1d(estimator.alphas)[order], estimator.cv_scores_[order], marker=".")
    else:
        grids = np.atleast_2d(_fitted(model, "mse_path_", "a cross-validated model").alphas_)
        by_ratio = estimator.mse_path_.reshape(*grids.shape, -1)
        for ratio, alphas, errors in zip(np.atleast_1d(estimator.l1_ratio), grids, by_ratio, strict=True):
            mean, spread = errors.mean(axis=1), errors.std(axis=1) / max(errors.shape[1] - 1, 1) ** 0.5
            (line,) = ax.plot(alphas, mean)
            ax.fill_between(alphas, mean - spread, mean + spread, color=line.get_color(), alpha=0.2)
            entries.append((line, f"l1_ratio {ratio:g}, with one standard error"))
    entries.append((ax.axvline(estimator.alpha_, color="black", linestyle="--"), f"chosen: {estimator.alpha_:.3g}"))
    legend(ax, entries)
    ax.set_xscale("log")
    return label(ax, "alpha", "held-out score (higher is better)" if is_ridge else "held-out mean squared error")


def boosting(model: Any, *, ax: Axes | None = None) -> Axes:
    """AdaBoost's weighted training error by round, under its two bounds."""
    ax, estimator = axes(ax), _fitted(model, "training_errors_", "an AdaBoostClassifier")
    curves = {
        "bound exp(−2Σγ²)": estimator.exponential_bounds_,
        "bound ΠZ": estimator.product_bounds_,
        "training error": estimator.training_errors_,
    }
    styles = zip(curves.items(), (":", "--", "-"), strict=True)
    legend(ax, [(*ax.plot(np.arange(1, v.size + 1), v, style), name) for (name, v), style in styles])
    ax.set_ylim(0, 1.02)
    return label(ax, "round", "weighted share of the training rows")


def scorecard(model: Any, feature: Any = None, *, ax: Axes | None = None) -> Axes:
    """The points that boosted stumps give along one feature, by default the most important."""
    estimator, names = _fitted(model, "step_starts_", "an AdaBoostClassifier of stumps"), feature_names(model)
    importances = estimator.feature_importances_
    j = int(importances.argmax()) if feature is None else Features(names, importances).position(feature)
    steps = slice(*estimator.step_starts_[j : j + 2])
    thresholds, points = estimator.step_uppers_[steps][:-1], estimator.step_points_[steps]
    inner = thresholds if thresholds.size else np.zeros(1)
    margin = 0.15 * (inner.max() - inner.min()) or 1.0
    ax = axes(ax)
    line = ax.stairs(points, [inner.min() - margin, *thresholds, inner.max() + margin], baseline=None, linewidth=2)
    missing = ax.axhline(estimator.missing_points_[j], color="grey", linestyle=":")
    legend(ax, [(line, "points"), (missing, "points for a missing value")])
    return label(ax, names[j], "points", title(estimator))
