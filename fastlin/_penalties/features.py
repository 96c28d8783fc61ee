"""The columns that arguments refer to, by label or by position."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

_NAMES_SHOWN = 50


def is_labelled(values: Any) -> bool:
    """A dict, or a pandas Series or frame: its labels must not be lost."""
    return hasattr(values, "items")


def _is_index(label: Any, d: int) -> bool:
    return isinstance(label, Integral) and not isinstance(label, bool) and -d <= int(label) < d


class Features(NamedTuple):
    names: Sequence[Any] | None
    std: np.ndarray

    @classmethod
    def named(cls, names: Sequence[Any] | None, d: int) -> "Features":
        """For looking up labels alone."""
        return cls(names, np.empty(d))

    @property
    def d(self) -> int:
        return self.std.size

    def position(self, feature: Any) -> int:
        return self.positions([feature], "An argument")[0]

    def positions(self, labels: Sequence[Any], what: str) -> list[int]:
        """Of column names or indexes. `what` is the argument that they label."""
        by_name = {name: j for j, name in enumerate(() if self.names is None else self.names)}
        if len(labels) == len(by_name) == self.d and set(labels) == by_name.keys():
            return [by_name[label] for label in labels]
        positions = []
        for label in labels:
            named = by_name.get(label)
            position = int(label) % self.d if _is_index(label, self.d) else named if isinstance(label, str) else None
            if named is not None and named != position:
                raise ValueError(f"{label!r} is ambiguous as a feature. Give the columns distinct names that are text.")
            if position is None:
                raise ValueError(
                    f"{what} names the feature {label!r}, but the columns are {self._shown()}. In a Pipeline, keep the "
                    "names with set_output(transform='pandas'), and give a ColumnTransformer "
                    "verbose_feature_names_out=False."
                )
            positions.append(position)
        if len(set(positions)) < len(positions):
            raise ValueError(f"{list(labels)[:_NAMES_SHOWN]} names one feature twice.")
        return positions

    def _shown(self) -> str:
        if self.names is None:
            return f"0 to {self.d - 1}, unnamed"
        return f"{list(self.names[:_NAMES_SHOWN])}{' and more' * (self.d > _NAMES_SHOWN)}"

    def spread(self, values: Mapping[Any, float], missing: float, what: str) -> np.ndarray:
        """A dict by feature as a vector."""
        vector = np.full(self.d, missing)
        vector[self.positions(list(values), what)] = list(values.values())
        return vector

    def order(self, labels: Sequence[Any] | None, what: str) -> np.ndarray | slice:
        """The index that puts an argument with an entry for each feature in the order of the columns.

        Where X has no names, there is nothing to match text with, and the argument stands as it is.
        """
        if labels is None or (self.names is not None and list(labels) == list(self.names)):
            return slice(None)
        if self.names is None and not all(_is_index(label, self.d) for label in labels):
            return slice(None)
        positions = self.positions(labels, what)
        if len(positions) < self.d:
            j = min(set(range(self.d)) - set(positions))
            raise ValueError(f"{what} has no entry for the feature {j if self.names is None else self.names[j]!r}.")
        return np.argsort(positions)
