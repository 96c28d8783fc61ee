"""The minimum-error classifier's `max_violation`, as an entry of `binding_constraints_`."""

from dataclasses import dataclass

import numpy as np

from .._penalties.features import Features


@dataclass(frozen=True)
class MaxViolation:
    """1 − yᵢf(xᵢ) ≤ limit for every row. It is no `Constraint`, since it depends on X and no model takes it as one."""

    limit: float

    def binding(self, w: np.ndarray, features: Features) -> np.ndarray:
        """Every coefficient has a part in the scores."""
        return np.ones(w.size, bool)
