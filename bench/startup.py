"""The times of the import, each model's first fit and `warm_up`, with an empty and a full kernel cache."""

import os
import subprocess
import sys
import tempfile

_DATA = "import numpy as np; rng = np.random.default_rng(0); X = rng.random((200_000, 9)); "
_NOISY, _CLEAN = "y = X[:, 0] > rng.random(len(X)); ", "y = X[:, 0] > 0.5; "
_SPARSE = (
    "from scipy import sparse; X = sparse.random_array((5000, 20_000), density=0.002, format='csr', random_state=rng); "
    "y = X @ rng.standard_normal(20_000) > 0; "
)
_WORDS = "words = rng.integers(2**63, size=(len(X), 16), dtype=np.uint64); "

_CLASSIFIERS = ("LogisticRegression()", "HingeClassifier()", "AdaBoostClassifier()")
_REGRESSORS = (
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "BayesianRidge",
    "ElasticNet",
    "Lasso",
    "ElasticNetCV",
    "LassoCV",
)
_DENSE_LABELS = dict.fromkeys([*_CLASSIFIERS, *(f"{name}()" for name in _REGRESSORS)], _NOISY) | {
    "HardMarginClassifier()": _CLEAN,
    "MinErrorClassifier()": f"X = X[:60]; {_NOISY}",
}
_SPARSE_MODELS = (
    *_CLASSIFIERS,
    "LogisticRegression(l1_ratio=1)",
    "HardMarginClassifier()",
    "QuantileRegressor(alpha=0.01, l1_ratio=0)",
    "Ridge()",
    "Lasso(alpha=0.001)",
)


def _first_fit(model: str, data: str) -> tuple[str, str]:
    return f"{_DATA}{data}model = fastlin.{model}", "model.fit(X, y)"


# Each is the set-up, which imports what the call needs, and then the call.
FIRST_CALLS = {
    **{f"`{model}`": _first_fit(model, labels) for model, labels in _DENSE_LABELS.items()},
    **{f"`{model}`, sparse 5,000 x 20,000": _first_fit(model, _SPARSE) for model in _SPARSE_MODELS},
    "`GF2Hash`": (f"{_DATA}{_WORDS}kind = fastlin.GF2Hash", "kind(1024, 64).hash_words(words)"),
    "`HashIndex`": (f"{_DATA}{_WORDS}kind = fastlin.HashIndex", "kind(words, 1024).lookup(words)"),
    "`warm_up()`": ("from fastlin import *", "warm_up()"),
}


def _seconds(setup: str, statement: str, cache: str) -> float:
    script = f"import time\n{setup}\nbegan = time.perf_counter()\n{statement}\nprint(time.perf_counter() - began)"
    return float(subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def table() -> str:
    lines = ["| first call in a process | no kernels cached | kernels cached |", "|---|---:|---:|"]
    calls = {name: (f"import fastlin; {setup}", call) for name, (setup, call) in FIRST_CALLS.items()}
    for name, call in ({"`import fastlin`": ("", "import fastlin")} | calls).items():
        with tempfile.TemporaryDirectory() as cache:
            lines.append(f"| {name} | {_seconds(*call, cache):.3f} s | {_seconds(*call, cache):.3f} s |")
    return "\n".join(lines)
