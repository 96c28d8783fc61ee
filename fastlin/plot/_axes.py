"""What the figures share. Users' names are drawn as typed: `$` starts no formula, and `_` hides no legend entry."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._extras import needs_extra
from .._reports.pipeline import split

with needs_extra("plot", "matplotlib"):
    from matplotlib import pyplot as plt
    from matplotlib.axes import Axes

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
POSITIVE, NEGATIVE = "#d62728", "#1f77b4"


def axes(ax: Axes | None, height: float = 4.5) -> Axes:
    return plt.subplots(figsize=(7, height), layout="constrained")[1] if ax is None else ax


def label(ax: Axes, x: Any, y: Any, title: str | None = None) -> Axes:
    ax.set_xlabel(str(x), **PLAIN)
    ax.set_ylabel(str(y), **PLAIN)
    if title:
        ax.set_title(title, fontsize="medium", **PLAIN)
    return ax


def legend(owner: Any, entries: Sequence[Any], **options: Any) -> None:
    """`entries` are (artist, name) pairs."""
    drawn = owner.legend([artist for artist, _ in entries], ["entry"] * len(entries), fontsize="small", **options)
    for text, (_, name) in zip(drawn.get_texts(), entries, strict=True):
        text.set(text=str(name), **PLAIN)


def named(models: Any) -> list[tuple[str, Any]]:
    """From one model, a list, or a dict by name."""
    if isinstance(models, Mapping):
        return list(models.items())
    listed = models if isinstance(models, list | tuple) else [] if models is None else [models]
    estimators = [split(model)[1] for model in listed]
    solvers = [getattr(estimator, "solver", "auto") for estimator in estimators]
    names = [type(e).__name__ if solver == "auto" else solver for e, solver in zip(estimators, solvers, strict=True)]
    return list(zip(names, listed, strict=True))
