"""Ask a user's classifiers and callables for their votes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from .._models.checks import require
from .votes import new_votes, set_votes

PRECOMPUTED = "precomputed"


def check_pool(pool: Any) -> str | list[Any] | None:
    if pool is None or (isinstance(pool, str) and pool == PRECOMPUTED):
        return pool
    is_list = isinstance(pool, list | tuple) and len(pool) > 0
    require("pool", pool, is_list, "None, 'precomputed', or a list of fitted classifiers or callables")
    for position, member in enumerate(pool):
        is_member = (hasattr(member, "predict") or callable(member)) and not isinstance(member, type)
        require(f"pool[{position}]", member, is_member, "a fitted classifier or a callable")
    return list(pool)


def count_rows(X: Any) -> int:
    n = X.shape[0] if getattr(X, "shape", ()) else len(X)
    if n == 0:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")
    return n


def _answers(pool: Sequence[Any], position: int, X: Any) -> np.ndarray:
    member = pool[position]
    try:
        answers = np.asarray(getattr(member, "predict", member)(X))
    except NotFittedError as error:
        raise ValueError(
            f"pool[{position}] is not fitted. Fit it first. In a parameter grid, which clones its values, "
            "wrap it in sklearn.frozen.FrozenEstimator."
        ) from error
    n = count_rows(X)
    if answers.shape not in ((n,), (n, 1)):
        raise ValueError(f"pool[{position}] must give one answer for each of {n} rows, not shape {answers.shape}.")
    return answers.ravel()


def _read(answers: np.ndarray, negative: Any, positive: Any) -> np.ndarray | None:
    """Where the answers are `positive`, or None if one of them is neither."""
    if answers.dtype.kind == "O" and pd.isna(answers).any():
        return None
    says_positive = answers == positive
    return says_positive if (says_positive | (answers == negative)).all() else None


def ask_pool(
    pool: Sequence[Any],
    positions: Iterable[int],
    X: Any,
    rows: np.ndarray,
    classes: np.ndarray,
    gives_labels: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The packed votes of some members, and whether each answers in labels and not in votes.

    A fit settles `gives_labels`: with classes 1 and 2, a later answer of 1 could be either.
    """
    codes, gave_labels = new_votes(len(pool), rows.size or count_rows(X)), np.zeros(len(pool), bool)
    for position in positions:
        answers, votes = _answers(pool, position, X), None
        answers = answers[rows] if rows.size else answers
        is_flag = answers.dtype.kind == "b"
        if not is_flag and (gives_labels is None or gives_labels[position]):
            votes = _read(answers, *classes)
        gave_labels[position] = votes is not None
        if votes is None and (is_flag or not hasattr(pool[position], "predict")):
            votes = answers if is_flag else _read(answers, -1, 1)
        if votes is None:
            raise ValueError(
                f"pool[{position}] answers {pd.unique(answers)[:5].tolist()}. A classifier must answer with the labels "
                f"{classes.tolist()}; a callable may also give booleans, or votes of -1 and +1."
            )
        set_votes(codes, position, votes)
    return codes, gave_labels
