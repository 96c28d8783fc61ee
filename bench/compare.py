"""Time the same fits in this checkout and in another, in turns, and compare their passes and objectives.

Those two are deterministic, so they show a regression that noisy times would hide.
"""

import argparse
import multiprocessing
import sys
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from . import datasets
from .grid.cells import STORAGES, Cell, Entry, noisy_classes, noisy_targets

_TURNS, _TURN_SECONDS = 4, 0.04
_SLOWER, _HIGHER = 1.2, 1e-8  # a time, and an objective, that a line marks

_CLASSIFIERS = [
    "LogisticRegression()",
    "LogisticRegression(l1_ratio=1, C=0.1)",
    "LogisticRegression(C=100)",
    "HingeClassifier()",
    "HingeClassifier(l1_ratio=1, C=0.1)",
]
_REGRESSORS = [
    "Ridge()",
    "Lasso(alpha=0.02)",
    "ElasticNet(alpha=0.02)",
    "LassoCV(alphas=20, eps=0.02)",
    "RidgeCV(cv=3)",
]
_TALL_ONLY = [
    "LogisticRegression(C=np.inf)",
    "LogisticRegression(constraints=[Ball(1), CoefBounds({0: 0})])",
    "HingeClassifier(constraints=Ball(1))",
    "QuantileRegressor()",
    "Ridge(alpha=0)",
    "RidgeCV()",
    "BayesianRidge()",
    "AdaBoostClassifier()",
]
_TALL = [(100, 3), (2000, 20), (1000, 200), (30_000, 100), (300_000, 12)]
_WIDE = [(100, 3000), (400, 1500)]
_TEXT = [(2000, 3000), (10_000, 30_000)]


class Case(NamedTuple):
    model: str
    storage: str
    n: int
    d: int

    def data(self) -> tuple[Any, np.ndarray]:
        targets = noisy_classes if "Classifier" in self.model or "Logistic" in self.model else noisy_targets
        if self.storage != "text":
            return Cell(*self, 0).data(Entry(lambda _: None, targets, None, {}, {}))[:2]
        X, rng = datasets.generated_text(self.n, self.d)[0], np.random.default_rng(0)
        scores = sparse.csr_array(X) @ rng.standard_normal(self.d)
        return X, targets(2 * (scores - scores.mean()) / scores.std(), rng)


def _cases() -> Iterator[Case]:
    """Each model meets each storage, in turn."""
    storages = list(STORAGES)
    for k, model in enumerate(_CLASSIFIERS + _REGRESSORS + _TALL_ONLY):
        yield from (Case(model, storages[(k + at) % len(storages)], *shape) for at, shape in enumerate(_TALL))
    for k, model in enumerate([*_CLASSIFIERS, *_REGRESSORS, "QuantileRegressor(alpha=0.01, l1_ratio=0)"]):
        yield from (Case(model, storages[(k + at) % 3], *shape) for at, shape in enumerate(_WIDE))
        yield from (
            Case(model.replace("alpha=0.02", "alpha=0.002").replace("eps=0.02", "eps=0.2"), "text", *shape)
            for shape in _TEXT
        )


def _serve(checkout: Path, pipe: Any) -> None:
    """Answer a case with its result, and None with the best time of one more turn."""
    sys.path.insert(0, str(checkout))
    import fastlin

    assert Path(fastlin.__file__).is_relative_to(checkout)
    warnings.simplefilter("ignore")
    fastlin.warm_up()
    while True:
        if (case := pipe.recv()) is not None:
            model = eval(case.model, {"np": np} | {name: getattr(fastlin, name) for name in fastlin.__all__})
            fit = partial(model.fit, *case.data())
            result = getattr(fit(), "result_", None)
            pipe.send((result.objective, result.accesses, model.n_iter_, result.status) if result else (1, 1, 1, ""))
            continue
        times: list[float] = []
        while sum(times) < _TURN_SECONDS:
            began = time.perf_counter()
            fit()
            times.append(time.perf_counter() - began)
        pipe.send(min(times))


def _ask(pipe: Any, case: Case | None) -> Any:
    pipe.send(case)
    return pipe.recv()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.compare", description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout, as from `git worktree add`")
    parser.add_argument("--only", default="", help="text in a case's name")
    options, context, pipes = parser.parse_args(), multiprocessing.get_context("spawn"), []
    for checkout in (options.other.resolve(), Path(__file__).resolve().parent.parent):
        ours, theirs = context.Pipe()
        context.Process(target=_serve, args=(checkout, theirs), daemon=True).start()
        pipes.append(ours)
    ratios = []
    for case in _cases():
        if options.only not in (name := f"{case.model}, {case.storage} {case.n} x {case.d}"):
            continue
        before, after = (_ask(pipe, case) for pipe in pipes)
        old, new = np.min([[_ask(pipe, None) for pipe in pipes] for _ in range(_TURNS)], axis=0)
        ratios.append(new / old)
        notes = [
            *["SLOWER"] * int(new > _SLOWER * old),
            *[f"HIGHER by {after[0] / before[0] - 1:.1e}"] * int(after[0] > before[0] * (1 + _HIGHER)),
            *[f"passes {before[1]:.1f} to {after[1]:.1f}"] * int(before[1] != after[1]),
            *[f"iterations {before[2]} to {after[2]}"] * int(before[2] != after[2]),
            *[f"{before[3]} to {after[3]}"] * int(before[3] != after[3]),
        ]
        print(f"{name:<88}{1e3 * old:9.3f} ms {new / old:5.2f}x  {', '.join(notes)}", flush=True)
    print(
        f"{len(ratios)} cases: {geometric_mean(ratios):.3f}x the time in geometric mean, and at most {max(ratios):.2f}x"
    )


if __name__ == "__main__":
    main()
