"""The hard margin on separable and overlapping classes, the minimum error, and AdaBoost."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from fastlin import AdaBoostClassifier, Ball, HardMarginClassifier, MinErrorClassifier, NotSeparableError

from ...helpers import random_ellipsoid
from ...plain_boosting import plain_rounds, stump_finder, with_gaps
from ..data import hard_data
from ..verdict import NOT_FINITE, SOLVED, UNPROVEN, WRONG, Verdict, fit_quietly, judge


def _standardised(X, has_intercept):
    X = X - np.median(X, axis=0) * has_intercept
    sizes = np.abs(X).mean(axis=0)
    return X / np.where(sizes > 0, sizes, 1)


def _is_clearly_separable(X, signs, has_intercept):
    A = np.c_[_standardised(X, has_intercept), np.full(len(X), float(has_intercept))] * signs[:, None]
    plane = linprog(np.zeros(A.shape[1]), -A, -np.ones(len(A)), bounds=(-1e7, 1e7)).x
    return plane is not None and (A @ plane).min() > 0.5


def _proves_overlap(error, X, signs, has_intercept):
    rows, weights = X[error.rows], error.weights
    totals = np.bincount((signs[error.rows] > 0) & has_intercept, weights, 1 + has_intercept)
    rows -= rows[0] * has_intercept
    apart = np.abs(weights * signs[error.rows] @ rows)
    allowed = 1e-9 * np.median(np.abs(X - np.median(X, axis=0) * has_intercept), axis=0) + 1e-12 * np.abs(X).max(axis=0)
    return weights.min() > 0 and np.allclose(totals, 1, 0, 1e-12) and (apart <= allowed).all()


def _judge_or_refusal(model, X, y, weights, traits):
    try:
        return judge(model, X, y, weights, traits)
    except NotSeparableError as error:
        problem = X, 2.0 * y - 1, model.fit_intercept
        is_right = _proves_overlap(error, *problem) and not _is_clearly_separable(*problem)
        return Verdict(SOLVED if is_right else WRONG, f"{', '.join(traits)}: {error}")
    except ValueError as error:
        if not str(error).startswith("Rounding"):
            raise
        return Verdict(UNPROVEN, f"{', '.join(traits)}: {error}")


def hard_margin_problem(is_separable, rng):
    data, has_intercept = hard_data(rng, columns=(1, 2, 5, 12, 40) * 4 + (150, 420)), bool(rng.random() < 0.85)
    y = data.labels(rng)
    if is_separable:
        scores = _standardised(data.X, has_intercept) @ rng.standard_normal(data.X.shape[1])
        above = scores > (np.quantile(scores, rng.choice([0.5, 0.8, 0.95])) if has_intercept else 0)
        y = above if 0 < above.sum() < len(y) else y
    model = HardMarginClassifier(fit_intercept=has_intercept)
    return model, data.X, y, data.weights, [*data.traits, f"fit_intercept={has_intercept}"]


def min_error_problem(rng):
    data = hard_data(rng, rows=(6, 10, 14, 20), columns=(1, 2, 2, 3, 5, 12, 40))
    constraint = [None, Ball(10 ** rng.uniform(-2, 2)), random_ellipsoid(rng, data.X.shape[1])][rng.integers(3)]
    settings = {
        "max_violation": [None, None, 1.5, 4, 100][rng.integers(5)],
        "class_weight": [None, "balanced"][rng.random() < 0.25],
        "fit_intercept": bool(rng.random() < 0.85),
    }
    traits = [*data.traits, type(constraint).__name__, *(f"{name}={value}" for name, value in settings.items())]
    return MinErrorClassifier(constraints=constraint, **settings), data.X, data.labels(rng), data.weights, traits


def _trial(draw_problem, rng):
    return _judge_or_refusal(*draw_problem(rng))


def boosting_trial(rng):
    data = hard_data(rng, rows=(6, 20, 60, 200, 600, 2000))
    X, y, rate = data.X, data.labels(rng), rng.choice([0.1, 1, 1, 1.5])
    X = with_gaps(X, seed=rng.integers(1000)) if rng.random() < 0.25 else X
    stored = X
    if rng.random() < 0.4:
        X = np.where(rng.random(X.shape) < rng.choice([0.02, 0.2, 0.9]), X, 0.0)
        stored = [sparse.csr_array, sparse.csc_array][rng.integers(2)](X)
    model = fit_quietly(AdaBoostClassifier(n_estimators=20, learning_rate=rate), stored, y, data.weights)
    details = f"{', '.join(data.traits)}, {type(stored).__name__}, rate {rate}: {model.stop_reason_}"
    scores = model.decision_function(stored)
    if not np.isfinite([*scores, *model.estimator_weights_, *model.normalizers_]).all():
        return Verdict(NOT_FINITE, details)

    stumps, errors, alphas = plain_rounds(stump_finder, X, y, 20, rate, data.weights)
    ours = np.c_[model.members_, model.thresholds_, model.signs_, model.missing_votes_]
    rounds = len(ours) - (model.stop_reason_ == "perfect_member")
    is_right = (
        np.array_equal(ours[:rounds], np.reshape(stumps, (-1, 4)))
        and np.allclose(model.estimator_errors_[:rounds], errors, 1e-9, 0)
        and np.allclose(model.estimator_weights_[:rounds], alphas, 1e-9, 1e-12)
        and (model.training_errors_ <= model.product_bounds_ * (1 + 1e-12)).all()
        and (rounds == len(ours) or ((scores >= 0) == y).all())
    )
    return Verdict(SOLVED if is_right else WRONG, details)


TRIALS = {
    "hard-margin": partial(_trial, partial(hard_margin_problem, True)),
    "overlap": partial(_trial, partial(hard_margin_problem, False)),
    "min-error": partial(_trial, min_error_problem),
    "adaboost": boosting_trial,
}
