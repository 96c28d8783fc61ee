"""Bounds, linear rows and share caps on w, as users state them."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._input.reading import check_names, column_names, refuse_masked
from .constraints import BINDING, Constraint, InfeasibleError, finite_array
from .features import Features, is_labelled
from .polyhedron import Polyhedron


def _limit(values: Any, name: str, missing: float) -> Any:
    """None, a float, a vector or a dict of floats. An entry of None is no limit."""
    if values is None:
        return None
    refuse_masked(name, values)
    if is_labelled(values):
        if len(set(values.keys())) < len(values):
            raise ValueError(f"{name} names one feature twice.")
        return {key: _limit(missing if value is None else value, name, missing) for key, value in values.items()}
    array = np.array([missing if v is None else v for v in values] if isinstance(values, list | tuple) else values)
    if array.dtype.kind not in "biuf" or array.ndim > 1 or np.isnan(array).any():
        raise ValueError(f"{name} must hold numbers and no NaN (None or infinity is no limit), not {values!r}.")
    return array.astype(float) if array.ndim else float(array)


def _spread(limit: Any, size: int, missing: float, name: str, what: str) -> np.ndarray:
    if np.ndim(limit) and np.shape(limit) != (size,):
        raise ValueError(f"{name} has {len(limit)} entries, but there are {size} {what}.")
    return np.full(size, missing if limit is None else limit)


def _by_row(limit: Any, name: str, A: Any) -> Any:
    """A pandas Series is matched to the rows of a frame by its index."""
    if isinstance(limit, pd.Series) and isinstance(A, pd.DataFrame) and not limit.index.equals(A.index):
        if limit.index.is_unique and A.index.is_unique and set(limit.index) == set(A.index):
            return limit.loc[A.index].to_numpy()
        if not (isinstance(limit.index, pd.RangeIndex) or isinstance(A.index, pd.RangeIndex)):
            raise ValueError(f"{name} has the index {limit.index.tolist()}, but A's rows are {A.index.tolist()}.")
    return limit.to_numpy() if hasattr(limit, "to_numpy") else limit


class LinearConstraint(Constraint):
    def polyhedron(self, features: Features) -> Polyhedron:
        raise NotImplementedError


class CoefBounds(LinearConstraint):
    """lower ≤ w ≤ upper. Each is a scalar, an array or a dict by feature. A sign is a bound at 0."""

    _fields = ("lower", "upper")
    lower: Any
    upper: Any

    def __init__(self, lower: Any = None, upper: Any = None) -> None:
        self._fix(_limit(lower, "lower", -np.inf), _limit(upper, "upper", np.inf))

    def polyhedron(self, features: Features) -> Polyhedron:
        lower, upper = (
            features.spread(limit, missing, "A constraint")
            if isinstance(limit, Mapping)
            else _spread(limit, features.d, missing, name, "features")
            for limit, missing, name in ((self.lower, -np.inf, "lower"), (self.upper, np.inf, "upper"))
        )
        return Polyhedron.box(lower, upper)

    def binding(self, w: np.ndarray, features: Features) -> np.ndarray:
        box = self.polyhedron(features)
        return (w <= box.lower) | (w >= box.upper)


class CoefConstraint(LinearConstraint):
    """lower ≤ Aw ≤ upper. A is a matrix, or rows given as dicts by feature. A limit is a scalar or one a row."""

    _fields = ("A", "lower", "upper")
    A: Any
    lower: Any
    upper: Any

    def __init__(self, A: Any, lower: Any = None, upper: Any = None) -> None:
        rows = [A] if is_labelled(A) else A
        if (names := column_names(A)) is not None:
            check_names(names)
            rows = [dict(zip(names, row, strict=True)) for row in finite_array(A, "A", 2)]
        if isinstance(rows, Sequence) and len(rows) and all(map(is_labelled, rows)):
            rows = [dict(row.items()) for row in rows]
            rows = tuple(
                dict(zip(row, finite_array([*row.values()], "A's row", 1).tolist(), strict=True)) for row in rows
            )
        else:
            rows = finite_array(rows if np.ndim(rows) == 2 else np.ma.atleast_2d(rows), "A", 2)
        if lower is None and upper is None:
            raise ValueError("CoefConstraint needs lower, upper or both.")
        limits = [_by_row(lower, "lower", A), _by_row(upper, "upper", A)]
        if any(map(is_labelled, limits)):
            raise ValueError("lower and upper must be scalars, or have one entry for each row of A.")
        self._fix(rows, _limit(limits[0], "lower", -np.inf), _limit(limits[1], "upper", np.inf))
        self._limits()

    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        m = len(self.A)
        return _spread(self.lower, m, -np.inf, "lower", "rows in A"), _spread(
            self.upper, m, np.inf, "upper", "rows in A"
        )

    def polyhedron(self, features: Features) -> Polyhedron:
        rows = self.A
        if not isinstance(rows, np.ndarray):
            rows = np.array([features.spread(row, 0.0, "A constraint") for row in rows])
        if rows.shape[1] != features.d:
            raise ValueError(f"A has {rows.shape[1]} columns, but there are {features.d} features.")
        return Polyhedron.of_rows(rows, *self._limits())

    def binding(self, w: np.ndarray, features: Features) -> np.ndarray:
        polyhedron = self.polyhedron(features)
        values, room = polyhedron.rows @ w, BINDING * (np.abs(polyhedron.rows) @ np.abs(w))
        is_tight = (values <= polyhedron.row_lower + room) | (values >= polyhedron.row_upper - room)
        return polyhedron.rows[is_tight].any(axis=0) | (w <= polyhedron.lower) | (w >= polyhedron.upper)


class MaxShare(Constraint):
    """|w_feature| ≤ share·Σ|wⱼ|. `standardize=True` first multiplies each wⱼ by its column's standard deviation.

    This limits coefficients, not reliance: the cap can be met by inflating weak features.
    """

    _fields = ("feature", "share", "standardize")
    feature: Any
    share: float
    standardize: bool

    def __init__(self, feature: Any, share: float, standardize: bool = False) -> None:
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise ValueError(f"share must be a number from 0 to 1, not {share!r}.")
        if not np.isscalar(feature):
            raise ValueError(f"feature must be one column name or index, not {feature!r}.")
        self._fix(feature.item() if isinstance(feature, np.generic) else feature, float(share), bool(standardize))

    def terms(self, features: Features) -> tuple[int, np.ndarray]:
        """The feature's position, and the c for which the cap is Σcⱼ|wⱼ| ≥ 0."""
        j, sizes = features.position(self.feature), features.std if self.standardize else np.ones(features.d)
        return j, sizes * (self.share - (np.arange(features.d) == j))

    def binding(self, w: np.ndarray, features: Features) -> np.ndarray:
        j, c = self.terms(features)
        return (np.arange(w.size) == j) & (c @ np.abs(w) <= BINDING * (np.abs(c) @ np.abs(w)))


def intersection(constraints: Sequence[Constraint], features: Features) -> Polyhedron | None:
    """Of the linear constraints among these, if there are any."""
    parts = [constraint.polyhedron(features) for constraint in constraints if isinstance(constraint, LinearConstraint)]
    if not parts:
        return None
    whole = parts[0].meet(*parts[1:])
    # A bound that comes from a row has been through a division.
    whole = whole._replace(
        upper=np.where(
            whole.lower * (1 - 1e-14 * np.sign(whole.lower)) <= whole.upper,
            np.maximum(whole.lower, whole.upper),
            whole.upper,
        )
    )
    if (crossed := np.flatnonzero(whole.crossed_bounds())).size:
        name = int(crossed[0]) if features.names is None else features.names[crossed[0]]
        raise InfeasibleError(
            f"No coefficient of column {name!r} lies from {whole.lower[crossed[0]]} to {whole.upper[crossed[0]]}."
        )
    return whole
