"""Save an example's figures in the folder `figures`, where matplotlib is installed."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

FOLDER = Path("figures")


def save_figure(name: str, draw: Callable[..., Any], panels: int = 1) -> None:
    """`draw` is given one axes for each panel."""
    try:
        import_module("fastlin.plot")
    except ImportError as error:
        print(f"\nThe figure {name} is not drawn. {error}")
        return
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6 * panels + 1, 5), layout="constrained")
    draw(*figure.subplots(1, panels, squeeze=False)[0])
    FOLDER.mkdir(exist_ok=True)
    figure.savefig(FOLDER / f"{name}.png", dpi=90)
    print(f"\nSaved {FOLDER / name}.png")
