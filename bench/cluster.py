"""Fits on a Dask cluster of two workers: speed, rounds and bytes, and data larger than the workers' memory.

python -m bench.cluster [speed] [rounds] [memory]
"""

import pickle
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

import fastlin
from cluster import local_cluster
from fastlin._input.dask import partitions

COLUMNS = 50
WORKER_BYTES = 600_000_000


def block(seed: int, n: int) -> np.ndarray:
    """Correlated columns (normal, log-normal and flags) of similar size, as the peer needs them."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, COLUMNS))
    X += rng.standard_normal((n, 5)) @ (0.4 * np.random.default_rng(0).standard_normal((5, COLUMNS)))
    X[:, 1::3], X[:, 2::3] = np.exp(0.5 * X[:, 1::3]) - 1, X[:, 2::3] > 1
    return X


def targets(X: np.ndarray, seed: int) -> np.ndarray:
    return X @ np.random.default_rng(0).normal(0, 0.3, COLUMNS) + np.random.default_rng([seed, 1]).logistic(size=len(X))


def collection(n: int, count: int) -> tuple[Any, Any]:
    size = n // count
    blocks = [dask.delayed(block)(k + 1, size) for k in range(count)]
    X = da.concatenate([da.from_delayed(X, (size, COLUMNS), float) for X in blocks])
    y = da.concatenate([da.from_delayed(dask.delayed(targets)(X, k), (size,), float) for k, X in enumerate(blocks)])
    return dask.persist(X, y)


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        answer = call()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds)), answer


def speed() -> None:
    from dask_glm import algorithms

    with local_cluster() as cluster, Client(cluster):
        X, y = collection(5_000_000, 4)
        y = (y > 0).persist()
        y.sum().compute()
        fits = {}
        for name, tol in (("fastlin, two workers", 1e-8), ("fastlin, two workers, tol=1e-4", 1e-4)):
            fits[name] = timed(lambda tol=tol: fastlin.LogisticRegression(C=np.inf, tol=tol).fit(X, y), 5)
        # The peer has no intercept of its own. Its column of ones is added untimed.
        A, flags = dask.persist(da.hstack([X, da.ones_like(X[:, :1])]).rechunk({1: -1}), y.astype(float))
        A.sum().compute()
        for solver in (algorithms.lbfgs, algorithms.newton):
            with warnings.catch_warnings(action="ignore"):
                fits[f"dask-glm, {solver.__name__}"] = timed(partial(solver, A, flags))
        del A
        X, y = dask.compute(X, y)
    fits["fastlin, in memory"] = timed(lambda: fastlin.LogisticRegression(C=np.inf).fit(X, y), 5)

    def objective(fit: Any) -> float:
        theta = np.append(fit.coef_, fit.intercept_) if hasattr(fit, "coef_") else np.asarray(fit)
        return np.logaddexp(0, np.where(y, -1, 1) * (X @ theta[:-1] + theta[-1])).mean()

    ours, best = fits["fastlin, two workers"][0], objective(fits["fastlin, in memory"][1])
    print("| logistic, 5,000,000 x 50 | seconds | times fastlin's on two workers | objective above the optimum |")
    print("|---|---:|---:|---:|")
    for name, (seconds, fit) in fits.items():
        print(f"| {name} | {seconds:.3f} | {seconds / ours:.2f} | {objective(fit) / best - 1:.0e} |")


def rounds() -> None:
    sizes, compute = [], partitions._compute

    def counted(*tasks: Any) -> Any:
        results = compute(*tasks)
        sizes.append(len(pickle.dumps(results)))
        return results

    X, y = collection(1_000_000, 8)
    print("| 1,000,000 x 50 (400 MB) in 8 partitions | rounds | passes | MB to the driver | largest round, MB |")
    print("|---|---:|---:|---:|---:|")
    for model, target in [
        *((kind(), y) for kind in (fastlin.Ridge, fastlin.BayesianRidge, fastlin.LassoCV, fastlin.RidgeCV)),
        (fastlin.LogisticRegression(), y > 0),
        (fastlin.LogisticRegression(constraints=fastlin.Ball(1)), y > 0),
        (fastlin.HingeClassifier(), y > 0),
        (fastlin.QuantileRegressor(), y),
    ]:
        sizes.clear()
        with mock.patch.object(partitions, "_compute", counted):
            passes = model.fit(X, target).result_.accesses
        print(f"| `{model}` | {len(sizes)} | {passes:.1f} | {sum(sizes) / 1e6:.2f} | {max(sizes) / 1e6:.2f} |")


def write_part(folder: str, k: int, n: int) -> None:
    X = block(k + 1, n)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=targets(X, k) > 0)
    frame.to_parquet(f"{folder}/{k:03}.parquet", compression=None, use_dictionary=False)


def memory() -> None:
    files, n = 150, 40_000
    with tempfile.TemporaryDirectory() as folder, local_cluster(memory_limit=WORKER_BYTES) as cluster, Client(cluster):
        dask.compute([dask.delayed(write_part)(folder, k, n) for k in range(files)])
        frame = dd.read_parquet(folder)
        seconds, model = timed(lambda: fastlin.LogisticRegression().fit(frame.drop(columns="y"), frame.y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print("| logistic, from Parquet | workers' limit | status | passes | seconds | driver's peak, with the scheduler |")
    print("|---|---:|---|---:|---:|---:|")
    size, result = files * n * COLUMNS * 8, model.result_
    figures = f"{result.status} | {result.accesses:.1f} | {seconds:.0f} | {peak / 1e6:.0f} MB"
    print(f"| {files * n:,} x {COLUMNS} ({size / 1e9:g} GB) | 2 x {WORKER_BYTES / 1e6:g} MB | {figures} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, rounds, memory)}
    if len(sys.argv) == 2:
        parts[sys.argv[1]]()
    else:  # a process for each, so that the peak memory is its own
        for name in sys.argv[1:] or parts:
            subprocess.run([sys.executable, "-m", "bench.cluster", name], check=True)
            print(flush=True)
