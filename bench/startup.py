"""The time to import fastlin, and that of each model's first fit with an empty and a full kernel cache."""

import os
import subprocess
import sys
import tempfile

_DATA = "import numpy as np; rng = np.random.default_rng(0); X = rng.random((200_000, 9)); "
_CLASSES = _DATA + "y = X[:, 0] > rng.random(len(X)); "

FIRST_CALLS = {
    name: (f"{_CLASSES}model = fastlin.{name}()", "model.fit(X, y)")
    for name in ("LogisticRegression", "HingeClassifier", "QuantileRegressor", "RidgeCV", "LassoCV")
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
