"""Sets that the coefficients w must lie in, as users state them."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg

from .._input.reading import as_table, column_names, refuse_masked
from .._runtime.threads import serial_blas
from .features import Features, is_labelled
from .quadric import Quadric
from .steps.quadrics import nearest_point

BINDING = 1e-6  # a model this near a boundary, relatively, lies on it
_SYMMETRY = 1e-8  # a computed inverse covariance is symmetric only up to rounding


class InfeasibleError(ValueError):
    """No model satisfies the constraints."""


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    if isinstance(value, tuple):
        return tuple(map(_frozen, value))
    return MappingProxyType(value) if isinstance(value, dict) else value


def _thawed(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_thawed(item) for item in value]
    return dict(value) if isinstance(value, Mapping) else value


def _key(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, (value + 0.0).tobytes()  # adding 0 turns −0 into 0
    if isinstance(value, pd.Series | pd.DataFrame):
        return tuple(value.index), _key(value.to_numpy())
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    return frozenset(value.items()) if isinstance(value, Mapping) else value


class Constraint:
    """An immutable value. It equals any other of its class that was made from equal arguments."""

    _fields: tuple[str, ...] = ()

    def _fix(self, *values: Any) -> None:
        for name, value in zip(self._fields, values, strict=True):
            object.__setattr__(self, name, _frozen(value))

    def _arguments(self) -> tuple[Any, ...]:
        return tuple(_thawed(getattr(self, name)) for name in self._fields)

    def _content(self) -> tuple[Any, ...]:
        return _key(self._arguments())

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable. Make a new one instead.")

    __delattr__ = __setattr__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments()

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in zip(self._fields, self._arguments(), strict=True))
        return f"{type(self).__name__}({', '.join(shown)})"

    def in_order(self, features: Features) -> Self:
        """The same set, with each matrix and vector in the order of the columns."""
        return self

    def binding(self, w: np.ndarray, features: Features) -> np.ndarray:
        """Which coefficients of a fitted w it holds back."""
        raise NotImplementedError


class QuadricConstraint(Constraint):
    def _quadric(self, d: int, p: int) -> Quadric:
        """The set, once it is `in_order`, for vectors of length p whose first d entries are w."""
        raise NotImplementedError

    def binding(self, w: np.ndarray, features: Features) -> np.ndarray:
        return np.full(w.size, self.in_order(features)._quadric(w.size, w.size).excess(w)[0] > -BINDING)


def _frame_values(frame: Any) -> np.ndarray:
    try:
        return as_table(frame).matrix()
    except (TypeError, ValueError):  # worded for X
        return np.empty(0)


def _labels(values: Any) -> tuple[Any, ...] | None:
    if (names := column_names(values)) is not None:
        return tuple(names)
    return tuple(values.keys()) if is_labelled(values) else None


def finite_array(values: ArrayLike, name: str, ndim: int) -> np.ndarray:
    refuse_masked(name, values)
    array = np.asarray(values) if column_names(values) is None else _frame_values(values)
    if array.dtype.kind not in "biuf" or array.ndim != ndim or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must be a {('vector', 'matrix')[ndim - 1]} of finite real numbers.")
    return array.astype(float)


class Ball(QuadricConstraint):
    """‖w‖₂ ≤ radius."""

    _fields = ("radius",)
    radius: float

    def __init__(self, radius: float = 1.0) -> None:
        if isinstance(radius, Real) and radius < 0:
            raise InfeasibleError(f"A ball of radius {radius} is empty.")
        if not isinstance(radius, Real) or not 1e-100 <= radius <= 1e100:
            raise ValueError(f"A ball's radius must be a number from 1e-100 to 1e100, not {radius!r}.")
        self._fix(float(radius))

    def project(self, w: ArrayLike) -> np.ndarray:
        """The point of the ball nearest to w."""
        point = finite_array(w, "w", 1)
        return point * (self.radius / max(math.hypot(*point), self.radius))

    def _quadric(self, d: int, p: int) -> Quadric:
        return Quadric.ball(self.radius, d, p)

    def binding(self, w: np.ndarray, features: Features) -> np.ndarray:
        return np.full(w.size, np.einsum("i,i", w, w) > (1 - BINDING) * self.radius**2)


class Ellipsoid(QuadricConstraint):
    """wᵀ·sigma·w + cᵀw ≤ 1, for a symmetric positive definite `sigma`.

    A frame, a Series or a dict is matched to X's columns by its labels. An array is in the order of X's columns.
    """

    _fields = ("sigma", "c")
    sigma: np.ndarray
    c: np.ndarray
    _labels: tuple[tuple[Any, ...] | None, tuple[Any, ...] | None]

    def __init__(self, sigma: ArrayLike, c: ArrayLike | Mapping[Any, float] | None = None) -> None:
        object.__setattr__(self, "_labels", (_labels(sigma), _labels(c)))
        matrix = finite_array(_rows_like_columns(sigma), "sigma", 2)
        d, c = len(matrix), list(c.values()) if isinstance(c, Mapping) else c
        linear = np.zeros(d) if c is None else finite_array(c, "c", 1)
        if matrix.shape != (d, d) or linear.size != d:
            raise ValueError(f"sigma must be square and c as long: their shapes are {matrix.shape}, {linear.shape}.")
        scale = np.sqrt(np.abs(matrix.diagonal()))
        if (np.abs(matrix - matrix.T) > _SYMMETRY * np.outer(scale, scale)).any():
            raise ValueError("sigma must be symmetric.")
        self._fix((matrix + matrix.T) / 2, linear)
        try:
            linalg.cholesky(self.sigma, lower=True)
        except linalg.LinAlgError:
            raise ValueError("sigma must be positive definite, or the set is not bounded.") from None

    def _arguments(self) -> tuple[Any, ...]:
        of_sigma, of_c = (labels and pd.Index(labels, tupleize_cols=False) for labels in self._labels)
        return (
            self.sigma if of_sigma is None else pd.DataFrame(self.sigma, of_sigma, of_sigma),
            self.c if of_c is None else pd.Series(self.c, of_c),
        )

    def in_order(self, features: Features) -> Self:
        if features.d != self.c.size:
            raise ValueError(f"The ellipsoid is for {self.c.size} features, but there are {features.d}.")
        if self._labels == (None, None):
            return self
        of_sigma, of_c = map(features.order, self._labels, self._fields)
        return type(self)(self.sigma[of_sigma][:, of_sigma], self.c[of_c])

    def project(self, w: ArrayLike) -> np.ndarray:
        """The point of the ellipsoid nearest to w, in Euclidean distance. An array is in the order of `sigma`."""
        point = finite_array(w, "w", 1)
        ordered = self.in_order(Features.named(_labels(w) or self._labels[0], point.size))
        with serial_blas(point.size):
            return nearest_point(point, ordered._quadric(point.size, point.size), [0.0])

    def _quadric(self, d: int, p: int) -> Quadric:
        assert self._labels == (None, None)
        return Quadric.ellipsoid(self.sigma, self.c, p)


def _rows_like_columns(sigma: Any) -> Any:
    if not isinstance(sigma, pd.DataFrame) or sigma.index.equals(sigma.columns):
        return sigma
    if sigma.index.is_unique and set(sigma.index) == set(sigma.columns):
        return sigma.loc[sigma.columns]
    if not sigma.index.equals(pd.RangeIndex(len(sigma))):
        raise ValueError("sigma must have the same labels on its rows as on its columns.")
    return sigma


def as_constraints(constraints: Any) -> tuple[Constraint, ...]:
    if constraints is None:
        return ()
    listed = tuple(constraints) if isinstance(constraints, Sequence) else (constraints,)
    if not all(isinstance(constraint, Constraint) for constraint in listed):
        raise ValueError(f"constraints must be a constraint such as Ball(1), or a list of them, not {constraints!r}.")
    return listed
