"""What the families' adapters share."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from sklearn import linear_model

from .cells import Call, Data, Peer

TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-6, 1e-8)


def fitting(make: Callable[..., Any], tolerances: Iterable[float] = TOLERANCES, name: str = "tol") -> Peer:
    """An estimator at each tolerance, or just once if there is none."""

    def calls(data: Data) -> list[Call]:
        settings = [{name: tolerance} for tolerance in tolerances] or [{}]
        return [partial(make(**setting).fit, data.X, data.y) for setting in settings]

    return calls


def where(applies: Callable[[Data], bool], peer: Peer) -> Peer:
    return lambda data: peer(data) if applies(data) else []


def is_dense(data: Data) -> bool:
    return not hasattr(data.X, "nnz")


def _scikit_twin(data: Data, model: Any) -> Any:
    """scikit-learn's linear model with our coefficients, in the precision that its own fit would give them."""
    twin = linear_model.LogisticRegression() if hasattr(model, "classes_") else linear_model.Ridge()
    for name in ("classes_", "n_features_in_", "feature_names_in_"):
        if hasattr(model, name):
            setattr(twin, name, getattr(model, name))
    dtype = np.float32 if getattr(data.X, "dtype", None) == np.float32 else float
    twin.coef_, twin.intercept_ = model.coef_.astype(dtype), np.asarray(model.intercept_, dtype)
    return twin


LINEAR_PREDICTORS = {"scikit-learn": _scikit_twin}
