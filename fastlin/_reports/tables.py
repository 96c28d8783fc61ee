"""Tables that describe a fitted model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import metrics
from sklearn.base import is_classifier

from .._penalties.features import Features
from .pipeline import counted_rows, feature_names, final_step, split, title


def evaluate(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> pd.Series:
    """How well a fitted model, or a Pipeline that ends in one, predicts y.

    A classifier gets `error_rate`, `false_positive_rate`, `false_negative_rate`, `auc`, `ks` and, if it gives
    probabilities, `brier`. The Series is named for the positive class. A figure that needs a class which y
    lacks is NaN. A regressor gets `mae`, `rmse` and `r2`.
    """
    estimator, X = final_step(model, X)
    scores = estimator.decision_function(X) if is_classifier(estimator) else estimator.predict(X)
    kept, y, weights = counted_rows(estimator, X, y, sample_weight, len(scores))
    scores = scores[kept]
    if not is_classifier(estimator):
        measures = {"mae": metrics.mean_absolute_error, "rmse": metrics.root_mean_squared_error, "r2": metrics.r2_score}
        return pd.Series({name: measure(y, scores, sample_weight=weights) for name, measure in measures.items()})
    positive = y

    def mean(values: np.ndarray, among: Any = slice(None)) -> float:
        return float(np.average(values[among], weights=weights[among])) if values[among].size else np.nan

    wrong = (scores >= 0) != positive
    figures = {
        "error_rate": mean(wrong),
        "false_positive_rate": mean(wrong, ~positive),
        "false_negative_rate": mean(wrong, positive),
        "auc": np.nan,
        "ks": np.nan,
    }
    if positive.any() and not positive.all():
        false_rate, true_rate, _ = metrics.roc_curve(positive, scores, sample_weight=weights)
        figures.update(auc=metrics.auc(false_rate, true_rate), ks=np.abs(true_rate - false_rate).max())
    if hasattr(estimator, "predict_proba"):
        figures["brier"] = mean((estimator.predict_proba(X)[kept, 1] - positive) ** 2)
    return pd.Series(figures, name=title(estimator))


def _shares(sizes: np.ndarray) -> np.ndarray:
    return sizes / (sizes.sum() or 1.0)


def summary(model: Any) -> pd.DataFrame:
    """A fitted linear model, or a Pipeline that ends in one, by feature.

    `share` is |wⱼ|/Σ|w|, and `std_share` the same with each wⱼ times its column's standard deviation.
    `binding` names the constraints that hold the coefficient back. The columns' title is the positive class.
    """
    _, estimator = split(model)
    if not hasattr(estimator, "feature_std_"):
        raise TypeError(f"summary needs one of fastlin's linear models, not {type(estimator).__name__}.")
    coef = estimator.coef_.ravel()
    features = Features(getattr(estimator, "feature_names_in_", None), estimator.feature_std_)
    held = [
        (type(constraint).__name__, constraint.binding(coef, features)) for constraint in estimator.binding_constraints_
    ]
    columns = {
        "coef": coef,
        "share": _shares(np.abs(coef)),
        "std_share": _shares(np.abs(coef) * estimator.feature_std_),
        "binding": [", ".join(dict.fromkeys(kind for kind, binds in held if binds[j])) for j in range(coef.size)],
    }
    index = pd.Index(feature_names(model), name="feature")
    return pd.DataFrame(columns, index=index).rename_axis(columns=title(estimator))
