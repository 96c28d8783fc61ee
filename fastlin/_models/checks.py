"""Checks of parameters, labels and weights. None of them sorts y."""

import math
import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from .._design.dense import ALL_ROWS

NO_WEIGHTS = np.empty(0)
NO_WEIGHTS.flags.writeable = False


def require(name: str, value: Any, is_valid: bool, expected: str) -> None:
    if not is_valid:
        raise ValueError(f"{name} must be {expected}, not {value!r}.")


def is_number(value: Any, low: float, high: float = math.inf) -> bool:
    return isinstance(value, float | int | Real) and low <= float(value) <= high


def check_limits(fit_intercept: Any, tol: Any, max_iter: Any = 1) -> None:
    require("fit_intercept", fit_intercept, isinstance(fit_intercept, bool | np.bool_), "True or False")
    require("tol", tol, is_number(tol, 0, 1), "a number from 0 to 1")
    require("max_iter", max_iter, isinstance(max_iter, int | Integral) and int(max_iter) > 0, "a whole number above 0")


def check_l1_ratio(l1_ratio: Any) -> None:
    require("l1_ratio", l1_ratio, is_number(l1_ratio, 0, 1), "a number from 0 to 1")


def check_alpha(alpha: Any) -> float:
    require("alpha", alpha, is_number(alpha, 0, 1e200), "a finite number of 0 or more")
    return float(alpha)


def check_numbers(name: str, values: Any, expected: str = "finite numbers of 0 or more") -> np.ndarray:
    """A parameter that is one or more such numbers, as a vector."""
    array = np.atleast_1d(values)
    is_vector = array.dtype.kind in "biuf" and array.ndim == 1 and array.size > 0
    require(name, values, is_vector and bool(((array >= 0) & (array <= 1e200)).all()), expected)
    return array.astype(float)


def _check_length(name: str, values: Any, n: int) -> None:
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, but it has shape {values.shape}.")
    if len(values) != n:
        raise ValueError(f"X and {name} have inconsistent numbers of samples: {n} and {len(values)}.")


def check_weights(sample_weight: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that count (empty if all do) and their weights (empty if all are 1)."""
    if sample_weight is None:
        return ALL_ROWS, NO_WEIGHTS
    try:
        weights = np.asarray(sample_weight).astype(float, order="C", copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if weights.ndim == 0:
        weights = np.full(n, weights)
    _check_length("sample_weight", weights, n)
    least, most = weights.min(), weights.max()
    if not (math.isfinite(least) and math.isfinite(most)):
        raise ValueError("sample_weight holds NaN or infinity.")
    if least < 0:
        raise ValueError(f"sample_weight must not be negative, but row {weights.argmin()} has {least}.")
    if most == 0:
        raise ValueError("Every sample weight is zero: at least one must be above zero.")
    if not 1e-100 <= most <= 1e100:
        raise ValueError(f"The largest sample weight is {most:g}, but it must be from 1e-100 to 1e100. Rescale them.")
    rows = ALL_ROWS if least > 0 else np.flatnonzero(weights)
    weights = weights[rows] if rows.size else weights.view()
    weights.flags.writeable = False  # one compiled variant, whatever the caller's flag
    return rows, weights


def check_target(y: Any, n: int) -> Any:
    """y as a vector. A pandas column of text or categories stays as it is: NumPy would make an object a row."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values: Any
    if isinstance(y, pd.Series) and y.dtype.kind == "O" and y.dtype != object:
        values = y.array
    else:
        values = np.asarray(y)
        if values.ndim == 2 and values.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=5)
            values = values[:, 0]
    _check_length("y", values, n)
    return values


def numeric_target(y: Any, rows: np.ndarray) -> np.ndarray:
    """A regressor's y, as float64. Only the rows that count are checked."""
    values = np.asarray(y)
    if values.dtype.kind == "O" and not any(isinstance(value, str) for value in values):
        values = np.where(pd.isna(values), np.nan, values)
    elif values.dtype.kind not in "biuf":
        raise ValueError("y must hold real numbers. Parse text with pandas.to_numeric.")
    values = values.astype(float, copy=False)
    counted = values[rows] if rows.size else values
    size = max(counted.max(), -counted.min())
    if not math.isfinite(size):
        raise ValueError("y holds missing values (NaN) or infinity. Drop those rows.")
    if size > 1e100 or 0 < size < 1e-100:
        raise ValueError(f"The largest value in y is {size:g}, but it must be from 1e-100 to 1e100. Rescale y.")
    return values


def weights_by_row(rows: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray | None:
    """What `check_weights` returned, as a weight for every row, or None if all are 1."""
    if not rows.size:
        return weights if weights.size else None
    spread = np.zeros(n)
    spread[rows] = weights
    return spread


def distinct_labels(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The labels in order of appearance, and whether each value differs from the first."""
    if values.dtype.kind in "biufUS":
        differs = values != values[0]
        other = int(differs.argmax())
        labels = values[[0, other]]
        if not other or np.count_nonzero(values == labels[1]) != np.count_nonzero(differs):
            labels = pd.unique(values)
    else:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        differs, labels = codes != 0, np.asarray(distinct)
    return labels, differs


def encode_labels(y: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two classes in order, and whether each row that counts has the second."""
    labels, differs = distinct_labels(y[rows] if rows.size else y)
    if labels.dtype.kind not in "biuUS" and (pd.isna(labels).any() or (np.inf in labels) or (-np.inf in labels)):
        raise ValueError("y holds missing values (NaN) or infinity. Drop those rows.")
    if len(labels) != 2:
        raise ValueError(_not_two_classes(labels, has_dropped_rows=rows.size > 0))
    try:
        return (labels, differs) if labels[0] < labels[1] else (labels[::-1].copy(), ~differs)
    except TypeError:
        raise ValueError(f"Unknown label type: y mixes kinds of label, {labels.tolist()}.") from None


def _not_two_classes(labels: np.ndarray, has_dropped_rows: bool) -> str:
    if len(labels) == 1:
        among = " among the rows whose sample weight is above 0" if has_dropped_rows else ""
        return f"y has only one class, {labels.tolist()[0]!r}{among}. A classifier needs two."
    if labels.dtype.kind == "f" and (labels % 1).any():
        return f"Unknown label type: y is continuous, with {len(labels)} values. A classifier needs two classes."
    shown = ", ".join(map(repr, labels[:5].tolist())) + ", ..." * (len(labels) > 5)
    return f"Only binary classification is supported, but y has {len(labels)} classes: {shown}."


class ClassWeights(NamedTuple):
    """Pairs are (negative, positive)."""

    factors: tuple[float, float]  # times a sample weight, ℓ/S
    shares: tuple[float, float]  # of S
    total: float  # S

    def undone(self) -> tuple[float, float]:
        """The factors that turn ℓ/S back into shares of the sample weight."""
        sample_total = self.shares[0] / self.factors[0] + self.shares[1] / self.factors[1]
        return 1 / (self.factors[0] * sample_total), 1 / (self.factors[1] * sample_total)


def class_sizes(positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    if weights.size:
        return float(np.einsum("i,i", weights, ~positive)), float(np.einsum("i,i", weights, positive))
    count = float(np.count_nonzero(positive))
    return positive.size - count, count


def weigh_classes(class_weight: Any, classes: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> ClassWeights:
    sizes = class_sizes(positive, weights)
    if class_weight is None:
        factors = [1.0, 1.0]
    elif isinstance(class_weight, Mapping):
        labels = classes.tolist()
        if unknown := [label for label in class_weight if label not in labels]:
            raise ValueError(f"class_weight names {unknown}, but the classes in y are {labels}.")
        factors = [class_weight.get(label, 1.0) for label in labels]
        usable = all(is_number(factor, 0) and 0 < factor < math.inf for factor in factors)
        require("class_weight", class_weight, usable, "finite and above 0 for each class")
    else:
        is_balanced = isinstance(class_weight, str) and class_weight == "balanced"
        require("class_weight", class_weight, is_balanced, "None, 'balanced' or a dict by class")
        factors = [sum(sizes) / (2 * size) for size in sizes]
    masses = [float(factor) * size for factor, size in zip(factors, sizes, strict=True)]
    total = sum(masses)
    if not (1e-200 < total < 1e200 and min(masses) > 1e-100 * total):
        raise ValueError(f"The classes' total weights, {masses[0]:g} and {masses[1]:g}, are too extreme. Rescale them.")
    return ClassWeights(
        (float(factors[0]) / total, float(factors[1]) / total), (masses[0] / total, masses[1] / total), total
    )


def match_classes(y: Any, classes: np.ndarray) -> np.ndarray:
    """Whether each label is the positive class of a fitted model."""
    codes, labels = pd.factorize(y, use_na_sentinel=False)
    known = classes.tolist()
    if unknown := [label for label in np.asarray(labels).tolist() if pd.isna(label) or label not in known]:
        raise ValueError(f"y holds {unknown[:5]}, but the model's classes are {known}.")
    return np.array([label == known[1] for label in labels])[codes]
