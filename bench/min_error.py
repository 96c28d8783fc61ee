"""Print how the minimum-error search compares with SCIP: in time to a proof, in reach, and in error on many rows."""

import time
import timeit
import warnings
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

import fastlin

from . import datasets
from .suites.margins import big_m, loan_sample, min_error, violations

_SEEDS = range(4)
_PROOF_SECONDS, _LARGE_SECONDS = 30, 60


def _scip(data: datasets.Data, limit: float, **problem: Any) -> tuple[Any, float]:
    """Its model, or None if it finds none, and its time, which is at most the limit."""
    from cvxpy import SolverError

    began = time.perf_counter()
    try:
        model = big_m(data, solver="SCIP", scip_params={"limits/time": limit}, **problem)
    except SolverError:
        model = None
    return model, min(time.perf_counter() - began, limit)


def _listed(values: Any, form: str = "{:.3g}") -> str:
    return ", ".join(map(form.format, values))


def proofs() -> Iterator[str]:
    yield "| proof, rows x features | fastlin, ms | SCIP, s | optimum | SCIP's best | speed-up, geometric mean |"
    yield "|---|---|---|---|---|---:|"
    ratios = []
    for rows, features in ((60, 2), (100, 2), (60, 7), (100, 7)):
        samples = [loan_sample(rows, features, seed) for seed in _SEEDS]
        results = [min_error(sample).result_ for sample in samples]
        assert all(result.status == "optimal" for result in results)
        ours = [median(timeit.repeat(partial(min_error, sample), number=1, repeat=7)) for sample in samples]
        models, theirs = zip(*(_scip(sample, _PROOF_SECONDS) for sample in samples), strict=True)
        ratios += list(np.divide(theirs, ours))
        cells = [
            f"{rows} x {features}",
            _listed(1e3 * seconds for seconds in ours),
            ", ".join(f"{'' if m.is_proven else 'over '}{s:.3g}" for m, s in zip(models, theirs, strict=True)),
            _listed(result.objective for result in results),
            _listed(map(violations, samples, models)),
            f"{geometric_mean(ratios[-len(samples) :]):,.0f}x",
        ]
        yield f"| {' | '.join(cells)} |"
    yield f"| all, a time-out counted at its limit (target 1,000x) | | | | | **{geometric_mean(ratios):,.0f}x** |"


def reach() -> Iterator[str]:
    yield "| reach (target: a proof in 60 s) | seconds | optimum | proven |\n|---|---|---|---:|"
    for rows, features in ((150, 7), (400, 2)):
        seconds, results = [], []
        for sample in (loan_sample(rows, features, seed) for seed in _SEEDS):
            began = time.perf_counter()
            results.append(min_error(sample).result_)
            seconds.append(time.perf_counter() - began)
        proven = f"{sum(result.status == 'optimal' for result in results)} of {len(results)}"
        yield f"| {rows} x {features} | {_listed(seconds)} | {_listed(r.objective for r in results)} | {proven} |"


def many_rows() -> Iterator[str]:
    X, y = data = datasets.credit_task()
    weights = compute_sample_weight("balanced", y)

    def error(model: Any) -> str:
        return f"{np.average((X @ np.ravel(model.coef_) + model.intercept_ >= 0) != y, weights=weights):.5f}"

    yield f"| {len(y):,} credit rows, balanced, no constraint | weighted training error |\n|---|---:|"
    ours = fastlin.MinErrorClassifier(class_weight="balanced", time_limit=1).fit(X, y)
    yield f"| fastlin in 1 s (its bound: {ours.result_.bound / len(y):.3f}) | **{error(ours)}** |"
    for kind in (fastlin.HingeClassifier, fastlin.LogisticRegression):
        model = kind(C=np.inf, class_weight="balanced").fit(X, y)
        levels, level = np.unique(X @ model.coef_[0], return_inverse=True)
        below = np.cumsum(np.bincount(level, weights * (2 * y - 1)))[:-1].argmin()
        model.intercept_ = -levels[below : below + 2].mean()
        yield f"| `{kind.__name__}` at its best threshold | {error(model)} |"
    model, _ = _scip(data, _LARGE_SECONDS, weights=weights, radius=None)
    yield f"| SCIP in {_LARGE_SECONDS} s | {'no model' if model is None else error(model)} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # time limits are reached on purpose
    for table in (proofs, reach, many_rows):
        for line in table():
            print(line, flush=True)
        print()
