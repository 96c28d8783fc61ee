"""The hard-margin classifier, and the minimum-error one on tiny samples. `bench.min_error` has the larger ones."""

from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.svm import SVC

import fastlin
from small_sample import BIG_M, balanced_sample, scaled_loans

from .. import datasets
from ..case import Case

Call = Callable[[], Any]

SIGMA = 1 / 200
_HUGE_C = 1e10
_SVC_ITERATIONS = 200_000  # enough for a wide margin; on a narrow one it would run for minutes


@cache
def _loans(is_kaggle: bool) -> Any:
    return scaled_loans(datasets.kaggle_path() if is_kaggle else None)


def loan_sample(rows: int, features: int, seed: int) -> datasets.Data:
    """A balanced sample: of Give Me Some Credit for an even seed, and of the bundled loans for an odd one."""
    split, pair = _loans(seed % 2 == 0)
    X, y = balanced_sample(split.X_train[pair] if features == 2 else split.X_train, split.y_train, rows, seed)
    return X.to_numpy(), y.to_numpy()


def margins(data: datasets.Data, model: Any) -> np.ndarray:
    return (2 * data[1] - 1) * (np.asarray(data[0], dtype=float) @ np.ravel(model.coef_) + np.ravel(model.intercept_))


def violations(data: datasets.Data, model: Any) -> int:
    """A solver's rows may miss the margin by its tolerance."""
    return int(np.sum(margins(data, model) < 1 - 1e-3))


def min_error(data: datasets.Data, time_limit: float = 60) -> Any:
    ellipsoid = fastlin.Ellipsoid(SIGMA * np.eye(data[0].shape[1]))
    return fastlin.MinErrorClassifier(constraints=ellipsoid, max_violation=BIG_M, time_limit=time_limit).fit(*data)


def big_m(data: datasets.Data, weights: Any = 1.0, radius: float | None = SIGMA**-0.5, **settings: Any) -> Any:
    import cvxpy as cp

    X, y = data
    w, b, drops = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), boolean=True)
    conditions = [1 - cp.multiply(2 * y - 1, X @ w + b) <= BIG_M * drops] + ([cp.norm(w) <= radius] if radius else [])
    problem = cp.Problem(cp.Minimize(cp.sum(cp.multiply(weights, drops))), conditions)
    problem.solve(**settings)
    return SimpleNamespace(coef_=w.value, intercept_=b.value, is_proven=problem.status == cp.OPTIMAL)


def _tiny_case(features: int) -> Case:
    def each(fit: Callable[[datasets.Data], Any]) -> Callable[[Any], Call]:
        return lambda samples: lambda: [fit(sample) for sample in samples]

    return Case(
        f"minimum error, ten samples of 20 x {features}",
        lambda: [loan_sample(20, features, seed) for seed in range(10)],
        each(min_error),
        {"ECOS_BB": each(partial(big_m, solver="ECOS_BB", mi_max_iters=100_000))},
        lambda samples, models: sum(map(violations, samples, models)),
        10,
    )


def half_square(data: datasets.Data, model: Any) -> float:
    """½‖w‖², once the model is scaled to put its nearest row on the margin."""
    least = margins(data, model).min()
    return float(np.sum((model.coef_ / least) ** 2) / 2) if least > 0 else np.inf


def clarabel(data: datasets.Data) -> Call:
    import cvxpy as cp

    X, signs = np.asarray(data[0], dtype=float), 2 * data[1] - 1

    def solve() -> Any:
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [cp.multiply(signs, X @ w + b) >= 1]).solve(solver="CLARABEL")
        return SimpleNamespace(coef_=w.value, intercept_=b.value)

    return solve


def svc(data: datasets.Data) -> Call:
    return partial(SVC(kernel="linear", C=_HUGE_C, tol=5e-5, max_iter=_SVC_ITERATIONS).fit, *data)


def separable(n: int, d: int, gap: float, store: Callable[[np.ndarray], Any] = np.asarray) -> datasets.Data:
    """Standardised generated columns, less the rows whose score is within `gap` of the cut."""
    X, score = datasets.generated(int(n * (1 + gap)), d)
    kept = np.flatnonzero(np.abs(score - 0.5) > gap)[:n]
    return store(datasets.standardised(X[kept])), (score[kept] > 0.5).astype(int)


def _hard_case(name: str, data: Callable[[], datasets.Data], target: float, **peers: Any) -> Case:
    def ours(problem: datasets.Data) -> Call:
        return lambda: fastlin.HardMarginClassifier().fit(*problem)

    return Case(f"hard margin, {name}", data, ours, peers or {"Clarabel": clarabel, "SVC": svc}, half_square, target)


CASES = [
    _tiny_case(2),
    _tiny_case(7),
    _hard_case("20,000 x 20, no gap", partial(separable, 20_000, 20, 0), 20),
    _hard_case("20,000 x 20, narrow gap", partial(separable, 20_000, 20, 0.05), 20),
    _hard_case("20,000 x 20, wide gap", partial(separable, 20_000, 20, 0.5), 20),
    _hard_case("20,000 x 100, narrow gap", partial(separable, 20_000, 100, 0.05), 20),
    _hard_case(
        "100,000 x 10, float32 frame", partial(separable, 100_000, 10, 0.05, lambda X: pd.DataFrame(X, dtype="f4")), 20
    ),
    _hard_case("1,000,000 x 20, wide gap", partial(separable, 1_000_000, 20, 0.5), 20, SVC=svc),
    _hard_case("mushrooms", partial(datasets.classification, "mushrooms"), 2),
    _hard_case("leukemia", partial(datasets.classification, "leukemia"), 2),
]
