"""The loans that the examples use: the bundled set, and Kaggle's Give Me Some Credit."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from tables import as_numbers, read_table

BUNDLED = Path(__file__).resolve().parent.parent / "data" / "credit_data.csv"

KAGGLE_LABEL = "SeriousDlqin2yrs"
TASK_FEATURES = [
    "RevolvingUtilizationOfUnsecuredLines",
    "age",
    "DebtRatio",
    "MonthlyIncome",
    "NumberOfOpenCreditLinesAndLoans",
    "NumberRealEstateLoansOrLines",
    "NumberOfDependents",
]
LATE_PAYMENTS = [
    "NumberOfTime30-59DaysPastDueNotWorse",
    "NumberOfTime60-89DaysPastDueNotWorse",
    "NumberOfTimes90DaysLate",
]
TASK_TRAIN_ROWS, TASK_TEST_ROWS = 16_657, 34_870


class Split(NamedTuple):
    """A label of 1 is a default."""

    X_train: pd.DataFrame
    X_test: pd.DataFrame
    y_train: pd.Series
    y_test: pd.Series


def held_out(X: pd.DataFrame, y: pd.Series) -> Split:
    return Split(*train_test_split(X, y, test_size=0.3, stratify=y, random_state=0))


def bundled_loans() -> Split:
    loans = pd.read_csv(BUNDLED)
    defaulted = (loans.pop("Status") == "bad").astype(int)
    return held_out(loans, defaulted)


def read_kaggle(path: str | Path) -> tuple[pd.DataFrame, pd.Series]:
    """The ten features and the label of cs-training.csv, plain or gzipped. Missing values are NaN."""
    wanted = [KAGGLE_LABEL, *TASK_FEATURES, *LATE_PAYMENTS]
    spellings = {name.lower(): name for name in wanted}

    def spelt(name: str) -> str:
        return spellings.get(name.strip().lower(), name)

    form = f"Kaggle's header: {KAGGLE_LABEL} and the ten features"
    table = read_table(path, lambda cells: KAGGLE_LABEL in map(spelt, cells), True, form).rename(columns=spelt)
    if missing := [name for name in wanted if name not in table]:
        raise ValueError(f"{path} lacks the columns {missing}.")
    numbers = as_numbers(table[wanted].dropna(how="all"), path, [KAGGLE_LABEL])
    if not (is_label := numbers[KAGGLE_LABEL].isin([0, 1])).all():
        raise ValueError(f"{path}, record {is_label.idxmin() + 1}: {KAGGLE_LABEL} must be 0 or 1.")
    return numbers[wanted[1:]], numbers[KAGGLE_LABEL].astype(int)


def task_rows(X: pd.DataFrame, y: pd.Series) -> Split:
    """The credit task's training and test rows: complete ones, in a fixed shuffled order."""
    complete = np.flatnonzero(X.notna().all(axis=1))
    if len(complete) < TASK_TRAIN_ROWS + TASK_TEST_ROWS:
        raise ValueError(
            f"The credit task needs {TASK_TRAIN_ROWS + TASK_TEST_ROWS:,} complete rows, not {len(complete):,}."
        )
    shuffled = complete[np.random.default_rng(0).permutation(len(complete))]
    train, test = shuffled[:TASK_TRAIN_ROWS], shuffled[TASK_TRAIN_ROWS:][:TASK_TEST_ROWS]
    return Split(X.iloc[train], X.iloc[test], y.iloc[train], y.iloc[test])


def capped(split: Split, features: list[str]) -> Split:
    """The features, each divided by its 99th percentile in the training rows and capped at 1."""
    caps = split.X_train[features].quantile(0.99)
    train, test = ((X[features] / caps).clip(upper=1) for X in (split.X_train, split.X_test))
    return split._replace(X_train=train, X_test=test)


def kaggle_splits(path: str | Path) -> tuple[Split, Split]:
    """All rows and columns as they are, and the credit task."""
    X, y = read_kaggle(path)
    task = capped(task_rows(X, y), TASK_FEATURES)
    return held_out(X, y), task


def credit_task(path: str | Path) -> Split:
    return kaggle_splits(path)[1]
