"""The time to import fastlin, and that of each model's first fit with an empty and a full kernel cache."""

import os
import subprocess
import sys
import tempfile

_DATA = "import numpy as np; rng = np.random.default_rng(0); X = rng.random((200_000, 9)); "
_NOISY, _CLEAN = "y = X[:, 0] > rng.random(len(X)); ", "y = X[:, 0] > 0.5; "
_WORDS = "words = rng.integers(2**63, size=(len(X), 16), dtype=np.uint64); "
_LINEAR = ("LogisticRegression", "HingeClassifier", "QuantileRegressor", "RidgeCV", "LassoCV")
_LABELS = dict.fromkeys([*_LINEAR, "AdaBoostClassifier"], _NOISY) | {
    "HardMarginClassifier": _CLEAN,
    "MinErrorClassifier": f"X = X[:60]; {_NOISY}",
}

FIRST_CALLS = {
    name: (f"{_DATA}{labels}model = fastlin.{name}()", "model.fit(X, y)") for name, labels in _LABELS.items()
} | {
    "GF2Hash": (f"{_DATA}{_WORDS}kind = fastlin.GF2Hash", "kind(1024, 64).hash_words(words)"),
    "HashIndex": (f"{_DATA}{_WORDS}kind = fastlin.HashIndex", "kind(words, 1024).lookup(words)"),
}


def _seconds(setup: str, statement: str, cache: str) -> float:
    script = f"import time\n{setup}\nbegan = time.perf_counter()\n{statement}\nprint(time.perf_counter() - began)"
    return float(subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def table() -> str:
    lines = ["| first call in a process | no kernels cached | kernels cached |", "|---|---:|---:|"]
    calls = {f"`{name}`": (f"import fastlin; {setup}", call) for name, (setup, call) in FIRST_CALLS.items()}
    for name, call in ({"`import fastlin`": ("", "import fastlin")} | calls).items():
        with tempfile.TemporaryDirectory() as cache:
            lines.append(f"| {name} | {_seconds(*call, cache):.3f} s | {_seconds(*call, cache):.3f} s |")
    return "\n".join(lines)
