"""Compare least squares, the least-absolute-error fit and that fit on RBF features, by held-out absolute error."""

import argparse
import time
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import fastlin
from figures import save_figure
from regression_data import SONG_TEST_ROWS, SONG_TRAIN_ROWS, diamonds, read_songs

EXPANDED, LIGHTGBM = "the same on 1,000 RBF features", "LightGBM, L1 objective"
SONG_BAR = 7.0  # years


def expanded_model(gamma: float, y_train: Any) -> Pipeline:
    # The loss is in y's units and the ridge in their square, so a tiny ridge is tiny beside y's spread.
    ridge = fastlin.QuantileRegressor(alpha=1e-8 / np.std(y_train), l1_ratio=0)
    return make_pipeline(StandardScaler(), Nystroem(gamma=gamma, n_components=1000, random_state=0), ridge)


def compare(split: list[Any], gamma: float) -> pd.DataFrame:
    X_train, X_test, y_train, y_test = split
    models = {
        "least squares": fastlin.Ridge(alpha=0),
        "least absolute error": fastlin.QuantileRegressor(),
        EXPANDED: expanded_model(gamma, y_train),
    }
    if find_spec("lightgbm"):
        from lightgbm import LGBMRegressor

        models[LIGHTGBM] = LGBMRegressor(objective="l1", verbose=-1)
    rows = {}
    for name, model in models.items():
        began = time.perf_counter()
        model.fit(X_train, y_train)
        seconds, result = (
            time.perf_counter() - began,
            getattr(model[-1] if name == EXPANDED else model, "result_", None),
        )
        proof = f"{result.status}, gap {result.gap:.0e}" if result else ""
        rows[name] = fastlin.evaluate(model, X_test, y_test)["mae"], seconds, proof
    return pd.DataFrame.from_dict(rows, orient="index", columns=["test MAE", "seconds", "proof"])


def draw_lasso(X: Any, y: Any, left: Any, right: Any) -> None:
    """Which features matter, in the order that the lasso takes them up."""
    scaled = StandardScaler().fit_transform(X)
    alphas, coefs, _ = fastlin.lasso_path(scaled, y, fit_intercept=True)
    fastlin.plot.path(alphas, coefs, getattr(X, "columns", None), ax=left)
    fastlin.plot.cv_curve(fastlin.LassoCV(rule="1se").fit(scaled, y), ax=right)


def song_split(path: str) -> list[np.ndarray]:
    """The official split, which keeps each artist on one side."""
    X, y = read_songs(path)
    if len(y) != SONG_TRAIN_ROWS + SONG_TEST_ROWS:
        raise ValueError(f"The official split needs all {SONG_TRAIN_ROWS + SONG_TEST_ROWS:,} rows, not {len(y):,}.")
    return [*np.split(X, [SONG_TRAIN_ROWS]), *np.split(y, [SONG_TRAIN_ROWS])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="UCI's YearPredictionMSD.txt (needs about 10 GB of memory)")
    path = parser.parse_args().path
    try:
        split = train_test_split(*diamonds(), train_size=40_000, random_state=0) if path is None else song_split(path)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{error}\n")
    what = "diamond prices, in dollars" if path is None else "release years"
    print(f"Predicting {what}: {len(split[0]):,} training and {len(split[1]):,} test rows.\n", flush=True)
    # 0.03 is about a quarter of 1/d for the diamonds. The songs get the same share.
    table = compare(split, gamma=0.03 * 9 / split[0].shape[1])
    print(table.to_string(float_format="{:.3f}".format))
    errors = table["test MAE"]
    save_figure("regression", partial(draw_lasso, split[0], split[2]), panels=2)
    if LIGHTGBM in errors:
        print(f"\nThe expanded model's error is {errors[EXPANDED] / errors[LIGHTGBM]:.3f} times LightGBM's.")
    if path is not None:
        print(f"\nIts error is {'at most' if errors[EXPANDED] <= SONG_BAR else 'above'} {SONG_BAR:.3f} years.")


if __name__ == "__main__":
    main()
