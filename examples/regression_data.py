"""The data of the regression example: the bundled diamonds, and UCI's YearPredictionMSD."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from tables import as_numbers, read_table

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
    names = ["year", *(f"feature {j + 1}" for j in range(SONG_FEATURES))]

    def is_record(cells: pd.Series) -> bool:
        return len(cells) > SONG_FEATURES / 2 and re.fullmatch(r"\d{4}([.,]0*)?", cells.iloc[0].strip()) is not None

    table = read_table(path, is_record, False, f"a year and {SONG_FEATURES} numbers").dropna(axis=1, how="all")
    if table.shape[1] != len(names):
        raise ValueError(f"{path} must have a year and {SONG_FEATURES} numbers a line, not {table.shape[1]} fields.")
    numbers = as_numbers(table.set_axis(names, axis=1), path, names).to_numpy()
    return numbers[:, 1:], numbers[:, 0]
