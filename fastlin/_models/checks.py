"""Checks of parameters, labels and weights. None of them sorts y."""

import math
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from .._design.design import ClassWeights
from .._input.dask.pairing import in_memory
from .._input.numbers import LARGEST_EXACT, NotNumbersError, as_numbers, from_list, has_own_dtype, loses_digits
from .._input.reading import as_native, check_names, column_names, first_column, refuse_masked
from .._input.table import ALL_ROWS
from .._penalties.features import Features, is_labelled
from .._penalties.penalty import Strength
from .._solvers.result import Limits

NO_WEIGHTS = np.empty(0)
NO_WEIGHTS.flags.writeable = False


def require(name: str, value: Any, is_valid: bool, expected: str) -> None:
    if not is_valid:
        raise ValueError(f"{name} must be {expected}, not {value!r}.")


def is_number(value: Any, low: float, high: float = math.inf) -> bool:
    return isinstance(value, float | int | Real) and low <= float(value) <= high


def check_flag(name: str, value: Any) -> bool:
    require(name, value, isinstance(value, bool | np.bool_), "True or False")
    return bool(value)


def check_limits(fit_intercept: Any, tol: Any, max_iter: Any = 1) -> Limits:
    check_flag("fit_intercept", fit_intercept)
    require("tol", tol, is_number(tol, 0, 1), "a number from 0 to 1")
    require("max_iter", max_iter, isinstance(max_iter, int | Integral) and int(max_iter) > 0, "a whole number above 0")
    return Limits(float(tol), int(max_iter))


def check_l1_ratio(l1_ratio: Any) -> float:
    require("l1_ratio", l1_ratio, is_number(l1_ratio, 0, 1), "a number from 0 to 1")
    return float(l1_ratio)


def check_alpha(alpha: Any) -> float:
    require("alpha", alpha, is_number(alpha, 0, 1e200), "a finite number of 0 or more")
    return float(alpha)


def check_numbers(name: str, values: Any, expected: str = "finite numbers of 0 or more, up to 1e200") -> np.ndarray:
    """A parameter that is one or more such numbers, as a vector."""
    refuse_masked(name, values)
    array = np.atleast_1d(values)
    is_vector = array.dtype.kind in "biuf" and array.ndim == 1 and array.size > 0
    require(name, values, is_vector and bool(((array >= 0) & (array <= 1e200)).all()), expected)
    return array.astype(float)


def check_factors(penalty_factor: Any, names: Sequence[Any] | None, d: int) -> Strength:
    """A dict may leave out those that are 1."""
    if penalty_factor is None:
        return 1.0
    features = Features.named(names, d)
    if isinstance(penalty_factor, Mapping):
        check_numbers("penalty_factor", [1.0, *penalty_factor.values()])
        return features.spread(penalty_factor, 1.0, "penalty_factor")
    labels = list(penalty_factor.keys()) if is_labelled(penalty_factor) else None
    factors = check_numbers("penalty_factor", penalty_factor)[features.order(labels, "penalty_factor")]
    require("penalty_factor", penalty_factor, factors.size == d, f"one number for each of the {d} features")
    return factors


def _as_vector(name: str, values: Any, n: int) -> Any:
    """An array, or a column whose dtype says more than an array's would, with an entry for each row."""
    refuse_masked(name, values)
    values = as_native(name, in_memory(values, name))
    if not (hasattr(values, "columns") or has_own_dtype(values)):
        values = from_list(values)
    if name == "y" and values.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=6)
        values = first_column(values)
    if len(values.shape) != 1:
        raise ValueError(f"{name} should be a 1d array, but it has shape {values.shape}.")
    if len(values) != n:
        raise ValueError(f"X and {name} have inconsistent numbers of samples: {n} and {len(values)}.")
    return values


def _as_floats(name: str, vector: Any) -> tuple[np.ndarray, float]:
    try:
        values, grain = as_numbers(vector)
    except NotNumbersError as fault:
        remedy = "Parse text with pandas.to_numeric, and cast categories that are quantities with astype(float)."
        raise ValueError(f"{name} must hold real numbers, not {fault.what}. {remedy}") from None
    return values.astype(float, order="C", copy=False), grain


def check_rows(X: Any, y: Any, sample_weight: Any, n: int) -> tuple[Any, np.ndarray, np.ndarray]:
    """The gate for all that comes with the `n` rows of X. Returns y, and what `check_weights` does."""
    check_names(column_names(X) or ())
    checked = check_target(y, n), *check_weights(sample_weight, n)
    for name, values in (("y", y), ("sample_weight", sample_weight)):
        warn_if_reordered(X, name, values)
    return checked


def warn_if_reordered(X: Any, name: str, values: Any) -> None:
    if isinstance(X, pd.DataFrame) and isinstance(values, pd.Series | pd.DataFrame):
        ours, theirs = X.index, values.index
        if not ours.equals(theirs) and ours.isin(theirs).all() and theirs.isin(ours).all():
            warnings.warn(
                f"{name} has the index of X in another order, but rows pair by position. To pair them by label, pass "
                f"{name}.loc[X.index].",
                stacklevel=5,
            )


def as_weights(sample_weight: Any, n: int) -> np.ndarray:
    if isinstance(sample_weight, Real) or getattr(sample_weight, "shape", None) == ():
        sample_weight = np.full(n, sample_weight)
    return _as_floats("sample_weight", _as_vector("sample_weight", sample_weight, n))[0]


def check_weights(sample_weight: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that count (empty if all do) and their weights (empty if all are 1)."""
    if sample_weight is None:
        return ALL_ROWS, NO_WEIGHTS
    weights = as_weights(sample_weight, n)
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
    """y as a vector, for `as_labels` or `numeric_target`."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return _as_vector("y", y, n)


def check_groups(X: Any, groups: Any, n: int) -> np.ndarray:
    labels = np.asarray(as_labels(_as_vector("groups", groups, n), "groups"))
    if pd.isna(labels).any():
        raise ValueError("groups holds missing values. Give each such row a group.")
    warn_if_reordered(X, "groups", groups)
    return labels


def as_labels(vector: Any, name: str = "y") -> Any:
    """An array. A pandas column of text or categories keeps its own: NumPy would make an object of each row."""
    if isinstance(vector, pd.Series | pd.Index) and vector.dtype.kind == "O":
        vector = vector.array
    if isinstance(vector, pd.api.extensions.ExtensionArray) and vector.dtype.kind == "O":
        return vector
    labels = np.asarray(vector.to_list() if type(vector.dtype).__name__.endswith("Int128") else vector)
    if labels.ndim > 1 or labels.dtype.kind in "cV":
        raise ValueError(f"Unknown label type: {name} must hold one number or text for each row, not {vector.dtype}.")
    return labels.astype(object) if labels.dtype.kind == "T" else labels


def numeric_target(y: Any, rows: np.ndarray) -> np.ndarray:
    """A regressor's y, as float64. Only the rows that count are checked."""
    values, grain = _as_floats("y", y)
    counted = values[rows] if rows.size else values
    size = max(counted.max(), -counted.min())
    if not math.isfinite(size):
        raise ValueError("y holds missing values (NaN) or infinity. Drop those rows.")
    if size > 1e100 or 0 < size < 1e-100:
        raise ValueError(f"The largest value in y is {size:g}, but it must be from 1e-100 to 1e100. Rescale y.")
    if not grain and size >= LARGEST_EXACT and loses_digits(counted[:, None])[0]:
        raise ValueError("y holds integers past 2**53, whose differences float64 would blur. Subtract an offset first.")
    return values


def weights_by_row(rows: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray | None:
    """What `check_weights` returned, as a weight for every row, or None if all are 1."""
    if not rows.size:
        return weights if weights.size else None
    spread = np.zeros(n)
    spread[rows] = weights
    return spread


def distinct_labels(y: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the rows that count: the labels in order of appearance, and whether each value differs from the first."""
    values = as_labels(y)[rows] if rows.size else as_labels(y)
    if values.dtype.kind in "biufUS":
        differs = values != values[0]
        other = int(differs.argmax())
        labels = values[[0, other]]
        if not other or np.count_nonzero(values == labels[1]) != np.count_nonzero(differs):
            labels = pd.unique(values)
    else:
        codes, labels = _factorize(values)
        differs = codes != 0
    return labels, differs


def _factorize(values: Any) -> tuple[np.ndarray, np.ndarray]:
    try:
        codes, labels = pd.factorize(values, use_na_sentinel=False)
    except (TypeError, NotImplementedError):
        raise ValueError("Unknown label type: y holds containers, such as lists. Give each row one label.") from None
    return codes, np.asarray(labels)


def encode_labels(y: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two classes in order, and whether each row that counts has the second."""
    labels, differs = distinct_labels(y, rows)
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
    codes, labels = _factorize(as_labels(y))
    known = classes.tolist()
    if unknown := [label for label in labels.tolist() if pd.isna(label) or label not in known]:
        raise ValueError(f"y holds {unknown[:5]}, but the model's classes are {known}.")
    return np.array([label == known[1] for label in labels])[codes]
