"""Standard errors of unpenalised fits, and the intercept that makes probabilities true."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, special
from scipy.optimize import brentq

from ._design.dense import ALL_ROWS
from ._design.observations import Observations
from ._design.table import as_table, name_columns
from ._design.threads import serial_blas, thread_count
from ._models.checks import (
    check_target,
    check_weights,
    is_number,
    match_classes,
    numeric_target,
    require,
    weigh_classes,
)
from ._models.classifiers import LogisticRegression
from ._models.elastic_net import ElasticNet
from ._models.large import refuse_large
from ._models.ridge import Ridge
from ._pipeline import feature_names, final_step, split, title
from ._solvers import ridge

_COLLINEAR = 1e-11  # a singular value of the unit columns
_SAME_OBJECTIVE = 1e-6
_LEAST_WEIGHT = 1e-200


def _scored_rows(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
    """Which rows count, and their scores, targets and weights."""
    scores = estimator._scores(X)
    rows, weights = check_weights(sample_weight, scores.size)
    kept = rows if rows.size else slice(None)
    return rows, scores[kept], check_target(y, scores.size)[kept], weights if weights.size else np.ones(scores.size)


def refit_intercept(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
    """A copy of a logistic model, or of a Pipeline that ends in one, whose mean probability on X is y's rate.

    Class weights inflate the rarer class's probability, and this undoes it. The ranking stays. The copy is no
    optimum of its objective, so it has no `result_`.
    """
    estimator, X = final_step(model, X)
    if not isinstance(estimator, LogisticRegression):
        raise TypeError(f"refit_intercept needs fastlin's LogisticRegression, not {type(estimator).__name__}.")
    _, scores, y, weights = _scored_rows(estimator, X, y, sample_weight)
    rate = np.average(match_classes(y, estimator.classes_), weights=weights)
    if not 0 < rate < 1:
        raise ValueError("y has only one class, so no finite intercept gives its rate.")
    target = special.logit(rate)
    ends = target - scores.max() - 1, target - scores.min() + 1
    shift = brentq(
        lambda by: np.average(special.expit(scores + by), weights=weights) - rate, *ends, xtol=1e-14, maxiter=2000
    )
    model = copy.deepcopy(model)
    _, estimator = split(model)
    estimator.intercept_ = estimator.intercept_ + shift
    vars(estimator).pop("result_", None)
    return model


def _refuse_invalid(estimator: Any, robust: bool) -> None:
    is_logistic = isinstance(estimator, LogisticRegression)
    if not is_logistic and not isinstance(estimator, Ridge | ElasticNet):
        raise TypeError(
            f"inference needs LogisticRegression(C=np.inf) or Ridge(alpha=0), not {type(estimator).__name__}."
        )
    result = getattr(estimator, "result_", None)
    faults = {
        f"it has a penalty, which biases the coefficients. Fit with {'C=np.inf' if is_logistic else 'alpha=0'}": (
            np.inf > estimator.C if is_logistic else estimator.alpha > 0
        ),
        "a constraint binds. Drop the features that it holds, or fit without it": bool(estimator.binding_constraints_)
        or (getattr(estimator, "positive", False) and not estimator.coef_.all()),
        "its intercept was refitted. Use the model from before": result is None,
        "the classes are separated, so there is no estimate": result and result.status == "separated",
        "the fit did not reach its optimum": result and result.status != "optimal",
        "class weights are not counts of rows. Pass robust=True": is_logistic and estimator.class_weight and not robust,
    }
    for fault, is_found in faults.items():
        if is_found:
            raise ValueError(f"Standard errors of this model would be invalid: {fault}.")


def inference(
    model: Any,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    robust: bool = False,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """`coef`, `std_err`, `p_value` and the interval from `lower` to `upper`, by feature and then `intercept`.

    The model is an unpenalised logistic or least-squares fit, or a Pipeline that ends in one, and the data is what it
    was fitted to. `robust=True` gives sandwich errors: HC0 for logistic, and HC1 for least squares.
    """
    require("confidence", confidence, is_number(confidence, 0, 1) and 0 < confidence < 1, "above 0 and below 1")
    estimator, X = final_step(model, X)
    _refuse_invalid(estimator, robust)
    rows, scores, y, counts = _scored_rows(estimator, X, y, sample_weight)
    names, has_intercept = feature_names(model), bool(estimator.fit_intercept)
    total = float(counts.sum())
    freedom = total - len(names) - has_intercept

    if isinstance(estimator, LogisticRegression):
        positive = match_classes(y, estimator.classes_)
        factors, _, weight = weigh_classes(estimator.class_weight, estimator.classes_, positive, counts)
        class_weights = np.where(positive, factors[1] * weight, factors[0] * weight)
        margins = np.where(positive, scores, -scores)
        e = np.exp(-np.abs(margins))
        objective = np.einsum("i,i,i", counts, class_weights, np.log1p(e) - np.minimum(margins, 0)) / weight
        curvatures, slopes = class_weights * e / (1 + e) ** 2, class_weights * np.where(margins < 0, 1, e) / (1 + e)
        scale, floor, freedom = 1.0, 0.0, np.inf
    else:
        if freedom <= 0:
            raise ValueError(f"{total:g} rows, counted by weight, leave no freedom to estimate the noise.")
        y = numeric_target(y, ALL_ROWS)
        curvatures, slopes = np.ones(y.size), y - scores
        squares, per_unit = (
            np.einsum("i,i,i", counts, slopes, slopes),
            1 if isinstance(estimator, Ridge) else 0.5 / total,
        )
        objective, floor = per_unit * squares, 1e-14 * per_unit * np.einsum("i,i,i", counts, y, y)
        scale = total / freedom if robust else squares / freedom
    if abs(objective - estimator.result_.objective) > _SAME_OBJECTIVE * objective + floor:
        raise ValueError("inference needs the X, y and sample_weight that the model was fitted to, and these are not.")

    table = as_table(X)
    refuse_large(table, table.n, "inference", "Use fewer columns.")

    def by_row(values: np.ndarray) -> np.ndarray:
        weights = np.zeros(table.n)
        weights[rows if rows.size else slice(None)] = np.maximum(counts * values, _LEAST_WEIGHT)
        return weights

    data = Observations.of(
        table, rows, np.zeros(table.n), by_row(curvatures), has_intercept, thread_count(estimator.n_jobs)
    )
    with serial_blas(data.blas_dimension):
        errors = np.sqrt(scale * _variances(data, by_row(slopes**2) if robust else None, names))

    estimates = np.append(estimator.coef_, [np.ravel(estimator.intercept_)[0]] * has_intercept)
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has errors of 0
        sizes = np.abs(estimates) / errors
    reach = errors * special.stdtrit(freedom, (1 + confidence) / 2)
    columns = [estimates, errors, 2 * special.stdtr(freedom, -sizes), estimates - reach, estimates + reach]
    index = pd.Index([*names, *["intercept"] * has_intercept], name="feature")
    headings = pd.Index(["coef", "std_err", "p_value", "lower", "upper"], name=title(estimator))
    return pd.DataFrame(np.column_stack(columns), index, headings)


def _variances(data: Observations, squared_slopes: np.ndarray | None, names: list[str]) -> np.ndarray:
    """The diagonal of H⁻¹, or of the sandwich H⁻¹·M·H⁻¹. About the weighted mean, H parts w from the intercept."""
    problem, d, p = ridge.reduced(data), data.d, data.d + data.intercept
    norms = np.linalg.norm(problem.R, axis=0)
    _, sizes, V = linalg.svd(problem.R / np.where(norms > 0, norms, 1.0), full_matrices=False, check_finite=False)
    if sizes.size < d:
        raise ValueError(f"Standard errors need more rows than the {d} columns.")
    if sizes[-1] < _COLLINEAR:
        culprits = np.flatnonzero((np.abs(V[sizes < _COLLINEAR]) > 1e-5).any(axis=0))
        raise ValueError(f"Standard errors are undefined for constant or collinear {name_columns(culprits, names)}.")
    root = np.diag(np.full(p, problem.total**-0.5))  # H⁻¹ = root·rootᵀ
    root[:d, :d] = V.T / sizes / norms[:, None]
    to_user = root.copy()
    to_user[d:] -= problem.x_mean @ root[:d]
    if squared_slopes is None:
        return np.square(to_user).sum(axis=1)
    meat = replace(data, centre=problem.x_mean, weights=squared_slopes).moments()[:p, :p]
    return np.maximum(np.einsum("ij,ij->i", to_user @ (root.T @ meat @ root), to_user), 0.0)
