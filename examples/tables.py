"""Read a table of numbers, plain or compressed, as it is published or as a spreadsheet saves it again."""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

_SEPARATORS = ",;\t|"
_OPENING_LINES, _MOST_FIELDS = 30, 200


def read_table(path: str | Path, opens_table: Callable[[pd.Series], bool], has_header: bool, form: str) -> pd.DataFrame:
    """`opens_table` is given the cells of each opening line, so that titles are skipped. `form` says what it seeks."""
    try:
        for separator in _SEPARATORS:
            options = {"sep": separator, "encoding": "utf-8-sig", "skipinitialspace": True}
            lines = pd.read_csv(
                path, names=range(_MOST_FIELDS), nrows=_OPENING_LINES, skip_blank_lines=False, dtype=str, **options
            )
            first = next((k for k, cells in lines.iterrows() if opens_table(cells.dropna())), None)
            if first is not None:
                # These tables always hold fractions, so numbers with no point among them use commas.
                has_points = any("." in cell for cell in lines[first:].stack().dropna())
                options["decimal"] = "." if has_points or separator == "," else ","
                return pd.read_csv(path, skiprows=first, header=0 if has_header else None, **options).dropna(how="all")
    except (ValueError, EOFError, zlib.error) as error:
        raise ValueError(f"{path} cannot be read as a table in UTF-8 text: {error}") from None
    raise ValueError(f"{path} must start with {form}, separated by commas, semicolons or tabs.")


def as_numbers(table: pd.DataFrame, path: str | Path, required: list) -> pd.DataFrame:
    """The table in float64. Only the columns that are not `required` may have missing values."""
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float)
    unreadable = ~np.isfinite(numbers) & (table.notna() | table.columns.isin(required))
    if unreadable.any(axis=None):
        row = unreadable.any(axis=1).idxmax()
        name = unreadable.loc[row].idxmax()
        raise ValueError(f"{path}, record {row + 1}: {name} must be a plain number, not '{table.at[row, name]}'.")
    return numbers
