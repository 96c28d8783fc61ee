"""Compare the minimum-error and the hinge (SOCP) classifiers on 20 training and 30 test loans."""

import argparse
import warnings
from typing import Any

import numpy as np
import pandas as pd

import fastlin
from figures import save_figure
from loans import Split, bundled_loans, capped, credit_task

TRAIN_ROWS, TEST_ROWS, SAMPLES = 20, 30, 30
BIG_M = 100
SIGMAS = {"I/200": 1 / 200, "I/10": 1 / 10, "I/5000": 1 / 5000}  # the first is the main one
BUNDLED_FEATURES = ["Seniority", "Income", "Amount", "Price", "Assets", "Expenses", "Records"]
KAGGLE_PAIR = ["RevolvingUtilizationOfUnsecuredLines", "NumberOfOpenCreditLinesAndLoans"]
_ON_THE_MARGIN = 1e-6  # the hinge optimum has rows exactly on it, which rounding puts on either side


def scaled_loans(path: Any = None) -> tuple[Split, list[str]]:
    """Complete rows of seven features, scaled as in the credit task, and the two features to start with."""
    if path is not None:
        return credit_task(path), KAGGLE_PAIR
    split = bundled_loans()
    train, test = (X[BUNDLED_FEATURES].assign(Records=(X["Records"] == "yes") * 1.0).dropna() for X in split[:2])
    complete = Split(train, test, split.y_train[train.index], split.y_test[test.index])
    return capped(complete, BUNDLED_FEATURES), BUNDLED_FEATURES[:2]


def balanced_sample(X: pd.DataFrame, y: pd.Series, size: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng(seed)
    rows = np.concatenate([rng.choice(np.flatnonzero(y == label), size // 2, replace=False) for label in (0, 1)])
    return X.iloc[rows], y.iloc[rows]


def both_models(X: pd.DataFrame, y: pd.Series, sigma: float) -> dict[str, Any]:
    ellipsoid = fastlin.Ellipsoid(sigma * np.eye(X.shape[1]))
    return {
        "min. error": fastlin.MinErrorClassifier(constraints=ellipsoid, max_violation=BIG_M).fit(X, y),
        "hinge": fastlin.HingeClassifier(C=np.inf, constraints=ellipsoid).fit(X, y),
    }


def compare(split: Split, features: list[str], sigma: float, seed: int) -> pd.DataFrame:
    """Both models' figures on one sample, a column for each."""
    X, y = balanced_sample(split.X_train[features], split.y_train, TRAIN_ROWS, seed)
    X_test, y_test = balanced_sample(split.X_test[features], split.y_test, TEST_ROWS, seed)
    columns = {}
    for name, model in both_models(X, y, sigma).items():
        violations = 1 - (2 * y.to_numpy() - 1) * model.decision_function(X)
        columns[name] = {
            "margin violations": np.sum(violations > _ON_THE_MARGIN),
            "their total size": violations.clip(0).sum(),
            "train error": np.mean(model.predict(X) != y.to_numpy()),
            "test error": np.mean(model.predict(X_test) != y_test.to_numpy()),
            "proven optimal": float(model.result_.status == "optimal"),
        } | fastlin.summary(model)["std_share"].add_prefix("share of ").to_dict()
    return pd.DataFrame(columns)


def report(split: Split, features: list[str]) -> str:
    runs = {name: [compare(split, features, sigma, seed) for seed in range(SAMPLES)] for name, sigma in SIGMAS.items()}
    means = {name: pd.concat(samples).groupby(level=0, sort=False).mean() for name, samples in runs.items()}
    main = next(iter(SIGMAS))
    table = pd.concat({"one sample": runs[main][0], f"mean of {SAMPLES}": means[main]}, axis=1)
    by_sigma = pd.concat({f"Sigma = {name}": mean.iloc[:4] for name, mean in means.items()}, axis=1)
    gaps = pd.Series([sample.loc["test error"].diff().iloc[-1] for sample in runs[main]])
    return (
        f"\n{len(features)} features, Sigma = {main}\n{table.to_string(float_format='%.2f')}\n"
        f"The hinge's test error less the minimum-error model's: {gaps.mean():+.3f}, standard error {gaps.sem():.3f}.\n"
        f"\nThe means under another Sigma (a larger one demands a wider margin)\n"
        f"{by_sigma.to_string(float_format='%.2f')}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path", nargs="?", help="Kaggle's cs-training.csv, plain or gzipped; by default the bundled loans"
    )
    try:
        split, pair = scaled_loans(parser.parse_args().path)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{error}\n")
    print(
        f"{TRAIN_ROWS} training and {TEST_ROWS} test loans, half of them defaults (the positive class). "
        f"w'Sigma w <= 1, M = {BIG_M}.\nA feature's share is its part of the total |coefficient| x standard deviation.",
        flush=True,
    )
    # On 20 rows that is sometimes the optimum, and the error rates show it.
    warnings.filterwarnings("ignore", "The optimal model predicts one class")
    for features in (pair, list(split.X_train)):
        print(report(split, features), flush=True)
    X, y = balanced_sample(split.X_train[pair], split.y_train, TRAIN_ROWS, 0)
    save_figure("small-sample", lambda ax: fastlin.plot.boundaries(both_models(X, y, SIGMAS["I/200"]), X, y, ax=ax))


if __name__ == "__main__":
    main()
