"""What a bank would ship: expected signs, true probabilities and a cap on one feature."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastlin
from loans import LATE_PAYMENTS, TASK_FEATURES, Split

RAISE_RISK = [TASK_FEATURES[0], "DebtRatio", "NumberOfDependents", *LATE_PAYMENTS, "Amount", "Debt", "Expenses"]
LOWER_RISK = ["age", "MonthlyIncome", "Assets", "Income", "Seniority"]
TRAIN_ERROR, TEST_ERROR, SHARE = 0.25, 0.30, 0.25


class Capped(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Caps each column at its 99th percentile in the training rows."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.feature_names_in_, self.n_features_in_ = X.columns.to_numpy(object), X.shape[1]
        self.caps_ = X.quantile(0.99)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.clip(upper=self.caps_, axis=1)


def preparation(*extra: Any) -> Any:
    """Numbers are imputed, passed through the extra steps and standardised. Categories become dummies."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), *extra, StandardScaler())
    dummies = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20, sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (dummies, make_column_selector(dtype_exclude="number")),
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")


def bank_model(X: pd.DataFrame, y: pd.Series) -> Pipeline:
    signs = fastlin.CoefBounds(*({name: 0 for name in names if name in X} for names in (RAISE_RISK, LOWER_RISK)))
    classifier = fastlin.LogisticRegression(constraints=signs, class_weight="balanced")
    return fastlin.refit_intercept(make_pipeline(preparation(Capped()), classifier).fit(X, y), X, y)


def show_bank_model(split: Split) -> Pipeline:
    X, X_test, y, y_test = split
    model, plain = bank_model(X, y), make_pipeline(preparation(), fastlin.LogisticRegression()).fit(X, y)
    auc, plain_auc = (fastlin.evaluate(each, X_test, y_test)["auc"] for each in (model, plain))
    mean = model.predict_proba(X_test)[:, 1].mean()
    print(
        f"\nThe model that a bank would ship, on all {X.shape[1]} columns: imputed, capped at the 99th percentile,\n"
        "with expected signs, balanced weights and the intercept refitted.\n"
        f"  bank model's test AUC    {auc:.3f}, against {plain_auc:.3f} without the caps, signs and weights\n"
        f"  mean default probability {mean:.3f}, for a test rate of {y_test.mean():.3f}\n"
    )
    print(fastlin.summary(model).nlargest(10, "std_share").to_string(float_format="{:.3f}".format))
    return model


def three_limits(split: Split) -> tuple[Any, float]:
    """The model of fewest false negatives within the limit on the training error, and its positives' weight.

    More weight on the positives trades errors for fewer false negatives, so a bisection finds the most that fits.
    """
    X, y = split.X_train, split.y_train
    constraints, balanced = [fastlin.Ball(1), fastlin.MaxShare(X.columns[0], SHARE)], (y == 0).sum() / y.sum()
    low, high, best = 0.5, 1.5, None
    for _ in range(10):
        factor = (low + high) / 2
        weights = {0: 1.0, 1: factor * balanced}
        model = fastlin.LogisticRegression(C=np.inf, constraints=constraints, class_weight=weights).fit(X, y)
        if np.mean(model.predict(X) != y) <= TRAIN_ERROR:
            low, best = factor, model
        else:
            high = factor
    if best is None:
        raise ValueError(f"No class weight keeps the training error within {TRAIN_ERROR}.")
    return best, low


def show_three_limits(split: Split) -> bool:
    """Return whether all three are met."""
    model, factor = three_limits(split)
    train, test = (
        fastlin.evaluate(model, split.X_train, split.y_train),
        fastlin.evaluate(model, split.X_test, split.y_test),
    )
    limited = {
        "training error": (train["error_rate"], TRAIN_ERROR),
        "error on the test rows": (test["error_rate"], TEST_ERROR),
        "first feature's share": (fastlin.summary(model)["share"].iloc[0], SHARE),
    }
    print(f"\nThree limits at once, in Ball(1), with positives at {factor:.3f} of their balanced weight:")
    for name, (value, limit) in limited.items():
        print(f"  {name:24} {value:.3f}, at most {limit:.2f}")
    missed, result = [figures["false_negative_rate"] for figures in (train, test)], model.result_
    print(f"  false negative rates     {missed[0]:.3f} in training, {missed[1]:.3f} in test")
    print(f"  accesses from zero       {result.accesses:.0f}, over {model.n_iter_} fits of signs ({result.status})")
    return all(value <= limit + 1e-9 for value, limit in limited.values())
