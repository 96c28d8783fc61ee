"""Standard errors of unpenalised fits, and the intercept that makes probabilities true."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special
from scipy.optimize import brentq

from .._design.observations import Observations
from .._input.reading import as_table
from .._input.table import ALL_ROWS, name_columns
from .._input.tie_search import Resistance
from .._models.base import probabilities
from .._models.checks import check_factors, is_number, require, weigh_classes
from .._models.classifiers import LogisticRegression
from .._models.elastic_net import ElasticNet
from .._models.ridge import Ridge
from .._runtime.threads import serial_blas, thread_count
from .._solvers.choose import refuse_large
from .._solvers.squares import ridge
from .._solvers.squares.spectrum import svd
from .pipeline import counted_rows, feature_names, final_step, split, title

_COLLINEAR = 1e-11  # a singular value of the unit columns
_SAME_OBJECTIVE = 1e-6
_LEAST_WEIGHT = 1e-100  # of the largest: a row of weight 0 would not count
_HEADINGS = pd.Index(["coef", "std_err", "p_value", "lower", "upper"])
_MEANINGS = "counts", "sampling"
_WHICH_WEIGHTS = (
    "Say what sample_weight means, since the standard errors differ many times over: weights='counts' if a row of "
    "weight k was observed k times, or weights='sampling' if it was observed once and stands for k, as in a survey or "
    "after undersampling."
)
_OTHER_DATA = "inference needs the X, y and sample_weight that the model was fitted to, and these are not."


def _scored_rows(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Any, np.ndarray, Any, np.ndarray]:
    """An index of the rows that count, and their scores, targets and weights."""
    scores = estimator._scores(X)
    kept, y, weights = counted_rows(estimator, X, y, sample_weight, scores.size)
    return kept, scores[kept], y, weights


def refit_intercept(model: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
    """A copy of a logistic model, or of a Pipeline that ends in one, whose mean probability on X is y's rate.

    Class weights inflate the rarer class's probability, and this undoes it. The ranking stays. The copy is no
    optimum of its objective, so it has no `result_`.
    """
    estimator, X = final_step(model, X)
    if not isinstance(estimator, LogisticRegression):
        raise TypeError(f"refit_intercept needs fastlin's LogisticRegression, not {type(estimator).__name__}.")
    _, scores, y, weights = _scored_rows(estimator, X, y, sample_weight)
    rate = np.average(y, weights=weights)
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
    factors = check_factors(
        estimator.penalty_factor, getattr(estimator, "feature_names_in_", None), estimator.n_features_in_
    )
    faults = {
        f"it has a penalty, which biases the coefficients. Fit with {'C=np.inf' if is_logistic else 'alpha=0'}": (
            (np.inf > estimator.C if is_logistic else estimator.alpha > 0) and np.any(factors)
        ),
        "a constraint binds. Drop the features that it holds, or fit without it": bool(estimator.binding_constraints_)
        or (estimator.positive and not estimator.coef_.all()),
        "its intercept was refitted. Use the model from before": result is None,
        "the classes are separated, so there is no estimate": result and result.status == "separated",
        "the fit did not reach its optimum": result and result.status != "optimal",
        "class weights are not counts of rows. Pass robust=True": is_logistic and estimator.class_weight and not robust,
    }
    for fault, is_found in faults.items():
        if is_found:
            raise ValueError(f"Standard errors of this model would be invalid: {fault}.")


class _Loss(NamedTuple):
    """A fit's loss about its optimum. The arrays have an entry for each row that counts, times its weight."""

    curvatures: np.ndarray
    squared_slopes: np.ndarray | None  # for sandwich errors
    scale: float  # of the covariance
    freedom: float


def _require_training_data(estimator: Any, objective: float, rounding: float = 0.0) -> None:
    if not abs(objective - estimator.result_.objective) <= _SAME_OBJECTIVE * objective + rounding:
        raise ValueError(_OTHER_DATA)


class _Rows(NamedTuple):
    """Those that count. Each stands for `copies` independent observations, which share its weight."""

    scores: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    copies: np.ndarray


def _logistic_loss(estimator: Any, rows: _Rows, robust: bool) -> _Loss:
    scores, positive, weights, copies = rows
    if positive.all() or not positive.any():
        raise ValueError(_OTHER_DATA)
    if estimator.class_weight:
        factors, _, total = weigh_classes(estimator.class_weight, estimator.classes_, positive, weights)
        weights = weights * total * np.take(factors, positive.view(np.uint8))
    margins = scores * (2.0 * positive - 1)
    wrong, right = probabilities(margins).T
    losses = np.log(np.maximum(wrong, right)) + np.minimum(margins, 0)  # log(right), even where that underflows
    _require_training_data(estimator, -np.einsum("i,i", weights, losses) / weights.sum(), 1e-15)
    return _Loss(weights * wrong * right, (weights * wrong) ** 2 / copies if robust else None, 1.0, np.inf)


def _squared_loss(estimator: Any, rows: _Rows, robust: bool) -> _Loss:
    scores, y, weights, copies = rows
    observations = float(copies.sum())
    freedom = observations - estimator.n_features_in_ - bool(estimator.fit_intercept)
    if freedom <= 0:
        raise ValueError(f"{observations:g} observations leave no freedom to estimate the noise.")
    squares, per_unit = weights * (y - scores) ** 2, 1 if isinstance(estimator, Ridge) else 0.5 / weights.sum()
    _require_training_data(estimator, per_unit * squares.sum(), 1e-14 * per_unit * np.einsum("i,i,i", weights, y, y))
    if robust:
        return _Loss(weights, squares * (weights / copies), observations / freedom, freedom)
    return _Loss(weights, None, squares.sum() / freedom, freedom)


def inference(
    model: Any,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    weights: str | None = None,
    robust: bool = False,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """`coef`, `std_err`, `p_value` and the interval from `lower` to `upper`, by feature and then `intercept`.

    The model is an unpenalised logistic or least-squares fit, or a Pipeline that ends in one, and the data is what it
    was fitted to. `robust=True` gives sandwich errors: HC0 for logistic, and HC1 for least squares.

    A `sample_weight` needs `weights` to say what it means. With "counts", a weight of k is k observations. With
    "sampling", each row is one observation that stands for others. That gives sandwich errors, whatever the weights'
    scale.
    """
    require("confidence", confidence, is_number(confidence, 0, 1) and 0 < confidence < 1, "above 0 and below 1")
    require("weights", weights, weights is None or str(weights) in _MEANINGS, "None, 'counts' or 'sampling'")
    if sample_weight is not None and weights is None:
        raise ValueError(_WHICH_WEIGHTS)
    estimator, X = final_step(model, X)
    robust = robust or weights == "sampling"
    _refuse_invalid(estimator, robust)
    kept, scores, y, given = _scored_rows(estimator, X, y, sample_weight)
    rows = _Rows(scores, y, given, np.ones(given.size) if weights == "sampling" else given)
    names, has_intercept = feature_names(model), bool(estimator.fit_intercept)
    expand = _logistic_loss if isinstance(estimator, LogisticRegression) else _squared_loss
    loss = expand(estimator, rows, robust)

    table = as_table(X)
    refuse_large(table, table.n, "inference", "Use fewer columns.")
    if scores.size < len(names):
        raise ValueError(f"Standard errors need more rows than the {len(names)} columns.")

    def by_row(values: np.ndarray) -> np.ndarray:
        spread = np.zeros(table.n)
        spread[kept] = np.maximum(values, _LEAST_WEIGHT * (values.max() or 1.0))
        return spread

    counted, n_threads = ALL_ROWS if isinstance(kept, slice) else kept, thread_count(estimator.n_jobs)
    data = Observations.of(table, counted, np.zeros(table.n), by_row(loss.curvatures), has_intercept, n_threads)
    data = data.without_rounding(Resistance(), data.constant_columns)
    squared_slopes = None if loss.squared_slopes is None else by_row(loss.squared_slopes)
    with serial_blas(data.d):
        errors = np.sqrt(loss.scale * _variances(data, squared_slopes, names))

    estimates = np.append(estimator.coef_, [np.ravel(estimator.intercept_)[0]] * has_intercept)
    with np.errstate(divide="ignore", invalid="ignore"):  # an exact fit has errors of 0
        sizes = np.abs(estimates) / errors
    reach = errors * special.stdtrit(loss.freedom, (1 + confidence) / 2)
    columns = [estimates, errors, 2 * special.stdtr(loss.freedom, -sizes), estimates - reach, estimates + reach]
    index = pd.Index([*names, *["intercept"] * has_intercept], name="feature")
    return pd.DataFrame(np.column_stack(columns), index, _HEADINGS.rename(title(estimator)), copy=False)


def _variances(data: Observations, squared_slopes: np.ndarray | None, names: list[str]) -> np.ndarray:
    """The diagonal of H⁻¹, or of the sandwich H⁻¹·M·H⁻¹. About the weighted mean, H parts w from the intercept."""
    problem, d, p = ridge.reduced(data), data.d, data.d + data.intercept
    norms = np.linalg.norm(problem.R, axis=0)
    _, sizes, V = svd(problem.R / np.where(norms > 0, norms, 1.0))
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
