"""The logistic and hinge classifiers."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.utils.class_weight import compute_sample_weight

import fastlin
from fastlin._design.tiles import Crew, TileDesign, new_state
from fastlin._input.reading import as_table
from fastlin._input.table import ALL_ROWS
from fastlin._kernels.smooth import NO_HESSIAN
from fastlin._losses.logistic import logistic as logistic_passes
from fastlin._runtime.threads import thread_count

from .. import datasets
from ..case import Case

Call = Callable[[], Any]


class Problem(NamedTuple):
    X: Any
    y: np.ndarray  # 0 or 1
    is_hinge: bool
    C: float = 1.0
    class_weight: str | None = None
    radius: float | None = None

    @property
    def weights(self) -> np.ndarray:
        return compute_sample_weight(self.class_weight, self.y)


def objective(problem: Problem, model: Any) -> float:
    coef = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
    w, weights = np.ravel(coef).astype(float), problem.weights
    if problem.radius is not None:  # an infeasible answer earns no credit for it
        w = w * min(1.0, problem.radius / np.linalg.norm(w))
    margins = (2 * problem.y - 1) * (np.asarray(problem.X, dtype=float) @ w + np.ravel(model.intercept_)[0])
    losses = np.maximum(0, 1 - margins) if problem.is_hinge else np.logaddexp(0, -margins)
    return (weights @ losses + w @ w / (2 * problem.C)) / weights.sum()


def ours(problem: Problem) -> Call:
    kind = fastlin.HingeClassifier if problem.is_hinge else fastlin.LogisticRegression
    ball = None if problem.radius is None else fastlin.Ball(problem.radius)
    return lambda: kind(C=problem.C, constraints=ball, class_weight=problem.class_weight).fit(problem.X, problem.y)


def conic(solver: str, problem: Problem) -> Call:
    import cvxpy as cp

    signs, weights = 2 * problem.y - 1, problem.weights

    def solve() -> Any:
        w, b = cp.Variable(problem.X.shape[1]), cp.Variable()
        margins = cp.multiply(signs, problem.X @ w + b)
        total = weights @ (cp.pos(1 - margins) if problem.is_hinge else cp.logistic(-margins))
        if problem.radius is None:
            cp.Problem(cp.Minimize(total + cp.sum_squares(w) / (2 * problem.C))).solve(solver=solver)
        else:
            cp.Problem(cp.Minimize(total), [cp.norm(w) <= problem.radius]).solve(solver=solver)
        return SimpleNamespace(coef_=w.value, intercept_=b.value)

    return solve


def scikit_logistic(solver: str, problem: Problem) -> Call:
    model = linear_model.LogisticRegression(C=problem.C, class_weight=problem.class_weight, solver=solver)
    return partial(model.fit, problem.X, problem.y)


def glum_logistic(problem: Problem) -> Call:
    from glum import GeneralizedLinearRegressor

    weights = problem.weights if problem.class_weight else None
    model = GeneralizedLinearRegressor(family="binomial", alpha=1 / (problem.C * len(problem.y)), l1_ratio=0)
    return partial(model.fit, problem.X, problem.y, sample_weight=weights)


def liblinear(problem: Problem) -> Call:
    model = svm.LinearSVC(C=problem.C, loss="hinge", class_weight=problem.class_weight, random_state=0)
    return partial(model.fit, problem.X, problem.y)


def rehline_hinge(problem: Problem) -> Call:
    from rehline import plqERM_Ridge

    with_ones, signs = np.c_[problem.X, np.ones(len(problem.y))], 2.0 * problem.y - 1
    weights = problem.weights

    def fit() -> Any:
        theta = plqERM_Ridge(loss={"name": "svm"}, C=problem.C).fit(with_ones, signs, sample_weight=weights).coef_
        return SimpleNamespace(coef_=theta[:-1], intercept_=theta[-1])

    return fit


CONIC = {"ECOS": partial(conic, "ECOS"), "Clarabel": partial(conic, "CLARABEL")}
LOGISTIC = {
    "newton-cholesky": partial(scikit_logistic, "newton-cholesky"),
    "lbfgs": partial(scikit_logistic, "lbfgs"),
    "glum": glum_logistic,
}
WIDE_LOGISTIC = {solver: partial(scikit_logistic, solver) for solver in ("lbfgs", "newton-cg")}
HINGE = {"ReHLine": rehline_hinge, "LIBLINEAR": liblinear}


def _fit_case(name: str, data: Callable[[], datasets.Data], target: float, peers: Any, **settings: Any) -> Case:
    return Case(name, lambda: Problem(*data(), **settings), ours, peers, objective, target)


def _changed(data: Callable[[], datasets.Data], change: Callable[[np.ndarray], Any]) -> Callable[[], Any]:
    return lambda: (change(data()[0]), data()[1])


def _real(name: str) -> Callable[[], datasets.Data]:
    return partial(datasets.classification, name)


def one_pass(data: datasets.Data) -> Call:
    """The kernel alone, as no public call makes just one pass."""
    X, y = data
    state = new_state(2, len(y))
    state[0, : len(y)], state[1, : len(y)] = 2 * y - 1, 1 / len(y)
    design = TileDesign(as_table(X), X[0], ALL_ROWS, state, Crew(X.shape[1] + 1, thread_count(None)))
    return partial(design.sweep, logistic_passes.sums, (np.full((1, design.p), 1e-4), NO_HESSIAN))


def _predict_case(name: str, data: Callable[[], datasets.Data], rows: slice) -> Case:
    def adapter(model: Any, problem: datasets.Data) -> Call:
        X, y = problem
        return partial(model.fit(X[:20_000], y[:20_000]).predict_proba, X[rows])

    peers = {"scikit-learn": partial(adapter, linear_model.LogisticRegression(solver="newton-cholesky"))}
    return Case(name, data, partial(adapter, fastlin.LogisticRegression()), peers, None)


_TASK = {"C": np.inf, "class_weight": "balanced", "radius": 1.0}
_LARGE = partial(datasets.generated_classes, 500_000, 50)
_CREDIT, _MATVEC = _real("Give Me Some Credit"), {"X @ w": lambda data: partial(np.dot, data[0], np.ones(50))}
_logistic_case = partial(_fit_case, peers=LOGISTIC, is_hinge=False)
_hinge_case = partial(_fit_case, peers=HINGE, is_hinge=True)
_scaled = partial(_changed, change=datasets.standardised)

CASES = [
    _logistic_case("logistic, credit task", datasets.credit_task, 500, peers=CONIC, **_TASK),
    _hinge_case("hinge, credit task", datasets.credit_task, 50, peers=CONIC, **_TASK),
    _logistic_case("logistic, Give Me Some Credit", _CREDIT, 5),
    _logistic_case("logistic, Taiwan credit", _real("Taiwan credit"), 5),
    _logistic_case("logistic, Taiwan credit, standardised", _scaled(_real("Taiwan credit")), 5),
    _logistic_case("logistic, a9a as a dense array", _real("a9a"), 5),
    _logistic_case("logistic, 500,000 x 50", _LARGE, 10),
    _logistic_case("logistic, 500,000 x 50, standardised", _scaled(_LARGE), 2),
    _logistic_case("logistic, 500,000 x 50, float32", _changed(_LARGE, np.float32), 2),
    _logistic_case("logistic, 500,000 x 50, frame", _changed(_LARGE, pd.DataFrame), 2),
    _logistic_case("logistic, 20,000 x 300", partial(datasets.generated_classes, 20_000, 300), 2),
    _logistic_case("logistic, German credit", _real("German credit"), 2),
    _logistic_case("logistic, spambase", _real("spambase"), 2),
    _logistic_case("logistic, leukemia", _real("leukemia"), 2, peers=WIDE_LOGISTIC),
    _hinge_case("hinge, Give Me Some Credit, standardised, balanced", _scaled(_CREDIT), 30, class_weight="balanced"),
    _hinge_case("hinge, Taiwan credit, standardised", _scaled(_real("Taiwan credit")), 2),
    _hinge_case("hinge, spambase, standardised", _scaled(_real("spambase")), 2),
    _hinge_case("hinge, a9a as a dense array", _real("a9a"), 2),
    _hinge_case("hinge, 500,000 x 50, standardised", _scaled(_LARGE), 100, peers={"ReHLine": rehline_hinge}),
    Case("loss and gradient, 500,000 x 50", _LARGE, one_pass, _MATVEC, None, 1 / 1.5),
    Case("the same, Fortran order", _changed(_LARGE, np.asfortranarray), one_pass, _MATVEC, None, 1 / 1.5),
    _predict_case("predict_proba, 500,000 x 50", _LARGE, slice(None)),
    _predict_case("predict_proba, one row", _LARGE, slice(1)),
]
