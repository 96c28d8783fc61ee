"""Peers written in R. One R process holds the data, so a timed call pays only for the fit and a pipe."""

import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

_SERVE = """
while (length(line <- readLines(input, 1))) {{
  answer <- as.numeric(if (line == "fit") {{ fit <- suppressWarnings({fit}); 0 }} else {read})
  cat(format(answer, digits = 17), "\\n"); flush(stdout())
}}
"""


def r_call(package: str, X: np.ndarray, y: np.ndarray, fit: str, read: str) -> Callable[[], Callable[[], np.ndarray]]:
    """A call that evaluates `fit` on X and y. It returns a function, not timed, that gives the numbers in `read`."""
    if shutil.which("Rscript") is None:
        raise ImportError("R is not installed.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data"
        if sparse.issparse(X):
            entries = X.tocoo()
            values = np.concatenate([entries.row + 1, entries.col + 1, entries.data])
            build = f"v <- matrix(values, ncol = 3); X <- sparseMatrix(v[, 1], v[, 2], x = v[, 3], dims = c{X.shape})"
        else:
            values, build = X.ravel(order="F"), "X <- matrix(values, n)"
        np.concatenate([values, y]).tofile(path)
        script = (
            f"suppressMessages(library({package})); input <- file('stdin', 'r'); n <- {len(y)}; size <- {values.size};"
            "values <- readBin(commandArgs(TRUE), 'double', size + n); y <- values[size + 1:n];"
            f"length(values) <- size; {build}; rm(values); cat('ready\\n'); flush(stdout())"
        ) + _SERVE.format(fit=fit, read=read)
        (Path(folder) / "serve.R").write_text(script)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        session = subprocess.Popen(["Rscript", Path(folder) / "serve.R", path], **pipes)
        if session.stdout.readline() != "ready\n":
            raise ImportError(f"R lacks {package}.")

    def ask(request: str) -> np.ndarray:
        session.stdin.write(f"{request}\n")
        return np.array(session.stdout.readline().split(), dtype=float)

    def call() -> Callable[[], np.ndarray]:
        ask("fit")
        return partial(ask, "read")

    weakref.finalize(ask, session.communicate)
    return call
