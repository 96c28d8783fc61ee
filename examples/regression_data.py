"""The data of the regression example: the bundled diamonds, and UCI's YearPredictionMSD."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd

DIAMONDS = Path(__file__).resolve().parent.parent / "data" / "diamonds.csv.gz"
GRADES = {  # from worst to best
    "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
    "color": list("JIHGFED"),
    "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
}
SONG_FEATURES = 90
SONG_TRAIN_ROWS, SONG_TEST_ROWS = 463_715, 51_630


def diamonds() -> tuple[pd.DataFrame, pd.Series]:
    """Nine features, with the grades as ranks, and the price in dollars."""
    table = pd.read_csv(DIAMONDS)
    for name, grades in GRADES.items():
        table[name] = table[name].map(grades.index)
    return table.drop(columns="price"), table["price"]


def read_songs(path: str | Path) -> tuple[np.ndarray, np.ndarray]:
    """The features and the years of YearPredictionMSD.txt, plain or compressed."""
    form = f"{path} must have no header, and on each line a year and {SONG_FEATURES} numbers, separated by commas"
    try:
        table = pd.read_csv(path, header=None, dtype=float, skipinitialspace=True).dropna(how="all").to_numpy()
    except (ValueError, EOFError, zlib.error) as error:
        raise ValueError(f"{form}: {error}") from None
    if table.shape[1] != 1 + SONG_FEATURES:
        raise ValueError(f"{form}, but its lines have {table.shape[1]} fields.")
    if not (is_complete := np.isfinite(table).all(axis=1)).all():
        raise ValueError(f"{form}, but record {is_complete.argmin() + 1} has a missing or infinite value.")
    return table[:, 1:], table[:, 0]
