"""Sparse X. Each problem appears twice: at our default tolerance, and stopped at the fastest peer's objective."""

import time
import warnings
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from sklearn import linear_model, svm

import fastlin

from .. import datasets
from ..case import Adapter, Case
from ..r_session import r_call
from ..report import _CLOSE

Call = Callable[[], Any]

_TOLERANCES = 10.0 ** -np.arange(1, 8.1, 0.25)
_ALPHAS = 100


class Problem(NamedTuple):
    X: Any
    y: np.ndarray  # 0 or 1
    loss: str  # "logistic", "hinge", or "squares" for a lasso path without an intercept
    l1_ratio: float = 0.0
    alphas: Any = None


def objective(problem: Problem, answer: Any) -> float:
    X, y = problem.X, problem.y
    if problem.loss == "squares":  # the mean over the path
        coefs = answer() if callable(answer) else answer[1]
        losses = np.mean((y[:, None] - X @ coefs) ** 2, axis=0) / 2
        return np.mean(losses + problem.alphas * np.abs(coefs).sum(axis=0))
    w = np.ravel(answer.coef_)
    margins = (2 * y - 1) * (X @ w + np.ravel(answer.intercept_)[0])
    losses = np.maximum(0, 1 - margins) if problem.loss == "hinge" else np.logaddexp(0, -margins)
    return (losses.sum() + (np.abs(w).sum() if problem.l1_ratio else w @ w / 2)) / len(y)


def ours(problem: Problem, tol: float = 1e-8) -> Call:
    if problem.loss == "squares":
        return partial(fastlin.lasso_path, problem.X, problem.y, alphas=problem.alphas, tol=tol)
    kind = fastlin.HingeClassifier if problem.loss == "hinge" else fastlin.LogisticRegression
    return lambda: kind(l1_ratio=problem.l1_ratio, tol=tol).fit(problem.X, problem.y)


def scikit_logistic(problem: Problem, **settings: Any) -> Call:
    model = linear_model.LogisticRegression(l1_ratio=problem.l1_ratio, random_state=0, **settings)
    return partial(model.fit, problem.X, problem.y)


def skglm_logistic(problem: Problem) -> Call:
    from skglm import SparseLogisticRegression

    SparseLogisticRegression(alpha=1e-3).fit(problem.X[:500], problem.y[:500])  # compiles
    return partial(SparseLogisticRegression(alpha=1 / len(problem.y)).fit, problem.X, problem.y)


def liblinear_hinge(problem: Problem) -> Call:
    return partial(svm.LinearSVC(loss="hinge", random_state=0).fit, problem.X, problem.y)


def rehline_hinge(problem: Problem) -> Call:
    """It takes dense X only, which it is given untimed."""
    from rehline import plqERM_Ridge

    with_ones, signs = np.c_[problem.X.toarray(), np.ones(len(problem.y))], 2.0 * problem.y - 1

    def fit() -> Any:
        theta = plqERM_Ridge(loss={"name": "svm"}, C=1.0).fit(with_ones, signs).coef_
        return SimpleNamespace(coef_=theta[:-1], intercept_=theta[-1])

    return fit


def glmnet_path(problem: Problem) -> Call:
    first, last = np.log(problem.alphas[[0, -1]])
    grid = f"exp(seq({first:.17g}, {last:.17g}, length.out = {_ALPHAS}))"
    fit = f"glmnet(X, y, lambda = {grid}, standardize = FALSE, intercept = FALSE)"
    call = r_call("glmnet", problem.X, problem.y, fit, "unlist(summary(fit$beta))")

    def coefs(read: Callable[[], np.ndarray]) -> np.ndarray:
        rows, columns, values = read().reshape(3, -1)
        out = np.zeros((problem.X.shape[1], _ALPHAS))
        out[rows.astype(int) - 1, columns.astype(int) - 1] = values
        return out

    return lambda: partial(coefs, call())


def celer_path(problem: Problem) -> Call:
    import celer

    return partial(celer.celer_path, problem.X, problem.y, "lasso", alphas=problem.alphas)


def skglm_path(problem: Problem) -> Call:
    from skglm import Lasso

    model = Lasso(fit_intercept=False)
    model.path(problem.X[:500], problem.y[:500], problem.alphas[-1:])  # compiles
    return partial(model.path, problem.X, problem.y, problem.alphas)


def scikit_path(problem: Problem) -> Call:
    return partial(linear_model.lasso_path, problem.X, problem.y, alphas=problem.alphas)


def _path_problem(data: Callable[[], Any]) -> Problem:
    X, y = data()
    y = y - y.mean()
    return Problem(X.tocsc(), y, "squares", 1.0, np.abs(y @ X).max() / len(y) * np.geomspace(1, 1e-2, _ALPHAS))


def _pair(name: str, problem: Callable[[], Problem], peers: dict[str, Adapter]) -> list[Case]:
    """The second case keeps only the peer that the report would choose in the first, and matches its objective."""
    problem, seen = cache(problem), {}

    def watched(peer: str, problem: Problem) -> Call:
        call = peers[peer](problem)

        def timed() -> Any:
            began = time.perf_counter()
            answer = call()
            seconds = time.perf_counter() - began
            answer = cache(answer) if callable(answer) else answer
            least, first = seen.get(peer, (seconds, answer))  # the first is read once, here and by the caller
            seen[peer] = min(seconds, least), first
            return answer

        return timed

    @cache
    def fastest() -> tuple[str, float]:
        for peer in peers if not seen else ():
            with warnings.catch_warnings(action="ignore"):
                watched(peer, problem())()
        reached = {peer: objective(problem(), answer) for peer, (_, answer) in seen.items()}
        close = objective(problem(), ours(problem())()) * (1 + _CLOSE)
        peer = min([peer for peer in seen if reached[peer] <= close] or seen, key=lambda peer: seen[peer][0])
        seen.clear()
        return peer, reached[peer]

    def ours_as_close(problem: Problem) -> Call:
        calls = [ours(problem, tol) for tol in _TOLERANCES]
        return calls[bisect_left(calls[:-1], True, key=lambda call: objective(problem, call()) <= fastest()[1])]

    return [
        Case(name, problem, ours, {peer: partial(watched, peer) for peer in peers}, objective),
        Case(
            f"{name}, to the peer's objective",
            problem,
            ours_as_close,
            {"the fastest above": lambda problem: peers[fastest()[0]](problem)},
            objective,
        ),
    ]


def _classifier_cases(name: str, data: Callable[[], Any], more: dict[str, dict[str, Adapter]]) -> list[Case]:
    primal, dual = (partial(scikit_logistic, solver="liblinear", dual=dual) for dual in (False, True))
    kinds: dict[str, Any] = {
        "L2 logistic": ("logistic", 0.0, {"LIBLINEAR": primal, "LIBLINEAR dual": dual, "lbfgs": scikit_logistic}),
        "L1 logistic": ("logistic", 1.0, {"LIBLINEAR": primal, "skglm": skglm_logistic}),
        "hinge": ("hinge", 0.0, {"LIBLINEAR": liblinear_hinge}),
    }
    return [
        case
        for kind, (loss, l1_ratio, peers) in kinds.items()
        for case in _pair(f"{kind}, {name}", partial(_problem, data, loss, l1_ratio), peers | more.get(kind, {}))
    ]


def _problem(data: Callable[[], Any], loss: str, l1_ratio: float) -> Problem:
    return Problem(*data(), loss, l1_ratio)


_A9A, _RCV1 = (partial(datasets.sparse_classification, name) for name in ("a9a", "rcv1_small"))
_FEW_COLUMNS = {
    "L2 logistic": {"newton-cholesky": partial(scikit_logistic, solver="newton-cholesky")},
    "hinge": {"ReHLine": rehline_hinge},
}
_PATHS = {"glmnet": glmnet_path, "celer": celer_path, "skglm": skglm_path, "scikit-learn": scikit_path}
_SHORT_TEXT = partial(datasets.generated_text, 20_000, 100_000)

CASES = [
    *_classifier_cases("a9a", _A9A, _FEW_COLUMNS),
    *_classifier_cases("rcv1_small", _RCV1, {}),
    *_classifier_cases("text 200,000 x 1,000,000", partial(datasets.generated_text, 200_000, 1_000_000), {}),
    *_pair("lasso path, rcv1_small", partial(_path_problem, _RCV1), _PATHS),
    # Here celer and scikit-learn take several times as long as glmnet, and skglm stops 5% above the optimum.
    *_pair("lasso path, text 20,000 x 100,000", partial(_path_problem, _SHORT_TEXT), {"glmnet": glmnet_path}),
]
