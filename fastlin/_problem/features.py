"""The columns that constraints refer to."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

_NAMES_SHOWN = 50


class Features(NamedTuple):
    names: Sequence[Any] | None
    std: np.ndarray

    @property
    def d(self) -> int:
        return self.std.size

    def position(self, feature: Any) -> int:
        """Of a column name or an index."""
        names = [] if self.names is None else list(self.names)
        is_index = isinstance(feature, Integral) and not isinstance(feature, bool) and -self.d <= int(feature) < self.d
        places = {j for j, name in enumerate(names) if name == feature} | (
            {int(feature) % self.d} if is_index else set()
        )
        if len(places) == 1 and (is_index or isinstance(feature, str)):
            return places.pop()
        if places:
            raise ValueError(f"{feature!r} is ambiguous as a feature. Give the columns distinct names that are text.")
        seen = (
            f"{names[:_NAMES_SHOWN]}{' and more' * (self.d > _NAMES_SHOWN)}" if names else f"0 to {self.d - 1}, unnamed"
        )
        raise ValueError(
            f"A constraint names the feature {feature!r}, but the columns are {seen}. In a Pipeline, keep the names "
            "with set_output(transform='pandas'), and give a ColumnTransformer verbose_feature_names_out=False."
        )
