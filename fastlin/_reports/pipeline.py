"""Find the fitted model at the end of a Pipeline, and what it sees."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._models.checks import as_labels, check_rows, match_classes, numeric_target


def split(model: Any) -> tuple[list[Pipeline], Any]:
    """The steps that prepare X, and the fitted estimator after them."""
    preparation = []
    while isinstance(model, Pipeline):
        if len(model) > 1:
            preparation.append(model[:-1])
        model = model[-1]
    check_is_fitted(model)
    return preparation, model


def final_step(model: Any, X: Any) -> tuple[Any, Any]:
    """The fitted estimator, and X as it reaches it."""
    preparation, estimator = split(model)
    for steps in preparation:
        X = steps.transform(X)
    return estimator, X


def counted_rows(
    estimator: Any, X: Any, y: Any, sample_weight: Any, n: int
) -> tuple[np.ndarray | slice, np.ndarray, np.ndarray]:
    """An index of the rows whose weight is above 0, their y and their weights. A classifier's y is a flag."""
    y, rows, weights = check_rows(X, y, sample_weight, n)
    kept = rows if rows.size else slice(None)
    if is_classifier(estimator):
        y = match_classes(as_labels(y)[kept], estimator.classes_)
    else:
        y = numeric_target(y, rows)[kept]
    return kept, y, weights if weights.size else np.ones(n)


def feature_names(model: Any) -> list[str]:
    """The names of the columns that the estimator sees: x0, x1, … where no step knows them."""
    preparation, estimator = split(model)
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        try:
            for steps in preparation:
                names = steps.get_feature_names_out(names)
        except AttributeError:  # a step that does not name its output
            names = None
    return [f"x{j}" for j in range(estimator.n_features_in_)] if names is None else list(names)


def title(estimator: Any) -> str | None:
    """What heads a classifier's reports."""
    return f"positive class: {estimator.classes_.tolist()[1]!r}" if is_classifier(estimator) else None
