"""Fit from Parquet files on a Dask cluster: here, two worker processes on this machine's loopback address.

python examples/cluster.py                      # writes generated loans to a temporary folder first
python examples/cluster.py FOLDER --label NAME  # your own files: numeric columns and a label with two values

It needs the dask extra: pip install '.[dask]'
"""

import argparse
import logging
import tempfile
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import fastlin

LABEL = "default"
TRUE_COEFFICIENTS = {"utilisation": 2.0, "age": -0.03, "late_payments": 0.6, "income": -1e-5}


def local_cluster(**settings: Any) -> LocalCluster:
    """Two workers that only this machine can reach, with no dashboard."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health checks, on any free port
        silence_logs=logging.ERROR,
        **settings,
    )


def write_loans(folder: Path, rows: int, files: int = 6) -> None:
    rng = np.random.default_rng(0)
    for k, n in enumerate(np.diff(np.linspace(0, rows, files + 1).astype(int))):
        columns = rng.beta(1, 3, n), rng.integers(21, 80, n), rng.poisson(0.3, n), rng.lognormal(10.8, 0.6, n)
        loans = pd.DataFrame(dict(zip(TRUE_COEFFICIENTS, columns, strict=True)))
        loans[LABEL] = loans @ pd.Series(TRUE_COEFFICIENTS) - 1 + rng.logistic(size=n) > 0
        loans.to_parquet(folder / f"part-{k}.parquet")


def fit_and_report(folder: Path, label: str) -> None:
    # Persist the whole frame, not X alone, so that X and y keep one order of rows even after a join.
    # Leave out persist() where the rows do not fit in the workers' memory: each pass then reads the files again.
    frame = dd.read_parquet(folder).persist()
    if label not in frame.columns:
        raise ValueError(f"The files have no column {label!r}, only {list(frame.columns)}. Name one with --label.")
    X, y = frame.drop(columns=label), frame[label]
    model = fastlin.LogisticRegression().fit(X, y)
    result = model.result_
    print(f"{len(frame):,} rows in {frame.npartitions} partitions")
    print(f"{result.status}: objective {result.objective:.8f}, gap {result.gap:.0e}, {result.accesses:.1f} passes")
    print(fastlin.summary(model).to_string())
    probabilities = model.predict_proba(X)[:, 1]  # lazy: only the mean comes back
    rate = (y == model.classes_[1]).mean().compute()
    print(f"mean probability {probabilities.mean().compute():.4f}, rate {rate:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, help="of Parquet files")
    parser.add_argument("--label", default=LABEL, help="the column to predict")
    parser.add_argument("--rows", type=int, default=600_000, help="how many loans to generate")
    options = parser.parse_args()
    if options.folder and not options.folder.exists():
        parser.error(f"{options.folder} does not exist.")
    if options.rows < 100:
        parser.error("--rows must be at least 100.")
    with tempfile.TemporaryDirectory() as scratch, local_cluster() as cluster, Client(cluster):
        if options.folder is None:
            write_loans(Path(scratch), options.rows)
        try:
            fit_and_report(options.folder or Path(scratch), options.label)
        except ValueError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
