"""Small problems, and plain NumPy answers to compare with."""

import os
import subprocess
import sys
import warnings

import numpy as np
from hypothesis import settings

import fastlin
from fastlin._design.tiles import Crew, TileDesign, new_state
from fastlin._input.reading import as_table
from fastlin._input.table import ALL_ROWS

CLASSIFIERS = [fastlin.LogisticRegression, fastlin.HingeClassifier]

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def noisy_classes(n=200, d=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    return X, (X @ np.linspace(1, -0.5, d) + rng.logistic(size=n) > 0.3).astype(int)


def quiet_fit(model, *data):
    """Fit where predicting one class is beside the point. Every other warning is still an error."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The optimal model predicts one class")
        return model.fit(*data)


def design_of(X, fields, *, centre=None, rows=ALL_ROWS, intercept=True, threads=2):
    """A design whose state holds the given per-row fields."""
    table = as_table(X)
    n, d = rows.size or table.n, table.shape[1]
    state = new_state(len(fields), n)
    state[:, :n] = fields
    return TileDesign(table, np.zeros(d) if centre is None else centre, rows, state, Crew(d + intercept, threads))


def run_python(script, *arguments, **environment):
    command = [sys.executable, "-W", "error::UserWarning", "-c", script, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def awkward_columns(rng, n, d):
    """Columns with a random mix of the traits that make real data hard."""
    X = rng.standard_normal((n, d))
    if rng.random() < 0.3:
        X += rng.standard_normal((n, 1)) * 10 ** rng.uniform(0, 1.5)
    if rng.random() < 0.3:
        X /= np.abs(rng.standard_normal((n, d))) ** 0.6
    if rng.random() < 0.3:
        X[:, ::2] = np.round(X[:, ::2])
    if rng.random() < 0.3:
        X[:, 1::2] = X[:, 1::2] > 1
    signal = X / (X.std(axis=0) + 1e-9) @ rng.standard_normal(d) / d**0.5
    if rng.random() < 0.2:
        X[:, 0] = X[:, -1]
    if rng.random() < 0.3:
        X += 10 ** rng.uniform(0, 3, d)
    if rng.random() < 0.4:
        X *= 10 ** rng.uniform(-3, 3, d)
    return X, signal


def random_ellipsoid(rng, d):
    root = rng.standard_normal((d, d + 2)) * 10 ** rng.uniform(-1, 1, (d, 1))
    return fastlin.Ellipsoid(root @ root.T / d, rng.standard_normal(d) * rng.integers(2))


def noisy_targets(n=120, d=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    return X, 3 + X[:, :5] @ np.linspace(2, -1, min(d, 5)) + rng.standard_t(5, n)
